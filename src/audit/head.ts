import { closeSync, constants, existsSync, openSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { linesBackwards, type Line } from './lines.ts';
import { linkOf, tornDigest, type Head, type ChainRecord } from './chain-record.ts';
import { isRotated } from './rotated-names.ts';

const { O_NONBLOCK, O_RDONLY } = constants;

/** The text has a fixed length, so that it can be overwritten in place, even on a full disk. */
export function formatHead({ seq, hash }: Head): string {
  return `${String(seq).padStart(16, '0')} ${hash}\n`;
}

export function parseHead(text: string): Head | undefined {
  const [, seq, hash] = /^(\d{16}) ([\da-f]{64})\n$/.exec(text) ?? [];
  return hash === undefined ? undefined : { seq: Number(seq), hash };
}

/** The last record that `serve` knew to be on disk. Undefined for a file that is absent or empty. */
export function readHead(file: string): Head | undefined {
  const text = existsSync(file) ? readFileSync(file, 'latin1') : '';
  // A power cut can leave a new file full of zero bytes.
  if (text.replaceAll('\0', '') === '') return undefined;
  const head = parseHead(text);
  if (!head) throw new Error(`${file} is damaged; remove it to go on from the log's last record`);
  return head;
}

function* backwards(path: string): Generator<Line> {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats?.isFile() || stats.size === 0) return;
  let fd: number;
  try {
    fd = openSync(path, O_RDONLY | O_NONBLOCK);
  } catch (error) {
    // It has just been rotated or compressed.
    if ((error as NodeJS.ErrnoException).code === 'ENOENT') return;
    throw error;
  }
  try {
    yield* linesBackwards(fd);
  } finally {
    closeSync(fd);
  }
}

function* newestFirst(file: string): Generator<Line> {
  yield* backwards(file);
  const rotated = readdirSync(dirname(file))
    .filter((name) => isRotated(file, name) && !name.endsWith('.gz'))
    .map((name) => join(dirname(file), name))
    .map((path) => ({ path, time: statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0 }));
  for (const { path } of rotated.sort((a, b) => b.time - a.time)) yield* backwards(path);
}

/** Whether the file ends in the middle of a line. */
export function endsTorn(file: string): boolean {
  for (const { ended } of backwards(file)) return !ended;
  return false;
}

/**
 * Finds the head from which the chain continues, and the torn lines after it. The log is trusted only if it continues
 * `known`. Continuing a log that was cut or rewritten while the service was down would sign the forgery.
 */
export function findEnd(file: string, known: Head | undefined): { head?: Head; torn: string[] } {
  const { head, torn } = endIn(newestFirst(file), known);
  return { head, torn };
}

/** The same from the log's current file alone. Undefined if that does not reach back far enough. */
export function findLiveEnd(file: string, known: Head | undefined): { head?: Head; torn: string[] } | undefined {
  const { certain, ...end } = endIn(backwards(file), known);
  return certain ? end : undefined;
}

export function hasCompressedFiles(file: string): boolean {
  return readdirSync(dirname(file)).some((name) => name.endsWith('.gz') && isRotated(file, name));
}

function endIn(lines: Iterable<Line>, known: Head | undefined): { head?: Head; torn: string[]; certain: boolean } {
  const torn: string[] = [];
  let last: ChainRecord | undefined;
  for (const line of lines) {
    const record = line.ended ? linkOf(line.bytes) : undefined;
    const digest = record || last ? undefined : tornDigest(line);
    if (digest !== undefined) torn.push(digest);
    if (!record) continue;
    last ??= record;
    if (!known || (record.seq === known.seq + 1 && record.prev === known.hash)) {
      return { head: { seq: last.seq, hash: last.hash }, torn, certain: true };
    }
    if (record.seq <= known.seq) return { head: known, torn, certain: true };
  }
  return { head: known, torn, certain: false };
}
