import { sha256 } from './chain-record.ts';
import { linesOf, parseEntry } from './lines.ts';
import { GoneError, type Listing, type LogFolder, type LogPart } from './log-folder.ts';
import { isBadGzip } from './segment.ts';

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

/** Enough to hold the time and the request's id. */
const MARK_BYTES = 256;
/** Records without numbers come from many processes, so a file's first record need not be its earliest. */
const NEIGHBOURS = 2;

export function markOf(line: Buffer): string {
  return sha256(line.subarray(0, MARK_BYTES));
}

/** Whether the record is the one at the position, or an earlier one. */
export function isBefore({ time, seq = 0 }: { time: string; seq?: number }, position: Position): boolean {
  return time <= position.time && (seq > 0 ? seq <= (position.seq ?? 0) : time < position.time);
}

/** Throws a GoneError if the part's files are no longer those that were listed. */
export async function holds(folder: LogFolder, { copies }: LogPart, position: Position): Promise<boolean> {
  for (const copy of copies) {
    try {
      for await (const { bytes } of linesOf(folder.content(copy, position.start))) {
        if (markOf(bytes) !== position.mark) break;
        // Two records of one request and one millisecond may differ only after the mark.
        return (parseEntry(bytes.toString())?.seq ?? position.seq) === position.seq;
      }
    } catch (error) {
      if (!isBadGzip(error)) throw error;
    }
  }
  return false;
}

/** The index of the last part that starts at or before the position, or -1. */
export function placeOf({ parts }: Listing, position: Position): number {
  return parts.findLastIndex(({ first }) => isBefore(first, position));
}

/** Finds the part that has the position's record. Only the few parts whose first records fit are read. */
export function findPart(folder: LogFolder, position: Position): Promise<{ part?: LogPart }> {
  return folder.until(async (listing) => {
    const { parts, steady } = listing;
    const byNumber = parts.findLast(({ first }) => (first.seq ?? Infinity) <= (position.seq ?? 0));
    const place = placeOf(listing, position);
    const near = parts.slice(Math.max(place - NEIGHBOURS, 0), place + NEIGHBOURS + 2).reverse();
    try {
      for (const part of new Set(steady ? [byNumber, parts[place], ...near] : [byNumber])) {
        if (part && (await holds(folder, part, position))) return { part };
      }
    } catch (error) {
      if (error instanceof GoneError) return undefined;
      throw error;
    }
    return steady ? {} : undefined;
  });
}
