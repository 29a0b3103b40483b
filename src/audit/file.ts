import {
  closeSync,
  constants,
  fdatasync,
  fdatasyncSync,
  fstatSync,
  fsyncSync,
  lstatSync,
  openSync,
  readlinkSync,
  readSync,
  writeSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { mayBeLost, openLive } from './live-file.ts';

const { O_RDONLY } = constants;
const NEWLINE = 0x0a;
const MAX_LINKS = 40;
const MAX_REPEATS = 3;

/** How to wait for the disk. A process with one request has nothing else to do, and need not start threads. */
export type Waiting = 'blocking' | 'in-background';

/**
 * A log file. The kernel serialises each write to a local file opened with O_APPEND, so writers need no lock. It is
 * opened anew for each line, so it can be rotated by renaming.
 */
export class LogFile {
  readonly #file: string;
  readonly #waiting: Waiting;
  /** An open descriptor for each file, by inode, that has lines not yet on disk. */
  #unsynced = new Map<number, number>();
  #running: Promise<unknown> = Promise.resolve();
  #next: Promise<void> | undefined;

  constructor(file: string, waiting: Waiting) {
    this.#file = file;
    this.#waiting = waiting;
  }

  /** A line that may have missed the compressed copy of its file is written again, so it may be in the log twice. */
  append(text: string): void {
    for (let repeats = 0; !this.#write(text, appendOnOwnLine); repeats++)
      if (repeats === MAX_REPEATS) throw new Error('its file is removed again and again');
  }

  /** Appends to a last line that has no newline. */
  finishLine(text: string): void {
    this.#write(text, writeWhole);
  }

  /** Returns false if the line may be lost. */
  #write(text: string, write: typeof appendOnOwnLine): boolean {
    const path = resolveTrustedLinks(this.#file);
    const line = Buffer.from(`${text}\n`);
    const fd = openLive(path);
    let kept = false;
    try {
      const before = fstatSync(fd);
      if (!before.isFile()) {
        writeWhole(fd, line);
        return true;
      }
      write(fd, line, before.size);
      // The later this is asked, the more lines are repeated for nothing.
      const safe = !mayBeLost(fd, path, before.ino);
      if (before.size === 0) syncFolder(dirname(path));
      kept = !this.#unsynced.has(before.ino);
      if (kept) this.#unsynced.set(before.ino, fd);
      return safe;
    } finally {
      if (!kept) closeSync(fd);
    }
  }

  /** Waits until every line so far is on disk. Callers that arrive during one sync share the next. */
  sync(): Promise<void> {
    this.#next ??= this.#running.then(async () => {
      const descriptors = [...this.#unsynced.values()];
      this.#unsynced = new Map();
      this.#next = undefined;
      await Promise.all(descriptors.map((fd) => syncAndClose(fd, this.#waiting)));
    });
    this.#running = this.#next.catch(() => undefined);
    return this.#next;
  }
}

async function syncAndClose(fd: number, waiting: Waiting): Promise<void> {
  try {
    if (waiting === 'blocking') fdatasyncSync(fd);
    else await promisify(fdatasync)(fd);
  } finally {
    closeSync(fd);
  }
}

function writeWhole(fd: number, bytes: Buffer): void {
  const written = writeSync(fd, bytes);
  if (written < bytes.length) throw new Error(`only ${written} of ${bytes.length} bytes were written`);
}

/**
 * A full disk leaves a line without its newline. A check before the write cannot tell that from another writer's record
 * in progress, so this function checks afterwards. If the line landed on a torn line, it has ended that line, and is
 * written a second time to stand alone.
 */
function appendOnOwnLine(fd: number, line: Buffer, sizeBefore: number): void {
  const reader = openIfPermitted(`/proc/self/fd/${fd}`);
  if (reader === undefined) {
    writeWhole(fd, sizeBefore === 0 ? line : Buffer.concat([Buffer.of(NEWLINE), line]));
    return;
  }
  try {
    writeWhole(fd, line);
    const from = Math.max(sizeBefore - 1, 0);
    const added = Buffer.allocUnsafe(Math.max(fstatSync(fd).size - from, 0));
    const seen = added.subarray(0, readSync(reader, added, 0, added.length, from));
    const at = seen.lastIndexOf(line);
    if (at > 0 && seen[at - 1] !== NEWLINE) writeWhole(fd, line);
  } finally {
    closeSync(reader);
  }
}

/** A new file's name is on disk only once its folder is. */
export function syncFolder(folder: string): void {
  const fd = openIfPermitted(folder);
  if (fd === undefined) return;
  try {
    fsyncSync(fd);
  } finally {
    closeSync(fd);
  }
}

/** An operator may let the account write the log but not read it. */
function openIfPermitted(path: string): number | undefined {
  try {
    return openSync(path, O_RDONLY);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'EACCES') return undefined;
    throw error;
  }
}

/**
 * Follows only links that root or this account owns. Another user's link could redirect the log to a file of that
 * user's choosing.
 */
function resolveTrustedLinks(file: string): string {
  const parts = file.split('/');
  let resolved = '/';
  let links = 0;
  for (let part = parts.shift(); part !== undefined; part = parts.shift()) {
    const path = join(resolved, part);
    const stats = lstatSync(path, { throwIfNoEntry: false });
    if (!stats?.isSymbolicLink()) {
      resolved = path;
      continue;
    }
    if (stats.uid !== 0 && stats.uid !== process.getuid?.()) throw new Error(`${path} is another user's symbolic link`);
    if (++links > MAX_LINKS) throw new Error('too many levels of symbolic links');
    const target = readlinkSync(path);
    if (target.startsWith('/')) resolved = '/';
    parts.unshift(...target.split('/'));
  }
  return resolved;
}
