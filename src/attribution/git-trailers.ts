// The trailers that git itself reads, under its default settings. The rules are those of trailer.c.

export interface Trailer {
  readonly key: string;
  /** Unfolded. */
  readonly value: string;
}

// To git only LF ends a line, and only space, tab, CR and LF are blank. So nothing here uses `\s`, `.` or the `m` flag.
const KEY = /^[a-z\d-]+[ \t]*:/i;
const TRAILER = /(?<![^\n])([a-z\d-]+)[ \t]*:([^]*?)(?=\n(?![ \t\r])|$)/gi;
const TRIMMED = /[^ \t\r\n](?:[^]*[^ \t\r\n])?/;
const BLANK = /^[ \t\r\n]*$/;
const CONTINUATION = /^[ \t\r]/;
const WRITTEN_BY_GIT = /^(?:Signed-off-by: |\(cherry picked from commit )/;
const DIVIDER = /(?<![^\n])---[ \t\r\n]/;
const SCISSORS = /(?<![^\n])# -{24} >8 -{24}\n/;

/** `git log` reads the end of the message. `git interpret-trailers` reads what stands before a `---` line. */
export function* gitTrailers(message: string): Generator<Trailer> {
  if (message.includes('---') && DIVIDER.test(message)) yield* trailersAtEnd(before(DIVIDER, message));
  yield* trailersAtEnd(message);
}

function* trailersAtEnd(message: string): Generator<Trailer> {
  const block = trailerBlock(withoutComments(message.includes('>8') ? before(SCISSORS, message) : message));
  if (block === '') return;
  for (const [, key = '', folded = ''] of block.matchAll(TRAILER)) {
    yield { key, value: TRIMMED.exec(folded.replace(/\n[ \t\r]*/g, ' '))?.[0] ?? '' };
  }
}

function before(line: RegExp, message: string): string {
  return message.slice(0, line.exec(message)?.index);
}

/** Drops the comments at the end, and the list of conflicts that old versions of git put there. */
function withoutComments(message: string): string {
  let [end, start] = [message.length, message.length];
  let hasPaths = false;
  while (start > 0) {
    const line = lineBefore(message, start);
    start -= line.length;
    if (line.startsWith('\t')) hasPaths = true;
    else if (line === 'Conflicts:\n') hasPaths = false;
    else if (line !== '\n' && !line.startsWith('#')) break;
    if (!hasPaths) end = start;
  }
  return message.slice(0, end);
}

/**
 * Returns the last paragraph if git reads it as trailers. It must not be the title, and must be all trailers, or at
 * least a quarter trailers including one that git wrote.
 */
function trailerBlock(message: string): string {
  let [trailers, others, continuations] = [0, 0, 0];
  let [hasText, hasGitsOwn] = [false, false];
  for (let start = message.length; start > 0;) {
    const line = lineBefore(message, start);
    const isBlank = BLANK.test(line);
    if (isBlank && hasText) {
      others += continuations;
      return others <= (hasGitsOwn ? 3 * trailers : 0) ? message.slice(start) : '';
    }
    start -= line.length;
    if (isBlank) continue;
    const isComment = line.startsWith('#');
    hasText ||= !isComment;
    if (CONTINUATION.test(line)) {
      continuations++;
      continue;
    }
    const isGitsOwn = WRITTEN_BY_GIT.test(line);
    hasGitsOwn ||= isGitsOwn;
    if (isGitsOwn || KEY.test(line)) trailers++;
    else others += continuations + (isComment ? 0 : 1);
    continuations = 0;
  }
  return '';
}

/** The line that ends at `end`, with its LF. */
function lineBefore(text: string, end: number): string {
  return text.slice(end < 2 ? 0 : text.lastIndexOf('\n', end - 2) + 1, end);
}
