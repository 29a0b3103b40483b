import { closeSync, constants, fchmodSync, fchownSync, lstatSync, openSync, renameSync, type Stats } from 'node:fs';
import type { RotateSettings } from '../policy/policy.ts';
import { rotatedPath } from './rotated-names.ts';

const { O_CREAT, O_EXCL, O_WRONLY } = constants;

/** Periods count from 1970 in UTC, so the file's last write tells its period, and a restart forgets nothing. */
function isDue({ size, mtimeMs }: Stats, { bytes, seconds }: RotateSettings): boolean {
  if (size === 0 || size >= bytes) return size > 0;
  return seconds !== undefined && Math.floor(mtimeMs / 1000 / seconds) < Math.floor(Date.now() / 1000 / seconds);
}

/** Gives a new file the group and mode of the one that it replaces, by which a shipper may have had access. */
export function copyAccess(fd: number, { gid, mode }: Stats): void {
  try {
    fchownSync(fd, -1, gid);
    fchmodSync(fd, mode & 0o666);
  } catch {
    // This account is not in that group, so the file stays private.
  }
}

/**
 * Starts a new file if the log's is full or old. The rename is the only step that counts: a writer that finds no file
 * after a crash creates one.
 */
export function rotateIfDue(file: string, settings: RotateSettings): void {
  const stats = lstatSync(file, { throwIfNoEntry: false });
  if (stats?.isSymbolicLink()) throw new Error('it is a symbolic link; name the file itself in audit.file');
  if (!stats?.isFile() || !isDue(stats, settings)) return;
  const rotated = rotatedPath(file);
  renameSync(file, rotated);
  let fd: number;
  try {
    fd = openSync(file, O_WRONLY | O_CREAT | O_EXCL, 0o600);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'EEXIST') return;
    // A disk that has no room for a new file may still have some in the old one.
    renameSync(rotated, file);
    throw error;
  }
  copyAccess(fd, stats);
  closeSync(fd);
}
