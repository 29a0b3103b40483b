import { spawnSync } from 'node:child_process';
import { appendFileSync, rmSync, statfsSync } from 'node:fs';
import { join } from 'node:path';
import { tempFolder } from './paths.ts';
import { start, waitUntil } from './process.ts';

function mounting(folder: string, mib: number, next: string): string[] {
  const script = `mount -n -t tmpfs -o size=${mib}m,mode=700 tmpfs "$0" && ${next}`;
  return ['--map-root-user', '--mount', 'sh', '-c', script, folder];
}

export const CAN_MOUNT = spawnSync('unshare', mounting(tempFolder(), 1, 'true')).status === 0;

/** A small disk at `folder`, which only programs started with `prefix` see. It lasts as long as this process. */
export async function smallDisk(folder: string, mib: number) {
  const holder = start('unshare', mounting(folder, mib, 'echo up && exec cat'), { timeoutMs: 3_600_000 });
  await waitUntil('the disk is mounted', () => holder.stdout() !== '');
  /** A path on that disk, for this process. */
  const seen = (path: string): string => join(`/proc/${holder.child.pid}/root`, path);
  const free = (): number => {
    const { bavail, bsize } = statfsSync(seen(folder));
    return bavail * bsize;
  };
  return {
    prefix: ['nsenter', '--user', '--mount', '--preserve-credentials', `--target=${holder.child.pid}`],
    seen,
    free,
    /** Fills the disk. Returns the function that frees it. */
    fill: (): (() => void) => {
      const filler = seen(join(folder, 'filler'));
      try {
        appendFileSync(filler, Buffer.alloc(mib * 2 ** 20));
      } catch (error) {
        if ((error as NodeJS.ErrnoException).code !== 'ENOSPC') throw error;
      }
      return () => {
        rmSync(filler);
      };
    },
  };
}
