import { readdir, stat } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { closeSegments, isRotated, oldestFirst, openSegment, type Segment } from '../rotation.ts';
import { markOf } from './bytes.ts';

export interface LogFileInfo {
  readonly path: string;
  readonly mark: string;
  readonly size: number;
  /** Changes when the file does, but not when it is renamed. */
  readonly stamp: string;
}

/**
 * The files of a log. Unlike `openLog`, a listing holds no file open, and an unreadable file does not hide the others.
 */
export interface Survey {
  readonly live?: LogFileInfo;
  /** Newest first. */
  readonly rotated: readonly LogFileInfo[];
  /** The names and versions of the rotated files. While this text is unchanged, the files need not be opened again. */
  readonly listing?: string;
  readonly problems: readonly string[];
}

const ATTEMPTS = 3;

export function cannotRead(path: string, error: unknown): string {
  return `${path} cannot be read: ${(error as Error).message}`;
}

async function statIfThere(path: string) {
  return stat(path).catch((error: unknown) => {
    if ((error as NodeJS.ErrnoException).code === 'ENOENT') return undefined;
    throw error;
  });
}

async function sight(segment: Segment): Promise<LogFileInfo | undefined> {
  const mark = await markOf(segment);
  const { ino, size, mtimeMs, mode } = await segment.handle.stat();
  return mark === undefined ? undefined : { path: segment.path, mark, size, stamp: [ino, size, mtimeMs, mode].join() };
}

async function sightLive(file: string): Promise<LogFileInfo | undefined> {
  // Do not open a named pipe: its writer would see a reader that takes nothing.
  if ((await statIfThere(file))?.isFile() === false) throw new Error('it is not a regular file');
  const segment = await openSegment(file);
  return segment && sight(segment).finally(() => segment.handle.close());
}

async function list(file: string): Promise<{ paths: string[]; listing: string }> {
  const names = new Set((await readdir(dirname(file))).filter((name) => isRotated(file, name)));
  // While gzip is running, both the plain file and the .gz file exist.
  const whole = [...names].filter((name) => !name.endsWith('.gz') || !names.has(name.slice(0, -3)));
  const paths = whole.sort().map((name) => join(dirname(file), name));
  const stats = await Promise.all(paths.map((path) => stat(path).catch(() => undefined)));
  return { paths, listing: JSON.stringify([paths, stats.map((one) => [one?.ino, one?.size, one?.ctimeMs])]) };
}

async function sightRotated(paths: readonly string[], problems: string[]): Promise<LogFileInfo[]> {
  const opened: Segment[] = [];
  const readable = new Map<Segment, LogFileInfo>();
  try {
    for (const path of paths) {
      try {
        const segment = await openSegment(path);
        if (!segment) continue;
        opened.push(segment);
        // Read the file alone first, so that a failure affects only this file.
        await oldestFirst([segment]);
        const sighting = await sight(segment);
        if (sighting) readable.set(segment, sighting);
      } catch (error) {
        problems.push(cannotRead(path, error));
      }
    }
    return (await oldestFirst([...readable.keys()])).reverse().flatMap((segment) => readable.get(segment) ?? []);
  } finally {
    await closeSegments(opened);
  }
}

export async function survey(file: string, last: Survey): Promise<Survey> {
  for (let attempt = 1; ; attempt++) {
    const problems: string[] = [];
    const live = await sightLive(file).catch((error: unknown) => void problems.push(cannotRead(file, error)));
    try {
      const { paths, listing } = await list(file);
      if (listing === last.listing && last.problems.length === 0) return { ...last, live, problems };
      const rotated = await sightRotated(paths, problems);
      // A rotation renames one file after another, and a listing taken in between can miss a file.
      if (attempt === ATTEMPTS || listing === (await list(file)).listing) return { live, rotated, listing, problems };
    } catch (error) {
      return { live, rotated: [], problems: [...problems, cannotRead(dirname(file), error)] };
    }
  }
}
