import type { FileHandle } from 'node:fs/promises';
import { Refusal } from '../model/reasons.ts';
import type { ByteReader } from '../transfer/bytes.ts';
import type { Account } from './budget.ts';

/** Copies what a client sends to a file, and lets it be read on the way. */
export class Spool {
  /** What has arrived and not been taken. */
  unread: Buffer = Buffer.alloc(0);
  /** The number of bytes that have been taken. */
  taken = 0;
  readonly #from: ByteReader;
  readonly #to: FileHandle;
  readonly #account: Account;
  readonly #packBytes: number;

  constructor(from: ByteReader, to: FileHandle, account: Account, packBytes: number) {
    this.#from = from;
    this.#to = to;
    this.#account = account;
    this.#packBytes = packBytes;
  }

  /** Waits until so many bytes are unread. Throws UnexpectedEnd if the client sends no more. */
  async need(length: number): Promise<void> {
    while (this.unread.length < length) {
      const chunk = await this.#from.some(Infinity);
      if (this.#from.count > this.#packBytes) {
        throw new Refusal('limit-exceeded', `the push is larger than ${this.#packBytes} bytes (limits.packBytes)`, {
          try: 'push it in smaller steps',
        });
      }
      // Once here, and once in git's copy.
      this.#account.spend('scratchBytes', 2 * chunk.length);
      await this.#to.appendFile(chunk);
      this.unread = this.unread.length > 0 ? Buffer.concat([this.unread, chunk]) : chunk;
    }
  }

  take(length: number): Buffer {
    const bytes = this.unread.subarray(0, length);
    this.unread = this.unread.subarray(length);
    this.taken += bytes.length;
    return bytes;
  }
}
