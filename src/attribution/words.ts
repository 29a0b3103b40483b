export interface Word {
  /** In lower case. */
  readonly text: string;
  readonly written: string;
  /** The characters between the previous word and this one. */
  readonly gap: string;
}

/** A stretch of a text, from `start` up to `end`. */
export interface Span {
  readonly start: number;
  readonly end: number;
}

/** Phrases by their first word, longest first. */
export type Phrases = ReadonlyMap<string, readonly (readonly string[])[]>;

/** Not `\w` or `\b`, to which an underscore is a letter and an accented letter is not. */
const WORD = /[\p{L}\p{N}\p{M}]+/gu;

/** Normalises full-width letters and drops invisible characters, so that text is matched as a reader sees it. */
export function asSeen(text: string): string {
  if (!/[^\t-~]/.test(text)) return text;
  // Normalise a few characters at a time, because a long run of accents takes quadratic time. Emoji are skipped, or the
  // ™ after a name would become two more letters of that name.
  return text.replace(/[^\t-~\p{Extended_Pictographic}]{1,32}/gu, (run) =>
    run.normalize('NFKC').replace(/\p{Default_Ignorable_Code_Point}/gu, ''),
  );
}

export function wordsOf(text: string): Word[] {
  const words: Word[] = [];
  let end = 0;
  WORD.lastIndex = 0;
  for (let found = WORD.exec(text); found; found = WORD.exec(text)) {
    words.push({ text: found[0].toLowerCase(), written: found[0], gap: text.slice(end, found.index) });
    end = WORD.lastIndex;
  }
  return words;
}

export function phrasesOf(entries: readonly string[]): Phrases {
  const phrases = new Map<string, string[][]>();
  for (const entry of entries) {
    const phrase = entry.match(/[\p{L}\p{N}\p{M}]+|#/gu) ?? [];
    const first = phrase[0] ?? '';
    phrases.set(
      first,
      [...(phrases.get(first) ?? []), phrase].sort((a, b) => b.length - a.length),
    );
  }
  return phrases;
}

/** The number of words in the longest phrase that starts at `at`, or 0. */
export function lengthAt(phrases: Phrases, words: readonly Word[], at: number): number {
  const candidates = phrases.get(words[at]?.text ?? '');
  if (candidates === undefined) return 0;
  const matches = (part: string, offset: number): boolean => {
    const text = words[at + offset]?.text ?? '';
    return part === '#' ? /^[rv]?\d[a-z]?$/.test(text) : part === text;
  };
  return candidates.find((phrase) => phrase.every(matches))?.length ?? 0;
}

/** The offset of the line feed that ends the line at `from`, or of the text's end. */
export function endOfLine(text: string, from: number): number {
  const end = text.indexOf('\n', from);
  return end < 0 ? text.length : end;
}
