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

const STEP_BYTES = 256 * 1024;

/**
 * Collects a whole stdin, up to one byte more than `limit`. Its memory grows in place, and goes back to the system at
 * once: left to the garbage collector, that of refused inputs would pile up. Always end with `clear`.
 */
export class InputBuffer {
  length = 0;
  readonly #memory: ArrayBuffer;
  readonly #onLength: (length: number) => void;

  /** `onLength` is told each new length before the bytes are kept. If it throws, they are not. */
  constructor(limit: number, onLength: (length: number) => void) {
    this.#memory = new ArrayBuffer(0, { maxByteLength: Math.min(limit + 1, 2 ** 32) });
    this.#onLength = onLength;
  }

  append(chunk: Buffer): void {
    const { byteLength, maxByteLength } = this.#memory;
    const kept = chunk.subarray(0, maxByteLength - this.length);
    const length = this.length + kept.length;
    this.#onLength(length);
    if (length > byteLength) this.#memory.resize(Math.min(length + Math.min(length, STEP_BYTES), maxByteLength));
    new Uint8Array(this.#memory).set(kept, this.length);
    this.length = length;
  }

  /** Moves the bytes to an ordinary buffer, a step in each turn of the event loop. */
  async take(): Promise<Buffer> {
    const whole = Buffer.allocUnsafe(this.length);
    while (this.length > 0) {
      const from = Math.max(0, this.length - STEP_BYTES);
      whole.set(new Uint8Array(this.#memory, from, this.length - from), from);
      this.#memory.resize((this.length = from));
      if (from > 0) await new Promise((resolve) => setImmediate(resolve));
    }
    return whole;
  }

  clear(): void {
    this.#memory.resize((this.length = 0));
  }
}
