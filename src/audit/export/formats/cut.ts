import { inertLength } from '../../escape.ts';

const CHARACTERS_PER_ELEMENT = 48;

/** Cuts each text to `length` characters, and each list in proportion. */
export function cut(value: unknown, length: number): unknown {
  if (typeof value === 'string') return value.slice(0, length).replace(/[\ud800-\udbff]$/, '');
  if (Array.isArray(value)) return value.slice(0, length / CHARACTERS_PER_ELEMENT).map((one) => cut(one, length));
  if (typeof value !== 'object' || value === null) return value;
  return Object.fromEntries(
    Object.entries(value).map(([key, one]) => [key, key === 'reasonCodes' ? one : cut(one, length)]),
  );
}

/** The longest start of a text whose size is within `limit`. No character may have a size below its length. */
export function startOf(text: string, limit: number, sizeOf: (text: string) => number): string {
  if (text.length <= limit && sizeOf(text) <= limit) return text;
  let [fits, tooLong] = [0, Math.min(text.length, limit + 1)];
  while (tooLong - fits > 1) {
    const length = (fits + tooLong) >> 1;
    if (sizeOf(cut(text, length) as string) <= limit) fits = length;
    else tooLong = length;
  }
  return cut(text, fits) as string;
}

/** The start of a text that takes at most `bytes` between the quotes of a JSON line. */
export function cutToBytes(bytes: number, text: string | undefined): string | undefined {
  return text && startOf(text, bytes, (start) => inertLength(JSON.stringify(start)) - 2);
}
