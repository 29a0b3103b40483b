// Recognises text that only quotes a credit or talks about one. Such text is not a finding.
import { INTRODUCERS, TEXT_VERBS, TEXTS } from './english.ts';

/** Blocks that quote somebody else, as dependency bots quote release notes, or that a reader never sees. */
const BLOCKS = [
  { opens: /(?<=\n) {0,8}```[^`\n]*(?=\n)/, closes: /\n {0,8}```.*/g },
  { opens: /(?<=\n) {0,8}~~~[^~\n]*(?=\n)/, closes: /\n {0,8}~~~.*/g },
  { opens: /(?<=\n)<blockquote>/, closes: /<\/blockquote>/g },
  { opens: /(?<=\n)<pre[ >]/, closes: /<\/pre>/g },
  { opens: /(?<=\n)<!--(?!.*-->)/, closes: /-->/g },
];
const OPENING = new RegExp(BLOCKS.map(({ opens }) => `(${opens.source})`).join('|'), 'g');

/** How much text on each side can change what a trailer or a footer means. */
export const CONTEXT = 200;

/**
 * Empties the lines of each quoted block. A block counts only if it is closed and does not start in the subject, since
 * models often put a fence around a whole message.
 */
export function withoutQuotedBlocks(text: string, hasSubject: boolean): string {
  if (!/```|~~~|<[bp!]/.test(text)) return text;
  const whole = hasSubject ? text : `\n${text}`;
  const unclosed = new Set<RegExp>();
  let [kept, from] = ['', whole.length - text.length];
  OPENING.lastIndex = 0;
  for (let opening = OPENING.exec(whole); opening; opening = OPENING.exec(whole)) {
    const closes = BLOCKS[opening.indexOf(opening[0], 1) - 1]?.closes;
    if (closes === undefined || unclosed.has(closes)) continue;
    closes.lastIndex = OPENING.lastIndex;
    if (closes.test(whole)) {
      kept += whole.slice(from, opening.index) + whole.slice(opening.index, closes.lastIndex).replace(/[^\n]+/g, '');
      from = OPENING.lastIndex = closes.lastIndex;
    } else unclosed.add(closes);
  }
  return kept + whole.slice(from);
}

/** Returns the text before `at`, back to the start of the paragraph or CONTEXT characters. */
export function textBefore(text: string, at: number): string {
  const before = text.slice(Math.max(0, at - CONTEXT), at);
  const blankLine = before.lastIndexOf('\n\n');
  return blankLine < 0 ? before : before.slice(blankLine + 2);
}

/** Whether the place between two texts is in quotes, after `>`, or after an empty check box, which claims nothing. */
export function isQuoted(before: string, after: string): boolean {
  const line = before.slice(before.lastIndexOf('\n') + 1);
  if (/^[\s\d.)*+•#-]*(?:>|\[ \])/.test(line)) return true;
  // A quotation that began on a line above counts only if it is closed.
  const marks = (/["`”]/.test(after) ? before : line).match(/["`“”]/g)?.length ?? 0;
  return marks % 2 === 1 || /(?<![\p{L}\p{N}.,!?)>])['‘](?! )[^'’]*$/u.test(line);
}

/** Whether the sentence so far leads up to a piece of text: "Strip", "lines such as", "The footer reads:". */
export function isIntroduced(before: string): boolean {
  const text = before.toLowerCase().replace(/\b([ei])\.([ge])\./g, '$1$2');
  const [, previous, last = ''] = /(?:(?<!\p{L})(\p{L}+)\s+)?(?<!\p{L})(\p{L}+)[^\p{L}\p{N}.!?>|]*$/u.exec(text) ?? [];
  if (INTRODUCERS.has(last) || TEXTS.has(last) || /\b(?:example|line|string|text)s?:\s*$/.test(text)) return true;
  const stem = last.replace(/(?<=..)(?:e|e?s|ed|ing)$/, '');
  if (!TEXT_VERBS.has(stem) && !TEXT_VERBS.has(last)) return false;
  // In "Fix the filter" the last word is a noun.
  return (
    /(?:s|ed|ing)$/.test(last) || /^(?:|to|not|t|never|always|now|and|or|we|should|must|will)$/.test(previous ?? '')
  );
}
