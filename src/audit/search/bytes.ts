import { sha256 } from '../chain-record.ts';
import { contentOf, type Segment } from '../segment.ts';
import type { Place } from './columns.ts';

const HEAD_BYTES = 4096;
const STEP_BYTES = 64 * 1024;

/** The file has changed since the log was last listed. The caller should list it again. */
export class FileChangedError extends Error {
  constructor(path: string) {
    super(`${path} keeps changing while it is read`);
  }
}

export function isCompressed(path: string): boolean {
  return path.endsWith('.gz');
}

/**
 * Identifies a file by a digest of its first line, which survives a rename, a copy and gzip. Returns undefined until
 * the file has a first line.
 */
export async function fileIdOf(segment: Segment): Promise<string | undefined> {
  let head = '';
  for await (const chunk of contentOf(segment)) {
    head = (head + chunk.toString('latin1')).replace(/^\n+/, '').slice(0, HEAD_BYTES);
    const end = head.indexOf('\n');
    if (end < 0 && head.length < HEAD_BYTES) continue;
    return sha256(Buffer.from(end < 0 ? head : head.slice(0, end), 'latin1')).slice(0, 16);
  }
  return undefined;
}

/** The last start of a line at or before `offset`, in a file that is not compressed. */
export async function lineStart({ handle }: Segment, offset: number): Promise<number> {
  const buffer = Buffer.allocUnsafe(STEP_BYTES);
  for (let end = offset; end > 0; end -= STEP_BYTES) {
    const from = Math.max(end - STEP_BYTES, 0);
    const { bytesRead } = await handle.read(buffer, 0, end - from, from);
    const newline = buffer.subarray(0, bytesRead).lastIndexOf('\n');
    if (newline >= 0) return from + newline + 1;
  }
  return 0;
}

/**
 * Reads the lines at ascending places in one pass, since gzip can only be read from its start. A line past the end of
 * the file is cut short.
 */
export async function* linesAt(segment: Segment, places: readonly Place[]): AsyncGenerator<[Place, string]> {
  let chunks: AsyncGenerator<Buffer, unknown> | undefined;
  let chunk: Buffer = Buffer.alloc(0);
  let at = 0;
  try {
    for (const place of places) {
      const [start, end] = [place.start, place.start + place.length];
      if (!chunks || (start > at + chunk.length && !isCompressed(segment.path))) {
        await chunks?.return(undefined);
        [chunks, chunk, at] = [contentOf(segment, start), Buffer.alloc(0), start];
      }
      const parts = [];
      for (;;) {
        if (at + chunk.length > start) parts.push(chunk.subarray(Math.max(start - at, 0), end - at));
        const next = at + chunk.length < end ? await chunks.next() : undefined;
        if (!next || next.done) break;
        [at, chunk] = [at + chunk.length, next.value];
      }
      yield [place, Buffer.concat(parts).toString()];
    }
  } finally {
    await chunks?.return(undefined);
  }
}
