import { lstat, readdir, unlink } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { linkOf, type ChainRecord } from './chain-record.ts';
import type { SinkCursor } from './export/sinks/cursor.ts';
import { linesOf } from './lines.ts';
import { firstRecordOf } from './rotated-end.ts';
import { closeSegments, contentOf, isRotated, openSegment, type Segment } from './rotation.ts';

/** How many files one record stands for. */
const MAX_FILES = 100;

interface ChainFile {
  readonly path: string;
  readonly inode: number;
  readonly writtenAt: number;
  readonly first: ChainRecord;
}

export interface ExpiredFile extends ChainFile {
  /** The first record of the file that follows. */
  readonly next: ChainRecord;
}

async function lastRecordOf(segment: Segment): Promise<ChainRecord | undefined> {
  let last: ChainRecord | undefined;
  for await (const { bytes, ended } of linesOf(contentOf(segment))) last = (ended ? linkOf(bytes) : undefined) ?? last;
  return last;
}

/** A file that cannot be read is not known to be of this log. */
async function readOrSkip(path: string, read: typeof lastRecordOf): Promise<ChainRecord | undefined> {
  const segment = await openSegment(path).catch(() => undefined);
  if (!segment) return undefined;
  const record = await read(segment).catch(() => undefined);
  await closeSegments([segment]);
  return record;
}

/** The log's files that have a numbered record, oldest first. None if no rotated file was last written before then. */
async function chainFilesIfAnyBefore(file: string, before: number): Promise<ChainFile[]> {
  const names = new Set(await readdir(dirname(file)));
  const found = [];
  for (const name of names) {
    if (!isRotated(file, name) && name !== basename(file)) continue;
    // A file that is being compressed waits for a later round.
    const busy = names.has(`${name}.gz`);
    if (name.endsWith('.gz') && names.has(name.slice(0, -3))) continue;
    const path = join(dirname(file), name);
    const stats = await lstat(path).catch(() => undefined);
    if (stats?.isFile())
      found.push({ path, inode: stats.ino, writtenAt: busy || path === file ? Infinity : stats.mtimeMs });
  }
  if (!found.some(({ writtenAt }) => writtenAt < before)) return [];
  const files: ChainFile[] = [];
  for (const one of found) {
    const first = await readOrSkip(one.path, firstRecordOf);
    if (first) files.push({ ...one, first });
  }
  return files.sort((a, b) => a.first.seq - b.first.seq);
}

/** Whether the sink has stored a record of a later file, and so has all of this one and needs it no more. */
export function isStored(log: string, { next }: ExpiredFile, cursor: SinkCursor | undefined): boolean {
  const position = cursor?.log === log ? cursor.position : undefined;
  // The time keeps out the position in an earlier chain, whose numbers may be higher.
  return position !== undefined && (position.seq ?? 0) >= next.seq && position.time >= next.time;
}

/**
 * Finds the oldest files that were last written before then and that `mayGo` accepts, with no record between them. A
 * name does not prove that a file is of this log, so the chain must lead from its last record into another file.
 */
export async function expiredFiles(
  file: string,
  before: number,
  mayGo: (file: ExpiredFile) => boolean,
): Promise<ExpiredFile[]> {
  const files = await chainFilesIfAnyBefore(file, before);
  const byPrev = new Map(files.map((one) => [one.first.prev, one]));
  const byHash = new Map(files.map((one) => [one.first.hash, one]));
  const expired: ExpiredFile[] = [];
  for (let one = files.shift(); one && one.writtenAt < before && expired.length < MAX_FILES;) {
    const last: ChainRecord | undefined = await readOrSkip(one.path, lastRecordOf);
    // A record that was written as its file was being compressed also begins the next file.
    const following: ChainFile | undefined = last && (byPrev.get(last.hash) ?? byHash.get(last.hash));
    if (following && following !== one) {
      const candidate = { ...one, next: following.first };
      if (!mayGo(candidate)) break;
      expired.push(candidate);
      one = following;
    } else if (expired.length > 0) break;
    else one = files.shift();
  }
  return expired;
}

/** Oldest first, so that a crash leaves no hole. */
export async function deleteFiles(files: readonly ExpiredFile[]): Promise<void> {
  for (const { path, inode } of files) {
    // logrotate passes its numbered names on to newer files.
    if ((await lstat(path)).ino !== inode) return;
    await unlink(path);
  }
}
