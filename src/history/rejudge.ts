import type { DecisionRecord } from '../audit/record.ts';
import { judgeInTime } from '../judge/time-limit.ts';
import { Refusal, type Reason, type ReasonCode } from '../model/reasons.ts';
import type { Action, Destination, Request } from '../model/request.ts';
import { denial, type Decision } from '../model/verdict.ts';
import { identifyOffline } from '../policy/identify.ts';
import type { Judgement } from '../judge/judgement.ts';
import { LOCAL, type Policy } from '../policy/policy.ts';

export type PastRecord = DecisionRecord & { readonly time: string };

/** Codes that show that the policy answered ask, although the record holds the later outcome. */
const APPROVAL_OUTCOMES: readonly ReasonCode[] = [
  'approval-unavailable',
  'approval-denied',
  'grant-required',
  'input-late',
];

/** Refusals that cannot be judged again: no rule gave them, or the record holds too little. */
const NOT_REPLAYABLE: readonly ReasonCode[] = [
  'bad-encoding',
  'limit-exceeded',
  'input-incomplete',
  'policy-invalid',
  'audit-failed',
  'internal-error',
  'session-ended',
  'database-unavailable',
  'agent-revoked',
  'agent-expired',
  'certificate-invalid',
  'agent-source-denied',
  'forwarding-denied',
  'target-not-dialable',
  'push-invalid',
  'attribution',
];

function hasCode(reasons: readonly Reason[], codes: readonly ReasonCode[]): boolean {
  return reasons.some(({ code }) => codes.includes(code));
}

/** The policy's answer at the time, before any approver's decision. */
export function answerOf({ decision, reasons, approvalId, grantId }: PastRecord): Decision {
  return (approvalId ?? grantId) !== undefined || hasCode(reasons, APPROVAL_OUTCOMES) ? 'ask' : decision;
}

/** Returns a test for a request's first decision record. A request that was held for approval has a second one. */
export function firstRecords(): (record: PastRecord) => boolean {
  const held = new Set<string>();
  return ({ requestId, decision }) => {
    const again = held.has(requestId);
    if (decision === 'ask') held.add(requestId);
    else held.delete(requestId);
    return !again;
  };
}

function destinationOf({ addressed, target, host, user, port, door }: PastRecord): Destination | undefined {
  if (addressed ?? target === undefined) return addressed;
  if (target === LOCAL) return { kind: 'local', holdsKeys: false };
  return door === 'force' ? { kind: 'bastion' } : { kind: 'target', name: `${user ?? ''}@${host ?? ''}`, port };
}

function actionOf({ command, subsystem }: PastRecord): Action {
  if (subsystem !== undefined) return { kind: 'subsystem', name: subsystem };
  return command === undefined ? { kind: 'shell' } : { kind: 'exec', command };
}

/** Judges a past request under a policy. Undefined if the record holds too little for that. */
export function judgeAgain(
  record: PastRecord,
  policy: Policy,
): Pick<Judgement, 'verdict' | 'steps' | 'accounts' | 'plan'> | undefined {
  const { agent, script, updates, reasons, decision, pty } = record;
  const destination = destinationOf(record);
  if (agent === null || !destination || (decision === 'deny' && hasCode(reasons, NOT_REPLAYABLE))) return undefined;
  if (record.scriptBytes !== undefined) return undefined;
  try {
    const request: Request = {
      id: record.requestId,
      door: 'check',
      caller: identifyOffline(policy, agent, new Date(record.time)),
      destination,
      action: actionOf(record),
      pty,
      stdin: script === undefined ? { kind: 'stream' } : { kind: 'script', text: script },
      push: updates && { updates, credits: [] },
      env: {},
    };
    const judgement = judgeInTime(request, policy);
    return judgement.needsScript ? undefined : judgement;
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    return { verdict: denial(error.reason), steps: [], accounts: [] };
  }
}
