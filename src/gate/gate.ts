import { commandOf } from '../judge/plan.ts';
import type { Ruling } from '../judge/ruling.ts';
import { makesTaskFolder } from '../model/ansible.ts';
import { DOORS } from '../model/doors.ts';
import { EXIT } from '../model/exit.ts';
import type { Outcome } from '../model/outcome.ts';
import { Refusal, type Reason } from '../model/reasons.ts';
import { exitCodeOf, type Failure, type RunResult } from '../model/run-result.ts';
import { formatStack } from '../model/stack.ts';
import { denial, type Verdict } from '../model/verdict.ts';
import { recordingsFolder } from '../policy/policy.ts';
import { assess } from './assess.ts';
import { exitFor, reasonOf, record, type GateContext } from './context.ts';
import { guidanceFor } from './guidance.ts';
import { releaseInput } from './held-input.ts';
import { unsealed, type IncomingRequest } from './incoming-request.ts';
import { meansToAsk, Permit } from './permit.ts';
import { endRecord, recordDecision } from './records.ts';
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
    const outcome = await carryOut(state, gate, execute);
    return { ...outcome, guidance: guidanceFor(state, outcome) };
  } finally {
    releaseInput(state);
    state.edits?.release();
  }
}

async function carryOut(state: RequestState, gate: GateContext, execute: Executor): Promise<Outcome> {
  const { requestId } = state;
  trace(state, gate, 'received');
  const permit = await authorize(state, gate);
  if (!(permit instanceof Permit)) {
    const result = stoppedBeforeStart(state);
    return result ? { kind: 'ended', requestId: permit.requestId, result } : permit;
  }

  const decidedAt = performance.now();
  const result = await runIfStillValid(permit, execute, state, gate);
  const durationMs = Math.floor(performance.now() - decidedAt);
  if (result.kind !== 'failure' || result.started) await state.edits?.record(gate);
  const end = await endRecord(state, gate, result, durationMs);
  const unrecorded = record(gate.log, end);
  trace(state, gate, `ended with status ${exitCodeOf(result)}`);
  return { kind: 'ended', requestId, result, unrecorded, refusedFile: state.refusedFile };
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

  const allowed = verdict.decision === 'allow' ? state.ruling : undefined;
  state.recording = allowed && recordingOf(allowed);
  const permit = allowed?.plan && new Permit(allowed, allowed.plan, state, gate);
  const written = await recordDecision(state, gate, verdict).catch(reasonOf);
  const unrecorded = 'code' in written ? written : await written.sync().then(() => undefined, reasonOf);
  if (permit && !unrecorded) return permit;

  if (permit && unrecorded && unrecorded !== written) {
    // The log holds the decision to allow all the same, so record that nothing ran.
    const failure = { kind: 'failure', code: EXIT.unrecorded, reason: unrecorded, started: false } as const;
    record(gate.log, await endRecord(state, gate, failure, 0));
  } else if (permit && unrecorded && unrecorded.code !== 'audit-failed') {
    // The text could not be masked, so the decision was never written.
    await recordDecision(state, gate, denial(unrecorded)).catch(() => undefined);
  }
  const reasons = [...(unrecorded ? [unrecorded] : []), ...(permit ? [] : verdict.reasons)];
  return {
    kind: 'refused',
    requestId,
    verdict: { ...verdict, decision: 'deny', reasons },
    exitCode: exitFor(reasons[0]),
    // ansible blames the folder's permissions for any failure of this step, and adds only its stdout.
    ...(makesTaskFolder(commandOf(state.ruling?.plan)) && { hidesStderr: true }),
  };
}

/** Returns the final verdict. `state.ruling` is then the ruling that it rests on. */
async function decide(state: RequestState, gate: GateContext): Promise<Verdict> {
  const ruling = await assess(state, gate);
  const { verdict } = ruling;
  if (verdict.decision !== 'ask') return verdict;

  const { policy } = gate;
  const means = meansToAsk(state.incoming, gate);
  if (means) {
    const { hold } = await import('./hold.ts');
    return means.approvals.holding(ruling.request.caller, policy, () => hold({ state, gate, ...means }, ruling));
  }
  const why = state.incoming.waiting
    ? 'the policy names no approver'
    : 'approvals need the hopgate service, which this gateway does not use';
  const unavailable: Reason = {
    code: 'approval-unavailable',
    message: `this needs approval, and ${why}`,
    try: "ask this gateway's operator to run it, or to allow it",
  };
  return { ...verdict, decision: 'deny', reasons: [unavailable, ...verdict.reasons] };
}

function stoppedBeforeStart({ incoming }: RequestState): Failure | undefined {
  const stopped = incoming.stopped?.();
  return stopped && { ...stopped, started: false };
}

/**
 * While the request waited to be judged and recorded, its client may have left, its agent or grant may have ended, or the policy
 * may have been reloaded.
 */
async function runIfStillValid(
  permit: Permit,
  execute: Executor,
  state: RequestState,
  gate: GateContext,
): Promise<RunResult> {
  const reason = await permit.recheck();
  const stopped = stoppedBeforeStart(state);
  if (stopped) return stopped;
  if (reason) return { kind: 'failure', code: EXIT.denied, reason, started: false };
  try {
    return await execute(permit);
  } catch (error) {
    traceFault(state, gate, error);
    return { kind: 'failure', code: EXIT.unreachable, reason: reasonOf(error), started: permit.started };
  }
}

/** Only a command is recorded: the output of a transfer or of git is no text. */
function recordingOf({ request, policy, plan, kind, running }: Ruling): string | undefined {
  if (!DOORS[request.door].seesOutput || plan?.kind !== 'command' || kind === 'transfer') return undefined;
  return running?.wantsRecording ? `${recordingsFolder(policy)}/${request.id}.cast` : undefined;
}

function trace({ requestId, incoming, caller }: RequestState, gate: GateContext, step: string): void {
  gate.debug?.(`request ${requestId} door=${incoming.door} agent=${caller?.agent ?? '-'} ${step}`);
}

function traceFault(state: RequestState, gate: GateContext, error: unknown): void {
  if (gate.debug && !(error instanceof Refusal))
    trace(state, gate, `had an internal error\n${formatStack(error).trimEnd()}`);
}
