import { existsSync, rmSync, statfsSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { messageOf } from '../model/text.ts';

/**
 * The log and the recordings of agents leave an eighth of a disk free, up to these amounts. That reserve is for the
 * database, for revocations, and for the records of approvers and of what already runs.
 */
const RESERVE = { part: 1 / 8, bytes: 32 * 2 ** 20, files: 1024 };

/** The most that one agent has to leave for the others. */
const MAX_LEFT_FOR_OTHERS = 2 ** 30;

/** What is free on a disk beyond the reserve. */
export interface Room {
  readonly bytes: number;
  readonly files: number;
}

/** The path itself, or the nearest folder above it that exists. */
function existing(path: string): string {
  return existsSync(path) || dirname(path) === path ? path : existing(dirname(path));
}

/** Some file systems state no size, or no number of files. */
function beyondReserve(size: number, free: number, maxReserve: number): number {
  return size === 0 ? Infinity : free - Math.min(size * RESERVE.part, maxReserve);
}

export function roomOn(path: string): Room {
  try {
    const { bsize, blocks, bavail, files, ffree } = statfsSync(existing(path));
    return {
      bytes: beyondReserve(blocks * bsize, bavail * bsize, RESERVE.bytes),
      files: beyondReserve(files, ffree, RESERVE.files),
    };
  } catch {
    // The write itself will say what is wrong.
    return { bytes: Infinity, files: Infinity };
  }
}

/**
 * Whether an agent that has stored `used` may add `more`. It must leave as much room as it has taken, so one agent gets
 * half of any disk at most, and the agents that stored most are the first to be refused.
 */
export function isWithinShare(used: number, more: number, room: number): boolean {
  return Math.min(used + more, MAX_LEFT_FOR_OTHERS) <= room - more;
}

/** Says why no new file could be stored in a folder, which need not exist yet. */
export function folderProblem(folder: string): string | undefined {
  const { bytes, files } = roomOn(folder);
  if (bytes <= 0 || files <= 0) return 'the disk is full';
  const probe = join(existing(folder), `.health-${process.pid}`);
  try {
    rmSync(probe, { force: true });
    writeFileSync(probe, '\n', { flag: 'wx', mode: 0o600 });
    rmSync(probe);
    return undefined;
  } catch (error) {
    return (error as NodeJS.ErrnoException).code ?? messageOf(error);
  }
}
