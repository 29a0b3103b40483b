// Writes packs byte by byte, so that a few bytes can stand for any size.
import { createHash } from 'node:crypto';
import { deflateSync } from 'node:zlib';

export const MIB = 1024 * 1024;

const sha1 = (...parts: Buffer[]): Buffer => createHash('sha1').update(Buffer.concat(parts)).digest();
const number = (value: number): number[] =>
  value < 128 ? [value] : [128 | (value % 128), ...number(Math.floor(value / 128))];
const header = (type: number, size: number): Buffer =>
  Buffer.from([128 | (type << 4) | (size % 16), ...number(Math.floor(size / 16))]);

export const idOf = (blob: Buffer): Buffer => sha1(Buffer.from(`blob ${blob.length}\0`), blob);

export const blobEntry = (content: Buffer, size = content.length): Buffer =>
  Buffer.concat([header(3, size), deflateSync(content)]);

export const tagEntry = (text: string, size = text.length): Buffer =>
  Buffer.concat([header(4, size), deflateSync(text)]);

/** Repeats the first 64 KiB of a blob, which is what each byte 128 of a delta does. */
export function deltaEntry(base: Buffer, size: number, baseSize = base.length): Buffer {
  const delta = Buffer.concat([Buffer.from([...number(baseSize), ...number(size)]), Buffer.alloc(size / 2 ** 16, 128)]);
  return Buffer.concat([header(7, delta.length), idOf(base), deflateSync(delta)]);
}

export function packOf(entries: readonly Buffer[], count = entries.length): Buffer {
  const start = Buffer.from('PACK\0\0\0\x02\0\0\0\0');
  start.writeUInt32BE(count, 8);
  return Buffer.concat([start, ...entries, sha1(start, ...entries)]);
}

/** What a client sends to create a ref. */
export function pushOf(pack: Buffer, ref = 'refs/heads/agent/raw', tip = '1'.repeat(40)): Buffer {
  const line = `${'0'.repeat(40)} ${tip} ${ref}\0report-status`;
  return Buffer.concat([Buffer.from(`${(line.length + 4).toString(16).padStart(4, '0')}${line}0000`), pack]);
}
