import { Readable } from 'node:stream';

/** Shorter chunks are joined while they wait, since each buffer costs far more than a few bytes. */
const SMALL = 2048;

/**
 * One stream of a channel's incoming data. It reports how many bytes its reader has taken, so that the channel can
 * reopen the window.
 */
export class ChannelInput extends Readable {
  /** Bytes received. */
  total = 0;
  /** Resolves at the first byte, or at the end. */
  readonly begun: Promise<void>;
  #begin: () => void = () => undefined;
  readonly #taken: (bytes: number) => void;
  #waiting: (Buffer | null)[] = [];
  #wanted = false;
  #finished = false;

  constructor(taken: (bytes: number) => void) {
    super({ highWaterMark: 256 });
    this.#taken = taken;
    this.begun = new Promise((resolve) => (this.#begin = resolve));
  }

  deliver(chunk: Buffer): void {
    if (this.#finished) return;
    if (this.total === 0 && chunk.length > 0) this.#begin();
    this.total += chunk.length;
    const last = this.#waiting.at(-1);
    if (last && last.length + chunk.length <= SMALL)
      this.#waiting[this.#waiting.length - 1] = Buffer.concat([last, chunk]);
    else if (chunk.length > 0) this.#waiting.push(chunk);
    this.#pushWaiting();
  }

  finish(): void {
    if (this.#finished) return;
    this.#finished = true;
    this.#begin();
    this.#waiting.push(null);
    this.#pushWaiting();
  }

  override _read(): void {
    this.#wanted = true;
    this.#pushWaiting();
  }

  #pushWaiting(): void {
    while (this.#wanted && this.#waiting.length > 0) {
      const chunk = this.#waiting.shift();
      // push may call _read again, so clear the flag first, or that call's request would be overwritten.
      this.#wanted = false;
      if (this.push(chunk)) this.#wanted = true;
      if (chunk) this.#taken(chunk.length);
    }
  }
}
