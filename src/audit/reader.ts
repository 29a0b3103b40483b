import { stat } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { tornDigest } from './chain-record.ts';
import { inOrder, type FirstRecord } from './file-start.ts';
import { parseEntry } from './lines.ts';
import { GoneError, isLasting, LogFolder, partWith, type Copy, type Listing, type LogPart } from './log-folder.ts';
import { PartReader, type PartLine } from './part-reader.ts';
import { findPart, holds, isBefore, markOf, placeOf, type Position } from './position.ts';
import type { Entry } from './record.ts';
import { unlessMissing } from './segment.ts';

export type { Position } from './position.ts';
export type { Entry } from './record.ts';

export interface ReadEntry {
  readonly line: string;
  readonly entry: Entry;
  readonly after: Position;
  /** Describes, for the operator, the records that are missing or unreadable just before this one. */
  readonly gap?: string;
}

/** Records count as missing once they are in no file both before and after this pause. */
const SECOND_LOOK_MS = 500;
/** That second look also serves for other holes that are reached within this time. */
const LOOK_HOLDS_MS = 1000;
/** How much earlier than its last record a file's time of change may be. */
const FILE_TIME_SLACK_MS = 2000;
const RESTLESS_LOOKS = 3;
/** How many damaged files one gap names. */
const MAX_NAMED = 5;

function numberingGap(last: number | undefined, { seq }: Entry): string | undefined {
  if (last === undefined || seq === undefined || seq === last + 1) return undefined;
  return seq > last ? `records ${last + 1} to ${seq - 1} are missing` : `record ${seq} follows record ${last}`;
}

/** A record that was written while its file was being compressed is written again, and begins the next file. */
function repeats({ time, seq }: Pick<FirstRecord, 'time' | 'seq'>, position: Position | undefined): boolean {
  return seq !== undefined && seq === position?.seq && time === position.time;
}

function continues(first: FirstRecord, position: Position | undefined): boolean {
  return first.seq === (position?.seq ?? NaN) + 1 || repeats(first, position);
}

function notARecord(path: string, start: number): string {
  return `the line at byte ${start} of ${path} is not a record`;
}

/** Whether the file was changed late enough to have records after the position. */
function mayReach({ modifiedMs }: Copy, position: Position | undefined): boolean {
  return !position || !(modifiedMs + FILE_TIME_SLACK_MS < Date.parse(position.time));
}

/** Stays the same when the file is renamed. */
function nameOf({ inode, head }: Copy): string {
  return `${inode} ${head}`;
}

/**
 * Reads a log's records in order, through any rotation. It goes on where it was, so each byte is read once. It keeps no
 * file open between calls, and need not be closed.
 */
export class LogReader {
  readonly folder: LogFolder;
  /** After the last record that was returned. */
  position: Position | undefined;
  /** Called for each line that is not a record, and for each file that is damaged. */
  onDamage: ((where: string) => void) | undefined;
  readonly #startedAt: Position | undefined;
  #part: PartReader | undefined;
  #lines: AsyncGenerator<PartLine> | undefined;
  /** A position whose file is gone. It is set until a later record is found. */
  #lost: Position | undefined;
  /** What the next record's `gap` must tell. */
  #pending: { line?: string; file?: string; unsure?: boolean } = {};
  #secondLook: { listing: Listing; at: number } | undefined;
  /** The damaged files that were reported. */
  readonly #reported = new Set<string>();

  /** Without a position, it starts at the oldest record, or at the file that begins with `from`. */
  constructor(folder: LogFolder, position: Position | undefined, from?: FirstRecord) {
    this.#part = from && new PartReader(folder, from, 0);
    this.folder = folder;
    this.position = this.#startedAt = position;
  }

  /** Returns undefined at the end of the log. It can be called again then, and after an error. */
  async next(): Promise<ReadEntry | undefined> {
    for (;;) {
      if (!this.#lines) {
        const copy = (await this.#liveCopy()) ?? (await this.#nextCopy());
        if (!copy || copy === 'unchanged' || !this.#part) return undefined;
        this.#lines = this.#part.linesIn(copy);
      }
      const lines = this.#lines;
      this.#lines = undefined;
      const line = await lines.next();
      if (line.done) continue;
      this.#lines = lines;
      const read = this.#entryOf(line.value);
      if (read) return read;
    }
  }

  #entryOf({ bytes, start, end, garbled }: PartLine): ReadEntry | undefined {
    const line = bytes.toString();
    const entry = garbled ? undefined : parseEntry(line);
    if (!entry) {
      // A torn record is no damage: its request did not run, and the next record acknowledges it.
      if (bytes.length === 0 || tornDigest({ bytes, ended: true }) !== undefined) return undefined;
      const where = notARecord(this.#part?.copy?.path ?? this.folder.file, start);
      this.onDamage?.(where);
      this.#pending.line ??= where;
      return undefined;
    }
    if (this.#lost && isBefore(entry, this.#lost)) return undefined;
    const mark = markOf(bytes);
    if (start === 0 && repeats(entry, this.position) && mark === this.position?.mark) return undefined;
    const gap = this.#gapBefore(entry);
    const after = { start, end, mark, time: entry.time, seq: entry.seq ?? this.position?.seq };
    [this.position, this.#lost, this.#pending] = [after, undefined, {}];
    return gap === undefined ? { line, entry, after } : { line, entry, after, gap };
  }

  #gapBefore(entry: Entry): string | undefined {
    const { line, file, unsure } = this.#pending;
    const missing = numberingGap(this.position?.seq, entry);
    if (missing !== undefined) return file === undefined ? missing : `${missing}; ${file}`;
    // Where records have numbers, those show whether any went with the file.
    if (!unsure || !this.position || this.position.seq !== undefined) return file ?? line;
    return `the file that was being read is gone; records after ${this.position.time} may be missing`;
  }

  /** The live file, if that is being read. This is nearly always so, and then the folder is not listed. */
  async #liveCopy(): Promise<Copy | 'unchanged' | undefined> {
    const { folder, position } = this;
    if (!this.#part && position) {
      const copy = await folder.live();
      if (!copy?.first || (copy.first.seq ?? 0) > (position.seq ?? Infinity)) return undefined;
      const found = await holds(folder, { first: copy.first, copies: [copy] }, position).catch((error: unknown) => {
        if (!(error instanceof GoneError)) throw error;
      });
      if (found) this.#part = new PartReader(folder, copy.first, position.end);
      return found ? copy : undefined;
    }
    const copy = this.#part?.copy;
    if (copy?.path !== folder.file) return undefined;
    const stats = await stat(folder.file).catch(unlessMissing);
    if (stats?.ino !== copy.inode) return undefined;
    if (stats.size === copy.size && stats.mtimeMs === copy.modifiedMs) return 'unchanged';
    if (stats.size >= copy.size) return { ...copy, size: stats.size, modifiedMs: stats.mtimeMs };
    // The file was cut, so the position must be found anew.
    this.#part = undefined;
    return undefined;
  }

  /** Finds the file that comes next, and moves `#part` to it. */
  async #nextCopy(): Promise<Copy | undefined> {
    const { folder } = this;
    if (!this.#part && this.position && !this.#lost) await this.#locate(this.position);
    // An earlier listing can tell which file comes next, but not that none does.
    let { listing } = folder;
    if (!listing?.places.has(this.#part?.first.id ?? '') || !this.#partAfter(listing)) listing = await folder.current();
    for (let look = 0; ; look++) {
      const part = this.#part;
      const next = this.#partAfter(listing);
      const follows = next !== undefined && continues(next.first, this.position);
      const listed = part && partWith(listing, part.first);
      const unread = listed && part.unread(listed, follows);
      if (unread) {
        this.#secondLook = undefined;
        return unread;
      }
      // In a folder that is never at rest, the numbers are proof enough that no file was missed.
      if (!listing.steady && !(follows && folder.restless >= RESTLESS_LOOKS)) {
        listing = await folder.lookAgain(look);
        continue;
      }
      const isHole = !follows && next?.first.seq !== undefined && this.position?.seq !== undefined;
      if (!follows) this.#requireReadable(listing);
      const damaged = this.#damagedBefore(next, listing, follows);
      if ((isHole || part?.failure !== undefined || damaged.length > 0) && !this.#isSure(listing)) {
        listing = await this.#takeSecondLook();
        continue;
      }
      this.#report(damaged);
      if (!next) return undefined;
      if (part && !listed && !part.finished) this.#pending.unsure = true;
      this.#part = new PartReader(folder, next.first, 0);
      return next.copies[0];
    }
  }

  /** Sets `#part` to the part that has the position, or else sets `#lost`. */
  async #locate(position: Position): Promise<void> {
    const { part } = await findPart(this.folder, position);
    if (part) this.#part = new PartReader(this.folder, part.first, position.end);
    else [this.#lost, this.#pending.unsure] = [position, true];
  }

  #partAfter(listing: Listing): LogPart | undefined {
    const { parts, places } = listing;
    const [part, position] = [this.#part, this.position];
    if (!part) return parts[position ? Math.max(placeOf(listing, position), 0) : 0];
    const place = places.get(part.first.id);
    if (place !== undefined) return parts[place + 1];
    const gone = { first: part.first, copies: [] };
    const rotated = inOrder([gone, ...parts.filter(({ copies }) => copies[0]?.path !== this.folder.file)]);
    return parts[rotated.indexOf(gone)];
  }

  /** A file that cannot be opened is not passed over, since its records are on disk. */
  #requireReadable({ unplaced }: Listing): void {
    const copy = unplaced.find((one) => !isLasting(one) && mayReach(one, this.position));
    if (copy) throw new Error(`${copy.path} cannot be read: ${copy.error?.message}`);
  }

  /** The files whose start is damaged have no place. They are reported where records lack, or else at the live file. */
  #damagedBefore(next: LogPart | undefined, { unplaced }: Listing, follows: boolean): Copy[] {
    if ((follows || next?.first.seq === 1) && next?.copies[0]?.path !== this.folder.file) return [];
    return unplaced
      .filter((copy) => isLasting(copy) && (copy.error ?? copy.junkAt) !== undefined)
      .filter((copy) => mayReach(copy, this.#startedAt) && !this.#reported.has(nameOf(copy)));
  }

  #isSure(listing: Listing): boolean {
    return this.#secondLook?.listing === listing && performance.now() - this.#secondLook.at < LOOK_HOLDS_MS;
  }

  async #takeSecondLook(): Promise<Listing> {
    await sleep(SECOND_LOOK_MS);
    const listing = await this.folder.steady();
    this.#secondLook = { listing, at: performance.now() };
    return listing;
  }

  #report(damaged: readonly Copy[]): void {
    const texts = damaged.map(({ path, error, junkAt = 0 }) =>
      error ? `${path} is damaged (${error.message})` : notARecord(path, junkAt),
    );
    for (const copy of damaged) this.#reported.add(nameOf(copy));
    if (this.#part?.failure !== undefined) texts.unshift(this.#part.failure);
    if (this.#part) this.#part.failure = undefined;
    for (const text of texts) this.onDamage?.(text);
    if (texts.length > 0) this.#pending.file ??= texts.slice(0, MAX_NAMED).join('; ');
  }
}

/** The readers that `entriesFrom` has left, by their positions. A caller that polls goes on without seeking again. */
const paused = new WeakMap<Position, LogReader>();

/**
 * Yields every record after the position, or from the oldest rotated file on. `onDamage` is called for each line that
 * is not a record, and for each file that is damaged.
 */
export async function* entriesFrom(
  file: string,
  position: Position | undefined,
  onDamage?: (where: string) => void,
): AsyncGenerator<ReadEntry> {
  const left = position && paused.get(position);
  if (position) paused.delete(position);
  const reader = left?.folder.file === file ? left : new LogReader(new LogFolder(file), position);
  reader.onDamage = onDamage;
  try {
    for (let read = await reader.next(); read; read = await reader.next()) yield read;
  } finally {
    if (reader.position) paused.set(reader.position, reader);
  }
}
