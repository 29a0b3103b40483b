import { summaryOf, type Fields } from '../audit/summary.ts';
import { visible } from '../model/text.ts';

/** Widths are fixed, since rows are printed as they are read. A longer value is never cut, and moves the rest along. */
const COLUMNS = [
  ['TIME', 24],
  ['REQUEST', 17],
  ['AGENT', 14],
  ['TARGET', 12],
  ['EVENT', 12],
  ['OUTCOME', 26],
  ['WHAT', 0],
] as const;
export const LOG = 'LOG';

function row(cells: readonly string[]): string {
  return COLUMNS.map(([, width], at) => (visible(cells[at] ?? '') || '-').padEnd(width)).join('  ');
}

/** The first column, which only a search of several logs has. */
export function logColumn(label: string, labels: readonly string[]): string {
  if (labels.length < 2) return '';
  return `${visible(label).padEnd(Math.max(LOG.length, ...labels.map(({ length }) => length)))}  `;
}

export interface Table {
  readonly heading: string;
  rowOf(record: Fields, label: string): string;
}

/** `labels` name the logs. The agent's own text comes last, so that it cannot pose as another column. */
export function tableOf(labels: readonly string[]): Table {
  const logs = new Map(labels.map((label) => [label, logColumn(label, labels)]));
  return {
    heading: logColumn(LOG, labels) + row(COLUMNS.map(([name]) => name)),
    rowOf(record, label) {
      const { time, requestId, agent, target, event, outcome, remark, what } = summaryOf(record);
      return (
        (logs.get(label) ?? '') + row([time, requestId, agent, target, event, `${outcome} ${remark}`.trim(), what])
      );
    },
  };
}
