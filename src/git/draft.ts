// A review is built as Latin-1 text, so that one character is one byte and none is lost.
import { Refusal } from '../model/reasons.ts';
import type { Scratch } from './mirror.ts';
import { pause } from './pause.ts';
import { needLargeTurn } from './turns.ts';

/** The bytes of files that are read, and the length of the review, in a small turn. */
export const SMALL = { read: 64 * 1024 * 1024, length: 1024 * 1024 };

/** A review while it is written. */
export interface Draft {
  readonly scratch: Scratch;
  readonly emptyTree: string;
  readonly emptyBlob: string;
  readonly limit: number;
  length: number;
}

export function tooMuch(message: string): Refusal {
  return new Refusal('limit-exceeded', message, { try: 'push it in smaller steps' });
}

/** Throws unless the review has room for so many more bytes. */
export function needRoom(draft: Draft, more: number): void {
  if (draft.length + more > draft.limit)
    throw tooMuch(`the diffs to approve are longer than ${draft.limit} bytes (limits.inputBytes)`);
  if (draft.length + more > SMALL.length) needLargeTurn(draft.scratch.turn);
}

/** All text of the review passes here. */
export async function counted(draft: Draft, pieces: Iterable<string>): Promise<string> {
  let [text, steps] = ['', 0];
  const batch: string[] = [];
  for (const piece of pieces) {
    needRoom(draft, piece.length);
    draft.length += piece.length;
    batch.push(piece);
    if (++steps % 256 > 0) continue;
    text += batch.splice(0).join('');
    await pause();
  }
  await pause();
  return text + batch.join('');
}
