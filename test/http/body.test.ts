import { randomBytes } from 'node:crypto';
import { createReadStream, writeFileSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { afterAll, describe, expect, it } from 'vitest';
import { CapturedBody } from '../../src/http/body';
import { removeFolder, tempFolder } from '../support/folders';

const folder = tempFolder('body');
const path = join(folder, 'upload');
const content = randomBytes(2_500_000);
writeFileSync(path, content);
afterAll(() => removeFolder(folder));

async function fromOpenFile(alreadyRead: number, options = {}) {
  const file = await open(path);
  await file.read(Buffer.alloc(alreadyRead), 0, alreadyRead, null);
  return file.createReadStream(options);
}

describe('an upload from a file', () => {
  it.each([
    ['a path', () => createReadStream(path), content, true],
    ['an open file', () => fromOpenFile(0), content, true],
    ['an open file that is partly read', () => fromOpenFile(1_000), content.subarray(1_000), true],
    ['an open file that is read to its end', () => fromOpenFile(content.length), Buffer.alloc(0), true],
    ['the start of an open file that is partly read', () => fromOpenFile(1_000, { start: 0 }), content, false],
    ['a range of a path', () => createReadStream(path, { start: 5, end: 9 }), content.subarray(5, 10), false],
  ])('gives the bytes of a stream of %s each time', async (_, start, bytes, needsNoCopy) => {
    const source = await start();
    const body = await CapturedBody.from(source);
    const isRight = async () => (await buffer(body.stream())).equals(bytes);
    expect([await isRight(), await isRight(), body.size]).toEqual([true, true, bytes.length]);
    expect(source.bytesRead === 0).toBe(needsNoCopy);
    body.close();
    await expect.poll(() => source.closed).toBe(true);
  });

  it('is in memory if it is small, and its file is closed at once', async () => {
    const source = await fromOpenFile(content.length - 10);
    expect((await CapturedBody.from(source)).bytes).toEqual(content.subarray(-10));
    await expect.poll(() => source.closed).toBe(true);
  });

  it('is not read once it has been closed', async () => {
    const body = await CapturedBody.from(createReadStream(path));
    body.close();
    await expect(buffer(body.stream())).rejects.toThrow('closed');
  });
});
