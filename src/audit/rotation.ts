import { constants } from 'node:fs';
import { open, readdir, type FileHandle } from 'node:fs/promises';
import { basename, dirname, extname, join } from 'node:path';
import { pipeline, Readable } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { chunksOf, linesOf, parseEntry } from './lines.ts';

/** One file of a log, held open so that a rename cannot swap it. */
export interface Segment {
  readonly path: string;
  readonly handle: FileHandle;
  readonly inode: number;
}

/**
 * Whether `sibling` is a rotated copy of the log. For audit.jsonl these are audit.jsonl.1, audit.jsonl-20260131,
 * audit.jsonl.old and audit-2026-01-31.jsonl, also with .gz. When logrotate finds a file in the place of one that it
 * would create, it adds an ending such as -2026013109.backup to that file's name.
 */
export function isRotated(file: string, sibling: string): boolean {
  const [base, extension, name] = [basename(file), extname(file), sibling.replace(/\.gz$/, '')];
  const original = /^(.+)-\d{10}\.backup$/.exec(name)?.[1];
  if (original !== undefined) return original === base || isRotated(file, original);
  if (name.startsWith(base)) return /^[._-](?:\d[\dTZ:._-]*|old)$/.test(name.slice(base.length));
  const stem = basename(file, extension);
  const middle = name.slice(stem.length, name.length - extension.length);
  return name === stem + middle + extension && /^[._-]\d{4}-?\d\d-?\d\d[\dTZ:._-]*$/.test(middle);
}

/** Undefined where there is no regular file. */
export async function openSegment(path: string): Promise<Segment | undefined> {
  const handle = await open(path, constants.O_RDONLY | constants.O_NONBLOCK).catch((error: unknown) => {
    if ((error as NodeJS.ErrnoException).code === 'ENOENT') return undefined;
    throw error;
  });
  const stats = await handle?.stat();
  if (handle && stats?.isFile()) return { path, handle, inode: stats.ino };
  await handle?.close();
  return undefined;
}

export async function closeSegments(segments: readonly Segment[]): Promise<void> {
  await Promise.all(segments.map(({ handle }) => handle.close()));
}

/** `from` counts bytes after decompression. */
export async function* contentOf(segment: Segment, from = 0): AsyncGenerator<Buffer> {
  if (!segment.path.endsWith('.gz')) {
    yield* chunksOf(segment.handle, from);
    return;
  }
  let skip = from;
  // A failure reaches the loop through the last stream.
  const stream = pipeline(Readable.from(chunksOf(segment.handle, 0)), createGunzip(), () => undefined);
  for await (const chunk of stream as AsyncIterable<Buffer>) {
    if (skip < chunk.length) yield chunk.subarray(skip);
    skip = Math.max(skip - chunk.length, 0);
  }
}

async function startOf(segment: Segment): Promise<{ time: number; seq: number } | undefined> {
  let start;
  for await (const { bytes } of linesOf(contentOf(segment))) {
    const entry = parseEntry(bytes.toString());
    start = { time: Date.parse(entry?.time ?? '') || Number.MAX_SAFE_INTEGER, seq: Number(entry?.seq) || 0 };
    if (entry) break;
  }
  return start;
}

/**
 * Sorts files by their first record, since file names count up in one rotation scheme and down in another. Empty files
 * are left out.
 */
export async function oldestFirst(segments: readonly Segment[]): Promise<Segment[]> {
  const starts = [];
  for (const segment of segments) {
    const start = await startOf(segment).catch((error: unknown) => {
      throw new Error(`${segment.path}: ${(error as Error).message}`);
    });
    if (start) starts.push({ segment, ...start });
  }
  // Prefer sequence numbers, which stay in order even if the clock was set back.
  const numbered = starts.every(({ seq }) => seq > 0) && new Set(starts.map(({ seq }) => seq)).size === starts.length;
  return starts.sort((a, b) => (numbered ? 0 : a.time - b.time) || a.seq - b.seq).map(({ segment }) => segment);
}

/** Opens the log and its rotated files, oldest first. The caller closes them. */
export async function openLog(file: string): Promise<Segment[]> {
  const opened: Segment[] = [];
  let kept: Segment[] = [];
  try {
    const current = await openSegment(file);
    if (current) opened.push(current);
    const names = new Set((await readdir(dirname(file))).filter((name) => isRotated(file, name)));
    for (const name of names) {
      // While gzip is running, both the plain file and the .gz file exist.
      if (name.endsWith('.gz') && names.has(name.slice(0, -3))) continue;
      const segment = await openSegment(join(dirname(file), name));
      if (segment) opened.push(segment);
    }
    // A file that was renamed meanwhile has been opened twice. Its later name counts.
    const distinct = [...new Map(opened.map((segment) => [segment.inode, segment])).values()];
    const sorted = await oldestFirst(distinct);
    kept = sorted.filter((segment) => segment !== current).concat(sorted.filter((segment) => segment === current));
    return kept;
  } finally {
    await closeSegments(opened.filter((segment) => !kept.includes(segment)));
  }
}
