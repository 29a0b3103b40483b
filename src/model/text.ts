import { isUtf8 } from 'node:buffer';
import { Refusal } from './reasons.ts';

/** Unicode's category Cc, written out: naming a category makes V8 search its Unicode tables, for a millisecond. */
// eslint-disable-next-line no-control-regex
const CONTROL = /[\0-\x1f\x7f-\x9f]/;

const SHORT_ESCAPES = new Map([
  ['\n', '\\n'],
  ['\r', '\\r'],
  ['\t', '\\t'],
]);

function escape(character: string): string {
  const point = character.codePointAt(0) ?? 0;
  const hex = point.toString(16);
  return SHORT_ESCAPES.get(character) ?? (point < 0x80 ? `\\x${hex.padStart(2, '0')}` : `\\u{${hex}}`);
}

/** One line in which every character can be seen. Backslashes stay single, so that a command can still be copied. */
export function visible(text: string): string {
  if (/^[ -~]*$/.test(text)) return text;
  // Controls, format characters (bidi among them), surrogates, every blank but the space, and whatever draws nothing.
  return text.replace(/(?! )[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800]/gu, escape);
}

export function hasControl(text: string): boolean {
  return CONTROL.test(text);
}

/** Encoding the result gives the same bytes back, so a BOM is kept. `what` names the input in the refusal. */
export function decodeUtf8(bytes: Uint8Array, what = 'the input'): string {
  if (isUtf8(bytes)) return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString();
  throw new Refusal('bad-encoding', `${what} is not valid UTF-8`, {
    try: "spell other bytes with printf, as in printf '\\351'",
  });
}

/** Whether a byte is printable ASCII, a tab or part of a line break. */
export function isTextByte(byte: number): boolean {
  return (byte >= 0x20 && byte < 0x7f) || byte === 0x0a || byte === 0x09 || byte === 0x0d;
}

/**
 * Positive if over two thirds of the bytes are ASCII or UTF-8 text; in random bytes under half are. The weights of a file's
 * pieces add up. A NUL weighs nothing, since shells skip it and UTF-16 is full of it.
 */
export function textWeight(bytes: Uint8Array): number {
  let weight = 0;
  for (let at = 0; at < bytes.length; at++) {
    const byte = bytes[at] ?? 0;
    if (byte < 0xc2 || byte > 0xf4) {
      weight += isTextByte(byte) ? 1 : byte === 0 ? 0 : -2;
      continue;
    }
    const length = byte < 0xe0 ? 2 : byte < 0xf0 ? 3 : 4;
    let found = 1;
    while (found < length && ((bytes[at + found] ?? 0) & 0xc0) === 0x80) found++;
    weight += found === length ? length : -2 * found;
    at += found - 1;
  }
  return weight;
}

/** Whether an approver should read these bytes as text, whatever NULs are among them. */
export function isMostlyText(bytes: Uint8Array): boolean {
  return bytes.length === 0 || textWeight(bytes) > 0;
}

/** The message of anything that was thrown. */
export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Each line keeps its newline, so that a last line without one differs from the same line with one. */
export function linesOf(text: string): string[] {
  return text.match(/[^\n]*\n|[^\n]+/g) ?? [];
}
