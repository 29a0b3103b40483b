import type { Guard } from './guard.ts';
import type { SftpServer } from './sftp-server.ts';
import { errorIn, kindOf, OPEN, STATUS, statusOf, TYPE, typeOf, type Attributes } from './sftp-wire.ts';
import type { Resolved } from './tree.ts';
import { HeldUpload } from './upload.ts';
import { EDGE, WrittenRanges } from './written-ranges.ts';

/** Attributes that are a size, and that size 0. */
const SIZE_ZERO = [1, 0, 0];

/** Where the size lies in an ATTRS reply, after the flags. */
const SIZE_AT = 13;

/** Whether the open leaves a file's old content at stake, so that its truncation and its writes are held back. */
export function overwrites(file: Resolved, flags: number): boolean {
  return kindOf(file.mode) === 'file' && (flags & OPEN.write) !== 0;
}

/**
 * A file that is open for writing. If the file was there before, the target sees neither the truncation nor a write
 * until `release`, and the filter answers those writes itself.
 */
export class SftpUpload {
  /** The bytes that the target has taken. */
  written = 0;
  /** The reply to every further request: a marker was found, or a write that had been answered has failed. */
  failure: Buffer | undefined;
  /** What the target said of the first write that failed. */
  error: string | undefined;
  readonly ranges = new WrittenRanges();
  readonly #guard: Guard;
  readonly #server: SftpServer;
  readonly #handle: string;
  readonly #file: Resolved;
  readonly #appends: boolean;
  #held: HeldUpload<{ request: Buffer; length: number }> | undefined;
  #truncates: boolean;
  /** The size that the client takes the file to have. */
  #size: number;

  constructor(guard: Guard, server: SftpServer, handle: string, file: Resolved, flags: number) {
    this.#guard = guard;
    this.#server = server;
    this.#handle = handle;
    this.#file = file;
    this.#appends = (flags & OPEN.append) !== 0;
    this.#held = overwrites(file, flags) ? new HeldUpload(guard.tree.agent) : undefined;
    this.#truncates = overwrites(file, flags) && (flags & OPEN.truncate) !== 0;
    this.#size = this.#truncates ? 0 : (file.size ?? 0);
  }

  get isHeld(): boolean {
    return this.#held !== undefined;
  }

  /** Takes note of a write, and returns the marker that the file would then have. */
  async markerAfter(offset: number, data: Buffer): Promise<string | undefined> {
    const start = this.#appends ? this.#size : offset;
    // A resumed upload may start within a marker.
    if (this.ranges.count === 0 && start > 0 && start === this.#size && !this.#guard.refuses('read', this.#file)) {
      const from = Math.max(start - EDGE, 0);
      this.ranges.add(from, await this.#guard.tree.read(this.#file.path, from, start - from));
    }
    this.#size = Math.max(this.#size, start + data.length);
    return this.ranges.add(start, data);
  }

  /** Holds a write back, if the file is held and there is room. */
  keeps(request: Buffer, length: number): boolean {
    return this.#held?.keeps({ request, length }, length) ?? false;
  }

  /** Holds back an FSETSTAT that only empties the file before it is written. */
  keepsTruncation({ size, raw }: Attributes & { raw: Buffer }): boolean {
    if (!this.#held?.isEmpty || size !== 0 || raw.length > 4 * SIZE_ZERO.length) return false;
    [this.#truncates, this.#size] = [true, 0];
    return true;
  }

  /** A new mode or owner may go before the truncation. A size or a time would be undone by it. */
  mayBeOvertakenBy({ size, hasTimes }: Attributes): boolean {
    return this.#held?.isEmpty === true && size === undefined && !hasTimes;
  }

  /** A reply to a stat, as it would be if nothing were held back. */
  withSize(reply: Buffer): Buffer {
    if (this.#held && typeOf(reply) === TYPE.attrs && reply.readUInt32BE(SIZE_AT - 4) & 1)
      reply.writeBigUInt64BE(BigInt(this.#size), SIZE_AT);
    return reply;
  }

  /** Gives the target what is held, if anything is. Later writes go straight through. */
  async release(): Promise<void> {
    if (!this.#held || (this.#held.isEmpty && !this.#truncates)) return;
    const held = this.#held;
    this.#held = undefined;
    try {
      if (this.#truncates && !this.#succeeded(await this.#server.ask(TYPE.fsetstat, this.#handle, ...SIZE_ZERO)))
        return;
      await Promise.all(
        held.pieces.map(async ({ request, length }) => {
          if (this.#succeeded(await this.#server.answerTo(request))) this.written += length;
        }),
      );
    } finally {
      held.clear();
    }
  }

  /** Ends the hold. What has not been released never reaches the file. */
  discard(): void {
    this.#held?.clear();
    this.#held = undefined;
  }

  #succeeded(reply: Buffer): boolean {
    if (statusOf(reply) === STATUS.ok) return true;
    this.failure ??= reply;
    this.error ??= errorIn(reply);
    return false;
  }
}
