import { CursorError, type Filter } from '../../audit/search/log-index.ts';
import { summaryOf, type Fields } from '../../audit/summary.ts';
import { DECISIONS } from '../../model/verdict.ts';
import { LOCAL } from '../../policy/policy.ts';
import { HttpError, type Exchange, type Reply } from '../exchange.ts';
import { html, preformatted, type Markup } from '../html.ts';
import { chart, type Span } from './chart.ts';
import { badge, page, select, time } from './frame.ts';

const PAGE_SIZE = 50;
const MINUTE = 60_000;

/** Longer text is cut, with a note that says so, in a row and in the record beneath the row. */
const ROW_LENGTH = 300;
const RECORD_LENGTH = 16_384;

/** The minutes of one bar, and how many bars. */
const PERIODS = new Map<string, readonly [number, number]>([
  ['hour', [1, 60]],
  ['day', [30, 48]],
  ['week', [180, 56]],
  ['month', [720, 60]],
  ['year', [7 * 1440, 53]],
]);

const ANY = 'any';
const EVENTS =
  'decision end file preview edit push approval login login-failed query gap start reload reload-failed stop checkpoint';
const FILTERS = ['agent', 'target', 'decision', 'event', 'period', 'until', 'text', 'request', 'recorded'];

/** By default only decisions are shown, unless the filter asks for the records of one request. */
function eventOf({ field }: Exchange): string {
  return field('event') ?? (field('request') === undefined ? 'decision' : ANY);
}

function readFilter(exchange: Exchange): { filter: Filter; span: Span } {
  const { field } = exchange;
  const decision = DECISIONS.find((each) => each === field('decision'));
  const [minutes, bars] = PERIODS.get(field('period') ?? 'day') ?? [];
  const day = field('until');
  const until = day === undefined ? undefined : Date.parse(`${day}T00:00Z`) + 1440 * MINUTE;
  if (decision !== field('decision') || !minutes || !bars || Number.isNaN(until))
    throw new HttpError(400, 'The decision, the period or the last day is not one that the filters offer.');
  const stepMs = minutes * MINUTE;
  const from = (Math.ceil((until ?? Date.now() + 1) / stepMs) - bars) * stepMs;
  const filter = {
    agent: field('agent'),
    target: field('target'),
    decision,
    event: eventOf(exchange) === ANY ? undefined : eventOf(exchange),
    requestId: field('request')?.trim().toUpperCase(),
    text: field('text'),
    recorded: field('recorded') === undefined ? undefined : true,
    since: field('period') === undefined ? undefined : from,
    until,
  };
  return { filter, span: { from, stepMs, bars } };
}

function filters(exchange: Exchange): Markup {
  const {
    field,
    service: { policy },
  } = exchange;
  const input = (name: string, label: string, type: string): Markup =>
    html`<div class="field">
      <label for="${name}">${label}</label><input id="${name}" name="${name}" type="${type}" value="${field(name)}" />
    </div>`;
  return html`<form class="filters" role="search">
    ${select('agent', 'Agent', policy.agents.keys(), field('agent'), 'any')}
    ${select('target', 'Target', [...policy.targets.keys(), ...policy.repos.keys(), LOCAL], field('target'), 'any')}
    ${select('decision', 'Decision', DECISIONS, field('decision'), 'any')}
    ${select('event', 'Event', [ANY, ...EVENTS.split(' ')], eventOf(exchange))}
    ${select('period', 'Period', PERIODS.keys(), field('period'), 'all')} ${input('until', 'Last day', 'date')}
    ${input('text', 'Text', 'search')} ${input('request', 'Request', 'search')}
    <label class="check"><input type="checkbox" name="recorded" ${field('recorded') && 'checked'} /> Recorded</label>
    <button>Filter</button>
  </form>`;
}

function cut(text: string, length: number): string {
  return text.length <= length ? text : `${text.slice(0, length)} [${text.length - length} more characters]`;
}

function row(base: string, record: Fields): Markup {
  const { time: when, requestId, agent, target, event, outcome, remark, what } = summaryOf(record);
  const id = requestId.replace(/\W/g, '');
  return html`<tr>
    <td>${time(when)}</td>
    <td>${agent}</td>
    <td>${target}</td>
    <td>${event}</td>
    <td>${outcome && badge(outcome)} <span class="quiet">${remark}</span></td>
    <td class="what">
      <details>
        <summary><code>${cut(what, ROW_LENGTH) || 'record'}</code></summary>
        <pre><code>${preformatted(cut(JSON.stringify(record, null, 2), RECORD_LENGTH))}</code></pre>
        <a href="${base}/activity?request=${id}">All records of ${requestId}</a>
      </details>
      ${record.recording !== undefined && html`<a href="${base}/recordings/${id}">Play the recording</a>`}
    </td>
  </tr>`;
}

export async function activityPage(exchange: Exchange): Promise<Reply> {
  const { logIndex, field, session } = exchange;
  if (!logIndex) return page(exchange, 'Activity', html`<p>The policy has no <code>audit.file</code> to read.</p>`);
  const { filter, span } = readFilter(exchange);
  const { entries, older, partial } = await logIndex.page(filter, field('older'), PAGE_SIZE).catch((error: unknown) => {
    throw error instanceof CursorError ? new HttpError(400, error.message) : error;
  });
  const series = await logIndex.chart(filter, span.from, span.stepMs, span.bars);
  const { records, complete, problem } = logIndex.status;
  const kept = FILTERS.flatMap((name): [string, string][] =>
    field(name) === undefined ? [] : [[name, field(name) ?? '']],
  );
  const link = (more: [string, string][]): string =>
    `${session.base}/activity?${String(new URLSearchParams([...kept, ...more]))}`;
  const headings = ['Time (UTC)', 'Agent', 'Target', 'Event', 'Outcome', 'What'].map(
    (name) => html`<th scope="col">${name}</th>`,
  );
  return page(
    exchange,
    'Activity',
    html`${filters(exchange)} ${problem && html`<p class="notice deny">${problem}</p>`}
      ${!complete && html`<p class="notice ask">Still reading the log, ${records} records so far. Older ones may be missing here.</p>`}
      <p class="quiet">
        The chart covers one ${field('period') ?? 'day'}. What went to an approver counts as asked, whatever the answer.
      </p>
      ${chart(series, span)}
      ${
        entries.length === 0
          ? html`<p>No record matches${partial && ' in this part of the log'}.</p>`
          : html`<table>
              <thead>
                <tr>
                  ${headings}
                </tr>
              </thead>
              <tbody>
                ${entries.map((entry) => row(session.base, entry as unknown as Fields))}
              </tbody>
            </table>`
      }
      <nav class="pages" aria-label="Pages">
        ${field('older') && html`<a href="${link([])}">Newest</a>`}
        ${older && html`<a href="${link([['older', older]])}" rel="next">${partial ? 'Search further back' : 'Older'}</a>`}
        <span class="quiet">${records} records</span>
      </nav>`,
  );
}
