import { linesOf, parseEntry } from './lines.ts';
import { sha256, tornDigest } from './chain-record.ts';
import type { Entry } from './record.ts';
import { closeSegments, contentOf, openLog, openSegment, type Segment } from './rotation.ts';

export type { Entry } from './record.ts';

/**
 * The position just after a record. The file is identified by that record's bytes, since files are renamed and inodes
 * are reused.
 */
export interface Position {
  readonly start: number;
  readonly end: number;
  /** The SHA-256 of the record's first bytes. */
  readonly mark: string;
  readonly time: string;
  /** The number of the last numbered record so far. */
  readonly seq?: number;
}

export interface ReadEntry {
  readonly line: string;
  readonly entry: Entry;
  readonly after: Position;
  /** Describes, for the operator, the records that are missing or unreadable just before this one. */
  readonly gap?: string;
}

/** Enough to hold the time and the request's id. */
const MARK_BYTES = 256;
const BATCH_BYTES = 4 * 1024 * 1024;

async function holds(segment: Segment, { start, end, mark }: Position): Promise<boolean> {
  const length = Math.min(end - start - 1, MARK_BYTES);
  let seen = Buffer.alloc(0);
  for await (const chunk of contentOf(segment, start)) {
    seen = Buffer.concat([seen, chunk.subarray(0, length - seen.length)]);
    if (seen.length >= length) break;
  }
  return sha256(seen) === mark;
}

/**
 * Opens the log's files, and finds the one that has the position. That is nearly always the live file, and then no
 * other is opened.
 */
async function locate(file: string, position: Position | undefined): Promise<{ segments: Segment[]; at: number }> {
  const current = position && (await openSegment(file));
  let segments = current ? [current] : [];
  try {
    if (current && (await holds(current, position))) return { segments, at: 0 };
    await closeSegments(segments);
    segments = await openLog(file);
    for (const [at, segment] of [...segments.entries()].reverse()) {
      if (position && (await holds(segment, position))) return { segments, at };
    }
    return { segments, at: -1 };
  } catch (error) {
    await closeSegments(segments);
    throw error;
  }
}

function isBefore({ time, seq = 0 }: Entry, position: Position): boolean {
  return time <= position.time && (seq > 0 ? seq <= (position.seq ?? 0) : time < position.time);
}

function numberingGap(last: number | undefined, { seq }: Entry): string | undefined {
  if (last === undefined || seq === undefined || seq === last + 1) return undefined;
  return seq > last ? `records ${last + 1} to ${seq - 1} are missing` : `record ${seq} follows record ${last}`;
}

/**
 * Yields every record after the position, or from the oldest rotated file on. `onDamage` is called for each line that
 * is not a record.
 */
export async function* entriesFrom(
  file: string,
  position: Position | undefined,
  onDamage?: (where: string) => void,
): AsyncGenerator<ReadEntry> {
  const { segments, at } = await locate(file, position);
  let lost = at < 0 ? position : undefined;
  let seq = position?.seq;
  let damage: string | undefined;
  try {
    for (const segment of segments.slice(Math.max(at, 0))) {
      let end = segment === segments[at] ? (position?.end ?? 0) : 0;
      for await (const { bytes, ended, size } of linesOf(contentOf(segment, end))) {
        const start = end;
        end += size;
        if (!ended || bytes.length === 0) continue;
        const line = bytes.toString();
        const entry = parseEntry(line);
        if (!entry) {
          // A torn record is no damage: its request did not run, and the next record acknowledges it.
          if (tornDigest({ bytes, ended }) !== undefined) continue;
          const where = `the line at byte ${start} of ${segment.path} is not a record`;
          onDamage?.(where);
          damage ??= where;
          continue;
        }
        if (lost && isBefore(entry, lost)) continue;
        const unsure = lost && (seq === undefined || entry.seq === undefined);
        const gap =
          numberingGap(seq, entry) ??
          (unsure ? `the file that was being read is gone; records after ${lost?.time} may be missing` : damage);
        [seq, lost, damage] = [entry.seq ?? seq, undefined, undefined];
        const after = { start, end, mark: sha256(bytes.subarray(0, MARK_BYTES)), time: entry.time, seq };
        yield gap === undefined ? { line, entry, after } : { line, entry, after, gap };
      }
    }
  } finally {
    await closeSegments(segments);
  }
}

/**
 * Reads the next records. It returns fewer than `maxRecords` if they are large, and none only at the end of the log.
 * `gaps` has each entry's `gap`.
 */
export async function readFrom(
  file: string,
  position: Position | undefined,
  maxRecords: number,
): Promise<{ entries: readonly ReadEntry[]; gaps: readonly string[] }> {
  const entries: ReadEntry[] = [];
  let bytes = 0;
  for await (const read of entriesFrom(file, position)) {
    bytes += read.line.length;
    if (entries.push(read) >= maxRecords || bytes >= BATCH_BYTES) break;
  }
  return { entries, gaps: entries.flatMap(({ gap }) => gap ?? []) };
}
