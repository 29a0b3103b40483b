import { setTimeout as sleep } from 'node:timers/promises';
import { LogFolder } from '../log-folder.ts';
import { FileChangedError } from './bytes.ts';
import { chartOf, type Series } from './chart.ts';
import type { Filter } from './filter.ts';
import { pageOf, parseCursor, type Page } from './page.ts';
import { listLogFiles, type LogListing } from './log-files.ts';
import { FileIndex } from './file-index.ts';

export { CursorError } from './page.ts';
export type { Filter, Page, Series };

/** The index polls the log, so that a query after a long idle time has little to catch up on. */
const POLL_MS = 5000;
const ATTEMPTS = 5;
/** While indexing goes on, a chart waits for this many more records, and then counts those that are indexed. */
const CHART_WAIT_RECORDS = 10_000;
const MAX_COUNT = 10_000;
const PROBLEMS_SHOWN = 5;

function checkCount(name: string, value: number): void {
  if (Number.isInteger(value) && value >= 1 && value <= MAX_COUNT) return;
  throw new RangeError(`${name} is ${value}; give a whole number from 1 to ${MAX_COUNT}`);
}

/** Answers questions about an audit log and its rotated files, from an index in memory that it builds newest first. */
export class LogIndex {
  readonly #folder: LogFolder;
  readonly #closing = new AbortController();
  readonly #timer: NodeJS.Timeout;
  readonly #names = new Map<number, string | null>();
  #listing: LogListing = { rotated: [], problems: [] };
  /** Newest first. Undefined until the files have been listed. */
  #files?: readonly FileIndex[];
  #listed: Promise<unknown> = Promise.resolve();
  #indexing = false;

  constructor(file: string) {
    this.#folder = new LogFolder(file);
    const poll = (): void => void this.#refresh().catch(() => undefined);
    this.#timer = setInterval(poll, POLL_MS).unref();
    poll();
  }

  /** `records` counts checkpoints too. `problem` names the lines and files that could not be read. */
  get status(): { records: number; complete: boolean; problem?: string } {
    const files = this.#files ?? [];
    const problems = [...this.#listing.problems, ...files.flatMap((fileIndex) => fileIndex.problems)];
    const more = problems.splice(PROBLEMS_SHOWN).length;
    if (more > 0) problems.push(`and ${more} more`);
    return {
      records: files.reduce((sum, { records }) => sum + records, 0),
      complete: this.#files?.every(({ complete }) => complete) ?? false,
      ...(problems.length > 0 && { problem: problems.join('; ') }),
    };
  }

  /**
   * Returns a page of records. The page is exact even during indexing, because it waits for as much of the index as it
   * needs. Rejects with a `CursorError` for a malformed cursor.
   */
  async page(filter: Filter, cursor: string | undefined, size: number): Promise<Page> {
    checkCount('the page size', size);
    const from = cursor === undefined ? undefined : parseCursor(cursor);
    return this.#answer((files) => pageOf(files, filter, from, size));
  }

  /**
   * Requests per agent and bucket, busiest agent first. It ignores `text`, `event`, `requestId` and `decision`.
   * Until `status.complete`, older records may be missing.
   */
  async chart(filter: Filter, from: number, stepMs: number, buckets: number): Promise<Series[]> {
    checkCount('the number of buckets', buckets);
    if (!Number.isFinite(from + stepMs) || stepMs <= 0) {
      throw new RangeError(`a chart cannot start at ${from} with steps of ${stepMs} ms`);
    }
    return this.#answer(async (files) => {
      const enough = this.status.records + CHART_WAIT_RECORDS;
      while (this.#indexing && this.status.records < enough) await sleep(5);
      this.#closing.signal.throwIfAborted();
      for (const fileIndex of files) if (fileIndex.complete) await fileIndex.catchUp();
      return chartOf(files, filter, { from, stepMs, buckets }, this.#names);
    });
  }

  close(): void {
    clearInterval(this.#timer);
    this.#closing.abort(new Error('the catalogue is closed'));
  }

  /** Runs a query, and starts it again if the log is rotated meanwhile. */
  async #answer<Answer>(ask: (files: readonly FileIndex[]) => Promise<Answer>): Promise<Answer> {
    for (let attempt = 1; ; attempt++) {
      try {
        return await ask(await this.#refresh());
      } catch (error) {
        if (!(error instanceof FileChangedError) || attempt === ATTEMPTS) throw error;
      }
    }
  }

  async #refresh(): Promise<readonly FileIndex[]> {
    const listed = this.#listed.then(() => this.#list());
    this.#listed = listed.catch(() => undefined);
    const files = await listed;
    void this.#index();
    if (files[0]?.compressed === false) await files[0].catchUp();
    return files;
  }

  async #list(): Promise<readonly FileIndex[]> {
    const { signal } = this.#closing;
    signal.throwIfAborted();
    const { live, rotated } = (this.#listing = await listLogFiles(this.#folder, this.#listing));
    const known = new Map(this.#files?.map((fileIndex) => [fileIndex.fileId, fileIndex]));
    const files = new Map<string, FileIndex>();
    for (const seen of live ? [live, ...rotated] : rotated) {
      // Between copy and truncate, the same records are there twice.
      if (files.has(seen.fileId)) continue;
      const fileIndex = known.get(seen.fileId);
      files.set(seen.fileId, fileIndex?.follow(seen) ? fileIndex : new FileIndex(seen, signal));
    }
    return (this.#files = [...files.values()]);
  }

  async #index(): Promise<void> {
    if (this.#indexing) return;
    this.#indexing = true;
    try {
      const unfinished = (): FileIndex | undefined => this.#files?.find(({ complete }) => !complete);
      for (let fileIndex = unfinished(); fileIndex; fileIndex = unfinished()) await fileIndex.advance();
    } catch {
      // The index was closed, or a temporary error occurred and the next listing restarts indexing. A FileIndex reports
      // any other error in its `problems`.
    } finally {
      this.#indexing = false;
    }
  }
}
