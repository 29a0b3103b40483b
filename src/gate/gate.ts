import type { Judgement } from '../judge/judgement.ts';
import { DOORS } from '../model/doors.ts';
import { EXIT } from '../model/exit.ts';
import type { Outcome } from '../model/outcome.ts';
import { Refusal, type Reason } from '../model/reasons.ts';
import { exitCodeOf, type RunResult } from '../model/run-result.ts';
import { formatStack } from '../model/stack.ts';
import { denial, type Verdict } from '../model/verdict.ts';
import { recordingsFolder } from '../policy/policy.ts';
import { assess } from './assess.ts';
import { exitFor, reasonOf, record, type GateContext } from './context.ts';
import { releaseInput } from './held-input.ts';
import { unsealed, type IncomingRequest } from './incoming-request.ts';
import { Permit } from './permit.ts';
import { decisionRecord, endRecord } from './records.ts';
import { newRequestId } from './request-id.ts';
import type { RequestState } from './request-state.ts';

export type { Permit };

/** Carries out a permit, and says how that ended. */
export type Executor = (permit: Permit) => Promise<RunResult>;

/**
 * The life of a request, behind every door: identify, judge, hold, record the decision, check again, run, and record
 * the end. The permit goes to `execute`, and is never returned.
 */
export async function handleRequest(incoming: IncomingRequest, gate: GateContext, execute: Executor): Promise<Outcome> {
  const requestId = newRequestId(new Date());
  const state: RequestState = { requestId, incoming: unsealed(incoming), policyVersion: gate.policy.version };
  try {
    return await carryOut(state, gate, execute);
  } finally {
    releaseInput(state);
  }
}

async function carryOut(state: RequestState, gate: GateContext, execute: Executor): Promise<Outcome> {
  const { requestId, incoming } = state;
  trace(state, gate, 'received');
  const permit = await authorize(state, gate);
  const stopped = incoming.stopped?.();
  const notStarted = stopped && { ...stopped, started: false };
  if (!(permit instanceof Permit)) {
    return notStarted ? { kind: 'ended', requestId: permit.requestId, result: notStarted } : permit;
  }

  const decidedAt = performance.now();
  // While the decision was on its way to the disk, the client may have left or the policy may have been reloaded.
  const result = notStarted ?? (await runIfStillValid(permit, execute, state, gate));
  const unrecorded = record(gate.log, endRecord(state, result, Math.floor(performance.now() - decidedAt)));
  trace(state, gate, `ended with status ${exitCodeOf(result)}`);
  return { kind: 'ended', requestId, result, unrecorded };
}

/** Decides, and puts the decision on disk. Whatever goes wrong on the way is a refusal. */
async function authorize(state: RequestState, gate: GateContext): Promise<Permit | Outcome> {
  const { requestId } = state;
  const verdict = await decide(state, gate).catch((error: unknown) => {
    traceFault(state, gate, error);
    return denial(reasonOf(error));
  });
  trace(state, gate, `decided ${verdict.decision} (${[...new Set(verdict.reasons.map(({ code }) => code))].join()})`);
  // `hold` has already recorded that the request waits.
  if (verdict.decision === 'ask') {
    return { kind: 'refused', requestId: state.approvalRef?.approvalId ?? requestId, verdict, exitCode: EXIT.waiting };
  }

  const allowed = verdict.decision === 'allow' ? state.judgement : undefined;
  state.recording = allowed && recordingOf(allowed);
  const permit = allowed?.plan && new Permit(allowed, allowed.plan, state, gate);
  const { log } = gate;
  const unrecorded =
    record(log, decisionRecord(state, verdict, gate.policy)) ?? (await log.sync().then(() => undefined, reasonOf));
  if (permit && !unrecorded) return permit;

  // A sink may hold the decision to allow all the same, so try to record that nothing ran.
  if (permit && unrecorded)
    record(
      gate.log,
      endRecord(state, { kind: 'failure', code: EXIT.unrecorded, reason: unrecorded, started: false }, 0),
    );
  const reasons = [...(unrecorded ? [unrecorded] : []), ...(permit ? [] : verdict.reasons)];
  return {
    kind: 'refused',
    requestId,
    verdict: { ...verdict, decision: 'deny', reasons },
    exitCode: exitFor(reasons[0]),
  };
}

/** Returns the final verdict. `state.judgement` is then the judgement that it rests on. */
async function decide(state: RequestState, gate: GateContext): Promise<Verdict> {
  const judgement = await assess(state, gate);
  const { verdict } = judgement;
  if (verdict.decision !== 'ask') return verdict;

  const { approvals, policy } = gate;
  const { waiting } = state.incoming;
  if (approvals && waiting && policy.approvers.size > 0) {
    const { hold } = await import('./hold.ts');
    return approvals.holding(judgement.request.caller, policy, () =>
      hold({ state, gate, approvals, waiting }, judgement),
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
  return { ...verdict, decision: 'deny', reasons: [unavailable, ...verdict.reasons] };
}

async function runIfStillValid(
  permit: Permit,
  execute: Executor,
  state: RequestState,
  gate: GateContext,
): Promise<RunResult> {
  const reason = permit.recheck();
  if (reason) return { kind: 'failure', code: EXIT.denied, reason, started: false };
  try {
    return await execute(permit);
  } catch (error) {
    traceFault(state, gate, error);
    return { kind: 'failure', code: EXIT.unreachable, reason: reasonOf(error), started: permit.started };
  }
}

/** Only a command is recorded: the output of a transfer or of git is no text. */
function recordingOf({ request, policy, plan, kind, interactive, accounts }: Judgement): string | undefined {
  if (!DOORS[request.door].seesOutput || plan?.kind !== 'command' || kind === 'transfer') return undefined;
  const wanted = interactive || accounts.some(({ ruleSets }) => ruleSets.flat().some((rule) => rule.record));
  return wanted ? `${recordingsFolder(policy)}/${request.id}.cast` : undefined;
}

function trace({ requestId, incoming, caller }: RequestState, gate: GateContext, step: string): void {
  gate.debug?.(`request ${requestId} door=${incoming.door} agent=${caller?.agent ?? '-'} ${step}`);
}

function traceFault(state: RequestState, gate: GateContext, error: unknown): void {
  if (gate.debug && !(error instanceof Refusal))
    trace(state, gate, `had an internal error\n${formatStack(error).trimEnd()}`);
}
