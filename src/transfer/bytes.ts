import type { Readable, Writable } from 'node:stream';

/** Thrown where a stream ends in the middle of something. The side that ended the stream has the reason. */
export class UnexpectedEnd extends Error {}

const READ_AHEAD = 256 * 1024;
const EMPTY = Buffer.alloc(0);

/** Writes the bytes. Resolves when the stream has room for more, or has closed. */
export async function send(to: Writable, bytes: Buffer): Promise<void> {
  if (!to.writable || to.write(bytes)) return;
  await new Promise<void>((resolve) => {
    const done = (): void => {
      to.off('drain', done).off('close', done);
      resolve();
    };
    to.on('drain', done).on('close', done);
  });
}

/** Takes bytes from a stream in the amounts that a protocol asks for, and reads only a little ahead. */
export class ByteReader {
  /** The number of bytes that have been taken. */
  count = 0;
  /** Sees the bytes as they are taken. */
  watcher: ((bytes: Buffer) => void) | undefined;
  readonly #stream: Readable;
  #chunks: Buffer[] = [];
  #first = 0;
  #buffered = 0;
  #ended: boolean;
  #wake: (() => void) | undefined;

  constructor(stream: Readable) {
    this.#stream = stream;
    this.#ended = !stream.readable;
    stream.on('data', this.#onData).on('end', this.#onEnd).on('close', this.#onEnd);
  }

  readonly #onData = (chunk: Buffer): void => {
    this.#chunks.push(chunk);
    this.#buffered += chunk.length;
    if (this.#buffered >= READ_AHEAD) this.#stream.pause();
    this.#wake?.();
  };

  readonly #onEnd = (): void => {
    this.#ended = true;
    this.#wake?.();
  };

  /** Detaches from the stream. A pending read sees the end of input. */
  close(): void {
    this.#stream.off('data', this.#onData).off('end', this.#onEnd).off('close', this.#onEnd).pause();
    [this.#chunks, this.#first, this.#buffered] = [[], 0, 0];
    this.#onEnd();
  }

  async atEnd(): Promise<boolean> {
    while (this.#buffered === 0 && !this.#ended) {
      this.#stream.resume();
      await new Promise<void>((resolve) => (this.#wake = resolve));
    }
    return this.#buffered === 0;
  }

  /** At least one byte, and at most `limit`. */
  async some(limit: number): Promise<Buffer> {
    if (this.#buffered === 0 && (await this.atEnd())) throw new UnexpectedEnd();
    const chunk = this.#chunks[this.#first] ?? EMPTY;
    const taken = chunk.subarray(0, limit);
    this.#chunks[this.#first] = taken.length < chunk.length ? chunk.subarray(limit) : EMPTY;
    if (taken.length === chunk.length && ++this.#first * 2 >= this.#chunks.length) {
      this.#chunks = this.#chunks.slice(this.#first);
      this.#first = 0;
    }
    this.#buffered -= taken.length;
    this.count += taken.length;
    this.watcher?.(taken);
    return taken;
  }

  async take(length: number): Promise<Buffer> {
    const start = length > 0 ? await this.some(length) : EMPTY;
    if (start.length === length) return start;
    const whole = Buffer.allocUnsafe(length);
    for (let filled = start.copy(whole); filled < length;)
      filled += (await this.some(length - filled)).copy(whole, filled);
    return whole;
  }

  async byte(): Promise<number> {
    return (await this.take(1)).readUInt8();
  }

  async pass(length: number, to: Writable): Promise<void> {
    for (let left = length; left > 0;) {
      const chunk = await this.some(left);
      left -= chunk.length;
      await send(to, chunk);
    }
  }

  async passRest(to: Writable): Promise<void> {
    while (!(await this.atEnd())) await send(to, await this.some(Infinity));
  }
}
