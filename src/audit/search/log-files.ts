import { readdir, stat } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { closeSegments, isRotated, oldestFirst, openSegment, type Segment } from '../rotation.ts';
import { fileIdOf } from './bytes.ts';

export interface LogFileInfo {
  readonly path: string;
  readonly fileId: string;
  readonly size: number;
  /** Changes when the file does, but not when it is renamed. */
  readonly stamp: string;
}

/**
 * The files of a log. Unlike `openLog`, a listing holds no file open, and an unreadable file does not hide the others.
 */
export interface LogListing {
  readonly live?: LogFileInfo;
  /** Newest first. */
  readonly rotated: readonly LogFileInfo[];
  /** The names and versions of the rotated files. While this text is unchanged, the files need not be opened again. */
  readonly versions?: string;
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

async function describeFile(segment: Segment): Promise<LogFileInfo | undefined> {
  const fileId = await fileIdOf(segment);
  const { ino, size, mtimeMs, mode } = await segment.handle.stat();
  return fileId === undefined
    ? undefined
    : { path: segment.path, fileId, size, stamp: [ino, size, mtimeMs, mode].join() };
}

async function describeLive(file: string): Promise<LogFileInfo | undefined> {
  // Do not open a named pipe: its writer would see a reader that takes nothing.
  if ((await statIfThere(file))?.isFile() === false) throw new Error('it is not a regular file');
  const segment = await openSegment(file);
  return segment && describeFile(segment).finally(() => segment.handle.close());
}

async function list(file: string): Promise<{ paths: string[]; versions: string }> {
  const names = new Set((await readdir(dirname(file))).filter((name) => isRotated(file, name)));
  // While gzip is running, both the plain file and the .gz file exist.
  const whole = [...names].filter((name) => !name.endsWith('.gz') || !names.has(name.slice(0, -3)));
  const paths = whole.sort().map((name) => join(dirname(file), name));
  const stats = await Promise.all(paths.map((path) => stat(path).catch(() => undefined)));
  return { paths, versions: JSON.stringify([paths, stats.map((one) => [one?.ino, one?.size, one?.ctimeMs])]) };
}

async function describeRotated(paths: readonly string[], problems: string[]): Promise<LogFileInfo[]> {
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
        const info = await describeFile(segment);
        if (info) readable.set(segment, info);
      } catch (error) {
        problems.push(cannotRead(path, error));
      }
    }
    return (await oldestFirst([...readable.keys()])).reverse().flatMap((segment) => readable.get(segment) ?? []);
  } finally {
    await closeSegments(opened);
  }
}

export async function listLogFiles(file: string, last: LogListing): Promise<LogListing> {
  for (let attempt = 1; ; attempt++) {
    const problems: string[] = [];
    const live = await describeLive(file).catch((error: unknown) => void problems.push(cannotRead(file, error)));
    try {
      const { paths, versions } = await list(file);
      if (versions === last.versions && last.problems.length === 0) return { ...last, live, problems };
      const rotated = await describeRotated(paths, problems);
      // A rotation renames one file after another, and a listing taken in between can miss a file.
      if (attempt === ATTEMPTS || versions === (await list(file)).versions)
        return { live, rotated, versions, problems };
    } catch (error) {
      return { live, rotated: [], problems: [...problems, cannotRead(dirname(file), error)] };
    }
  }
}
