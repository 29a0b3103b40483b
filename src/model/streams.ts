import type { Writable } from 'node:stream';

/** Resolves when all that was written to the stream has gone out. */
export function flushed(stream: Writable): Promise<unknown> {
  return new Promise((resolve) => stream.write('', resolve));
}

/** Collects chunks in one buffer that doubles, since a client may send a byte at a time. */
export class GrowingBuffer {
  #buffer = Buffer.alloc(0);
  #length = 0;

  get length(): number {
    return this.#length;
  }

  get bytes(): Buffer {
    return this.#buffer.subarray(0, this.#length);
  }

  append(chunk: Buffer): void {
    const length = this.#length + chunk.length;
    if (length > this.#buffer.length) this.#buffer = Buffer.concat([this.bytes], 2 * length);
    this.#length += chunk.copy(this.#buffer, this.#length);
  }
}

const MAX_BLOCK_BYTES = 256 * 1024;

/** Collects a whole stdin, which may be large. It is never copied all at once, and takes little more than its length. */
export class InputBuffer {
  length = 0;
  readonly #onLength: ((length: number) => void) | undefined;
  readonly #blocks: Buffer[] = [];
  /** What is left of the last block. */
  #room = Buffer.alloc(0);

  /** `onLength` is told each new length before the bytes are kept. If it throws, they are not. */
  constructor(onLength?: (length: number) => void) {
    this.#onLength = onLength;
  }

  append(chunk: Buffer): void {
    this.#onLength?.(this.length + chunk.length);
    this.length += chunk.length;
    for (let from = 0; from < chunk.length;) {
      if (this.#room.length === 0) {
        this.#room = Buffer.alloc(Math.min(this.length, MAX_BLOCK_BYTES));
        this.#blocks.push(this.#room);
      }
      const copied = chunk.copy(this.#room, 0, from);
      this.#room = this.#room.subarray(copied);
      from += copied;
    }
  }

  /** Returns the bytes, and keeps none. */
  async take(): Promise<Buffer> {
    const [whole, blocks] = [Buffer.allocUnsafe(this.length), this.#blocks.splice(0)];
    for (let at = 0; at < whole.length;) {
      if (at >= MAX_BLOCK_BYTES) await new Promise((resolve) => setImmediate(resolve));
      const block = blocks.shift();
      if (!block) throw new Error('this input has been taken');
      at += block.copy(whole, at);
    }
    return whole;
  }
}
