import { isSealed } from './chain-record.ts';
import type { FirstRecord } from './file-start.ts';
import { linesOf } from './lines.ts';
import { GoneError, type Copy, type LogFolder, type LogPart } from './log-folder.ts';
import { isBadGzip, isCutGzip } from './segment.ts';

export interface PartLine {
  /** Without the newline. */
  readonly bytes: Buffer;
  readonly start: number;
  readonly end: number;
  /** Set if the line comes from a damaged gzip file, and its own hash does not vouch for it. */
  readonly garbled: boolean;
}

function keyOf({ inode, compressed }: Copy): string {
  return `${inode} ${compressed}`;
}

/** Reads the whole lines of one part of the log, each once, from whichever of its copies has them. */
export class PartReader {
  readonly first: FirstRecord;
  /** The copy that was read last, unless it is gone. */
  copy: Copy | undefined;
  /** Whether a rotated copy was read to its end. The live file may always have had more. */
  finished = false;
  /** Why the rest cannot be read. */
  failure: string | undefined;
  readonly #folder: LogFolder;
  #offset: number;
  /** The size of each copy when its end was reached. */
  readonly #sizes = new Map<string, number>();

  constructor(folder: LogFolder, first: FirstRecord, offset: number) {
    this.#folder = folder;
    this.first = first;
    this.#offset = offset;
  }

  /** A copy with lines that may not have been read. If `isComplete`, the part that follows shows that none is lacking. */
  unread({ copies }: LogPart, isComplete: boolean): Copy | undefined {
    return copies.find((copy) => {
      const size = this.#sizes.get(keyOf(copy));
      // A gzip file is made from the plain file, and is not read again each time that it grows.
      if (copy.compressed && this.finished) return size === undefined && !isComplete;
      if (size === undefined || copy.size > size) return true;
      if (!copy.compressed && copy.path !== this.#folder.file) this.finished = true;
      return false;
    });
  }

  async *linesIn(copy: Copy): AsyncGenerator<PartLine> {
    this.copy = copy;
    let size = copy.size;
    try {
      const suspect = copy.compressed && this.first.sealed && (await this.#isGarbled(copy));
      const content = this.#folder.content(copy, this.#offset, (end) => (size = Math.max(size, end)));
      for await (const line of linesOf(content)) {
        if (!line.ended) break;
        const [bytes, start] = [line.bytes, this.#offset];
        this.#offset += line.size;
        yield { bytes, start, end: this.#offset, garbled: suspect && !isSealed(bytes) };
      }
      [this.finished, this.failure] = [copy.path !== this.#folder.file, undefined];
    } catch (error) {
      this.copy = undefined;
      if (error instanceof GoneError) return;
      if (!isBadGzip(error)) throw error;
      if (!this.finished) this.failure = `${copy.path} is damaged (${(error as Error).message})`;
    }
    this.#sizes.set(keyOf(copy), size);
  }

  /** gzip's checksum comes last. Before it, a damaged file can give lines that parse and were never written. */
  async #isGarbled(copy: Copy): Promise<boolean> {
    try {
      await this.#folder.content(copy, Infinity).next();
      return false;
    } catch (error) {
      if (!isBadGzip(error)) throw error;
      return !isCutGzip(error);
    }
  }
}
