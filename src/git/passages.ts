import { isTextByte } from '../model/text.ts';

const LONGEST = 64 * 1024;
/** A passage ends when its score has fallen this far below its best. */
const FALL = 16;
/** Each further point makes a score this many times rarer in random bytes. */
const RARER = 2.33;
const SHORTEST_LINE = 4;

/** The score that random bytes of this length reach about so many times. */
export function scoreByChance(size: number, times: number): number {
  return Math.ceil(Math.log(size / times) / Math.log(RARER));
}

/**
 * Finds the stretches of text in binary data. A byte of text scores 1 and any other -2, so a stray byte does not break a
 * passage. A NUL scores nothing, since a shell skips it.
 */
export class Passages {
  readonly #least: number;
  readonly #lineBonus: number;
  readonly #found: (passage: string) => void;
  readonly #held = Buffer.alloc(LONGEST);
  /** `end` is the length at the best score. `line` and `word` count the text since a line break and since any other break. */
  #state = { length: 0, end: 0, score: 0, best: 0, line: 0, word: 0 };

  /** With `anyLine`, a short line that is all text is a passage too. */
  constructor(least: number, anyLine: boolean, found: (passage: string) => void) {
    this.#least = least;
    this.#lineBonus = anyLine ? least : 0;
    this.#found = found;
  }

  add(bytes: Buffer): void {
    const [held, least, bonus] = [this.#held, this.#least, this.#lineBonus];
    let { length, end, score, best, line, word } = this.#state;
    for (let at = 0; at < bytes.length; at++) {
      const byte = bytes[at] ?? 0;
      if (byte === 0) {
        // One NUL stays between strings, and none between the letters of UTF-16.
        if (word > 1 && length > 0) held[length++] = 0;
        word = 0;
      } else if (isTextByte(byte)) {
        held[length++] = byte;
        if (byte === 0x0a && line >= SHORTEST_LINE && bonus > 0) score = best + bonus;
        if (++score > best) [best, end] = [score, length];
        line = byte === 0x0a ? 0 : line + (line < 0 ? 0 : 1);
        word = byte === 0x0a ? 0 : word + 1;
      } else {
        line = -1;
        word = 0;
        if (length === 0) continue;
        held[length++] = byte;
        score -= 2;
      }
      if (score > 0 && best - score <= FALL && length < LONGEST) continue;
      const isFull = length === LONGEST;
      if (best >= least && end > 0) this.#found(held.toString('latin1', 0, isFull ? length : end));
      length = end = 0;
      score = best = isFull ? least : 0;
    }
    this.#state = { length, end, score, best, line, word };
  }

  end(): void {
    if (this.#state.word > 0 || this.#state.line > 0) this.add(Buffer.from('\n'));
    const { best, end } = this.#state;
    if (best >= this.#least && end > 0) this.#found(this.#held.toString('latin1', 0, end));
  }
}
