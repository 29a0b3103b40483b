import { keyedDigest } from '../audit/digest.ts';
import type { Fields } from '../audit/summary.ts';
import { UsageError } from '../model/arguments.ts';
import { parseDuration } from '../model/duration.ts';

/** Which records to select. Every field that is given must match. */
export interface Filter {
  readonly agent?: string;
  readonly target?: string;
  readonly request?: string;
  readonly event?: string;
  readonly decision?: string;
  readonly since?: string;
  readonly until?: string;
  readonly command?: string;
}

/** A time without a zone is UTC, as the records are. */
export function readTime(text: string, now: number): number {
  const age = parseDuration(text);
  if (age !== undefined) return now - age * 1000;
  const [, day = '', clock = '00:00', zone = 'Z'] =
    /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?)(Z|[+-]\d\d:?\d\d)?)?$/.exec(text) ?? [];
  const time = Date.parse(`${day}T${clock}${zone}`);
  // Date.parse takes 30 February for a day in March.
  if (day === '' || Number.isNaN(time) || !new Date(day).toISOString().startsWith(day)) {
    throw new UsageError(`${text} is not a time; give one such as 2026-01-31T09:00Z, or an age such as 2h`);
  }
  return time;
}

export function filterOf(filter: Filter, file: string): (record: Fields) => boolean {
  const { agent, target, request, event, decision, since, until, command } = filter;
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
