import { creditFooters } from './footer.ts';
import { gitTrailers } from './git-trailers.ts';
import { namesIn } from './joined.ts';
import { isSessionLink } from './session-link.ts';
import { creditTrailers } from './loose-trailers.ts';
import { plainText } from './markup.ts';
import { withoutQuotedBlocks } from './quotation.ts';
import { namesTool } from './tool.ts';
import { trailerTest } from './trailer.ts';
import type { Vocabulary } from './vocabulary.ts';
import { asSeen, endOfLine, type Span } from './words.ts';

/**
 * The most lines reported for one text. That is enough to show what is wrong, and bounds the memory that a hostile text
 * can take.
 */
const MAX_LINES = 10;

/** A bullet, a heading, emphasis, an emoji or small print. Not `>` or an empty check box, which claim nothing. */
const DECORATION = /^(?:[\s*_+•#\p{Extended_Pictographic}-]|:[a-z_]{1,20}:|<(?:sub|sup|small|em|i|b|p|li)>){1,40}/u;

/**
 * Returns the lines of a message, title or body that credit an agent. A credit that spans several lines is returned as
 * one line.
 */
export function creditsIn(text: string, hasSubject: boolean, vocabulary: Vocabulary): string[] {
  // Agents that pass "\n\n" to `git commit -m` leave it there as four characters.
  const seen = asSeen(text)
    .replace(/\r\n?|[\u2028\u2029]/g, '\n')
    .replace(/\\n\\n|\\n(?=[\w-]{1,40}: )/g, '\n\n');
  const source = withoutQuotedBlocks(seen, hasSubject);
  const plain = plainText(source, vocabulary);
  const prose = plain.replaceAll('\r', '\n');
  const isCreditTrailer = trailerTest(vocabulary);
  const lines = [
    ...linesOf(creditTrailers(prose, hasSubject, isCreditTrailer, vocabulary), plain, source),
    ...linesOf(creditFooters(prose, vocabulary), plain, source),
    ...linesOf(creditLines(source, hasSubject, vocabulary), source, source),
  ];
  const found = [...new Set(lines.sort(([, a], [, b]) => a - b).map(([line]) => line))];

  // Every forge treats a trailer that git reads as a trailer, even inside a quotation.
  for (const { key, value } of gitTrailers(text)) {
    if (found.length >= MAX_LINES) break;
    const trailer = { key, value: asSeen(value) };
    if (!isCreditTrailer(trailer, false)) continue;
    const line = `${key}: ${trailer.value}`;
    const start = withoutBlanks(line);
    if (!found.some((other) => withoutBlanks(other).startsWith(start))) found.push(line);
  }
  return found.slice(0, MAX_LINES);
}

/** Removes blanks, for comparing findings. Only the part of a finding that is shown is compared. */
function withoutBlanks(line: string): string {
  return line.slice(0, 400).replace(/\s/g, '').slice(0, 200);
}

/** Maps the first few spans of `text` to the whole lines of `source` that they were read from, each with its offset. */
function linesOf(spans: Iterable<Span>, text: string, source: string): Map<string, number> {
  const lines = new Map<string, number>();
  // The two texts have the same line feeds, so one walk keeps both at the start of the same line.
  let [inText, inSource] = [0, 0];
  const passLinesBefore = (offset: number): void => {
    for (let end = endOfLine(text, inText); end < offset; end = endOfLine(text, inText)) {
      [inText, inSource] = [end + 1, endOfLine(source, inSource) + 1];
    }
  };
  for (const { start, end } of spans) {
    if (start < inText) continue;
    passLinesBefore(start);
    const from = inSource;
    passLinesBefore(end);
    [inText, inSource] = [endOfLine(text, inText) + 1, endOfLine(source, inSource) + 1];
    const line = source.slice(from, inSource).replace(/\n\s*/g, ' ').trim();
    if (!lines.has(line)) lines.set(line, from);
    if (lines.size === MAX_LINES) break;
  }
  return lines;
}

/** Finds credit in session links and in the subject. These are judged a line at a time, with their markup. */
function* creditLines(source: string, hasSubject: boolean, vocabulary: Vocabulary): Generator<Span> {
  const bare = (start: number, end: number): string => source.slice(start, end).trim().replace(DECORATION, '');
  if (hasSubject && isCreditSubject(bare(0, endOfLine(source, 0)), vocabulary)) yield { start: 0, end: 0 };
  for (let link = source.indexOf('https://'); link >= 0;) {
    const [start, end] = [source.lastIndexOf('\n', link) + 1, endOfLine(source, link)];
    if (isSessionLink(bare(start, end), vocabulary)) yield { start, end };
    link = source.indexOf('https://', end);
  }
}

function isCreditSubject(line: string, vocabulary: Vocabulary): boolean {
  const { subjectPrefixes, flag } = vocabulary;
  const suggester = flag.suggestions ? /^Apply suggestions? from (.*)/.exec(line)?.[1] : undefined;
  if (suggester !== undefined) return namesTool(namesIn(suggester, vocabulary), 0, 'anyone', vocabulary);
  const prefix = subjectPrefixes.find((start) => line.slice(0, start.length).toLowerCase() === start);
  if (prefix === undefined || !flag.subjectPrefixes) return false;
  // Package collections start a subject with the package: "aider: 0.1 -> 0.2", "aider: update to 0.2".
  return !/^ (?:(?:init at|(?:update|upgrade|bump) to) )?v?\d/i.test(line.slice(prefix.length));
}
