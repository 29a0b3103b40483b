import { pathsOfGrant } from '../approvals/approvals.ts';
import { needsGrantOnly } from '../approvals/grants.ts';
import { countedVotes, isApproved, requirementsOf } from '../approvals/quorum.ts';
import { FILES_CHANGED, INPUT_GONE, type ApprovalRequest } from '../approvals/store.ts';
import type { Ruling } from '../judge/ruling.ts';
import { queryLine } from '../model/address.ts';
import { Alarm } from '../model/alarm.ts';
import { ModuleSearch } from '../model/ansible.ts';
import { Refusal, type Reason } from '../model/reasons.ts';
import type { Decision, Verdict } from '../model/verdict.ts';
import { assess } from './assess.ts';
import { callerOf, msLeftFor } from './caller.ts';
import { grantAfterPause, grantForPlaybook, lateInputOnceRunning } from './conversation.ts';
import { expectEdits } from './edit-results.ts';
import { grantRequired, grantRequiredOf, transfersRequest } from './grant-request.ts';
import { ASK_ANEW } from './guidance.ts';
import { digestsOf, readWhole, refuseMarkers } from './held-input.ts';
import { callerLeft, LATE_INPUT } from './incoming-request.ts';
import { isAsShown, openRequest, withFiles, type Hold } from './open-request.ts';
import { recordDecision } from './records.ts';

/** How long stdin may stay silent before the action is taken to have no input. */
const INPUT_WAIT_MS = 1000;

/** An approval that cannot be spent has just been closed, or its agent revoked. This gateway hears of that by then. */
const RETRY_MS = 500;

function verdictOf({ verdict }: Ruling, decision: Decision, reason: Reason): Verdict {
  return { ...verdict, decision, reasons: [reason, ...verdict.reasons] };
}

/** The agent does not write ansible's commands, so it gets no hints on rewriting them. */
function refusalOf(ruling: Ruling, reason: Reason): Verdict {
  const verdict = verdictOf(ruling, 'deny', reason);
  if (ruling.asking.conversation !== 'ansible') return verdict;
  return { ...verdict, reasons: verdict.reasons.map((each) => (each === reason ? each : { ...each, try: undefined })) };
}

/** Takes a request whose verdict is ask to its end: run under a grant or an approval, denied, or left waiting. */
export async function hold(context: Hold, first: Ruling): Promise<Verdict> {
  const { state, gate } = context;
  let deadline: number | undefined;
  // Each turn is for one policy and one version of the files. A reload starts another, so whatever runs was judged by
  // the policy then in force.
  for (let ruling = first; ; ruling = await assess(state, gate)) {
    const { verdict } = ruling;
    state.approvalRef = undefined;
    state.edits?.release();
    if (verdict.decision !== 'ask') return verdict;
    const granted = await underGrant(context, ruling);
    if (granted) return granted;
    const needsGrant = await bindOrRefuse(context, ruling);
    if (needsGrant) return refusalOf(ruling, needsGrant);

    if (gate.policy !== ruling.policy) continue;
    checkCaller(context);
    const { changes } = context.approvals.watch;
    const opened = await openRequest(context, ruling);
    if ('repeatGrant' in opened) return underRepeatGrant(context, ruling, opened.repeatGrant);
    deadline ??= performance.now() + ruling.policy.approvals.waitSeconds * 1000;
    const answer = await awaitApproval(context, ruling, opened.request, deadline, changes);
    if (answer) return answer;
  }
}

async function underGrant(context: Hold, ruling: Ruling): Promise<Verdict | undefined> {
  const { state, approvals } = context;
  const grants = await approvals.grantsFor(ruling, state.incoming.ownFiles);
  const [grant] = grants;
  if (!grant) return undefined;
  const edits = ruling.asking.files.filter(({ kind }) => kind === 'edit');
  await withFiles(
    context,
    ruling,
    (snapshot) => {
      expectEdits(state, ruling, snapshot);
    },
    edits,
  );
  state.approvalRef = { grantId: grant.id, approvers: countedVotes(grant, ruling.policy) };
  // A transfer may reach what any of them names.
  const used = ruling.plan?.kind === 'transfer' ? grants : [grant];
  state.granted = { grants: used.map(pathsOfGrant), request: transfersRequest(ruling) };
  const ids = used.map(({ id }) => id).join(', ');
  const message = used.length > 1 ? `the grants ${ids} cover this` : `the grant ${ids} covers this`;
  return verdictOf(ruling, 'allow', { code: 'approved', message });
}

/** Binds stdin to the action. For a conversation that cannot be done, and the reason names the grant to ask for. */
async function bindOrRefuse(context: Hold, ruling: Ruling): Promise<Reason | undefined> {
  const { state, waiting } = context;
  const { conversation } = ruling.asking;
  if (needsGrantOnly(ruling) || conversation === 'server') return grantRequiredOf(ruling, waiting);
  // ansible's input is read too: it reports a pipe that closes early as a lost connection, and drops the reason.
  const input = await bindInput(context, ruling);
  if (conversation === 'ansible') {
    const search = new ModuleSearch();
    search.next(state.approvedStdin?.bytes ?? Buffer.alloc(0));
    state.ansibleModule = search.name;
    return grantForPlaybook(ruling);
  }
  if (conversation === 'relay' && input !== 'whole') return grantRequired(ruling);
  if (input === 'silent') state.lateInput = lateInputOnceRunning(ruling);
  return input === 'paused' ? grantAfterPause(ruling) : undefined;
}

/** Stdin is part of the action. If any arrives, all of it is read before anybody is asked. */
async function bindInput({ state, waiting }: Hold, ruling: Ruling): Promise<'whole' | 'silent' | 'paused'> {
  const { policy, plan, asking } = ruling;
  const { place } = plan ?? {};
  if (state.approvedStdin ?? state.script ?? (place?.kind === 'remote' && place.via?.stdin === 'none'))
    return state.approvedStdin?.open ? 'silent' : 'whole';
  if (waiting.input() === 'silent') {
    const alarm = new Alarm();
    void waiting.silenceEnded?.then(alarm.ring);
    await alarm.sleep(INPUT_WAIT_MS, waiting.cancelled);
  }
  const open = waiting.input() === 'silent';
  const pauseSeconds = asking.conversation === 'relay' ? INPUT_WAIT_MS / 1000 : policy.limits.inputPauseSeconds;
  const bytes = open ? Buffer.alloc(0) : await readWhole(state, policy, 'inputBytes', pauseSeconds);
  if (!bytes) return 'paused';
  state.approvedStdin = { open, bytes };
  state.stdinDigests = await digestsOf(bytes, policy);
  await refuseMarkers(bytes);
  return open ? 'silent' : 'whole';
}

function underRepeatGrant(context: Hold, ruling: Ruling, grant: ApprovalRequest): Verdict {
  const { state } = context;
  checkCaller(context);
  state.approvalRef = { grantId: grant.id, approvers: countedVotes(grant, ruling.policy) };
  state.isRepeat = true;
  const message = `the grant ${grant.id} covers repeats of request ${grant.repeatOf ?? ''}`;
  return verdictOf(ruling, 'allow', { code: 'approved', message });
}

/** Records that the request waits, and tells the caller. */
async function beginWait({ state, gate, waiting }: Hold, { policy, verdict }: Ruling, id: string): Promise<void> {
  const message = `request ${state.outdated ?? ''} has lapsed: ${FILES_CHANGED}. Request ${id} shows it as it is now`;
  const outdated: Reason[] = state.outdated === undefined ? [] : [{ code: 'approval-outdated', message }];
  state.outdated = undefined;
  await recordDecision(state, gate, { ...verdict, reasons: [...outdated, ...verdict.reasons] });
  if (outdated.length > 0) waiting.say(`hopgate: ${message} (approval-outdated)\n`);
  const { waitSeconds } = policy.approvals;
  if (waitSeconds > 0)
    waiting.say(`hopgate: this needs approval; waiting up to ${waitSeconds} seconds (request ${id})\n`);
}

function stillWaiting(ruling: Ruling, id: string, message: string, instead: string): Verdict {
  return verdictOf(ruling, 'ask', { code: 'approval-pending', message: `request ${id} ${message}`, try: instead });
}

/** Waits for an answer, and spends the approval if one is given. Undefined if the policy or a file has changed meanwhile.
 * `changes` is the store's count from before the request was read. */
async function awaitApproval(
  context: Hold,
  ruling: Ruling,
  opened: ApprovalRequest,
  deadline: number,
  changes: number | undefined,
): Promise<Verdict | undefined> {
  const { state, gate, approvals, waiting } = context;
  const { policy } = ruling;
  const { watch, store } = approvals;
  const requirements = requirementsOf(ruling.asking.rules);
  const { id } = opened;
  state.approvalRef = { approvalId: id };
  const answered = opened.state !== 'open' || isApproved(opened, requirements, policy);
  if (!answered) await beginWait(context, ruling, id);
  const verdict = await watch.following(id, async (alarm) => {
    if (state.approvedStdin?.open) void waiting.silenceEnded?.then(alarm.ring);
    if (watch.changes !== changes) alarm.ring();
    for (let stored = opened; ; stored = await readAgain(context, stored)) {
      const isSpendable =
        stored.state === 'open' && stored.expiresAt > watch.now() && isApproved(stored, requirements, policy);
      // This takes time, so all else is checked after it.
      if (isSpendable && !(await isAsShown(context, ruling, stored))) {
        if (state.outdated === id) return undefined;
        continue;
      }
      const now = watch.now();
      // The request lacks the input that has now arrived, so it must not stay open for approval.
      if (hasLateInput(context)) {
        const withdrawn = { from: 'open', to: 'void', reason: LATE_INPUT.message } as const;
        await approvals.inTurn(opened.agent, () => store.change(id, withdrawn, now));
      }
      checkCaller(context);
      if (gate.policy !== policy) return undefined;
      const closed = ifClosed(ruling, stored, now);
      // The session that used the approval may have put a grant for repeats in force.
      if (stored.state === 'spent' && (await approvals.repeatGrantFor(ruling, opened.digest))) return undefined;
      if (closed) return closed;
      // Here the approval is spent. The database lets only one request make this change, at any gateway.
      if (isSpendable && (await store.change(id, { from: 'open', to: 'spent', ifVotes: stored.votes }, now)))
        return underApproval(context, ruling, stored);
      const left = deadline - performance.now();
      if (!isSpendable && left <= 0) {
        const instead = queryLine(state.incoming.gateway, ['wait', id]);
        return stillWaiting(ruling, id, 'has no answer yet; wait for it, then run the same command again', instead);
      }
      const ms = isSpendable ? RETRY_MS : Math.min(left, stored.expiresAt - now, msLeftFor(state, gate));
      await alarm.sleep(ms, waiting.cancelled);
    }
  });
  // A session whose request was already answered has never waited, so it has no record yet.
  if (answered && verdict?.decision === 'ask') await recordDecision(state, gate, verdict);
  return verdict;
}

async function readAgain(context: Hold, before: ApprovalRequest): Promise<ApprovalRequest> {
  const { approvals } = context;
  const { watch, store, revocations } = approvals;
  // A caller who has gone, or was revoked, does not wait for the database.
  if (!hasLateInput(context)) checkCaller(context);
  await watch.check();
  return approvals.inTurn(before.agent, async () => {
    const stored = await store.get(before.id);
    // This gateway may not have heard of the revocation yet.
    if (stored?.reason === 'revoked') await revocations.refresh(store);
    return stored ?? { ...before, state: 'void' };
  });
}

function ifClosed(ruling: Ruling, stored: ApprovalRequest, now: number): Verdict | undefined {
  const { id, state, closedBy, reason, expiresAt } = stored;
  if (state === 'denied') {
    const message = `${closedBy ?? 'an approver'} denied request ${id}${reason ? `: ${reason}` : ''}`;
    return verdictOf(ruling, 'deny', { code: 'approval-denied', message });
  }
  if (state === 'open' && expiresAt > now) return undefined;
  const lapsed = reason === INPUT_GONE || reason === FILES_CHANGED ? `has lapsed: ${reason}` : 'has lapsed';
  const why = state === 'spent' ? 'was approved once, and an identical request has used that' : lapsed;
  return stillWaiting(ruling, id, why, ASK_ANEW);
}

function underApproval(context: Hold, ruling: Ruling, spent: ApprovalRequest): Verdict {
  checkCaller(context);
  const approvers = countedVotes(spent, ruling.policy);
  context.state.approvalRef = { approvalId: spent.id, approvers };
  const message = `${approvers.join(' and ')} approved request ${spent.id}`;
  return verdictOf(ruling, 'allow', { code: 'approved', message });
}

function hasLateInput({ state, waiting }: Hold): boolean {
  return state.approvedStdin?.open === true && waiting.input() === 'arrived';
}

/** An approval is not spent on a caller who has gone, expired or been revoked, or whose input has changed. */
function checkCaller(context: Hold): void {
  callerOf(context.state.incoming, context.gate, context.state);
  if (hasLateInput(context)) throw new Refusal(LATE_INPUT.code, LATE_INPUT.message, { try: LATE_INPUT.try });
  if (context.waiting.cancelled.aborted) throw callerLeft();
}
