import { keyedDigest } from '../audit/digest.ts';
import type { Fields } from '../audit/summary.ts';
import { UsageError, type Arguments } from '../model/arguments.ts';

export const FILTERS = {
  agent: 'string',
  target: 'string',
  request: 'string',
  event: 'string',
  decision: 'string',
  since: 'string',
  until: 'string',
  command: 'string',
} as const;

const UNIT_MS = new Map([
  ['s', 1000],
  ['m', 60_000],
  ['h', 3_600_000],
  ['d', 86_400_000],
  ['w', 604_800_000],
]);

/** A time without a zone is UTC, as the records are. */
export function readTime(text: string, now: number): number {
  const unit = /^\d{1,9}\w$/.test(text) ? UNIT_MS.get(text.slice(-1)) : undefined;
  if (unit !== undefined) return now - parseInt(text) * unit;
  const [, day = '', clock = '00:00', zone = 'Z'] =
    /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?)(Z|[+-]\d\d:?\d\d)?)?$/.exec(text) ?? [];
  const time = Date.parse(`${day}T${clock}${zone}`);
  // Date.parse takes 30 February for a day in March.
  if (day === '' || Number.isNaN(time) || !new Date(day).toISOString().startsWith(day)) {
    throw new UsageError(`${text} is not a time; give one such as 2026-01-31T09:00Z, or an age such as 2h`);
  }
  return time;
}

export function filterOf(options: Arguments<typeof FILTERS>['options'], file: string): (record: Fields) => boolean {
  const { agent, target, request, event, decision, since, until, command } = options;
  if (!['allow', 'ask', 'deny'].includes(decision ?? 'allow')) throw new UsageError('--decision is allow, ask or deny');
  const tests = Object.entries({ agent, requestId: request, event, decision })
    .filter(([, value]) => value !== undefined)
    .map(
      ([name, value]) =>
        (record: Fields) =>
          record[name] === value,
    );
  if (target !== undefined) tests.push((record) => record.target === target || record.host === target);
  if (since !== undefined) {
    const first = readTime(since, Date.now());
    tests.push(({ time }) => Date.parse(String(time)) >= first);
  }
  if (until !== undefined) {
    const end = readTime(until, Date.now());
    tests.push(({ time }) => Date.parse(String(time)) < end);
  }
  if (command !== undefined) {
    const digest = keyedDigest(file, command);
    const has = (text: unknown): boolean => typeof text === 'string' && text.includes(command);
    tests.push((record) => has(record.command) || has(record.script) || (!!digest && record.commandHmac === digest));
  }
  return (record) => tests.every((test) => test(record));
}
