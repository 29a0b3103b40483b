// Text here is Latin-1, so that one character is one byte. `show` and the console escape the bytes that cannot be read.
import type { StoredObject } from './objects.ts';

const DATED = /^(?:author|committer|tagger) .*> (\d{1,11}) [+-]\d{4}$/s;

const PIECE = 4096;

/** Neither a terminal nor a page shows the blanks at the end of a line. They are spelt out a piece at a time. */
export function* withTrailingBlanks(line: string): Generator<string> {
  let end = line.length;
  while (line[end - 1] === ' ' || line[end - 1] === '\t') end--;
  yield line.slice(0, end);
  for (; end < line.length; end += PIECE)
    yield line
      .slice(end, end + PIECE)
      .replaceAll(' ', '\\x20')
      .replaceAll('\t', '\\t');
}

/** Without their line breaks. */
export function* linesOf(bytes: Buffer): Generator<string, undefined> {
  for (let start = 0; start < bytes.length;) {
    const found = bytes.indexOf(0x0a, start);
    const end = found < 0 ? bytes.length : found;
    yield bytes.toString('latin1', start, end);
    start = end + 1;
  }
}

function headerLine(line: string): Iterable<string> {
  const seconds = DATED.exec(line)?.[1];
  if (seconds) return [`${line} (${new Date(Number(seconds) * 1000).toISOString().replace('.000', '')})`];
  // One blank alone is an empty line within a signature or a merged tag.
  return line === ' ' ? [line] : withTrailingBlanks(line);
}

/**
 * Every byte of a commit or a tag. git's own formats leave out headers and trim the message. Each line is indented, so
 * that none can pass for a line of the review or of a diff.
 */
export function* objectText({ type, oid, bytes }: StoredObject): Generator<string> {
  yield `${type} ${oid}\n`;
  let part: 'headers' | 'gap' | 'message' = 'headers';
  let empty = 0;
  for (const line of linesOf(bytes)) {
    if (part === 'headers' && line === '') part = 'gap';
    else if (part === 'headers') {
      yield '  ';
      yield* headerLine(line);
    } else if (line === '') {
      empty++;
      yield '';
      continue;
    } else {
      // An empty line before or after the message would pass for the review's own spacing.
      for (; empty > 0; empty--) yield part === 'gap' ? '    \\n\n' : '    \n';
      part = 'message';
      yield '    ';
      yield* withTrailingBlanks(line);
    }
    yield '\n';
  }
  for (; empty > 0; empty--) yield '    \\n\n';
  yield bytes.at(-1) === 0x0a ? '\n' : `\\ No newline at end of ${type}\n\n`;
}
