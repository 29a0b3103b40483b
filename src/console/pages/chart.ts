import type { Series } from '../../audit/search/log-index.ts';
import { DECISIONS } from '../../model/verdict.ts';
import { html, type Markup } from '../html.ts';

/** The span of a chart, in bars of equal length. */
export interface Span {
  readonly from: number;
  readonly stepMs: number;
  readonly bars: number;
}

const MAX_AGENTS = 12;
const HEIGHT = 100;
const DONE = { allow: 'allowed', ask: 'asked', deny: 'denied' } as const;

function sum(counts: readonly number[]): number {
  return counts.reduce((total, count) => total + count, 0);
}

function label(when: number): string {
  return new Date(when).toISOString().slice(5, 16).replace('T', ' ');
}

function figure(series: Series, { from, stepMs, bars }: Span): Markup {
  const stacks = Array.from({ length: bars }, (_, at) => DECISIONS.map((decision) => series[decision][at] ?? 0));
  const peak = Math.max(...stacks.map(sum), 1);
  const drawn = stacks.map((counts, at) => {
    let top = HEIGHT;
    const parts = DECISIONS.map((decision, index) => {
      const count = counts[index] ?? 0;
      // One denial among a thousand commands must still show.
      const height = count === 0 ? 0 : Math.max((count / peak) * (HEIGHT - 8), 4);
      top -= height;
      return (
        count > 0 &&
        html`<rect
          class="${decision}"
          x="${at + 0.1}"
          y="${top.toFixed(1)}"
          width="0.8"
          height="${height.toFixed(1)}"
        />`
      );
    });
    const told = DECISIONS.map((decision, index) => `${counts[index] ?? 0} ${DONE[decision]}`).join(', ');
    return sum(counts) > 0 && html`<g><title>${label(from + at * stepMs)}: ${told}</title>${parts}</g>`;
  });
  const totals = DECISIONS.map(
    (decision) => html`<span class="badge ${decision}">${sum(series[decision])} ${DONE[decision]}</span> `,
  );
  const name = series.agent ?? 'not identified';
  return html`<figure>
    <figcaption><strong>${name}</strong> <span>${totals}</span></figcaption>
    <svg
      viewBox="0 0 ${bars} ${HEIGHT}"
      preserveAspectRatio="none"
      role="img"
      aria-label="Decisions for ${name} over time"
    >
      ${drawn}
    </svg>
    <div class="axis">
      <span>${label(from)}</span><span>tallest bar ${peak}</span><span>${label(from + bars * stepMs)}</span>
    </div>
  </figure>`;
}

/** One figure for each agent, on a scale of its own. */
export function chart(all: readonly Series[], span: Span): Markup {
  const more = all.length - MAX_AGENTS;
  return html`<div class="charts">${all.slice(0, MAX_AGENTS).map((series) => figure(series, span))}</div>
    ${more > 0 && html`<p class="quiet">${more} less busy agents are not drawn. Filter by agent to see one.</p>`}`;
}
