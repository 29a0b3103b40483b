import type { Change } from '../../audit/changes/change.ts';
import { describeChange } from '../../audit/changes/describe.ts';
import { TimeSlice } from '../../audit/search/time-slice.ts';
import { UsageError } from '../../model/arguments.ts';
import { Refusal } from '../../model/reasons.ts';
import { LOCAL } from '../../policy/policy.ts';
import { DEFAULT_SINCE, listChanges } from '../../service/changes.ts';
import { HttpError, type Exchange, type Reply } from '../exchange.ts';
import { html, preformatted, type Markup } from '../html.ts';
import { page, select, time } from './frame.ts';

const HEADINGS = ['Time (UTC)', 'Id', 'Agent', 'Target', 'Approver', 'Result', 'What'];

function filters({ field, service: { policy } }: Exchange): Markup {
  const input = (name: string, label: string, hint: string): Markup =>
    html`<div class="field">
      <label for="${name}">${label}</label>
      <input id="${name}" name="${name}" type="search" placeholder="${hint}" value="${field(name)}" />
    </div>`;
  return html`<form class="filters" role="search">
    ${select('agent', 'Agent', policy.agents.keys(), field('agent'), 'any')}
    ${select('target', 'Target', [...policy.targets.keys(), ...policy.repos.keys(), LOCAL], field('target'), 'any')}
    ${input('since', 'Since', DEFAULT_SINCE)} ${input('until', 'Until', 'now')} ${input('request', 'Request', '')}
    <button>Filter</button>
  </form>`;
}

function row(base: string, change: Change, whole: boolean): Markup {
  const { cells, lines } = describeChange(change, whole);
  const [, id = '', ...others] = cells;
  const what = others.pop();
  // A path may hold a line break, so each line is escaped by itself.
  const details = lines.map(({ kind, text }) => html`${kind === 'quoted' && '| '}${text}${preformatted('\n')}`);
  return html`<tr>
    <td>${time(change.time)}</td>
    <td><a href="${base}/changes?request=${id.replace(/\W/g, '')}">${id}</a></td>
    ${others.map((cell) => html`<td>${cell}</td>`)}
    <td class="what"><code>${what}</code>${lines.length > 0 && html`<pre><code>${details}</code></pre>`}</td>
  </tr>`;
}

export async function changesPage(exchange: Exchange): Promise<Reply> {
  const { field, service, session } = exchange;
  const [agent, target, since, until, request] = ['agent', 'target', 'since', 'until', 'request'].map((name) =>
    field(name)?.trim(),
  );
  const { changes, earlier, warnings, defaultSince, earlierUntil } = await listChanges(service, {
    agent,
    target,
    since,
    until,
    request,
  }).catch((error: unknown) => {
    throw error instanceof UsageError || error instanceof Refusal ? new HttpError(400, error.message) : error;
  });
  const [rows, timeSlice]: [Markup[], TimeSlice] = [[], new TimeSlice()];
  for (const change of changes.toReversed()) {
    rows.push(row(session.base, change, request !== undefined));
    if (timeSlice.expired) await timeSlice.next();
  }
  const older = { agent, target, request, since: since ?? defaultSince, until: earlierUntil };
  const query = new URLSearchParams(
    Object.entries(older).map(([name, value]): [string, string] => [name, value ?? '']),
  );
  return page(
    exchange,
    'Changes',
    html`${filters(exchange)} ${warnings.map((text) => html`<p class="notice deny">${text}</p>`)}
      <p class="quiet">
        What ran through this gateway${defaultSince && ` in the last ${defaultSince}`} and was not a proven read. Follow
        an id to see all of its row.
      </p>
      ${
        rows.length === 0
          ? html`<p>No changes.</p>`
          : html`<table>
              <thead>
                <tr>
                  ${HEADINGS.map((name) => html`<th scope="col">${name}</th>`)}
                </tr>
              </thead>
              <tbody>
                ${rows}
              </tbody>
            </table>`
      }
      ${earlier > 0 && html`<p><a href="${session.base}/changes?${String(query)}" rel="next">${earlier} earlier changes</a></p>`}`,
  );
}
