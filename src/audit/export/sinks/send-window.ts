import { LogFolder } from '../../log-folder.ts';
import { LogReader, type Position, type ReadEntry } from '../../reader.ts';
import type { SinkCursor } from './cursor.ts';

const BATCH_BYTES = 4 * 1024 * 1024;
/** How much is kept of what was sent and may have to be sent again. Any more is read from the log again. */
const WINDOW_BYTES = 8 * 1024 * 1024;

function sizeOf(entries: readonly ReadEntry[]): number {
  return entries.reduce((sum, { line }) => sum + line.length, 0);
}

/**
 * The records that a sink has yet to store. It remembers those under way, so that neither a retry nor a smaller batch
 * seeks in the log, which in a gzip file means reading from the start.
 */
export class SendWindow {
  #reader: LogReader;
  #stored: Position | undefined;
  /** The records from `#stored` on that were sent. Undefined if they were too many to keep. */
  #sent: ReadEntry[] | undefined = [];
  #sentBytes = 0;
  #lastSent: Position | undefined;
  /** The records that were read and not yet sent. */
  #unsent: ReadEntry[] = [];
  #readAll = false;

  constructor({ log, position }: SinkCursor) {
    this.#reader = new LogReader(new LogFolder(log), position);
    this.#stored = position;
  }

  /** Whether all was sent that the log had at the last `peek`. */
  get atEnd(): boolean {
    return this.#readAll && this.#unsent.length === 0;
  }

  /** The next records to send: fewer than `most` if they are large, and none only at the end of the log. */
  async peek(most: number): Promise<ReadEntry[]> {
    const batch: ReadEntry[] = [];
    this.#readAll = false;
    for (let bytes = 0; batch.length < most && bytes < BATCH_BYTES;) {
      const read = this.#unsent[batch.length] ?? (await this.#readOne(batch.length > 0));
      if (!read) break;
      batch.push(read);
      bytes += read.line.length;
    }
    return batch;
  }

  markSent(count: number): void {
    const entries = this.#unsent.splice(0, count);
    this.#lastSent = entries.at(-1)?.after;
    this.#sentBytes += sizeOf(entries);
    this.#sent?.push(...entries);
    if (this.#sentBytes > WINDOW_BYTES) this.#sent = undefined;
  }

  /** `position` is the `after` of a record that was sent, or the position that was stored before. */
  markStored(position: Position | undefined): void {
    this.#stored = position;
    if (position === this.#lastSent) [this.#sent, this.#sentBytes] = [[], 0];
    else
      this.#sentBytes -= sizeOf(
        this.#sent?.splice(0, this.#sent.findIndex(({ after }) => after === position) + 1) ?? [],
      );
  }

  /** Makes the records that were sent and not stored the next to send. */
  rewind(): void {
    if (!this.#sent) this.#reader = new LogReader(this.#reader.folder, this.#stored);
    this.#unsent = this.#sent ? [...this.#sent, ...this.#unsent] : [];
    [this.#sent, this.#sentBytes] = [[], 0];
  }

  async #readOne(hasRecords: boolean): Promise<ReadEntry | undefined> {
    try {
      const read = await this.#reader.next();
      if (read) this.#unsent.push(read);
      this.#readAll = !read;
      return read;
    } catch (error) {
      // The records before an unreadable file go first. The next call meets the error again.
      if (hasRecords) return undefined;
      throw error;
    }
  }
}
