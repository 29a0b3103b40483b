import { parsePatch, type StructuredPatchHunk } from 'diff';
import { html, preformatted, type Markup } from '../html.ts';

const KINDS = new Map([
  ['+', 'added'],
  ['-', 'removed'],
]);

/**
 * Matches the start of each section. Every line that an agent wrote starts with a blank, + or -, so these lines come
 * from the gateway.
 */
const STARTS = /(?<=\n)(?==== |(?:commit|tag|in commit|in merge) [\da-f]{40}|diff --git |@@ -)/;

function row(kind: string, numbers: readonly (number | undefined)[], text: string): Markup {
  return html`<div class="line ${kind}">
    ${numbers.map((number) => html`<span class="number" aria-hidden="true">${number}</span>`)}<code
      >${preformatted(text)}</code
    >
  </div>`;
}

/** Parses a hunk. Returns undefined unless the diff library's result has every line. */
function readHunk(lines: readonly string[]): StructuredPatchHunk | undefined {
  try {
    const hunk = parsePatch(lines.join('\n'))[0]?.hunks[0];
    return hunk?.lines.join('\n') === lines.slice(1).join('\n') ? hunk : undefined;
  } catch {
    return undefined;
  }
}

function showPiece(piece: string): Markup {
  const lines = piece.replace(/\n\n?$/, '').split('\n');
  const [first = '', ...rest] = lines;
  const hunk = first.startsWith('@@ -') ? readHunk(lines) : undefined;
  if (hunk) {
    let [before, after] = [hunk.oldStart, hunk.newStart];
    const rows = hunk.lines.map((line) => {
      const numbers = [/^[ -]/.test(line) ? before++ : undefined, /^[ +]/.test(line) ? after++ : undefined];
      return row(KINDS.get(line.charAt(0)) ?? '', numbers, line);
    });
    return html`${row('hunk', [undefined, undefined], first)}${rows}`;
  }
  const text = (kind: string, shown: readonly string[]): Markup | false =>
    shown.length > 0 && html`<div class="${kind}"><code>${preformatted(shown.join('\n'))}</code></div>`;
  if (first.startsWith('=== '))
    return html`<h4>${first.slice(4)}</h4>
      ${text('prose', rest)}`;
  return html`${first.startsWith('diff --git ') ? [text('file', [first]), text('about', rest)] : text('prose', lines)}`;
}

/**
 * Renders the commits and diffs of a push, with no line left out. From the piece that passes `maxLines` on, they are
 * plain text.
 */
export function colouredDiff(review: string, maxLines: number): Markup {
  const pieces = review.split(STARTS);
  let lines = 0;
  const over = pieces.findIndex((piece) => (lines += piece.split('\n', maxLines + 2).length - 1) > maxLines);
  const rest = over < 0 ? '' : pieces.splice(over).join('').replace(/\n$/, '');
  const plain =
    over >= 0 &&
    html`<p class="notice ask">The rest is too long to colour.</p>
      <div class="prose"><code>${preformatted(rest)}</code></div>`;
  return html`<div class="diff">${pieces.map(showPiece)}${plain}</div>`;
}
