import {
  closeSync,
  constants,
  existsSync,
  fstatSync,
  lstatSync,
  openSync,
  readdirSync,
  readlinkSync,
  renameSync,
  rmSync,
  statSync,
} from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { rotatedPath } from './rotated-names.ts';

/*
 * logrotate takes no lock. It renames the log, creates a new file, gives that its owner, and may then compress and
 * remove the old one. A writer can come between any two of these steps.
 */

const { O_APPEND, O_CREAT, O_NOFOLLOW, O_NONBLOCK, O_WRONLY } = constants;
/** O_NONBLOCK: a FIFO without a reader fails instead of hanging. */
const APPEND = O_WRONLY | O_APPEND | O_NOFOLLOW | O_NONBLOCK;

/** How long after a rename logrotate may still be about to create the file. It mostly needs far less than a pause. */
const CREATE_WAIT_MS = 50;
const PAUSE_MS = 0.2;
const NEVER_WOKEN = new Int32Array(new SharedArrayBuffer(4));

function openIfReady(path: string): number | undefined {
  try {
    return openSync(path, APPEND);
  } catch (error) {
    if (['ENOENT', 'EACCES'].includes((error as NodeJS.ErrnoException).code ?? '')) return undefined;
    throw error;
  }
}

/** What the names of the log's rotated files add to its own. */
function rotatedEndings(path: string): string[] {
  try {
    return readdirSync(dirname(path))
      .flatMap((name) => (name.startsWith(basename(path)) ? [name.slice(basename(path).length)] : []))
      .filter((ending) => /^[._-]\d/.test(ending));
  } catch {
    return [];
  }
}

function waitForCreate(path: string): number | undefined {
  const sinceRename = Math.max(Date.now() - statSync(dirname(path)).mtimeMs, 0);
  const until = performance.now() + CREATE_WAIT_MS - sinceRename;
  for (;;) {
    const fd = openIfReady(path);
    if (fd !== undefined || performance.now() > until) return fd;
    Atomics.wait(NEVER_WOKEN, 0, 0, PAUSE_MS);
  }
}

function isEmptyAndUnwritable(path: string): boolean {
  try {
    closeSync(openSync(path, APPEND));
    return false;
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'EACCES' && lstatSync(path).size === 0;
  }
}

/** Moves a file to a rotated name. It is looked at again there, since another writer may have just replaced it. */
function setAside(path: string, log: string, applies: (path: string) => boolean = () => true): void {
  try {
    if (!applies(path)) return;
    const aside = rotatedPath(log);
    renameSync(path, aside);
    if (isEmptyAndUnwritable(aside)) rmSync(aside);
  } catch {
    // Another writer was first, or the folder is not writable. Opening the log then says what is wrong.
  }
}

/** Opens the log for appending, and creates it unless logrotate is about to. */
export function openLive(path: string): number {
  const ready = openIfReady(path);
  if (ready !== undefined) return ready;
  const endings = lstatSync(path, { throwIfNoEntry: false })?.size ? [] : rotatedEndings(path);
  if (endings.length > 0) {
    const created = waitForCreate(path);
    if (created !== undefined) return created;
    // logrotate may have been told to give the new file another owner or mode.
    setAside(path, path, isEmptyAndUnwritable);
    // If logrotate is only slow, it moves the file made here to a name that has the hour, over any earlier one.
    for (const ending of endings.filter((ending) => /^-\d{10}\.backup$/.test(ending)))
      setAside(join(dirname(path), basename(path) + ending), path);
  }
  return openSync(path, APPEND | O_CREAT, 0o600);
}

/**
 * Whether a line that was just written may be lost, since its file was rotated and compressed or removed meanwhile. The
 * .gz is there before gzip reads, and until after the plain file is gone.
 */
export function mayBeLost(fd: number, path: string, inode: number): boolean {
  if (lstatSync(path, { throwIfNoEntry: false })?.ino === inode) return false;
  return existsSync(`${readlinkSync(`/proc/self/fd/${fd}`)}.gz`) || fstatSync(fd).nlink === 0;
}
