// Lets an upload from a file be read again, with no copy of it.
import { randomUUID } from 'node:crypto';
import { fstat, ReadStream, read } from 'node:fs';
import { type FileHandle, open, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';

/** Bytes of an open file. */
export interface FileRange {
  fd: number;
  start: number;
  size: number;
  close(): void;
}

const READ_BYTES = 1024 * 1024;
const readInto = promisify(read);
const statOf = promisify(fstat);

export function rangeIn(file: FileHandle, size: number): FileRange {
  return { fd: file.fd, start: 0, size, close: (): void => void file.close().catch(() => {}) };
}

/** Takes over the file of an unread stream. Undefined, with the stream untouched, if it has no plain file. */
export async function rangeOf(source: object): Promise<FileRange | undefined> {
  if (!(source instanceof ReadStream) || source.bytesRead > 0 || source.readableEncoding) return undefined;
  const { start, end = Infinity } = source as { start?: number; end?: number };
  if (start || end !== Infinity) return undefined;
  return source.path ? reopen(source) : start === undefined ? takeOver(source) : undefined;
}

async function reopen(source: ReadStream): Promise<FileRange | undefined> {
  const file = await open(source.path).catch(() => undefined);
  const stats = await file?.stat();
  if (!file || !stats?.isFile()) return void (await file?.close());
  source.destroy();
  return rangeIn(file, stats.size);
}

/** For a stream that was made from an open file, as n8n 2 makes them. */
async function takeOver(source: ReadStream): Promise<FileRange | undefined> {
  const { fd, autoClose } = source as { fd?: number | null; autoClose?: boolean };
  if (typeof fd !== 'number' || !autoClose) return undefined;
  const stats = await statOf(fd);
  if (!stats.isFile()) return undefined;
  // The stream would begin at the file's position. Node cannot tell that, so what is left from there is counted.
  const scratch = Buffer.allocUnsafe(Math.min(READ_BYTES, stats.size + 1));
  let size = 0;
  for (let bytesRead = 1; bytesRead > 0; size += bytesRead)
    ({ bytesRead } = await readInto(fd, scratch, 0, scratch.length, null));
  return { fd, start: Math.max(0, stats.size - size), size, close: (): void => void source.destroy() };
}

export async function* chunksOf({ fd, start, size }: FileRange): AsyncGenerator<Uint8Array> {
  for (let done = 0; done < size; ) {
    const buffer = Buffer.allocUnsafe(Math.min(READ_BYTES, size - done));
    const { bytesRead } = await readInto(fd, buffer, 0, buffer.length, start + done);
    if (bytesRead === 0) throw new Error('The file that is being uploaded has shrunk.');
    done += bytesRead;
    yield buffer.subarray(0, bytesRead);
  }
}

/** A file with no name cannot be opened by anyone else, and is gone even if the process is killed. */
export async function openNameless(): Promise<FileHandle> {
  const path = join(tmpdir(), `headway-${randomUUID()}`);
  const file = await open(path, 'wx+', 0o600);
  await rm(path);
  return file;
}
