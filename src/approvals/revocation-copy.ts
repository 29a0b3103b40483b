import { closeSync, statSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { LockedError, openLocked } from '../audit/lock.ts';
import type { ApprovalRecord } from '../audit/record.ts';
import { Refusal } from '../model/reasons.ts';
import { messageOf } from '../model/text.ts';
import type { RevocationFiles } from '../policy/policy.ts';
import { makeRoom, overwrite, readReserved, RESERVE_BYTES } from './reserved-file.ts';
import { idOf, type Lift, type Revocation } from './revocation.ts';

const LOCK_TRIES = 5;
const LOCK_RETRY_MS = 40;
/** A file system's clock is coarse, so a file's time shows a new write only once it is this old. */
const SETTLED_MS = 2000;

/** A revocation, and what has become of it. Each mark only ever moves forward. */
export interface Entry extends Revocation {
  /** The database has had it. */
  readonly stored?: true;
  /** The record that this gateway owes for it. Absent if another gateway took it. */
  readonly record?: ApprovalRecord | 'done';
  readonly lifted?: Lift;
}

export interface Knowledge {
  readonly entries: readonly Entry[];
  /** Whether the database has ever been read. Until then there may be revocations beyond these. */
  readonly learnt: boolean;
}

/** One of the files, as last read. */
interface Copy extends Knowledge {
  readonly file: string;
  text: string;
  size: number;
  entries: readonly Entry[];
  learnt: boolean;
  damage?: string;
  /** What it should hold, kept so that a check costs little. */
  wanted?: Knowledge & { readonly text: string };
  /** Its inode, size and time, and when those were first seen. */
  stamp?: { readonly text: string; readonly since: number; settled?: boolean };
}

function isEntry(value: unknown): value is Entry {
  const { agent, by, at } = (value ?? {}) as Partial<Record<keyof Entry, unknown>>;
  return typeof agent === 'string' && typeof by === 'string' && typeof at === 'number';
}

function format({ entries, learnt }: Knowledge): string {
  return JSON.stringify(learnt ? entries : { incomplete: entries });
}

function parse(text: string): Knowledge {
  if (text === '') return { entries: [], learnt: false };
  const value: unknown = JSON.parse(text);
  const learnt = Array.isArray(value);
  const list = learnt ? value : (value as { incomplete?: unknown } | null)?.incomplete;
  if (!Array.isArray(list) || !list.every(isEntry)) throw new Error('it is not a list of revocations');
  // An earlier version copied only what the database had.
  return { entries: list.map((entry) => (entry.id === undefined ? { ...entry, stored: true } : entry)), learnt };
}

function mayHaveChanged(copy: Copy): boolean {
  const { ino, size, ctimeMs } = statSync(copy.file, { throwIfNoEntry: false }) ?? {};
  const text = [ino, size, ctimeMs].join();
  if (copy.stamp?.text !== text) copy.stamp = { text, since: performance.now() };
  if (copy.stamp.settled && copy.damage === undefined) return false;
  copy.stamp.settled = performance.now() - copy.stamp.since > SETTLED_MS;
  return true;
}

/** Returns whether the file has a new text. */
function reread(copy: Copy): boolean {
  try {
    if (!mayHaveChanged(copy)) return false;
    const { text, size } = readReserved(copy.file);
    copy.size = size;
    if (text === copy.text && copy.damage === undefined) return false;
    Object.assign(copy, parse(text), { text, damage: undefined });
    return true;
  } catch (error) {
    Object.assign(copy, parse(''), { text: '', damage: messageOf(error) });
    return false;
  }
}

/** Returns the descriptor that holds the lock. */
async function lock(file: string): Promise<number> {
  for (let tries = 1; ; tries++) {
    try {
      return openLocked(file);
    } catch (error) {
      if (!(error instanceof LockedError)) throw error;
      if (tries === LOCK_TRIES) throw new Error(`another process has locked ${file}`, { cause: error });
    }
    await sleep(LOCK_RETRY_MS);
  }
}

/**
 * The gateway's own copy of the revocations, which two processes may share. `main` and `spare` are written one after
 * the other, so that a crash leaves one whole. The file beside the log outlives a state folder that is replaced. It can
 * only add revocations: it holds no lift, and does not count as having learnt.
 */
export class RevocationCopy {
  readonly #main: Copy;
  readonly #spare: Copy;
  readonly #besideLog: Copy | undefined;
  readonly #copies: readonly Copy[];
  readonly #merge: (found: Knowledge) => void;

  /** `merge` is given whatever is found in the files. Throws a Refusal if damage may hide a revocation. */
  constructor({ main, spare, besideLog }: RevocationFiles, merge: (found: Knowledge) => void) {
    const unread = (file: string): Copy => ({ file, text: '', size: 0, ...parse('') });
    [this.#main, this.#spare] = [unread(main), unread(spare)];
    this.#besideLog = besideLog === undefined ? undefined : unread(besideLog);
    this.#copies = [this.#spare, this.#main, this.#besideLog ?? []].flat();
    this.#merge = merge;
    this.read();
    const pair = [this.#main, this.#spare];
    const damaged = pair.find(({ damage }) => damage !== undefined);
    if (!damaged || pair.some(({ text }) => text !== '')) return;
    throw new Refusal('policy-invalid', `cannot read ${damaged.file}: ${damaged.damage ?? ''}`, {
      try: 'remove it while the database is up',
    });
  }

  read(): void {
    for (const copy of this.#copies) if (reread(copy)) this.#merge(this.#shareOf(copy, copy));
  }

  /** Whether the revocation would outlast a restart. */
  has(id: string): boolean {
    return this.#copies.some(({ entries }) => entries.some((entry) => idOf(entry) === id));
  }

  /**
   * Writes what `current` gives, after merging what another process wrote. Returns the entries that `main` had lost.
   * Rejects if a file of the state folder stays behind. Calls must not overlap.
   */
  async save(current: () => Knowledge): Promise<Entry[]> {
    const failures: string[] = [];
    const textFor = (copy: Copy): string => this.#textFor(copy, current());
    const hasRoom = (copy: Copy): boolean => {
      const needed = Buffer.byteLength(textFor(copy));
      try {
        if (copy.size < needed + RESERVE_BYTES / 2 || copy.damage !== undefined) makeRoom(copy.file, needed);
        return true;
      } catch (error) {
        if (this.#isInState(copy)) failures.push(`${copy.file}: ${messageOf(error)}`);
        return false;
      }
    };
    const isDue = (copy: Copy): boolean => hasRoom(copy) && copy.text !== textFor(copy);

    const whileLocked = async ({ file }: Copy, work: () => Promise<void>): Promise<void> => {
      try {
        const fd = await lock(file);
        this.read();
        await work().finally(() => {
          closeSync(fd);
        });
      } catch (error) {
        failures.push(messageOf(error));
      }
    };

    this.read();
    let lost: Entry[] = [];
    const [main, spare, besideLog] = [this.#main, this.#spare, this.#besideLog];
    const [first] = [spare, main].filter(isDue);
    if (first) {
      await whileLocked(spare.size > 0 ? spare : first, async () => {
        const missing = this.#missingFromMain(current());
        // A damaged file goes first, while the other is still whole.
        for (const copy of main.damage === undefined ? [spare, main] : [main, spare])
          if (isDue(copy)) await this.#write(copy, current());
        if (this.#missingFromMain(current()).length === 0) lost = missing;
      });
    }
    // It has its own lock, since it matters most when the state folder takes no write.
    if (besideLog && isDue(besideLog)) await whileLocked(besideLog, () => this.#write(besideLog, current()));
    if (failures[0] !== undefined && lost.length === 0) throw new Error(failures[0]);
    return lost;
  }

  async #write(copy: Copy, knowledge: Knowledge): Promise<void> {
    const text = this.#textFor(copy, knowledge);
    await overwrite(copy.file, text).catch((error: unknown) => {
      throw new Error(`${copy.file}: ${messageOf(error)}`, { cause: error });
    });
    Object.assign(copy, this.#shareOf(copy, knowledge), { text, damage: undefined });
  }

  #textFor(copy: Copy, knowledge: Knowledge): string {
    const { entries, learnt } = knowledge;
    if (copy.wanted?.entries !== entries || copy.wanted.learnt !== learnt)
      copy.wanted = { entries, learnt, text: format(this.#shareOf(copy, knowledge)) };
    return copy.wanted.text;
  }

  #missingFromMain({ entries }: Knowledge): Entry[] {
    const inMain = new Set(this.#main.entries.map(idOf));
    const inAny = new Set(this.#copies.flatMap((copy) => copy.entries.map(idOf)));
    return entries.filter((entry) => !entry.lifted && inAny.has(idOf(entry)) && !inMain.has(idOf(entry)));
  }

  #isInState(copy: Copy): boolean {
    return copy !== this.#besideLog;
  }

  #shareOf(copy: Copy, { entries, learnt }: Knowledge): Knowledge {
    return this.#isInState(copy)
      ? { entries, learnt }
      : { entries: entries.filter(({ lifted }) => !lifted), learnt: false };
  }
}
