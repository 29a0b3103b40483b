import { fstatSync, readSync } from 'node:fs';
import type { FileHandle } from 'node:fs/promises';
import type { Entry } from './record.ts';

const NEWLINE = 0x0a;
const CHUNK_BYTES = 64 * 1024;
/** Far longer than any record. A longer line is cut to this length, so it does not parse. */
const MAX_LINE_BYTES = 128 * 1024 * 1024;

export interface Line {
  /** Without the newline. */
  readonly bytes: Buffer;
  /** False for the bytes after the last newline. */
  readonly ended: boolean;
}

export async function* chunksOf(handle: FileHandle, from: number): AsyncGenerator<Buffer> {
  for (let at = from; ;) {
    const { buffer, bytesRead } = await handle.read(Buffer.allocUnsafe(CHUNK_BYTES), 0, CHUNK_BYTES, at);
    if (bytesRead === 0) return;
    at += bytesRead;
    yield buffer.subarray(0, bytesRead);
  }
}

/** `size` is how many bytes of the input the line took. */
export async function* linesOf(chunks: AsyncIterable<Buffer>): AsyncGenerator<Line & { readonly size: number }> {
  let parts: Buffer[] = [];
  let size = 0;
  for await (const chunk of chunks) {
    for (let from = 0; from < chunk.length;) {
      const end = chunk.indexOf(NEWLINE, from);
      const part = chunk.subarray(from, end < 0 ? undefined : end);
      if (size < MAX_LINE_BYTES) parts.push(part);
      size += part.length;
      if (end < 0) break;
      yield { bytes: size === part.length ? part : Buffer.concat(parts), ended: true, size: size + 1 };
      [parts, size, from] = [[], 0, end + 1];
    }
  }
  if (size > 0) yield { bytes: Buffer.concat(parts), ended: false, size };
}

/** Yields the lines of a file, last line first. */
export function* linesBackwards(fd: number): Generator<Line> {
  let parts: Buffer[] = [];
  let [size, ended] = [0, false];
  for (let at = fstatSync(fd).size; at > 0;) {
    let chunk = Buffer.alloc(Math.min(CHUNK_BYTES, at));
    at -= chunk.length;
    readSync(fd, chunk, 0, chunk.length, at);
    for (let start = chunk.lastIndexOf(NEWLINE); start >= 0; start = chunk.lastIndexOf(NEWLINE)) {
      const bytes = Buffer.concat([chunk.subarray(start + 1), Buffer.concat(parts.reverse())]);
      if (bytes.length > 0) yield { bytes, ended };
      [parts, size, ended, chunk] = [[], 0, true, chunk.subarray(0, start)];
    }
    if (size < MAX_LINE_BYTES) parts.push(chunk);
    size += chunk.length;
  }
  if (size > 0) yield { bytes: Buffer.concat(parts.reverse()), ended };
}

/** Undefined for a line that is not a record. Only the members that every record has are checked. */
export function parseEntry(line: string): Entry | undefined {
  try {
    const value = JSON.parse(line) as Record<string, unknown> | null;
    return typeof value?.time === 'string' && typeof value.event === 'string' ? (value as unknown as Entry) : undefined;
  } catch {
    return undefined;
  }
}
