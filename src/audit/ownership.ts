import { closeSync, constants, mkdirSync, openSync, writeSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { ORIGIN, type Head } from './chain-record.ts';
import { formatHead, readHead } from './head.ts';
import { isLocked, openLocked, tryLock } from './lock.ts';
import { announceSuccessor, ended, Presence, presenceFile, presenceFiles, removeIfPossible } from './presence.ts';
import { Turn, type LogEnd } from './turn.ts';

const { O_NOFOLLOW, O_RDWR } = constants;

/**
 * Which processes may write a log. The one that serves has the lock on the head file. When it stops, it leaves that lock
 * to a successor, and the two write in turns until it has ended. The lock beside the log keeps out a service that has
 * another head file, and so could not take turns.
 */
export class Ownership {
  /** Resolves once every process that was stopping in the head file's folder, when this one took the log, has ended. */
  readonly predecessorsEnded: Promise<void>;
  readonly #headFile: string;
  readonly #lockFile: string;
  readonly #presenceFile: string;
  readonly #turn: Turn;
  readonly #lockFd: number | undefined;
  #headFd: number;
  /** Present while records are written in turns. */
  #presence: Presence | undefined;
  #shared = false;
  #savedSeq = -1;

  /** Throws a LockedError if another service has the log. */
  constructor(file: string, headFile: string, run: string) {
    this.#headFile = headFile;
    this.#lockFile = join(dirname(file), `.${basename(file)}.lock`);
    this.#presenceFile = presenceFile(headFile, run);
    this.#turn = new Turn(headFile, run);
    mkdirSync(dirname(headFile), { recursive: true, mode: 0o700 });
    this.#headFd = openLocked(headFile);
    try {
      const found = presenceFiles(dirname(headFile));
      const alive = found.filter(isLocked);
      const ofThisLog = (path: string): boolean => path.startsWith(`${headFile}.`);
      for (const path of found) if (ofThisLog(path) && !alive.includes(path)) removeIfPossible(path);
      const joining = alive.some(ofThisLog);
      this.#lockFd = lockLog(this.#lockFile, joining);
      if (joining) this.#presence = new Presence(this.#presenceFile);
      else this.#reserveTurn();
      alive.forEach(announceSuccessor);
      this.predecessorsEnded = Promise.all(alive.map(ended)).then(() => undefined);
    } catch (error) {
      closeSync(this.#headFd);
      if (this.#lockFd !== undefined) closeSync(this.#lockFd);
      throw error;
    }
  }

  /** Undefined while this process is the only writer. */
  get turn(): Turn | undefined {
    return this.#presence && this.#turn;
  }

  get shared(): boolean {
    return this.#shared;
  }

  get hasSuccessor(): boolean {
    return this.#presence?.hasSuccessor ?? false;
  }

  /** Lets a successor start. */
  share(end: LogEnd): void {
    if (this.#shared) return;
    if (!this.#presence) {
      this.#turn.reset(end);
      this.#presence = new Presence(this.#presenceFile);
    }
    if (this.#lockFd !== undefined) tryLock(this.#lockFd, 'shared', this.#lockFile);
    const locked = this.#headFd;
    this.#headFd = openSync(this.#headFile, O_RDWR | O_NOFOLLOW);
    closeSync(locked);
    this.#shared = true;
  }

  /** Ends the turns, once the predecessors have ended. A process that is itself stopping goes on with them. */
  writeAlone(): void {
    if (this.#shared) return;
    this.#presence?.remove();
    this.#presence = undefined;
  }

  /** Puts a record that is on disk into the head file, unless that has a later one. */
  saveHead(head: Head): void {
    if (head.seq <= this.#savedSeq) return;
    try {
      if (!this.#presence || head.seq > (readHead(this.#headFile)?.seq ?? 0))
        writeSync(this.#headFd, formatHead(head), 0);
      this.#savedSeq = head.seq;
    } catch {
      // The records are safe, and the chain can go on from an older head. The next sync tries again.
    }
  }

  /** Makes the turn's file now, since the disk may be full when it is needed. */
  #reserveTurn(): void {
    try {
      this.#turn.reset({ head: ORIGIN, clean: false });
    } catch {
      // `share` tries again, and reports the cause.
    }
  }
}

function lockLog(lockFile: string, joining: boolean): number | undefined {
  try {
    return openLocked(lockFile, joining ? 'shared' : 'exclusive');
  } catch (error) {
    // The log may have been created for this account in a folder that it cannot write. Then the head file's lock is
    // the only lock.
    if (['EACCES', 'EROFS'].includes((error as NodeJS.ErrnoException).code ?? '')) return undefined;
    throw error;
  }
}
