import { linesOf, parseEntry } from '../lines.ts';
import { tornDigest } from '../chain-record.ts';
import { contentOf, openSegment, type Segment } from '../segment.ts';
import { isCompressed, linesAt, lineStart, fileIdOf, FileChangedError } from './bytes.ts';
import { addRow, BLOCK_ROWS, newBlock, trimmed, type Block, type Place } from './columns.ts';
import { mayHold, type Fields } from './filter.ts';
import { TimeSlice } from './time-slice.ts';
import { cannotRead, type LogFileInfo } from './log-files.ts';

const BACK_BYTES = 1024 * 1024;

/** Whether the error is temporary, so that the next call should try again. */
function isTemporary(error: unknown): boolean {
  return (
    error instanceof FileChangedError || ['EMFILE', 'ENFILE'].includes((error as NodeJS.ErrnoException).code ?? '')
  );
}

function fieldsOf(line: string): Fields | undefined {
  return parseEntry(line) as Fields | undefined;
}

/**
 * The index of one file, which may be renamed. The index grows forwards and backwards from where the file ended when
 * first seen. That of a compressed file grows only forwards, from the start. The file is opened anew for each step, so
 * that removing it frees the disk space.
 */
export class FileIndex {
  records = 0;
  #seen: LogFileInfo;
  readonly #signal: AbortSignal;
  /** Oldest first. */
  readonly #later: Block[] = [];
  /** Newest first. */
  readonly #earlier: Block[] = [];
  /** The bytes that are indexed. Both ends are starts of lines. */
  #span?: { low: number; high: number };
  /** The file's stamp when it was last read to its end. */
  #caughtUp?: string;
  #failure?: { readonly stamp: string; readonly message: string };
  #damage = { lines: 0, at: Infinity };
  /** The rows may not describe the file any more. */
  #stale = false;
  #queue: Promise<unknown> = Promise.resolve();

  constructor(seen: LogFileInfo, signal: AbortSignal) {
    this.#seen = seen;
    this.#signal = signal;
  }

  get fileId(): string {
    return this.#seen.fileId;
  }

  get compressed(): boolean {
    return isCompressed(this.#seen.path);
  }

  get complete(): boolean {
    return this.#failure !== undefined || (this.#caughtUp !== undefined && this.#span?.low === 0);
  }

  get problems(): string[] {
    const { lines, at } = this.#damage;
    const count = lines === 1 ? 'is not a record' : `and ${lines - 1} more are not records`;
    const damage = lines > 0 ? [`the line at byte ${at} of ${this.#seen.path} ${count}`] : [];
    return this.#failure ? [this.#failure.message, ...damage] : damage;
  }

  /** Updates the file's name and size. Returns false if the index no longer fits the file. */
  follow(seen: LogFileInfo): boolean {
    const isUsable = isCompressed(seen.path) ? !this.#span?.low : seen.size >= (this.#span?.high ?? 0);
    if (!isUsable || this.#stale || (this.#failure && this.#failure.stamp !== seen.stamp)) return false;
    this.#seen = seen;
    return true;
  }

  /** The blocks that are indexed so far, oldest first. */
  get blocks(): Block[] {
    return this.#earlier.toReversed().concat(this.#later);
  }

  /** Yields every block, newest first, and indexes more of the file as needed. */
  async *newestFirst(): AsyncGenerator<Block> {
    await this.catchUp();
    yield* this.#later.toReversed();
    for (let next = 0; next < this.#earlier.length || !this.complete;) {
      const block = this.#earlier[next];
      if (block) {
        next++;
        yield block;
      } else await this.advance();
    }
  }

  /** Indexes some more of a file whose index is not complete. */
  async advance(): Promise<void> {
    const known = this.#earlier.length;
    await this.catchUp();
    await this.#step(() => known === this.#earlier.length && !this.complete, this.#readEarlier);
  }

  /** Indexes the records that were appended since the last call. */
  async catchUp(): Promise<void> {
    const behind = (): boolean => this.#caughtUp !== this.#seen.stamp;
    if (behind()) await this.#step(behind, this.#readLater);
  }

  /** Visits the records at ascending places, and skips those that cannot contain `text`. */
  async read(places: readonly Place[], visit: (record: Fields, place: Place) => void, text?: string): Promise<void> {
    if (places.length === 0) return;
    await this.#withFile(async (segment) => {
      const timeSlice = new TimeSlice();
      for await (const [place, line] of linesAt(segment, places)) {
        if (timeSlice.expired) await timeSlice.next();
        if (!mayHold(line, text)) continue;
        const record = fieldsOf(line);
        if (!record || !Object.is(Date.parse(record.time), place.time)) this.#markStale();
        visit(record, place);
      }
    });
  }

  #markStale(): never {
    this.#stale = true;
    throw new FileChangedError(this.#seen.path);
  }

  async #withFile(work: (segment: Segment) => Promise<void>): Promise<void> {
    this.#signal.throwIfAborted();
    const { path, fileId } = this.#seen;
    const segment = await openSegment(path);
    try {
      if (this.#stale || !segment || (await fileIdOf(segment)) !== fileId) throw new FileChangedError(path);
      await work(segment);
      // copytruncate empties the file under its reader.
      if ((await fileIdOf(segment)) !== fileId) this.#markStale();
    } finally {
      await segment?.handle.close();
    }
  }

  /** Runs indexing steps one at a time, and skips a step that an earlier one has made unnecessary. */
  #step(needed: () => boolean, work: (segment: Segment) => Promise<void>): Promise<void> {
    const step = this.#queue.then(async () => {
      if (this.#failure || !needed()) return;
      const { path, stamp } = this.#seen;
      await this.#withFile(work).catch((error: unknown) => {
        if (isTemporary(error) || this.#signal.aborted) throw error;
        this.#failure = { stamp, message: cannotRead(path, error) };
      });
    });
    this.#queue = step.catch(() => undefined);
    return step;
  }

  readonly #readLater = async (segment: Segment): Promise<void> => {
    const { stamp, size, path } = this.#seen;
    if (path !== segment.path) throw new FileChangedError(path);
    const from = this.#span?.high ?? (isCompressed(path) ? 0 : await lineStart(segment, size));
    const span = (this.#span ??= { low: from, high: from });
    span.high = await this.#index(segment, from, Infinity, this.#later);
    this.#caughtUp = stamp;
  };

  readonly #readEarlier = async (segment: Segment): Promise<void> => {
    if (!this.#span || isCompressed(segment.path)) this.#markStale();
    const from = await lineStart(segment, this.#span.low - BACK_BYTES);
    const blocks: Block[] = [];
    if ((await this.#index(segment, from, this.#span.low, blocks)) !== this.#span.low) this.#markStale();
    this.#earlier.push(...blocks.reverse().map(trimmed));
    this.#span.low = from;
  };

  /** Returns where the last whole line ends. A line without its newline is left for later. */
  async #index(segment: Segment, from: number, to: number, blocks: Block[]): Promise<number> {
    const timeSlice = new TimeSlice();
    let at = from;
    for await (const line of linesOf(contentOf(segment, from))) {
      if (!line.ended || at >= to) break;
      const record = line.size > 1 ? fieldsOf(line.bytes.toString()) : undefined;
      if (record) {
        let block = blocks.at(-1);
        if (!block || block.rows === BLOCK_ROWS) blocks.push((block = newBlock()));
        addRow(block, record, at, line.size - 1);
        this.records++;
      } else if (line.size > 1 && tornDigest(line) === undefined) {
        this.#damage = { lines: this.#damage.lines + 1, at: Math.min(this.#damage.at, at) };
      }
      at += line.size;
      if (timeSlice.expired) {
        await timeSlice.next();
        this.#signal.throwIfAborted();
      }
    }
    return at;
  }
}
