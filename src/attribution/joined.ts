// Splits names that are written as one word: ClaudeBot, claudebot, GitHubCopilot.
import type { Vocabulary } from './vocabulary.ts';
import { wordsOf, type Word } from './words.ts';

const MAX_JOINED_LENGTH = 40;
const MAX_PARTS = 4;

/** The words of a text, with each joined name taken apart. */
export function namesIn(text: string, vocabulary: Vocabulary): Word[] {
  const words: Word[] = [];
  for (const word of wordsOf(text)) {
    const parts = partsOf(word, vocabulary);
    if (parts === undefined) words.push(word);
    else
      words.push(
        ...parts.map((part, at) => ({ text: part.toLowerCase(), written: part, gap: at === 0 ? word.gap : '' })),
      );
  }
  return words;
}

/** Only the vocabulary's own words count as parts, so DevinBotha and CopilotKit stay whole. */
function partsOf({ text, written }: Word, { hint, parts }: Vocabulary): string[] | undefined {
  if (text.length > MAX_JOINED_LENGTH || parts.has(text) || !hint.test(text)) return undefined;
  const split = (rest: string, most: number): string[] | undefined => {
    // Many names end in "ai", so only the capitals of DevinAI make it a part.
    const isPart = (part: string): boolean =>
      /^ai$/i.test(part)
        ? part === 'AI' && /\p{Ll}/u.test(written)
        : parts.has(part.toLowerCase()) || /^v?\do?$/i.test(part);
    if (isPart(rest)) return [rest];
    for (let end = rest.length - 1; end > 0 && most > 1; end--) {
      const tail = isPart(rest.slice(0, end)) ? split(rest.slice(end), most - 1) : undefined;
      // The 77 of aider77 is not a version.
      if (tail && !/^\d+$/.test(rest)) return [rest.slice(0, end), ...tail];
    }
    return undefined;
  };
  const whole = split(written, MAX_PARTS);
  if (whole) return whole;
  // A name of several parts may have its owner's name before it, or a number after it: AcmeClaudeBot, ClaudeBot2000.
  const [, owner = '', name = '', number = ''] = /^(\p{Lu}?\p{Ll}+(?=\p{Lu}))?(.*?)(\d*)$/u.exec(written) ?? [];
  for (const [head, rest] of [
    ['', owner + name],
    [owner, name],
  ] as const) {
    const middle = split(rest, MAX_PARTS) ?? [];
    if (middle.length > 1) return [head, ...middle, number].filter((part) => part !== '');
  }
  return undefined;
}
