import { randomBytes } from 'node:crypto';
import { closeSync, constants, openSync, readdirSync, readSync, rmSync, writeSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import type { SigningKey } from './chain.ts';
import type { Loss } from './loss.ts';
import { macFor, type Mac } from './mac.ts';
import { removeIfPossible } from './presence.ts';
import type { AuditRecord } from './record.ts';

const { O_NOFOLLOW, O_NONBLOCK, O_RDONLY } = constants;

/*
 * A copy of one process's backlog, for the next start. It has its full size from the beginning and is overwritten in
 * place, so it works on a full disk. A header says which of the lines after it are still owed, and how many records are
 * owed besides. Each line has a MAC.
 */

const SUFFIX = '.backlog';
const FILE_BYTES = 128 * 1024;
const HEADER_BYTES = 512;

interface Header {
  readonly from: number;
  readonly to: number;
  readonly omitted?: number;
  readonly since?: string;
}

export interface Left {
  readonly records: readonly AuditRecord[];
  readonly unsaved?: Pick<Loss, 'omitted' | 'since'>;
}

export class BacklogFile {
  /** The files of earlier processes, which may still be running. */
  readonly earlier: readonly string[];
  /** False while the disk has had no room for the file's full size. */
  reserved = false;
  readonly #fd: number;
  readonly #mac: Mac;
  #from = HEADER_BYTES;
  #to = HEADER_BYTES;
  #owesNothing = true;

  /** Only for the process that has just locked the head file. */
  constructor(headFile: string, key: SigningKey) {
    this.#mac = macFor(key, 'backlog');
    this.earlier = readdirSync(dirname(headFile))
      .filter((name) => name.startsWith(`${basename(headFile)}.`) && name.endsWith(SUFFIX))
      .map((name) => join(dirname(headFile), name));
    const path = `${headFile}.${randomBytes(8).toString('hex')}${SUFFIX}`;
    this.#fd = openSync(path, 'wx', 0o600);
    process.once('exit', () => {
      if (this.#owesNothing) removeIfPossible(path);
    });
    this.reserve();
  }

  /** Only while nothing is owed. */
  reserve(): void {
    this.reserved ||= this.#write(' '.repeat(FILE_BYTES), 0);
  }

  /** Returns the bytes that the record takes, or 0 if it would pass that share of the file. Call `note` next. */
  push(record: AuditRecord, share: number): number {
    const line = this.#mac.seal(record);
    const bytes = Buffer.byteLength(line);
    if (this.#to + bytes > FILE_BYTES * Math.min(share, 1) || !this.#write(line, this.#to)) return 0;
    this.#to += bytes;
    return bytes;
  }

  /** Drops the oldest record, which took these bytes. Call `note` next. */
  shift(bytes: number): void {
    this.#from += bytes;
    if (this.#from === this.#to) this.#from = this.#to = HEADER_BYTES;
  }

  note(unsaved: Left['unsaved']): void {
    const header: Header = { from: this.#from, to: this.#to, omitted: unsaved?.omitted, since: unsaved?.since };
    this.#owesNothing = header.from === header.to && !unsaved;
    this.#write(this.#mac.seal(header).padEnd(HEADER_BYTES), 0);
  }

  /** Hands over what an ended process left, and then removes its file. Throws if the file is damaged or forged. */
  take(path: string, adopt: (left: Left) => void): void {
    const bytes = readStart(path);
    if (!bytes) return;
    try {
      const first = bytes.toString('utf8', 0, HEADER_BYTES).trim();
      if (first === '') return;
      const { from, to, omitted, since } = this.#mac.open(first) as Header;
      const lines = bytes.toString('utf8', from, to).split('\n').slice(0, -1);
      const unsaved = omitted !== undefined && since !== undefined ? { omitted, since } : undefined;
      adopt({ records: lines.map((line) => this.#mac.open(line) as AuditRecord), unsaved });
    } finally {
      rmSync(path);
    }
  }

  /** The backlog works without its copy, so a failure only returns false. */
  #write(text: string, at: number): boolean {
    try {
      return writeSync(this.#fd, text, at) === Buffer.byteLength(text);
    } catch {
      return false;
    }
  }
}

/** Undefined if another process has taken the file. */
function readStart(path: string): Buffer | undefined {
  let fd: number | undefined;
  try {
    fd = openSync(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
    const bytes = Buffer.alloc(FILE_BYTES);
    return bytes.subarray(0, readSync(fd, bytes));
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ENOENT') return undefined;
    throw error;
  } finally {
    if (fd !== undefined) closeSync(fd);
  }
}
