/**
 * JSON allows these characters unescaped, but terminals act on C1 and bidi controls, and some readers end a line at
 * U+0085 or U+2028.
 */
const UNSAFE_CHARACTERS = /[\x7f-\x9f\u061c\u200b-\u200f\u2028-\u202e\u2060-\u2069\ufeff]/g;
const UNSAFE_RUNS = new RegExp(`${UNSAFE_CHARACTERS.source}+`, 'g');

function escapeUnit(unit: string): string {
  return `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`;
}

/** The same JSON value, safe to `cat`. */
export function inertJson(json: string): string {
  return json.replace(UNSAFE_CHARACTERS, escapeUnit);
}

/** No less than the bytes of `inertJson(json)`, without the work of making it. */
export function inertLength(json: string): number {
  return Buffer.byteLength(json) + 5 * (json.length - json.replace(UNSAFE_RUNS, '').length);
}

/** The same JSON value, in one byte per character. */
export function asciiJson(json: string): string {
  return json.replace(/[\x7f-\uffff]/g, escapeUnit);
}
