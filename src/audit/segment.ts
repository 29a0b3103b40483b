import { constants } from 'node:fs';
import { open, type FileHandle } from 'node:fs/promises';
import { pipeline, Readable } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { chunksOf } from './lines.ts';

const INFLATED_BYTES = 64 * 1024;
const TRAILER_BYTES = 8;

/** One file of a log, held open so that a rename cannot swap it. */
export interface Segment {
  readonly path: string;
  readonly handle: FileHandle;
  readonly inode: number;
}

export function codeOf(error: unknown): string | undefined {
  return (error as NodeJS.ErrnoException | undefined)?.code;
}

export function unlessMissing(error: unknown): undefined {
  if (codeOf(error) !== 'ENOENT') throw error;
}

/** Whether the error says that the bytes are not a whole gzip file. Trying again helps only if the file changes. */
export function isBadGzip(error: unknown): boolean {
  return codeOf(error)?.startsWith('Z_') ?? false;
}

/** Whether a gzip file is sound as far as it goes, and only ends too soon. */
export function isCutGzip(error: unknown): boolean {
  return codeOf(error) === 'Z_BUF_ERROR';
}

/** Undefined where there is no regular file. */
export async function openSegment(path: string): Promise<Segment | undefined> {
  const handle = await open(path, constants.O_RDONLY | constants.O_NONBLOCK).catch(unlessMissing);
  const stats = await handle?.stat();
  if (handle && stats?.isFile()) return { path, handle, inode: stats.ino };
  await handle?.close();
  return undefined;
}

/** zlib drops the output of a step that fails. A wrong checksum then fails in a step of its own. */
async function* withTrailerApart(chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  for await (const chunk of chunks) yield* [chunk.subarray(0, -TRAILER_BYTES), chunk.subarray(-TRAILER_BYTES)];
}

async function* gunzip(chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  const input = Readable.from(withTrailerApart(chunks), { highWaterMark: 1 });
  // A failure reaches the loop through the last stream.
  const stream = pipeline(input, createGunzip({ chunkSize: INFLATED_BYTES }), () => undefined);
  try {
    yield* stream as AsyncIterable<Buffer>;
  } catch (error) {
    // The loop drops what the stream had buffered before the failure.
    const rest = stream.read() as Buffer | null;
    if (rest) yield rest;
    throw error;
  }
}

/** Decompresses the chunks, and leaves out the first `skip` bytes of the result. */
export async function* inflated(chunks: AsyncIterable<Buffer>, skip: number): AsyncGenerator<Buffer> {
  let at = 0;
  for await (const chunk of gunzip(chunks)) {
    if (at + chunk.length > skip) yield chunk.subarray(Math.max(skip - at, 0));
    at += chunk.length;
  }
}

/** `from` counts bytes after decompression. */
export function contentOf({ path, handle }: Segment, from = 0): AsyncGenerator<Buffer> {
  return path.endsWith('.gz') ? inflated(chunksOf(handle, 0), from) : chunksOf(handle, from);
}
