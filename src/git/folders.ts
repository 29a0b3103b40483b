// All work on a push, the fetch included, is done in a folder of its own. The folder is locked for as long as the
// service or a git that it started is using it, and the kernel ends the lock however they end.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdir, mkdtemp, open, readdir, rm, type FileHandle } from 'node:fs/promises';
import { join } from 'node:path';
import { findProgram } from '../run/find-program.ts';
import { SYSTEM_FOLDERS } from './command.ts';

const PUSH_FOLDER = /^push-[\dA-Za-z]{6}$/;
const MIRROR = /^[\da-f]{32}\.git$/;

export interface PushFolder {
  readonly path: string;
  readonly lock: number;
}

/** The push folders of this process, which need not be tried. */
const own = new Set<string>();

export function remove(path: string): Promise<void> {
  return rm(path, { recursive: true, force: true, maxRetries: 3 });
}

/** Returns nothing if the folder is gone, or someone else has its lock. Node cannot call flock(2) itself. */
async function tryLock(path: string): Promise<FileHandle | undefined> {
  const flock = findProgram('flock', SYSTEM_FOLDERS);
  const handle = await open(path, 'r').catch(() => undefined);
  if (!handle) return undefined;
  let locked = false;
  try {
    const child = spawn(flock, ['-n', '3'], { stdio: ['ignore', 'ignore', 'ignore', handle.fd], env: {} });
    const [status] = (await once(child, 'close')) as [number | null];
    locked = status === 0 && (await handle.stat()).nlink > 0;
    return locked ? handle : undefined;
  } finally {
    if (!locked) await handle.close();
  }
}

/** Lends a new, locked folder within `parent`, and then removes it. */
export async function withPushFolder<Result>(
  parent: string,
  use: (folder: PushFolder) => Promise<Result>,
): Promise<Result> {
  await mkdir(parent, { recursive: true, mode: 0o700 });
  // Another process may sweep a folder away before it is locked.
  for (let tries = 0; tries < 3; tries++) {
    const path = await mkdtemp(join(parent, 'push-'));
    own.add(path);
    let lock;
    try {
      lock = await tryLock(path);
      if (lock) return await use({ path, lock: lock.fd });
    } finally {
      // What cannot be removed now is swept later.
      await remove(path).catch(() => undefined);
      own.delete(path);
      await lock?.close();
    }
  }
  throw new Error(`cannot lock a folder in ${parent}`);
}

/** Whether another process has a push folder there. One that is no longer in use counts until it is swept. */
export async function hasForeignFolder(parent: string): Promise<boolean> {
  const names = await readdir(parent).catch(() => []);
  return names.some((name) => PUSH_FOLDER.test(name) && !own.has(join(parent, name)));
}

async function removeUnlessLocked(path: string): Promise<void> {
  const lock = await tryLock(path);
  if (lock) await remove(path).finally(() => lock.close());
}

/**
 * Removes the push folders that nobody is using, and the mirrors that are not `wanted`. Other names are left alone. It
 * never rejects: what it cannot remove stands in no push's way, and is tried again the next time.
 */
export async function sweep(parent: string, wanted: ReadonlySet<string>): Promise<void> {
  const entries = await readdir(parent, { withFileTypes: true }).catch(() => []);
  for (const { name } of entries.filter((entry) => entry.isDirectory())) {
    const path = join(parent, name);
    if (MIRROR.test(name) && !wanted.has(name)) await remove(path).catch(() => undefined);
    if (PUSH_FOLDER.test(name) && !own.has(path)) await removeUnlessLocked(path).catch(() => undefined);
  }
}
