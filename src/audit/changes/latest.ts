/* The latest changes of one log, for the service. */
import type { Target } from '../../policy/policy.ts';
import type { FirstRecord } from '../file-start.ts';
import { LogFolder } from '../log-folder.ts';
import { LogReader } from '../reader.ts';
import { TimeSlice } from '../search/time-slice.ts';
import { readTime, type Filter } from '../select/filter.ts';
import type { Fields } from '../summary.ts';
import type { Change } from './change.ts';
import { ChangeCollector, HELD_LENGTH, type FoundChange } from './collector.ts';

/** Reading starts this long before the period, for the requests and the grants that reach into it. */
const LEAD_MS = 24 * 3600 * 1000;
const WARNINGS = 10;

export interface Question {
  readonly file: string;
  readonly targets: readonly Target[];
  readonly filter: Filter;
  readonly limit: number;
  readonly cancelled?: AbortSignal;
}

export interface Latest {
  /** Oldest first. */
  readonly changes: readonly Change[];
  /** How many earlier rows match too. */
  readonly earlier: number;
  /** What could not be read. */
  readonly warnings: readonly string[];
}

/** Keeps the latest rows that fit the limit and HELD_LENGTH, and counts the others. */
class LatestRows {
  earlier = 0;
  readonly #limit: number;
  #rows: { readonly change: Change; readonly length: number }[] = [];
  #length = 0;

  constructor(limit: number) {
    this.#limit = limit;
  }

  add(change: Change): void {
    const { length } = JSON.stringify(change);
    this.#rows.splice(this.#rows.findLastIndex((row) => row.change.time <= change.time) + 1, 0, { change, length });
    this.#length += length;
    while (this.#rows.length > this.#limit || (this.#length > HELD_LENGTH && this.#rows.length > 1)) {
      this.#length -= this.#rows.shift()?.length ?? 0;
      this.earlier++;
    }
  }

  get changes(): Change[] {
    return this.#rows.map(({ change }) => change);
  }
}

/** Undefined if a request of the period began before the file that starts with `from`. */
async function read(question: Question, folder: LogFolder, from?: FirstRecord): Promise<Latest | undefined> {
  const { file, targets, filter, limit, cancelled } = question;
  const warnings = new Set<string>();
  const warn = (text: string): void => {
    if (warnings.size < WARNINGS) warnings.add(text);
  };
  const collector = new ChangeCollector(filter, { logs: [{ file }], targets }, warn);
  const reader = new LogReader(folder, undefined, from);
  reader.onDamage = warn;
  const [latest, timeSlice, begun] = [new LatestRows(limit), new TimeSlice(), new Set<unknown>()];
  const keep = async (found: Iterable<FoundChange>): Promise<void> => {
    for (const { change } of found) {
      latest.add(change);
      if (timeSlice.expired) await timeSlice.next();
    }
  };
  for (let next = await reader.next(); next && !cancelled?.aborted; next = await reader.next()) {
    const { entry, gap } = next;
    if (gap !== undefined) warn(gap);
    if (from && entry.event === 'decision' && entry.decision === 'allow') begun.add(entry.requestId);
    const isStray = from && entry.event === 'end' && !begun.delete(entry.requestId);
    if (isStray && Date.parse(entry.time) >= readTime(filter.since ?? '', Date.now())) return undefined;
    const record = entry as unknown as Fields;
    if (collector.selection.matches(record)) await keep(collector.take(record));
    if (timeSlice.expired) await timeSlice.next();
  }
  await keep(collector.flush('all'));
  return { changes: latest.changes, earlier: latest.earlier, warnings: [...warnings] };
}

/** Lets other work run meanwhile. Throws a UsageError for a bad filter. */
export async function latestChanges(question: Question): Promise<Latest> {
  const { file, filter } = question;
  const start = filter.since === undefined ? -Infinity : readTime(filter.since, Date.now()) - LEAD_MS;
  const folder = new LogFolder(file);
  const { parts } = await folder.steady();
  let from = parts.slice(1).findLast(({ first }) => Date.parse(first.time) <= start)?.first;
  for (; ; from = undefined) {
    const latest = await read(question, folder, from);
    if (latest) return latest;
  }
}
