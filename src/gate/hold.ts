import { setTimeout as sleep } from 'node:timers/promises';
import { describeAction, type ActionDetail } from '../approvals/action.ts';
import { POLL_MS, type Approvals } from '../approvals/approvals.ts';
import { isConversation } from '../approvals/grants.ts';
import { countedVotes, isApproved } from '../approvals/quorum.ts';
import type { ApprovalRequest } from '../approvals/store.ts';
import { Refusal, type Reason } from '../model/reasons.ts';
import type { Decision } from '../model/verdict.ts';
import { LATE_INPUT, type Waiting } from './incoming-request.ts';
import { assess, callerOf, readWhole, type Assessment } from './assess.ts';
import type { GateContext } from './context.ts';
import type { Ruling } from './gate.ts';
import { decisionRecord, type RequestState } from './records.ts';
import { newRequestId } from './request-id.ts';

/** How long stdin may stay silent before the action is taken to have no input. */
const MOMENT_MS = 1000;
const INPUT_POLL_MS = 10;

interface Hold {
  readonly state: RequestState;
  readonly gate: GateContext;
  readonly approvals: Approvals;
  readonly waiting: Waiting;
}

function ruling(assessment: Assessment, decision: Decision, reason: Reason): Ruling {
  const { verdict } = assessment.judgement;
  return { assessment, verdict: { ...verdict, decision, reasons: [reason, ...verdict.reasons] } };
}

/** Takes a request whose verdict is ask to its end: run under a grant or an approval, denied, or left waiting. */
export async function hold(context: Hold, first: Assessment): Promise<Ruling> {
  const { state, gate } = context;
  let deadline: number | undefined;
  // Each turn is for one policy. A reload starts another, so whatever runs was judged by the policy then in force.
  for (let assessment = first; ; assessment = await assess(state, gate)) {
    const { verdict } = assessment.judgement;
    state.approvalRef = undefined;
    if (verdict.decision !== 'ask') return { verdict, assessment };
    const granted = await underGrant(context, assessment);
    if (granted) return granted;
    if (isConversation(assessment.judgement)) return needsGrant(assessment);

    await bindInput(context, assessment);
    deadline ??= performance.now() + assessment.policy.approvals.waitSeconds * 1000;
    const answer = gate.policy === assessment.policy ? await awaitApproval(context, assessment, deadline) : undefined;
    if (answer) return answer;
  }
}

async function underGrant({ state, approvals }: Hold, assessment: Assessment): Promise<Ruling | undefined> {
  const { request, judgement, policy } = assessment;
  const grant = await approvals.grantFor(request.caller, judgement, policy);
  if (!grant) return undefined;
  state.grantEnds = grant.expiresAt;
  state.approvalRef = { grantId: grant.id, approvers: countedVotes(grant, policy) };
  return ruling(assessment, 'allow', { code: 'approved', message: `the grant ${grant.id} covers this` });
}

function needsGrant(assessment: Assessment): Ruling {
  const { kind, plan, questions } = assessment.judgement;
  const targets = [...new Set(questions.flatMap((question) => question.targets))].join(',');
  const terms = plan?.transfer ? '--transfers' : kind === 'shell' ? '--shell' : "--allow '**'";
  return ruling(assessment, 'deny', {
    code: 'grant-required',
    message: 'this needs approval, and an approval cannot be bound to a conversation that has not happened yet',
    try: `ssh hopgate@GATEWAY request --targets ${targets} ${terms} --for 30m`,
  });
}

/** Stdin is part of the action. If any arrives, all of it is read before anybody is asked. */
async function bindInput({ state, waiting }: Hold, { policy, judgement }: Assessment): Promise<void> {
  const { place } = judgement.plan ?? {};
  if (state.input ?? state.script ?? (place?.kind === 'remote' && place.via?.stdin === 'none')) return;
  for (let waited = 0; waited < MOMENT_MS && waiting.input() === 'silent'; waited += INPUT_POLL_MS)
    await sleep(INPUT_POLL_MS);
  const open = waiting.input() === 'silent';
  state.input = { open, bytes: open ? Buffer.alloc(0) : await readWhole(state.incoming, policy, 'inputBytes') };
}

/** Finds the request for this action, or makes one. */
async function open({ state, approvals }: Hold, assessment: Assessment): Promise<[ApprovalRequest, ActionDetail]> {
  const { request, policy } = assessment;
  const stdin = state.script ?? state.input?.bytes ?? Buffer.alloc(0);
  const { digest, detail } = describeAction({
    ...assessment,
    stdin,
    account: state.incoming.account,
    pinsOf: approvals.pinsOf,
  });
  // The first request of a session takes the session's own id, so that an agent sees only one.
  const id = (await approvals.store.get(request.id)) ? newRequestId(new Date()) : request.id;
  const stored = await approvals.ask({ id, digest, caller: request.caller, detail, stdin }, policy);
  state.approvalRef = { approvalId: stored.id };
  return [stored, detail];
}

/** Records that the request waits, and tells the caller. */
function beginWait({ state, gate, waiting }: Hold, { policy, judgement }: Assessment, id: string): void {
  gate.log.write(decisionRecord(state, judgement.verdict, policy));
  const { waitSeconds } = policy.approvals;
  if (waitSeconds > 0)
    waiting.say(`hopgate: this needs approval; waiting up to ${waitSeconds} seconds (request ${id})\n`);
}

function stillWaiting(assessment: Assessment, id: string, message: string, instead: string): Ruling {
  return ruling(assessment, 'ask', { code: 'approval-pending', message: `request ${id} ${message}`, try: instead });
}

/** Undefined if the policy has changed meanwhile. */
async function awaitApproval(context: Hold, assessment: Assessment, deadline: number): Promise<Ruling | undefined> {
  const { state, gate, approvals } = context;
  const { policy } = assessment;
  checkCaller(context);
  const [opened, { requirements }] = await open(context, assessment);
  const { id } = opened;
  const answered = opened.state !== 'open' || isApproved(opened, requirements, policy);
  if (!answered) beginWait(context, assessment, id);
  for (let stored = opened; ; stored = (await approvals.store.get(id)) ?? { ...stored, state: 'void' }) {
    // Nobody should be left to approve an action whose input is known to be missing.
    if (hasLateInput(context))
      await approvals.store.change(id, { from: 'open', to: 'void', reason: LATE_INPUT.message }, Date.now());
    checkCaller(context);
    if (gate.policy !== policy) return undefined;

    const { closedBy, reason, expiresAt } = stored;
    if (stored.state === 'denied') {
      const message = `${closedBy ?? 'an approver'} denied request ${id}${reason ? `: ${reason}` : ''}`;
      return ruling(assessment, 'deny', { code: 'approval-denied', message });
    }
    if (stored.state !== 'open' || expiresAt <= Date.now()) {
      const why = stored.state === 'spent' ? 'was approved once, and an identical request has used that' : 'has lapsed';
      const lost = stillWaiting(assessment, id, why, 'the same command again, to ask anew');
      // A session that found its answer there has never waited, so it has no record yet.
      if (answered) gate.log.write(decisionRecord(state, lost.verdict, policy));
      return lost;
    }
    if (isApproved(stored, requirements, policy)) {
      if (!(await approvals.store.change(id, { from: 'open', to: 'spent' }, Date.now()))) {
        await sleep(POLL_MS);
        continue;
      }
      checkCaller(context);
      const approvers = countedVotes(stored, policy);
      state.approvalRef = { approvalId: id, approvers };
      return ruling(assessment, 'allow', {
        code: 'approved',
        message: `${approvers.join(' and ')} approved request ${id}`,
      });
    }
    if (performance.now() >= deadline) {
      return stillWaiting(
        assessment,
        id,
        'has no answer yet',
        `ssh hopgate@GATEWAY wait ${id}, then the same command again`,
      );
    }
    await sleep(POLL_MS);
  }
}

function hasLateInput({ state, waiting }: Hold): boolean {
  return state.input?.open === true && waiting.input() === 'arrived';
}

/** An approval is not spent on a caller who has gone, expired or been revoked, or whose input has changed. */
function checkCaller(context: Hold): void {
  callerOf(context.state, context.gate);
  if (hasLateInput(context)) throw new Refusal(LATE_INPUT.code, LATE_INPUT.message, { try: LATE_INPUT.try });
  if (context.waiting.cancelled.aborted)
    throw new Refusal('session-ended', 'the session ended while it was being held');
}
