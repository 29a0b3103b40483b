import { linesOf, parseEntry } from '../../audit/lines.ts';
import { LogFolder } from '../../audit/log-folder.ts';
import { markOf, type Position } from '../../audit/position.ts';

/** About how much gzip shrinks a log. */
const GZIP_RATIO = 8;

/**
 * A position about this many bytes before the log's end, or the start of the gzipped file that has that place.
 * Undefined if the whole log is shorter.
 */
export async function recentPosition(file: string, most: number): Promise<Position | undefined> {
  const folder = new LogFolder(file);
  let left = most;
  for (const copy of (await folder.steady()).parts.flatMap(({ copies }) => copies[0] ?? []).reverse()) {
    left -= copy.compressed ? copy.size * GZIP_RATIO : copy.size;
    if (left >= 0) continue;
    let start = copy.compressed ? 0 : -left;
    for await (const { bytes, ended, size } of linesOf(folder.content(copy, start))) {
      const entry = ended ? parseEntry(bytes.toString()) : undefined;
      if (entry) return { start, end: start + size, mark: markOf(bytes), time: entry.time, seq: entry.seq };
      start += size;
    }
    left = 0;
  }
  return undefined;
}
