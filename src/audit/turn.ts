import { closeSync, constants, openSync, readdirSync, readFileSync, renameSync, writeSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import type { Head } from './chain-record.ts';
import { formatHead, parseHead } from './head.ts';
import { isLocked } from './lock.ts';
import { presenceFile } from './presence.ts';

const { O_CREAT, O_NOFOLLOW, O_WRONLY } = constants;

/** A turn lasts for one write. The longer waits are for a process that has died or hangs in its turn. */
const PAUSE_MS = 0.1;
const SUSPECT_MS = 200;
const GIVE_UP_MS = 2000;
const NEVER_WOKEN = new Int32Array(new SharedArrayBuffer(4));

export interface LogEnd {
  readonly head: Head;
  /** False if the log may have a record or a torn line after the head. */
  readonly clean: boolean;
}

/**
 * The right to append, while a restart has several processes write one chain. It is one small file, which says where
 * the log ends. A process takes it by renaming it, since a lock would cost a start of flock(1) for each record.
 */
export class Turn {
  readonly #headFile: string;
  readonly #free: string;
  readonly #mine: string;
  /** Set when a wait has failed. Later tries do not wait, or one hung process would stall this one at every record. */
  #stuck = false;
  #held = false;

  constructor(headFile: string, run: string) {
    this.#headFile = headFile;
    this.#free = `${headFile}.turn`;
    this.#mine = `${this.#free}.${run}`;
  }

  /** Only for a process that is the log's one writer. */
  reset(end: LogEnd): void {
    for (const left of this.#taken()) renameSync(left, this.#free);
    this.#held = false;
    write(this.#free, end);
  }

  take(): LogEnd {
    if (!this.#held) this.#wait();
    [this.#held, this.#stuck] = [true, false];
    const text = readFileSync(this.#mine, 'latin1');
    const head = parseHead(text.slice(1));
    if (!head) throw new Error(`${this.#mine} is damaged; it is made anew once the restart is over`);
    // If this process dies in its turn, the next one looks for what it wrote.
    write(this.#mine, { head, clean: false });
    return { head, clean: text.startsWith('+') };
  }

  /** Does not throw, since the record of this turn is in the log by now. */
  release(end: LogEnd): void {
    try {
      write(this.#mine, end);
      renameSync(this.#mine, this.#free);
      this.#held = false;
    } catch {
      // The turn stays here, and the next record reports the cause or releases it.
    }
  }

  #wait(): void {
    const began = performance.now();
    let suspectAt = SUSPECT_MS;
    while (!this.#takeFrom(this.#free)) {
      const waited = performance.now() - began;
      if (this.#stuck || waited > suspectAt) {
        if (this.#taken().some((file) => !this.#isAlive(file) && this.#takeFrom(file))) return;
        suspectAt += SUSPECT_MS;
        this.#stuck ||= waited > GIVE_UP_MS;
        if (this.#stuck) throw new Error('the other hopgate serve of this restart hangs in a write; kill it');
      }
      Atomics.wait(NEVER_WOKEN, 0, 0, PAUSE_MS);
    }
  }

  #takeFrom(file: string): boolean {
    try {
      renameSync(file, this.#mine);
      return true;
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code === 'ENOENT') return false;
      throw error;
    }
  }

  #taken(): string[] {
    const [folder, prefix] = [dirname(this.#free), `${basename(this.#free)}.`];
    return readdirSync(folder).flatMap((name) => (name.startsWith(prefix) ? [join(folder, name)] : []));
  }

  #isAlive(taken: string): boolean {
    return isLocked(presenceFile(this.#headFile, taken.slice(this.#free.length + 1)));
  }
}

/** Overwrites text of the same length, which needs no new space on the disk. */
function write(file: string, { head, clean }: LogEnd): void {
  const fd = openSync(file, O_WRONLY | O_CREAT | O_NOFOLLOW, 0o600);
  try {
    writeSync(fd, `${clean ? '+' : '?'}${formatHead(head)}`, 0);
  } finally {
    closeSync(fd);
  }
}
