// Finds trailers in places where git does not look: a squash merge leaves them indented and in the middle, and people
// decorate them, wrap them and run them into the line before.
import { isDangling } from './clause.ts';
import { CONTEXT, isIntroduced, isQuoted, textBefore } from './quotation.ts';
import { endOfAddresses, isCreditKey, type TrailerTest } from './trailer.ts';
import type { Vocabulary } from './vocabulary.ts';
import { endOfLine, type Span } from './words.ts';

/** A colon and the key before it. People also write "Co-authored by:"; any other blank ends a key. */
const KEY =
  /:(?<=(?<![\w-])-*((?:co[- ]?authored|authored|assisted|generated|made|signed[- ]off)(?: |-? ?\n *)(?:by|with)|\w[\w-]*)([ \t]*):)/gi;

const STARTS_WITH_KEY = /^\W*\w[\w-]*[ \t]*:(?!\/\/)/;

/** The rest of an identity that was wrapped without an indent: `Marchetti <c@example.org>`. */
const REST_OF_IDENTITY = /^[ \t]*(?:[\p{Lu}\d(][^\s<>]* ){0,5}<[^<>\s]+@/u;

interface Key extends Span {
  readonly key: string;
}

/** The trailers in plain text that credit an agent. */
export function* creditTrailers(
  text: string,
  hasSubject: boolean,
  isCredit: TrailerTest,
  vocabulary: Vocabulary,
): Generator<Span> {
  const subjectEnd = hasSubject ? endOfLine(text, 0) : 0;
  for (let found = nextKey(text, 0, vocabulary); found;) {
    const { key, start, end } = found;
    found = nextKey(text, end, vocabulary);
    // A value ends at the next key, so no text is read twice.
    const rest = text.slice(end, found?.start);
    const before = textBefore(text, start);
    const line = before.slice(before.lastIndexOf('\n') + 1);
    const value = readingsOf(rest, line.search(/\S|$/)).find((reading) =>
      isCredit({ key, value: reading.value }, start < subjectEnd),
    );
    if (value && !isTalkedAbout(key, before, rest.slice(0, value.length + CONTEXT), value.value)) {
      yield { start, end: end + value.length };
    }
  }
}

function nextKey(text: string, from: number, vocabulary: Vocabulary): Key | undefined {
  KEY.lastIndex = from;
  for (let found = KEY.exec(text); found; found = KEY.exec(text)) {
    const [, key = '', blanks = ''] = found;
    if (isCreditKey(key, vocabulary))
      return { key, start: found.index - blanks.length - key.length, end: KEY.lastIndex };
  }
  return undefined;
}

/**
 * Returns the possible values of a trailer. The first has the lines that are indented under it, unfolded. A second
 * keeps the line breaks, which can end a name.
 */
function readingsOf(rest: string, indent: number): { value: string; length: number }[] {
  const lineAt = (start: number): string => rest.slice(start, endOfLine(rest, start));
  let length = lineAt(0).length;
  let next = lineAt(length + 1);
  while (next.search(/\S/) > indent && !STARTS_WITH_KEY.test(next)) {
    length += next.length + 1;
    next = lineAt(length + 1);
  }
  const value = rest.slice(0, length).replace(/\n\s*/g, ' ').trim();
  if (endOfAddresses(value) > 0) return [{ value, length }];
  // The next line may belong to the value too, if it was wrapped without an indent.
  if (REST_OF_IDENTITY.test(next))
    return [{ value: `${value} ${next.trim()}`.trim(), length: length + 1 + next.length }];
  const isWrapped = /^\s*[\p{L}<[@]/u.test(next) && !STARTS_WITH_KEY.test(next);
  const longer = isWrapped ? length + 1 + next.length : length;

  return [
    { value, length },
    { value: rest.slice(0, Math.min(longer, CONTEXT)).trim(), length: longer },
  ];
}

function isTalkedAbout(key: string, before: string, rest: string, value: string): boolean {
  if (isQuoted(before, value)) return true;
  const lineStart = before.lastIndexOf('\n') + 1;
  const line = before.slice(lineStart).replace(/\[x\]/i, '');
  const hasAddress = endOfAddresses(value) > 0;
  const remark = /^[^>]*>\s+([a-z]+)/.exec(rest)?.[1];
  if (/\p{L}/u.test(line)) {
    // Within a line, "sort-by: AI" is more likely an option.
    if (isIntroduced(before) || !/^[A-Z].*[- ]|^co-?author/.test(key)) return true;
    const isSetApart = /(?:[.!?:;|>([·•—\p{Extended_Pictographic}]|\s[-–])\s*$/u.test(line);
    return !isSetApart && (!hasAddress || (remark !== undefined && remark !== 'for'));
  }
  const above = before.slice(0, lineStart).trimEnd();
  if (/\S/.test(line) || STARTS_WITH_KEY.test(above.slice(above.lastIndexOf('\n') + 1))) return false;
  if (isDangling(above)) return true;
  // If a sentence runs into the trailer and goes on after it, the trailer starts a line only because the sentence was
  // wrapped.
  if (remark === undefined || !/[\p{L},]$/u.test(above)) return false;
  return isIntroduced(above) || /^(?:from|into|to|in|at|as|or|but|so|if|when|which|that|because)$/.test(remark);
}
