import type { Fields } from '../summary.ts';
import { UsageError } from '../../model/arguments.ts';
import { parseDuration } from '../../model/duration.ts';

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
  /** A file with the whole of a request's stdin. */
  readonly stdin?: string;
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

export type Test = (record: Fields) => boolean;

/** A record that was written late is in the period if either its writing or its event is. */
export function periodOf({ since, until }: Filter): Test {
  if (since === undefined && until === undefined) return () => true;
  const first = since === undefined ? -Infinity : readTime(since, Date.now());
  const end = until === undefined ? Infinity : readTime(until, Date.now());
  const isWithin = (text: unknown): boolean => {
    const time = typeof text === 'string' ? Date.parse(text) : NaN;
    return time >= first && time < end;
  };
  return ({ time, occurredAt, revokedAt }) => isWithin(time) || isWithin(occurredAt) || isWithin(revokedAt);
}
