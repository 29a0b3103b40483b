import {
  closeSync,
  constants,
  fdatasync,
  fstatSync,
  mkdirSync,
  openSync,
  readFileSync,
  statSync,
  writeSync,
} from 'node:fs';
import { dirname } from 'node:path';
import { promisify } from 'node:util';
import { syncFolder } from '../audit/file.ts';

const { O_APPEND, O_CREAT, O_NOFOLLOW, O_NONBLOCK, O_RDONLY, O_RDWR, O_WRONLY } = constants;

/*
 * A text file that ends in blanks and is overwritten in place. The blanks hold its room on the disk, so the text can
 * grow while the disk is full. A crash can tear such a write, so the caller keeps two files.
 */

/** Room for about 200 revocations. */
export const RESERVE_BYTES = 64 * 1024;

export interface Reserved {
  /** Empty if the file is missing or blank. */
  readonly text: string;
  readonly size: number;
}

/** The log's folder may be open to other accounts, which must not get to plant a file or a link. */
function openOwn(file: string, flags: number): number {
  const fd = openSync(file, flags | O_NOFOLLOW | O_NONBLOCK, 0o600);
  const stats = fstatSync(fd);
  const owners = [0, process.getuid?.(), statSync(dirname(file)).uid];
  if (stats.isFile() && owners.includes(stats.uid)) return fd;
  closeSync(fd);
  throw new Error("it is not a file that root, this account or the folder's owner owns");
}

export function readReserved(file: string): Reserved {
  let fd: number;
  try {
    fd = openOwn(file, O_RDONLY);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ENOENT') return { text: '', size: 0 };
    throw error;
  }
  try {
    const bytes = readFileSync(fd);
    return { text: bytes.toString().trimEnd(), size: bytes.length };
  } finally {
    closeSync(fd);
  }
}

/** Adds what it can of the reserve, which needs no lock. Throws only if not even `needed` bytes fit. */
export function makeRoom(file: string, needed: number): void {
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  const fd = openOwn(file, O_WRONLY | O_CREAT | O_APPEND);
  try {
    for (let { size } = fstatSync(fd); size < needed + RESERVE_BYTES;)
      size += writeSync(fd, Buffer.alloc(needed + RESERVE_BYTES - size, ' '));
  } catch (error) {
    if (fstatSync(fd).size < needed) throw error;
  } finally {
    closeSync(fd);
  }
}

/** Resolves once the text is on disk. */
export async function overwrite(file: string, text: string): Promise<void> {
  const fd = openOwn(file, O_RDWR);
  try {
    const before = readFileSync(fd, 'latin1').trimEnd().length;
    const bytes = Buffer.alloc(Math.max(before, Buffer.byteLength(text)), ' ');
    bytes.write(text);
    for (let at = 0; at < bytes.length;) at += writeSync(fd, bytes, at, bytes.length - at, at);
    await promisify(fdatasync)(fd);
    if (before === 0) syncFolder(dirname(file));
  } finally {
    closeSync(fd);
  }
}
