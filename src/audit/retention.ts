import { stat, unlink } from 'node:fs/promises';
import { linkOf, type ChainRecord } from './chain-record.ts';
import type { SinkCursor } from './export/sinks/cursor.ts';
import { linesOf } from './lines.ts';
import { filesIn, isLasting, type Copy, type LogFolder } from './log-folder.ts';
import { firstRecordOf } from './rotated-end.ts';
import { isBadGzip } from './segment.ts';

/** How many files one record stands for. */
const MAX_FILES = 100;

export interface ExpiredFile {
  readonly path: string;
  readonly inode: number;
  readonly first: ChainRecord;
  readonly last: ChainRecord;
  /** The first record of the file that follows. */
  readonly next: ChainRecord;
}

/** A damaged file is not known to be of this log. Any other failure may pass, so it must not make a file be skipped. */
function unlessDamaged(error: unknown): undefined {
  if (!isBadGzip(error)) throw error;
}

async function lastRecordOf(folder: LogFolder, copy: Copy): Promise<ChainRecord | undefined> {
  let last: ChainRecord | undefined;
  for await (const { bytes, ended } of linesOf(folder.wholeContent(copy)))
    last = (ended ? linkOf(bytes) : undefined) ?? last;
  return last;
}

/** The file into which the chain leads from this record. */
async function fileAfter(
  folder: LogFolder,
  files: readonly Copy[],
  last: ChainRecord,
): Promise<{ copy: Copy; first: ChainRecord } | undefined> {
  for (const copy of files) {
    // A record that was written as its file was being compressed also begins the next file.
    if (![undefined, last.seq, last.seq + 1].includes(copy.first?.seq)) continue;
    const first = await firstRecordOf(folder, copy).catch(unlessDamaged);
    if (first && [first.prev, first.hash].includes(last.hash)) return { copy, first };
  }
  return undefined;
}

/** Whether the sink has stored a record of a later file, and so has all of this one and needs it no more. */
export function isStored(log: string, { next }: ExpiredFile, cursor: SinkCursor | undefined): boolean {
  const position = cursor?.log === log ? cursor.position : undefined;
  // The time keeps out the position in an earlier chain, whose numbers may be higher.
  return position !== undefined && (position.seq ?? 0) >= next.seq && position.time >= next.time;
}

/**
 * Finds the oldest files that were last written before then and that `mayGo` accepts, with no record between them. A
 * name does not prove that a file is of a chain, so the chain must lead from its last record into another file.
 */
export async function expiredFiles(
  folder: LogFolder,
  before: number,
  mayGo: (file: ExpiredFile) => boolean,
): Promise<ExpiredFile[]> {
  const listing = await folder.steady();
  const unreadable = listing.unplaced.find((copy) => !isLasting(copy));
  if (unreadable) throw new Error(`${unreadable.path} cannot be read: ${unreadable.error?.message}`);
  const paths = new Set(listing.parts.flatMap(({ copies }) => copies.map(({ path }) => path)));
  // A file that is being compressed waits for a later round.
  const isOld = ({ path, modifiedMs }: Copy): boolean =>
    path !== folder.file && modifiedMs < before && !paths.has(`${path}.gz`);
  let files = filesIn(folder.file, listing).filter(({ first }) => first);
  const expired: ExpiredFile[] = [];
  for (let copy = files.shift(); copy && isOld(copy) && expired.length < MAX_FILES; copy = files.shift()) {
    const first = await firstRecordOf(folder, copy).catch(unlessDamaged);
    const last = first && (await lastRecordOf(folder, copy).catch(unlessDamaged));
    const following = last && (await fileAfter(folder, files, last));
    if (first && last && following) {
      const candidate = { path: copy.path, inode: copy.inode, first, last, next: following.first };
      // Anybody who can write a file can set its time. The chain holds the time of a record.
      if (!(Date.parse(last.time) < before) || !mayGo(candidate)) break;
      expired.push(candidate);
      files = files.slice(files.indexOf(following.copy));
    } else if (expired.length > 0) break;
  }
  return expired;
}

/** Oldest first, so that a crash leaves no hole. */
export async function deleteFiles(files: readonly ExpiredFile[]): Promise<void> {
  for (const { path, inode } of files) {
    // logrotate passes its numbered names on to newer files.
    if ((await stat(path)).ino !== inode) return;
    await unlink(path);
  }
}
