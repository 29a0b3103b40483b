import type { Reason } from '../model/reasons.ts';
import type { AuditRecord } from './record.ts';

/** Records that were not kept, for which a `gap` record is due. */
export interface Loss {
  readonly omitted: number;
  /** The time of the first. */
  readonly since: string;
  readonly reasons: readonly Reason[];
}

export function lossOf(record: AuditRecord, reason: Reason): Loss {
  if (record.event === 'gap') return { omitted: record.omitted, since: record.since, reasons: [reason] };
  return { omitted: 1, since: record.occurredAt ?? new Date().toISOString(), reasons: [reason] };
}

export function addLoss(before: Loss | undefined, loss: Loss): Loss {
  if (!before) return loss;
  const since = before.since < loss.since ? before.since : loss.since;
  const isNew = ({ code }: Reason): boolean => before.reasons.every((known) => known.code !== code);
  return { omitted: before.omitted + loss.omitted, since, reasons: [...before.reasons, ...loss.reasons.filter(isNew)] };
}
