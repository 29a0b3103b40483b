import type { Approvals } from '../approvals/approvals.ts';
import type { Past } from '../approvals/past.ts';
import type { AuditLog } from '../audit/log.ts';
import type { AuditRecord } from '../audit/record.ts';
import type { RunTask } from '../judge/task.ts';
import { EXIT } from '../model/exit.ts';
import { Refusal, type Reason, type ReasonCode } from '../model/reasons.ts';
import { messageOf } from '../model/text.ts';
import type { Policy } from '../policy/policy.ts';

/** The policy, log and approvals that the gate uses. In a service these change with each reload, so they are read afresh at each step. */
export interface GateContext {
  readonly policy: Policy;
  readonly log: AuditLog;
  /** Judges and masks. */
  readonly runTask: RunTask;
  /** Absent where there are no approvals. */
  readonly approvals?: Approvals;
  /** Absent where nothing outlasts a request. Expiry is then judged by the clock alone. */
  readonly past?: Past;
  /** Takes a line for the operator about each step of a request. */
  readonly debug?: (text: string) => void;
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

const EXITS = new Map<ReasonCode | undefined, number>([
  ['audit-failed', EXIT.unrecorded],
  ['database-unavailable', EXIT.unreachable],
  ['target-unreachable', EXIT.unreachable],
]);

export function exitFor(reason: Reason | undefined): number {
  return EXITS.get(reason?.code) ?? EXIT.denied;
}
