import { isUtf8 } from 'node:buffer';
import type { ShownFile } from '../../approvals/shown-files.ts';
import { showPath } from '../../policy/file-scope.ts';
import { html, preformatted, type Markup } from '../html.ts';
import { colouredDiff } from './diff.ts';

export function textOf(bytes: Buffer): string {
  return isUtf8(bytes) ? bytes.toString() : bytes.toString('latin1').split('\n').map(showPath).join('\n');
}

/** An HTML parser drops a line break that directly follows `<pre>`, so the content goes inside `<code>`. */
export function code(content: Markup): Markup {
  return html`<pre><code>${content}</code></pre>`;
}

/** Says that content is cut. `link` is the request's page. */
export function cutNotice(shown: number, all: number, link: string): Markup | false {
  return (
    shown < all &&
    html`<p class="notice ask">
      Only the first ${shown} of ${all} bytes are on this page, and an approval covers them all.
      <a href="${link}/text">Read the whole as text</a>.
    </p>`
  );
}

/** The files share the bounds in equal parts, so that a long one cannot push another off the page. */
export function fileSections(files: readonly ShownFile[], link: string, maxBytes: number, maxLines: number): Markup {
  const shares = files.filter(({ content }) => content !== undefined).length;
  const sections = files.map(({ role, path, real, notes, summary, content = '' }) => {
    const shown = Buffer.from(content.slice(0, Math.floor(maxBytes / shares)), 'latin1');
    const cut = cutNotice(shown.length, content.length, link);
    const body =
      shown.length > 0 &&
      (role === 'edit'
        ? colouredDiff(textOf(shown), Math.floor(maxLines / shares))
        : code(preformatted(textOf(shown))));
    return html`<h3>${role === 'edit' ? 'Edit' : 'Script'} <code>${path}</code></h3>
      ${
        real &&
        html`<p class="notice ask">
          <strong>Leads to <code>${real}</code></strong>
        </p>`
      }
      <p>${summary}</p>
      ${notes.map((note) => html`<p class="quiet">note: ${note}</p>`)}${cut}${body}${cut}`;
  });
  return html`${sections}`;
}
