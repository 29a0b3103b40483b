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

function row(cells: readonly string[]): string {
  return COLUMNS.map(([, width], at) => (visible(cells[at] ?? '') || '-').padEnd(width)).join('  ');
}

export const HEADING = row(COLUMNS.map(([name]) => name));

/** The agent's own text comes last, so that it cannot pose as another column. */
export function rowOf(record: Fields): string {
  const { time, requestId, agent, target, event, outcome, remark, what } = summaryOf(record);
  return row([time, requestId, agent, target, event, `${outcome} ${remark}`.trim(), what]);
}
