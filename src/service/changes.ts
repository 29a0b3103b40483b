/* What the `changes` command and the console's page share. */
import { latestChanges, type Latest } from '../audit/changes/latest.ts';
import type { Filter } from '../audit/select/filter.ts';
import { UsageError } from '../model/arguments.ts';
import { Refusal } from '../model/reasons.ts';
import { chainFiles } from '../policy/chain-files.ts';
import type { Service } from './service.ts';

export const DEFAULT_SINCE = '24h';
export const DEFAULT_ROWS = 100;
export const MAX_ROWS = 1000;
/** Each search holds rows in memory. */
const MAX_SEARCHES = 4;

let searches = 0;

export interface ChangesQuery extends Omit<Filter, 'stdin'> {
  readonly limit?: string;
}

export interface Listed extends Latest {
  /** The start of the period, if the query left it to the default. */
  readonly defaultSince?: string;
  /** The `until` that lists the earlier rows. It repeats the first row, whose time other refs of a push may share. */
  readonly earlierUntil?: string;
}

/** Throws a UsageError or a Refusal. */
export async function listChanges(service: Service, query: ChangesQuery, cancelled?: AbortSignal): Promise<Listed> {
  const { policy } = service;
  const { limit = `${DEFAULT_ROWS}`, ...filter } = query;
  if (!/^[1-9]\d*$/.test(limit) || Number(limit) > MAX_ROWS)
    throw new UsageError(`--limit takes a number from 1 to ${MAX_ROWS}`);
  const file = chainFiles(policy)?.file;
  if (file === undefined || !service.settings.chains.has(file))
    throw new Refusal('policy-invalid', 'the policy has no audit.file to read');
  if (searches >= MAX_SEARCHES)
    throw new Refusal('limit-exceeded', `${MAX_SEARCHES} searches for changes are under way`, { try: 'again soon' });
  const defaultSince = (filter.since ?? filter.until ?? filter.request) === undefined ? DEFAULT_SINCE : undefined;
  searches++;
  try {
    const latest = await latestChanges({
      file,
      targets: [...policy.targets.values()],
      filter: { ...filter, since: filter.since ?? defaultSince },
      limit: Number(limit),
      cancelled,
    });
    const first = Date.parse(latest.changes[0]?.time ?? '');
    return { ...latest, defaultSince, earlierUntil: first ? new Date(first + 1).toISOString() : undefined };
  } finally {
    searches--;
  }
}
