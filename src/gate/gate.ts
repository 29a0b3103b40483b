import { EXIT } from '../model/exit.ts';
import type { Reason, ReasonCode } from '../model/reasons.ts';
import { denial, type Verdict } from '../model/verdict.ts';
import type { Plan } from '../judge/judgement.ts';
import { recordingsFolder } from '../policy/policy.ts';
import { unsealed, type IncomingRequest } from './incoming-request.ts';
import { assess, type Assessment } from './assess.ts';
import { reasonOf, record, type GateContext } from './context.ts';
import { Permit } from './permit.ts';
import { decisionRecord, type RequestState } from './records.ts';
import { newRequestId } from './request-id.ts';

export type { Permit };

export type Authorization =
  | { readonly kind: 'permitted'; readonly permit: Permit }
  | { readonly kind: 'refused'; readonly requestId: string; readonly verdict: Verdict; readonly exitCode: number };

/** With a verdict of ask, the request is waiting, and that has been recorded. */
export interface Ruling {
  readonly verdict: Verdict;
  readonly assessment?: Assessment;
}

const EXITS = new Map<ReasonCode | undefined, number>([
  ['audit-failed', EXIT.unrecorded],
  ['database-unavailable', EXIT.unreachable],
]);

export function exitFor(reason: Reason | undefined): number {
  return EXITS.get(reason?.code) ?? EXIT.denied;
}

/** The one way in, for every door: identify, judge, hold, record. Whatever goes wrong on the way is a refusal. */
export async function authorize(incoming: IncomingRequest, gate: GateContext): Promise<Authorization> {
  const requestId = newRequestId(new Date());
  const state: RequestState = { requestId, incoming: unsealed(incoming), policyVersion: gate.policy.version };
  const { verdict, assessment } = await rule(state, gate).catch((error: unknown): Ruling => ({
    verdict: denial(reasonOf(error)),
  }));
  if (verdict.decision === 'ask') {
    return { kind: 'refused', requestId: state.approvalRef?.approvalId ?? requestId, verdict, exitCode: EXIT.waiting };
  }

  const plan = verdict.decision === 'allow' ? assessment?.judgement.plan : undefined;
  state.recording = assessment && plan && recordingOf(assessment, plan);
  const permit = assessment && plan && new Permit(assessment, plan, state, gate);
  const { log } = gate;
  const unrecorded =
    record(log, decisionRecord(state, verdict, gate.policy)) ?? (await log.sync().then(() => undefined, reasonOf));
  if (permit && !unrecorded) return { kind: 'permitted', permit };

  // Some sink may hold the decision to allow all the same. Tell it that nothing ran, if it will listen.
  if (unrecorded) permit?.finish({ kind: 'failure', code: EXIT.unrecorded, reason: unrecorded, started: false });
  const reasons = [...(unrecorded ? [unrecorded] : []), ...(permit ? [] : verdict.reasons)];
  return {
    kind: 'refused',
    requestId,
    verdict: { ...verdict, decision: 'deny', reasons },
    exitCode: exitFor(reasons[0]),
  };
}

/** Only the proxy sees a session's output, and a transfer's output is no text. */
function recordingOf({ request, policy, judgement }: Assessment, plan: Plan): string | undefined {
  const { door, id } = request;
  if (door !== 'proxy' || judgement.kind === 'transfer' || plan.git) return undefined;
  const wanted =
    judgement.interactive || judgement.sites.some(({ ruleSets }) => ruleSets.flat().some((each) => each.record));
  return wanted ? `${recordingsFolder(policy)}/${id}.cast` : undefined;
}

async function rule(state: RequestState, gate: GateContext): Promise<Ruling> {
  const assessment = await assess(state, gate);
  const { verdict } = assessment.judgement;
  if (verdict.decision !== 'ask') return { verdict, assessment };

  const { approvals, policy } = gate;
  const { waiting } = state.incoming;
  if (approvals && waiting && policy.approvers.size > 0) {
    const { hold } = await import('./hold.ts');
    return approvals.holding(assessment.request.caller, policy, () =>
      hold({ state, gate, approvals, waiting }, assessment),
    );
  }
  const why = waiting
    ? 'the policy names no approver'
    : 'approvals need the hopgate service, which this gateway does not use';
  const unavailable: Reason = {
    code: 'approval-unavailable',
    message: `this needs approval, and ${why}`,
    try: "ask this gateway's operator to run it, or to allow it",
  };
  return { verdict: { ...verdict, decision: 'deny', reasons: [unavailable, ...verdict.reasons] } };
}
