import { entriesFrom, type Entry, type Position, type ReadEntry } from '../audit/reader.ts';
import { messageOf } from '../model/text.ts';
import type { Log } from './logs.ts';

export interface Found {
  readonly log: Log;
  readonly line: string;
  readonly entry: Entry;
}

interface Source {
  readonly log: Log;
  position?: Position;
  /** Its next record, while `read` is under way. */
  head?: ReadEntry;
  rest?: AsyncGenerator<ReadEntry, unknown>;
}

/** The number orders rotated files of one log that were named one by one. */
function isEarlier({ entry: a }: ReadEntry, { entry: b }: ReadEntry): boolean {
  return (Date.parse(a.time) - Date.parse(b.time) || (a.seq ?? 0) - (b.seq ?? 0)) < 0;
}

/** Several logs as one. It holds one record of each. */
export class MergedLogs {
  #sources: Source[];
  readonly #warn: (text: string, log: Log) => void;

  constructor(logs: readonly Log[], warn: (text: string, log: Log) => void) {
    this.#sources = logs.map((log) => ({ log }));
    this.#warn = warn;
  }

  /** Yields the records that no earlier call has, by time, and each log's in that log's own order. */
  async *read(): AsyncGenerator<Found> {
    const sources = this.#sources;
    try {
      for (const source of sources) {
        source.rest = entriesFrom(source.log.file, source.position, (where) => {
          this.#warn(where, source.log);
        });
        await this.#advance(source);
      }
      for (let next = this.#earliest(); next; next = this.#earliest()) {
        yield next;
        // A copy of a log has the same line at its head.
        for (const source of sources) if (source.head?.line === next.line) await this.#advance(source);
      }
      // A compressed file does not grow.
      this.#sources = sources.filter(({ log }) => !log.file.endsWith('.gz'));
    } finally {
      for (const { rest } of sources) await rest?.return(undefined);
    }
  }

  #earliest(): Found | undefined {
    let first: Source | undefined;
    for (const source of this.#sources) {
      if (source.head && (!first?.head || isEarlier(source.head, first.head))) first = source;
    }
    return first?.head && { log: first.log, line: first.head.line, entry: first.head.entry };
  }

  /** A log that cannot be read does not hide the others. */
  async #advance(source: Source): Promise<void> {
    source.head = undefined;
    try {
      const next = await source.rest?.next();
      if (!next || next.done) return;
      [source.head, source.position] = [next.value, next.value.after];
      if (next.value.gap !== undefined) this.#warn(next.value.gap, source.log);
    } catch (error) {
      this.#warn(`cannot read the record: ${messageOf(error)}`, source.log);
    }
  }
}
