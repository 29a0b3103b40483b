import { spawnSync } from 'node:child_process';
import { closeSync, constants, existsSync, openSync } from 'node:fs';

const { O_CREAT, O_NOFOLLOW, O_RDONLY, O_RDWR } = constants;

/**
 * Node cannot call flock(2), so flock(1) locks an inherited descriptor. The lock stays with that descriptor, and ends
 * with this process.
 */
const FLOCKS = ['/usr/bin/flock', '/bin/flock'];

type LockKind = 'exclusive' | 'shared';

export class LockedError extends Error {}

/** Takes the lock, or changes its kind. Returns false if another process is in the way. */
export function tryLock(fd: number, kind: LockKind, file: string): boolean {
  const flock = FLOCKS.find((path) => existsSync(path));
  if (flock === undefined) throw new Error(`${FLOCKS.join(' and ')} are missing; install util-linux`);
  const args = [kind === 'shared' ? '-s' : '-x', '-n', '3'];
  const { status, stderr } = spawnSync(flock, args, { stdio: ['ignore', 'ignore', 'pipe', fd], env: {} });
  if (status === 0 || (status === 1 && stderr.length === 0)) return status === 0;
  throw new Error(`cannot lock ${file}: ${String(stderr).trim()}`);
}

/** Returns the descriptor, which holds the lock until it is closed. */
export function openLocked(file: string, kind: LockKind = 'exclusive'): number {
  const fd = openSync(file, O_RDWR | O_CREAT | O_NOFOLLOW, 0o600);
  try {
    if (tryLock(fd, kind, file)) return fd;
    throw new LockedError('another hopgate serve writes it; give each its own file, or stop that one');
  } catch (error) {
    closeSync(fd);
    throw error;
  }
}

/** Whether some process has the exclusive lock. */
export function isLocked(file: string): boolean {
  let fd: number;
  try {
    fd = openSync(file, O_RDONLY | O_NOFOLLOW);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ENOENT') return false;
    throw error;
  }
  try {
    return !tryLock(fd, 'shared', file);
  } finally {
    closeSync(fd);
  }
}
