import { posix } from 'node:path';
import { isWithin } from '../policy/file-scope.ts';
import type { Guard, Operation } from './guard.ts';
import type { MemoryReservation } from './memory.ts';
import { DATA } from './rsync-wire.ts';

/*
 * rsync's protocol has no reply for each file. The target complains in words: on stderr since rsync 3.2.3, and before
 * that, or if the client asks for it, in frames of their own. Strings here hold one byte to a character.
 */

/** The frames for an error of one file, a remark, any other error and a warning. */
const TEXT_FRAMES = new Set([1, 2, 3, 4].map((kind) => DATA + kind));
/** The rest of a longer line is not read. */
const MAX_LINE = 8192;
/** There is one record at most for each operation that was allowed, and this many more. */
const SPARE_RECORDS = 100;

const COMPLAINT = /^(?:rsync: |ERROR: |file has vanished: |could not make way |cannot delete )/;
const SUMMARY = /^rsync error: /;

/** The first that matches finds the name. */
const NAMES = [
  /^[^"]*delete_file: \w+\((.*)\) failed/ds,
  /^[^"]*sender failed to \S+ (.*): /ds,
  /^(?:could not make way|cannot delete) [^:]*: (.*)/ds,
  /^[^"]*"(.*?)" [-=]> /ds,
  /^[^"]*"(.*)"/ds,
];

/** By the words before the name. Any other complaint is about a read or a write. */
const OPERATIONS = [
  [/delete|remove/, 'delete'],
  [/mkdir/, 'mkdir'],
  [/symlink/, 'symlink'],
  [/mknod/, 'mknod'],
  [/opendir|readdir/, 'list'],
  [/failed to set|chown|chgrp/, 'setstat'],
] as const;

/** rsync writes to `.name.XXXXXX` first, and does not double the dot of a name that has one. */
const TEMPORARY = /^(.*\/)\.([^/]+)\.[A-Za-z0-9]{6}$/s;

function unescaped(text: string): string {
  return text.replace(/\\#([0-3][0-7]{2})/g, (_, octal: string) => String.fromCharCode(parseInt(octal, 8)));
}

/** Records what the target's rsync says has failed. */
export class RsyncErrors {
  readonly #guard: Guard;
  readonly #sends: boolean;
  /** The paths of its command line. */
  readonly #roots: readonly string[];
  /** The files of an upload whose names start with a dot. */
  readonly #dotFiles = new Set<string>();
  #room = SPARE_RECORDS;
  #last: Operation | undefined;

  constructor(guard: Guard, sends: boolean, roots: readonly string[]) {
    this.#guard = guard;
    this.#sends = sends;
    this.#roots = roots;
  }

  expect(operations: readonly Operation[], memory: MemoryReservation): void {
    this.#room += operations.length;
    for (const { operation, path } of operations) {
      if (operation !== 'write' || path[path.lastIndexOf('/') + 1] !== '.') continue;
      memory.addEntry(path.length);
      this.#dotFiles.add(path);
    }
  }

  /** Records no more. */
  mute(): void {
    this.#room = -Infinity;
  }

  /** Returns a function to be given all of stderr. */
  inLines(): (bytes: Buffer) => void {
    let partial = '';
    return (bytes) => {
      const lines = (partial + bytes.toString('latin1')).split('\n').map((line) => line.slice(0, MAX_LINE));
      partial = lines.pop() ?? '';
      for (const line of lines) this.#take(line);
    };
  }

  /** Returns a function to be given all of stdout that follows the handshake. */
  inFrames(): (bytes: Buffer) => void {
    const header = Buffer.alloc(4);
    let [filled, left, text] = [0, 0, ''];
    return (bytes) => {
      for (let at = 0; at < bytes.length;) {
        if (filled < header.length) {
          header[filled++] = bytes[at++] ?? 0;
          if (filled < header.length) continue;
          left = header.readUIntLE(0, 3);
        }
        const length = Math.min(left, bytes.length - at);
        if (TEXT_FRAMES.has(header.readUInt8(3)))
          text += bytes.toString('latin1', at, at + Math.min(length, MAX_LINE - text.length));
        at += length;
        left -= length;
        if (left > 0) continue;
        if (text !== '') this.#take(text.trimEnd());
        [filled, text] = [0, ''];
      }
    };
  }

  #take(line: string): void {
    if (this.#room <= 0 || !(COMPLAINT.test(line) || (SUMMARY.test(line) && !this.#last))) return;
    const words = unescaped(line);
    const found = NAMES.map((pattern) => pattern.exec(words)).find((match) => match !== null);
    const before = words.slice(0, found?.indices?.[1]?.[0] ?? 0);
    const operation = OPERATIONS.find(([verb]) => verb.test(before))?.[1] ?? (this.#sends ? 'read' : 'write');
    const named = this.#pathOf(found?.[1]);
    // A folder that rsync cannot enter fails the path of the command line that lies in it.
    const inside = before.includes('change_dir') ? this.#roots.find((root) => isWithin(named, root)) : undefined;
    const path = posix.resolve(inside ?? named);
    // A complaint that names nothing, such as that of a closed pipe, follows from the one before.
    if (this.#last && (!found || (this.#last.path === path && this.#last.operation === operation))) return;
    this.#last = { operation, path };
    this.#room--;
    this.#guard.recordFailure(this.#last, words);
  }

  #pathOf(name: string | undefined): string {
    const root = this.#roots.find((each) => posix.basename(each) === name?.split('/', 1)[0]) ?? this.#roots[0] ?? '/';
    if (name === undefined) return posix.resolve(root);
    const path = posix.resolve(this.#sends && !root.endsWith('/') ? posix.dirname(root) : root, name);
    const [, folder, stem] = TEMPORARY.exec(path) ?? [];
    if (this.#sends || stem === undefined || this.#dotFiles.has(path)) return path;
    return this.#dotFiles.has(`${folder}.${stem}`) ? `${folder}.${stem}` : `${folder}${stem}`;
  }
}
