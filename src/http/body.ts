import { ReadStream } from 'node:fs';
import type { FileHandle } from 'node:fs/promises';
import { PassThrough, Readable, type Stream } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { chunksOf, type FileRange, openNameless, rangeIn, rangeOf } from './file-range';

type Bytes = string | Uint8Array;
type Part = Uint8Array | FileRange;

const IN_MEMORY_BYTES = 256 * 1024;

/** A request's body, which can be read any number of times. */
export interface Body {
  /** All of it, if it is in memory. */
  readonly bytes?: Bytes;
  /** Set where only encoding it decides its type, as with a form's boundary. */
  readonly type?: string;
  /** Tells it from most other bodies, if it is not in memory. */
  readonly summary?: string;
  stream?(): Readable;
  close?(): void;
}

export function streamOf({ bytes = '', stream }: Body): Readable {
  return stream?.() ?? Readable.from([Buffer.from(bytes)], { objectMode: false });
}

/** A body that came as a stream. A file is kept open rather than copied, and anything else that is large goes to one. */
export class CapturedBody implements Body {
  size: number = 0;
  /** Its length was known before it was read. */
  sized: boolean = true;
  private readonly parts: Part[] = [];
  private readers: number = 0;
  private closed: boolean = false;
  private isReleased: boolean = false;

  /** `source` may be a form of the `form-data` package. */
  static async from(
    source: Stream | AsyncIterable<Bytes>,
    inMemoryBytes: number = IN_MEMORY_BYTES,
  ): Promise<CapturedBody> {
    const body = new CapturedBody();
    try {
      for (const piece of piecesOf(source)) await body.add(piece, inMemoryBytes);
    } catch (error) {
      body.close();
      throw error;
    }
    return body;
  }

  get bytes(): Buffer | undefined {
    const isSmall = this.size <= IN_MEMORY_BYTES && this.parts.every((part) => part instanceof Uint8Array);
    return isSmall ? Buffer.concat(this.parts as Uint8Array[]) : undefined;
  }

  get summary(): string {
    return String(this.size);
  }

  readonly stream = (): Readable => {
    this.readers += 1;
    return Readable.from(this.chunks(), { objectMode: false }).once('close', () => {
      this.readers -= 1;
      if (this.closed) this.close();
    });
  };

  /** A vendor may reply before the upload has ended, so a file stays open for as long as it is being read. */
  close(): void {
    this.closed = true;
    if (this.readers > 0) return;
    this.isReleased = true;
    for (const part of this.parts) if ('fd' in part) part.close();
  }

  private push(part: Part): void {
    this.parts.push(part);
    this.size += 'fd' in part ? part.size : part.length;
  }

  private async add(piece: Bytes | Stream | AsyncIterable<Bytes>, inMemoryBytes: number): Promise<void> {
    if (typeof piece === 'string') return this.push(Buffer.from(piece));
    const part = piece instanceof Uint8Array ? piece : await rangeOf(piece);
    // In memory, its bytes tell it from other uploads, and a letter can show them.
    if (part && 'fd' in part && part.size <= inMemoryBytes)
      return this.push(await buffer(chunksOf(part)).finally(part.close));
    if (part) return this.push(part);
    this.sized = false;
    await this.copy(Symbol.asyncIterator in piece ? piece : iterable(piece as Stream), inMemoryBytes);
  }

  private async copy(source: AsyncIterable<Bytes>, inMemoryBytes: number): Promise<void> {
    let spooled: { file: FileHandle; size: number } | undefined;
    let [tail, tailBytes, diskUsable] = [[] as Uint8Array[], 0, true];
    try {
      for await (const chunk of source) {
        tail.push(typeof chunk === 'string' ? Buffer.from(chunk) : chunk);
        tailBytes += tail.at(-1)?.length ?? 0;
        if (!diskUsable || tailBytes < inMemoryBytes) continue;
        try {
          spooled ??= { file: await openNameless(), size: 0 };
          if ((await spooled.file.writev(tail, spooled.size)).bytesWritten < tailBytes) throw new Error('disk full');
          spooled.size += tailBytes;
          [tail, tailBytes] = [[], 0];
        } catch {
          // The upload would have worked without Headway, so a full or read-only disk must not fail it.
          diskUsable = false;
        }
      }
    } finally {
      for (const part of spooled ? [rangeIn(spooled.file, spooled.size), ...tail] : tail) this.push(part);
    }
  }

  private async *chunks(): AsyncGenerator<Uint8Array> {
    // Its files' numbers may be other files' by now.
    if (this.isReleased) throw new Error('The upload has been closed.');
    for (const part of this.parts) {
      if ('fd' in part) yield* chunksOf(part);
      else yield part;
    }
  }
}

/** An unread form is taken apart, so that its files need no copy. Its functions give the line ends and the last boundary. */
function piecesOf(source: Stream | AsyncIterable<Bytes>): (Bytes | Stream | AsyncIterable<Bytes>)[] {
  const { _streams: queued, _released: isRead } = source as { _streams?: unknown[]; _released?: boolean };
  const isPlain = (each: unknown): boolean =>
    typeof each !== 'object' ||
    each instanceof Uint8Array ||
    (each as { source?: unknown }).source instanceof ReadStream;
  if (!queued || isRead || !queued.every(isPlain)) return [source];
  const pieces: (Bytes | Stream)[] = [];
  while (queued.length > 0) {
    const each = queued.shift();
    if (typeof each === 'function') each((text: string) => pieces.push(text));
    else
      pieces.push(
        typeof each === 'object' ? ((each as { source?: Stream }).source ?? (each as Uint8Array)) : String(each),
      );
  }
  return pieces;
}

/** A stream of the old kind can be piped but not iterated. */
function iterable(source: Stream): Readable {
  const readable = new PassThrough();
  return source.on('error', (error: Error) => readable.destroy(error)).pipe(readable);
}
