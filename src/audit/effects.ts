import type { Reason } from '../model/reasons.ts';
import type { AuditRecord } from './record.ts';

/** Whether the record permits a request, a file operation or a preview, which is refused unless the log takes the record. */
export function permits(record: AuditRecord): boolean {
  if (record.event === 'file') return record.decision === 'allow' && record.error === undefined;
  if (record.event === 'preview') return record.reasons === undefined;
  return record.event === 'decision' && record.decision === 'allow';
}

/** Whether the record tells how something ended that was permitted, or of an act of an approver or the service. */
export function tellsOfEffect(record: AuditRecord): boolean {
  switch (record.event) {
    case 'decision':
    case 'preview':
    case 'login-failed':
      return false;
    case 'end':
      // The gate also writes an end where a decision did not reach the disk or syslog, though nothing ran.
      return record.durationMs > 0 || record.reasons?.[0]?.code !== 'audit-failed';
    case 'file':
      return record.error !== undefined;
    case 'login':
    case 'query':
      return record.approver !== undefined;
    case 'approval':
      return record.action !== 'request' && record.action !== 'reason';
    default:
      return true;
  }
}

/**
 * How much of a queue for records may be in use once this record is in it. The last quarter is for the records of which
 * no agent can cause more while the log fails.
 */
export function shareOf(record: AuditRecord): number {
  // A revocation counts as recorded once the queues are empty.
  if (record.event === 'approval' && record.action === 'revoke') return Infinity;
  if (!tellsOfEffect(record)) return 1 / 2;
  return record.event === 'file' || record.event === 'gap' ? 3 / 4 : 1;
}

/** The record as it stands once its request has been refused for `reason`. */
export function asRefused(record: AuditRecord, reason: Reason): AuditRecord {
  if (record.event === 'query' || record.event === 'preview') return { ...record, reasons: [reason] };
  if (record.event !== 'decision' && record.event !== 'file') return record;
  const reasons = [reason, ...(record.decision === 'deny' ? (record.reasons ?? []) : [])];
  const refused = { ...record, decision: 'deny', reasons } as const;
  return refused.event === 'file' ? refused : { ...refused, observed: undefined, recording: undefined };
}
