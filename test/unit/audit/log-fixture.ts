import { open, type FileHandle } from 'node:fs/promises';
import { sha256 } from '../../../src/audit/chain-record.ts';

export function numbers(first: number, last: number): number[] {
  return Array.from({ length: last - first + 1 }, (_, at) => first + at);
}

/** The lines of these records. Each has a text that gzip cannot shorten much. */
export function records(first: number, last: number, numbered = true): string {
  const lineOf = (seq: number): string =>
    JSON.stringify({
      time: new Date(Date.UTC(2026, 0, 1) + seq).toISOString(),
      event: 'decision',
      requestId: String(seq),
      seq: numbered ? seq : undefined,
      command: sha256(String(seq)),
    });
  return numbers(first, last)
    .map((seq) => `${lineOf(seq)}\n`)
    .join('');
}

/** Calls `seen` after each read from a FileHandle of this process. What it throws, the read throws. */
export async function watchReads(seen: (fd: number, bytes: number) => void): Promise<{ stop: () => void }> {
  const sample = await open('/dev/null');
  await sample.close();
  const prototype = Object.getPrototypeOf(sample) as { read: (...args: unknown[]) => Promise<{ bytesRead: number }> };
  const { read } = prototype;
  prototype.read = async function (this: FileHandle, ...args) {
    const { fd } = this;
    const result = await read.apply(this, args);
    seen(fd, result.bytesRead);
    return result;
  };
  return { stop: () => void (prototype.read = read) };
}

export async function countReads(work: () => Promise<unknown>): Promise<{ reads: number; bytes: number }> {
  const count = { reads: 0, bytes: 0 };
  const { stop } = await watchReads((_, bytes) => {
    count.reads++;
    count.bytes += bytes;
  });
  await work().finally(stop);
  return count;
}
