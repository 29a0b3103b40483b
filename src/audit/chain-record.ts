import { createHash } from 'node:crypto';
import { parseEntry, type Line } from './lines.ts';
import type { Entry } from './record.ts';

/** A place in the chain. */
export interface Head {
  readonly seq: number;
  readonly hash: string;
}

export type ChainRecord = Entry & Head & { readonly prev: string };

export const ORIGIN: Head = { seq: 0, hash: '0'.repeat(64) };

/** A checkpoint follows at the latest this many records. */
export const CHECKPOINT_RECORDS = 1000;

/** A checkpoint follows each of these at once. */
export const SIGNED_AT_ONCE: readonly string[] = ['start', 'reload', 'stop'];

/** Ends a torn line. A record that lacked only its newline was refused, and must not come to parse. */
export const TORN_MARK = '#torn';

const SEAL_BYTES = `,"hash":"${ORIGIN.hash}"}`.length;

export function sha256(bytes: string | Buffer): string {
  return createHash('sha256').update(bytes).digest('hex');
}

/** `body` is a JSON object without its closing brace. */
export function seal(body: string): { line: string; hash: string } {
  const hash = sha256(body);
  return { line: `${body},"hash":"${hash}"}`, hash };
}

export function isSealed(bytes: Buffer): boolean {
  const end = bytes.length - SEAL_BYTES;
  return end > 0 && bytes.toString('latin1', end) === `,"hash":"${sha256(bytes.subarray(0, end))}"}`;
}

/** Undefined unless the line is a numbered record that fits its own hash. */
export function linkOf(bytes: Buffer): ChainRecord | undefined {
  const entry = isSealed(bytes) ? parseEntry(bytes.toString()) : undefined;
  return Number.isSafeInteger(entry?.seq) && typeof entry?.prev === 'string' ? (entry as ChainRecord) : undefined;
}

/** What a checkpoint signs: its own line up to the signature. The prefix keeps it apart from all else that a key signs. */
export function signedBytes(body: Buffer): Buffer {
  return Buffer.concat([Buffer.from('hopgate audit checkpoint 1\n'), body]);
}

/** The digest by which the next record owns up to a torn line. Undefined for any other line. */
export function tornDigest({ bytes, ended }: Line): string | undefined {
  if (!ended) return sha256(bytes);
  const end = bytes.length - TORN_MARK.length;
  return end >= 0 && bytes.toString('latin1', end) === TORN_MARK ? sha256(bytes.subarray(0, end)) : undefined;
}

export function fingerprintOf(blob: Buffer): string {
  return `SHA256:${createHash('sha256').update(blob).digest('base64').replace(/=$/, '')}`;
}
