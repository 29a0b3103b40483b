import { closeSync, existsSync, fstatSync, readdirSync, rmSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { isLocked, openLocked } from './lock.ts';

/*
 * While a restart is under way, each process that writes the log keeps a locked file beside the head file. The lock
 * shows that the process is alive, which a process id cannot do across containers. The files have no content, so they
 * can be made on a full disk.
 */

const SUFFIX = '.writer';
const POLL_MS = 50;
/** A process removes its file as it ends. Only a killed one needs the test of its lock, which starts a program. */
const POLLS_PER_LOCK_TEST = 20;

export function presenceFile(headFile: string, run: string): string {
  return `${headFile}.${run}${SUFFIX}`;
}

/** The files of the processes, for any log, that are in a restart in this folder. */
export function presenceFiles(folder: string): string[] {
  return readdirSync(folder).flatMap((name) => (name.endsWith(SUFFIX) ? [join(folder, name)] : []));
}

/** This process's file. */
export class Presence {
  readonly #file: string;
  readonly #fd: number;

  constructor(file: string) {
    this.#file = file;
    this.#fd = openLocked(file);
    process.once('exit', this.remove);
  }

  get hasSuccessor(): boolean {
    return fstatSync(this.#fd).size > 0;
  }

  readonly remove = (): void => {
    process.off('exit', this.remove);
    removeIfPossible(this.#file);
    closeSync(this.#fd);
  };
}

/** A file without its lock means nothing, so one that stays does no harm. */
export function removeIfPossible(file: string): void {
  try {
    rmSync(file);
  } catch {
    // The next start tries again.
  }
}

/** Tells the file's process that a successor has started. */
export function announceSuccessor(file: string): void {
  try {
    truncateSync(file, 1);
  } catch {
    // The process has just ended. If not, the successor reports the port that it cannot get.
  }
}

/** Resolves once the file's process has ended. */
export async function ended(file: string): Promise<void> {
  for (let poll = 1; existsSync(file); poll++) {
    await sleep(POLL_MS, undefined, { ref: false });
    try {
      if (poll % POLLS_PER_LOCK_TEST === 0 && !isLocked(file)) return;
    } catch {
      // The process counts as alive until a test succeeds.
    }
  }
}
