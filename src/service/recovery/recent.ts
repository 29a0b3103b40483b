import { readdir, stat } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { sha256 } from '../../audit/chain-record.ts';
import { linesOf, parseEntry } from '../../audit/lines.ts';
import type { Position } from '../../audit/reader.ts';
import { isRotated } from '../../audit/rotated-names.ts';
import { contentOf, openSegment } from '../../audit/segment.ts';

/** About how much gzip shrinks a log. */
const GZIP_RATIO = 8;
/** As in a Position's `mark`. */
const MARK_BYTES = 256;

/** The position after the first whole record from this byte on. */
async function positionIn(path: string, from: number): Promise<Position | undefined> {
  const segment = await openSegment(path);
  if (!segment) return undefined;
  try {
    let start = from;
    for await (const { bytes, ended, size } of linesOf(contentOf(segment, from))) {
      const entry = ended ? parseEntry(bytes.toString()) : undefined;
      const mark = sha256(bytes.subarray(0, MARK_BYTES));
      if (entry) return { start, end: start + size, mark, time: entry.time, seq: entry.seq };
      start += size;
    }
    return undefined;
  } finally {
    await segment.handle.close();
  }
}

/**
 * A position about this many bytes before the log's end, or the start of the gzipped file that has that place.
 * Undefined if the whole log is shorter.
 */
export async function recentPosition(file: string, bytes: number): Promise<Position | undefined> {
  const names = (await readdir(dirname(file))).filter((name) => isRotated(file, name));
  const files = [];
  for (const path of [file, ...names.map((name) => join(dirname(file), name))]) {
    const stats = await stat(path).catch(() => undefined);
    if (stats) files.push({ path, size: stats.size, time: path === file ? Infinity : stats.mtimeMs });
  }
  let left = bytes;
  for (const { path, size } of files.sort((a, b) => b.time - a.time)) {
    const gzipped = path.endsWith('.gz');
    left -= gzipped ? size * GZIP_RATIO : size;
    const position = left < 0 && (await positionIn(path, gzipped ? 0 : Math.min(-left, size)));
    if (position) return position;
    left = Math.max(left, 0);
  }
  return undefined;
}
