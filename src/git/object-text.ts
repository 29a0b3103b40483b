// Text here is Latin-1, so that one character is one byte. `show` and the console escape the bytes that cannot be read.
import type { StoredObject } from './objects.ts';

const DATED = /^(?:author|committer|tagger) .*> (\d{1,11}) [+-]\d{4}$/s;

/** Neither a terminal nor a page shows the blanks at the end of a line. */
export function withTrailingBlanks(line: string): string {
  let end = line.length;
  while (line[end - 1] === ' ' || line[end - 1] === '\t') end--;
  return line.slice(0, end) + line.slice(end).replaceAll(' ', '\\x20').replaceAll('\t', '\\t');
}

function headerLine(line: string): string {
  const seconds = DATED.exec(line)?.[1];
  if (seconds) return `${line} (${new Date(Number(seconds) * 1000).toISOString().replace('.000', '')})`;
  // One blank alone is an empty line within a signature or a merged tag.
  return line === ' ' ? line : withTrailingBlanks(line);
}

/**
 * Every byte of a commit or a tag. git's own formats leave out headers and trim the message. Each line is indented, so
 * that none can pass for a line of the review or of a diff.
 */
export function objectText({ type, oid, bytes }: StoredObject): string {
  const lines = bytes.toString('latin1').split('\n');
  const endsLine = lines.at(-1) === '';
  if (endsLine) lines.pop();
  const gap = lines.includes('') ? lines.indexOf('') : lines.length;
  const first = lines.findIndex((line, at) => at > gap && line !== '');
  const last = lines.findLastIndex((line) => line !== '');
  const shown = lines.map((line, at) => {
    if (at < gap) return `  ${headerLine(line)}\n`;
    if (at === gap) return '\n';
    // An empty line before or after the message would pass for the review's own spacing.
    return `    ${at < first || at > last ? '\\n' : withTrailingBlanks(line)}\n`;
  });
  return `${type} ${oid}\n${shown.join('')}${endsLine ? '' : `\\ No newline at end of ${type}\n`}\n`;
}
