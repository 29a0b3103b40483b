import { createHash } from 'node:crypto';
import { parseEntry, type Line } from './lines.ts';
import type { Entry } from './record.ts';

/** A position in the hash chain. */
export interface Head {
  readonly seq: number;
  readonly hash: string;
}

export type ChainRecord = Entry & Head & { readonly prev: string };

export const ORIGIN: Head = { seq: 0, hash: '0'.repeat(64) };

/** A checkpoint is written after at most this many records. */
export const CHECKPOINT_RECORDS = 1000;

/** A checkpoint is written right after each of these events. */
export const SIGNED_AT_ONCE: readonly string[] = ['start', 'reload', 'stop', 'retention'];

/**
 * Appended to a torn line, which is a partly written record. If only the newline was missing, the request was still
 * refused, so the line must not become a valid record.
 */
export const TORN_MARK = '#torn';

const SEAL_BYTES = `,"hash":"${ORIGIN.hash}"}`.length;

export function sha256(bytes: string | Buffer): string {
  return createHash('sha256').update(bytes).digest('hex');
}

/** Appends the record's hash. `body` is a JSON object without its closing brace. */
export function seal(body: string): { line: string; hash: string } {
  const hash = sha256(body);
  return { line: `${body},"hash":"${hash}"}`, hash };
}

export function isSealed(bytes: Buffer): boolean {
  const end = bytes.length - SEAL_BYTES;
  return end > 0 && bytes.toString('latin1', end) === `,"hash":"${sha256(bytes.subarray(0, end))}"}`;
}

/** Parses a line of the chain. Returns undefined unless the line is a numbered record that matches its own hash. */
export function linkOf(bytes: Buffer): ChainRecord | undefined {
  const entry = isSealed(bytes) ? parseEntry(bytes.toString()) : undefined;
  return Number.isSafeInteger(entry?.seq) && typeof entry?.prev === 'string' ? (entry as ChainRecord) : undefined;
}

/**
 * Returns the bytes that a checkpoint signs: its own line up to the signature. The prefix separates them from anything
 * else that the key signs.
 */
export function signedBytes(body: Buffer): Buffer {
  return Buffer.concat([Buffer.from('hopgate audit checkpoint 1\n'), body]);
}

/** Returns the digest by which the next record acknowledges a torn line, or undefined if the line is not torn. */
export function tornDigest({ bytes, ended }: Line): string | undefined {
  if (!ended) return sha256(bytes);
  const end = bytes.length - TORN_MARK.length;
  return end >= 0 && bytes.toString('latin1', end) === TORN_MARK ? sha256(bytes.subarray(0, end)) : undefined;
}

export function fingerprintOf(blob: Buffer): string {
  return `SHA256:${createHash('sha256').update(blob).digest('base64').replace(/=$/, '')}`;
}
