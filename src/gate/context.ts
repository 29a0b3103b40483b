import type { Approvals } from '../approvals/approvals.ts';
import type { AuditLog } from '../audit/log.ts';
import type { AuditRecord } from '../audit/record.ts';
import { Refusal, type Reason } from '../model/reasons.ts';
import { messageOf } from '../model/text.ts';
import type { Policy } from '../policy/policy.ts';

/** What the gate decides by. In a service these change with each reload, so they are read afresh at each step. */
export interface GateContext {
  readonly policy: Policy;
  readonly log: AuditLog;
  /** Absent where there are no approvals. */
  readonly approvals?: Approvals;
}

export function reasonOf(error: unknown): Reason {
  return error instanceof Refusal ? error.reason : { code: 'internal-error', message: messageOf(error) };
}

/** Writes a record, and returns the reason if it could not. */
export function record(log: AuditLog, entry: AuditRecord): Reason | undefined {
  try {
    log.write(entry);
    return undefined;
  } catch (error) {
    return reasonOf(error);
  }
}
