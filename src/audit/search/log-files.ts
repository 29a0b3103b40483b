import { stat } from 'node:fs/promises';
import { dirname } from 'node:path';
import { filesIn, type Copy, type LogFolder } from '../log-folder.ts';
import { openSegment, unlessMissing } from '../segment.ts';
import { fileIdOf } from './bytes.ts';

export interface LogFileInfo {
  readonly path: string;
  readonly fileId: string;
  readonly size: number;
  /** Changes when the file does, but not when it is renamed. */
  readonly stamp: string;
}

/** The files of a log. An unreadable file does not hide the others. */
export interface LogListing {
  readonly live?: LogFileInfo;
  /** Newest first. */
  readonly rotated: readonly LogFileInfo[];
  readonly problems: readonly string[];
}

const ATTEMPTS = 3;

export function cannotRead(path: string, error: unknown): string {
  return `${path} cannot be read: ${(error as Error).message}`;
}

function stampOf({ inode, size, modifiedMs, mode }: Pick<Copy, 'inode' | 'size' | 'modifiedMs' | 'mode'>): string {
  return [inode, size, modifiedMs, mode].join();
}

async function describeFile(path: string): Promise<LogFileInfo | undefined> {
  // Do not open a named pipe: its writer would see a reader that takes nothing.
  if ((await stat(path).catch(unlessMissing))?.isFile() === false) throw new Error('it is not a regular file');
  const segment = await openSegment(path);
  if (!segment) return undefined;
  try {
    const fileId = await fileIdOf(segment);
    const { ino: inode, size, mtimeMs: modifiedMs, mode } = await segment.handle.stat();
    return fileId === undefined ? undefined : { path, fileId, size, stamp: stampOf({ inode, size, modifiedMs, mode }) };
  } finally {
    await segment.handle.close();
  }
}

export async function listLogFiles(folder: LogFolder, last: LogListing): Promise<LogListing> {
  const { file } = folder;
  const [rotated, problems] = [new Array<LogFileInfo>(), new Array<string>()];
  const describe = (path: string) =>
    describeFile(path).catch((error: unknown) => void problems.push(cannotRead(path, error)));
  const live = await describe(file);
  const known = new Map(last.rotated.map((info) => [info.stamp, info]));
  try {
    let listing = await folder.list();
    for (let attempt = 1; !listing.steady && attempt < ATTEMPTS; attempt++) listing = await folder.list();
    for (const copy of filesIn(file, listing).reverse()) {
      if (copy.path === file) continue;
      if (copy.error) problems.push(cannotRead(copy.path, copy.error));
      const info = copy.error ? undefined : (known.get(stampOf(copy)) ?? (await describe(copy.path)));
      if (info) rotated.push({ ...info, path: copy.path });
    }
  } catch (error) {
    problems.push(cannotRead(dirname(file), error));
  }
  return { live, rotated, problems };
}
