import type { Exchange, Reply } from '../exchange.ts';
import { html, type Markup } from '../html.ts';
import type { Session } from '../sign-in.ts';

const SECTIONS = [
  ['Approvals', '/'],
  ['Activity', '/activity'],
  ['Changes', '/changes'],
  ['Connections', '/connections'],
  ['Try a command', '/try'],
] as const;

function document(title: string, body: Markup): Markup {
  return html`<!doctype html>
    <html lang="en">
      <head>
        <meta charset="utf-8" />
        <meta name="viewport" content="width=device-width, initial-scale=1" />
        <title>${title} - hopgate</title>
        <link rel="icon" href="/assets/icon.svg" />
        <link rel="stylesheet" href="/assets/console.css" />
        <script type="module" src="/assets/console.js"></script>
      </head>
      ${body}
    </html>`;
}

/** A POST form, with the session's CSRF token. */
export function form({ base, csrf }: Session, path: string, content: Markup): Markup {
  return html`<form method="post" action="${base}${path}">
    <input type="hidden" name="csrf" value="${csrf}" />${content}
  </form>`;
}

export function page({ session }: Exchange, title: string, content: Markup): Reply {
  const { base, who, notice } = session;
  session.notice = undefined;
  const links = SECTIONS.map(
    ([name, path]) => html`<a href="${base}${path}" aria-current="${name === title ? 'page' : 'false'}">${name}</a>`,
  );
  const said = (notice?.stdout ?? notice?.stderr)?.replace(/^hopgate: /, 'Not done: ').trim();
  const body = html`<body data-base="${base}">
    <a class="skip" href="#main">Skip to the content</a>
    <header>
      <strong>hopgate</strong>
      <nav aria-label="Sections">${links}</nav>
      ${form(session, '/sign-out', html`<span>${who.approver}</span> <button>Sign out</button>`)}
    </header>
    <main id="main">
      <h1>${title}</h1>
      ${said && html`<p class="notice ${notice?.stderr ? 'deny' : 'allow'}" role="status">${said}</p>`}
      <p class="notice deny" id="offline" role="alert" hidden></p>
      ${content}
    </main>
  </body>`;
  return { body: document(title, body) };
}

export function errorPage(status: number, message: string): Reply {
  return {
    status,
    body: document(
      'Not done',
      html`<body>
        <main>
          <h1>Not done</h1>
          <p>${message}</p>
        </main>
      </body>`,
    ),
  };
}

/**
 * If a link on another site led here, the browser withholds the cookie. It sends the cookie once the user follows the
 * link on this page.
 */
export function signedOutPage(why: string, line: string, fromElsewhere = false): Reply {
  const body = html`<body data-signed-out>
    <main>
      <h1>Sign in</h1>
      <p>${why} To get a link, run this with your approver's key:</p>
      <pre>${line}</pre>
      ${fromElsewhere && html`<p>If you have just followed such a link, <a href="?">go on to the console</a>.</p>`}
    </main>
  </body>`;
  return { status: 401, body: document('Sign in', body) };
}

/** Shows a time in UTC, as the audit record does. */
export function time(when: number | string): Markup {
  const text = typeof when === 'number' ? new Date(when).toISOString() : when;
  return html`<time datetime="${text}">${text.slice(0, 19).replace('T', ' ')}</time>`;
}

export function badge(decision: string): Markup {
  return html`<span class="badge ${/^(?:allow|ask|deny)$/.test(decision) && decision}">${decision}</span>`;
}

/** A definition list, with a row for each value that is present. */
export function facts(pairs: Readonly<Record<string, string | Markup | undefined>>): Markup {
  const rows = Object.entries(pairs).map(
    ([name, value]) =>
      value &&
      html`<dt>${name}</dt>
        <dd>${value}</dd>`,
  );
  return html`<dl>${rows}</dl>`;
}

export function select(
  name: string,
  label: string,
  values: Iterable<string>,
  chosen: string | undefined,
  none?: string,
): Markup {
  const options = [...new Set([...values, ...(chosen === undefined ? [] : [chosen])])].map(
    (value) => html`<option value="${value}" ${value === chosen && 'selected'}>${value}</option>`,
  );
  return html`<div class="field">
    <label for="${name}">${label}</label>
    <select id="${name}" name="${name}">
      ${none && html`<option value="">${none}</option>`}${options}
    </select>
  </div>`;
}
