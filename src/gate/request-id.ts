import { randomBytes } from 'node:crypto';

/** Crockford's base 32: in ASCII order, and without the letters that are misread. */
const DIGITS = '0123456789ABCDEFGHJKMNPQRSTVWXYZ';

function encode(value: number, length: number): string {
  return Array.from(value.toString(32).padStart(length, '0'), (digit) => DIGITS.charAt(parseInt(digit, 32))).join('');
}

/** The millisecond, so that ids sort by time, then 40 random bits, since processes that make them share nothing. */
export function newRequestId(now: Date): string {
  return encode(now.getTime(), 9) + encode(randomBytes(5).readUIntBE(0, 5), 8);
}

export function isRequestId(text: string): boolean {
  return /^[\dA-HJKMNP-TV-Z]{17}$/.test(text);
}
