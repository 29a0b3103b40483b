import { effectOfWithdrawal, effectOfYes, isShownTo, type Act } from '../approvals/answers.ts';
import { awaitsAnswer, detailOf } from '../approvals/approvals.ts';
import { describeRequirements, isApproved, mayAnswer } from '../approvals/quorum.ts';
import { whyNotRepeated } from '../approvals/repeats.ts';
import { INPUT_GONE, type ApprovalRequest, type VoteChange } from '../approvals/store.ts';
import { newRequestId } from '../gate/request-id.ts';
import { formatDuration } from '../model/duration.ts';
import { Refusal } from '../model/reasons.ts';
import {
  answer,
  failure,
  inTurn,
  repeatGrantOf,
  told,
  withoutSecrets,
  type ApproverContext,
} from './approver-actions.ts';
import { approvalsOf, QueryUsageError, type Answer } from './commands/command.ts';
import { summarise } from './commands/show.ts';

/* `approve`, `deny` and `withdraw`, whether over SSH or in the console. Each may throw a Refusal or a QueryUsageError. */

/** An answer to one request. */
export interface Vote {
  readonly id: string;
  readonly reason?: string;
  /** For a yes that also covers repeats. */
  readonly seconds?: number;
  /** What the console showed: the digest of the action, and who had denied it. */
  readonly shown?: { readonly digest: string; readonly deniedBy?: string };
}

export const MAX_REASON = 2000;

const NOT_SHOWN =
  'a denial dropped a part of it, which you cannot see. Once its agent has sent it again it is whole, and you can approve it';

function needs(request: ApprovalRequest): string {
  return `needs ${describeRequirements(detailOf(request).requirements)}`;
}

function describeGrant({ id, expiresAt }: Pick<ApprovalRequest, 'id' | 'expiresAt'>): string {
  return `GRANT ${id} covers exact repeats until ${new Date(expiresAt).toISOString()}; "revoke ${id}" ends it`;
}

/** Why a request takes no more answers, and what can still be done. Undefined if it is open or denied. */
async function whyClosed(
  { who, service }: ApproverContext,
  stored: ApprovalRequest,
  { seconds }: Vote,
): Promise<string | undefined> {
  const { id, state, reason, expiresAt, votes } = stored;
  const isUp = expiresAt <= approvalsOf(service).watch.now();
  if (state === 'expired' || (isUp && (state === 'open' || state === 'denied'))) return `request ${id} has expired`;
  if (state === 'open' || state === 'denied') return undefined;
  if (reason === INPUT_GONE) return `request ${id} cannot be approved: ${INPUT_GONE}. Its agent must ask anew`;
  if (state === 'void') return `request ${id} is void already`;
  const closed = `request ${id} is ${state} already${votes.includes(who.approver) ? ': you have already approved it' : ''}`;
  if (state === 'granted') return `${closed}. "revoke ${id}" ends it`;
  const grant = await repeatGrantOf(service, stored);
  const next = 'No grant was made: when the agent asks again, answer that request with --for';
  const more = grant ? describeGrant(grant) : seconds && next;
  return `${closed}. Its approval has been used${more ? `. ${more}` : ''}`;
}

/** The request, if it is open or denied and this approver may answer it. */
async function answerable(actor: ApproverContext, vote: Vote): Promise<ApprovalRequest | Answer> {
  const { id, shown, reason = '' } = vote;
  if (reason.length > MAX_REASON) throw new QueryUsageError(`a reason has ${MAX_REASON} characters at most`);
  const { store, watch } = approvalsOf(actor.service);
  await watch.check();
  const stored = await store.get(id);
  if (!stored) return failure(`there is no request ${id}`);
  const closed = await whyClosed(actor, stored, vote);
  if (closed !== undefined) return failure(closed);
  if (shown && shown.digest !== stored.digest) return failure(`request ${id} is not the one that was shown`);
  const { requirements } = detailOf(stored);
  if (mayAnswer(actor.who.approver, requirements)) return stored;
  throw new Refusal('not-approver', `request ${id} ${needs(stored)}`);
}

/** For an answer that has lost a race. */
async function tooLate(actor: ApproverContext, vote: Vote): Promise<Answer> {
  const stored = await approvalsOf(actor.service)
    .store.get(vote.id)
    .catch(() => undefined);
  const closed = stored && (await whyClosed(actor, stored, vote));
  return failure(closed ?? `request ${vote.id} has just been answered or closed, or its agent is revoked`);
}

function deniedAlready({ who }: ApproverContext, { id, closedBy = 'an approver' }: ApprovalRequest): Answer {
  const by = closedBy === who.approver ? ': you have already denied it' : `, by ${closedBy}`;
  return failure(`request ${id} is denied already${by}. Nothing has changed`);
}

/** A page that was loaded before the denial must not lift it. */
function missedDenial({ shown }: Vote, { state, closedBy }: ApprovalRequest): boolean {
  return state === 'denied' && shown !== undefined && shown.deniedBy !== closedBy;
}

/** Records the act, and then applies it. Undefined if it no longer does what the record says. */
async function apply(
  actor: ApproverContext,
  action: 'approve' | 'withdraw',
  about: ApprovalRequest,
  { reason, seconds }: Vote,
  effectOn: (request: ApprovalRequest, now: number) => VoteChange | undefined,
): Promise<VoteChange | undefined> {
  const { who, service } = actor;
  const { store, watch } = approvalsOf(service);
  const planned = effectOn(about, watch.now());
  const grantId = planned?.grant?.id;
  const deniedBy = planned?.to === 'denied' ? undefined : about.closedBy;
  const marked = ({ state, votes, repeatVotes, expiresAt }: ApprovalRequest): string =>
    JSON.stringify([state === 'denied', votes.includes(who.approver), seconds && [repeatVotes, expiresAt]]);
  let effect: VoteChange | undefined;
  const done = await answer(actor, {
    action,
    about,
    reason: reason && (await withoutSecrets(service, reason, about)),
    more: { ...(grantId && { grantId }), repeatSeconds: seconds, deniedBy },
    change: (now) =>
      store.vote(about.id, who.approver, now, (request) => {
        const wanted = request.closedBy === about.closedBy ? effectOn(request, now) : undefined;
        return (effect = wanted?.grant?.id === grantId ? wanted : undefined);
      }),
    isIn: (request) => effect !== undefined && marked(request) !== marked(about),
  });
  return done ? effect : undefined;
}

/** What `--for` asks for. Throws a Refusal if the time is too long. */
async function repeatsOf(
  { service }: ApproverContext,
  about: ApprovalRequest,
  seconds: number,
): Promise<Act['repeats'] | Answer> {
  const detail = detailOf(about);
  const { grantSeconds } = service.policy.limits;
  const why = whyNotRepeated(about, detail);
  if (why !== undefined)
    return failure(
      `--for cannot cover ${about.id}: ${why}. Nothing has changed; "approve ${about.id}" approves it once`,
    );
  if (seconds > grantSeconds)
    throw new Refusal('limit-exceeded', `a grant lasts ${grantSeconds} seconds at most (limits.grantSeconds)`);
  const grant = await repeatGrantOf(service, about);
  if (grant) return { stdout: told(`${sayRepeated(about)} Nothing has changed.`, `${describeGrant(grant)}.`) };
  return { seconds, id: newRequestId(new Date()), command: await withoutSecrets(service, detail.command, about) };
}

function sayRepeated({ id, votes }: ApprovalRequest): string {
  return `Request ${id} is already approved, by ${votes.join(' and ')}.`;
}

function unchanged({ who, service }: ApproverContext, about: ApprovalRequest): Answer {
  const { id, votes } = about;
  if (!isShownTo(who.approver, about)) return failure(`request ${id} cannot be approved yet: ${NOT_SHOWN}`);
  const own = votes.includes(who.approver) ? `You have already approved request ${id}. ` : '';
  const stands = awaitsAnswer(about, service.policy) ? `It ${needs(about)}.` : sayRepeated(about);
  return { stdout: told(`${own}Nothing has changed. ${stands}`) };
}

function sayReversed({ who }: ApproverContext, { state, closedBy, reason }: ApprovalRequest): string | false {
  if (state !== 'denied') return false;
  if (closedBy === who.approver) return 'Your denial is lifted.';
  return `This OVERRULES the denial by ${closedBy ?? 'an approver'}${reason ? `: ${reason}` : '.'}`;
}

function sayRepeats(about: ApprovalRequest, { grant, repeatVotes = about.repeatVotes }: VoteChange): string | false {
  if (grant) return `Once it has run, ${describeGrant(grant)}.`;
  const votes = (repeatVotes ?? []).map(({ approver, seconds }) => `${approver} (${formatDuration(seconds)})`);
  return (
    votes.length > 0 && `No grant for repeats was made: that ${needs(about)} with --for, and has ${votes.join(', ')}.`
  );
}

async function approveNow(actor: ApproverContext, vote: Vote): Promise<Answer> {
  const { who, service } = actor;
  const { store, watch } = approvalsOf(service);
  const about = await answerable(actor, vote);
  if (!('id' in about)) return about;
  const { id, kind, state, reopenedFrom } = about;
  if (missedDenial(vote, about)) return deniedAlready(actor, about);
  if (kind === 'action' && state === 'open' && reopenedFrom === undefined && !(await store.hasInput(id))) {
    await store.change(id, { from: 'open', to: 'void', reason: INPUT_GONE }, watch.now());
    return tooLate(actor, vote);
  }
  const repeats = vote.seconds === undefined ? undefined : await repeatsOf(actor, about, vote.seconds);
  if (repeats && !('seconds' in repeats)) return repeats;
  const { policy } = service;
  const effectOn = (request: ApprovalRequest, now: number): VoteChange | undefined =>
    effectOfYes(request, { approver: who.approver, policy, now, repeats });
  if (!effectOn(about, watch.now())) return unchanged(actor, about);

  const isShown = isShownTo(who.approver, about);
  // Where no yes is counted, the record must not have one.
  const effect = await apply(actor, isShown ? 'approve' : 'withdraw', about, vote, effectOn);
  if (!effect) return tooLate(actor, vote);
  const reversed = sayReversed(actor, about);
  if (!isShown) return { stdout: told(reversed, `Request ${id} waits again, without your yes: ${NOT_SHOWN}.`) };
  const outcome = isApproved({ votes: effect.votes ?? [] }, detailOf(about).requirements, policy)
    ? `Approved: ${summarise(about)}`
    : told(`Counted. Request ${id} ${needs(about)}.`);
  return { stdout: outcome + told(reversed, sayRepeats(about, effect)) };
}

async function denyNow(actor: ApproverContext, vote: Vote): Promise<Answer> {
  const { who, service } = actor;
  const about = await answerable(actor, vote);
  if (!('id' in about)) return about;
  if (about.state === 'denied') {
    const hasYes = about.closedBy !== who.approver && about.votes.includes(who.approver);
    return hasYes ? withdrawNow(actor, vote) : deniedAlready(actor, about);
  }
  const reason = vote.reason && (await withoutSecrets(service, vote.reason, about));
  const denial = { from: 'open', to: 'denied', closedBy: who.approver, reason } as const;
  const done = await answer(actor, {
    action: 'deny',
    about,
    reason,
    change: (now) => approvalsOf(service).store.change(about.id, denial, now),
    isIn: ({ state, closedBy }) => state === 'denied' && closedBy === who.approver,
  });
  if (!done) return tooLate(actor, vote);
  const undone = about.votes.length > 0 && `The yes of ${about.votes.join(' and ')} was not used.`;
  return { stdout: `Denied: ${summarise(about)}${told(undone)}` };
}

async function withdrawNow(actor: ApproverContext, vote: Vote): Promise<Answer> {
  const { who, service } = actor;
  const about = await answerable(actor, vote);
  if (!('id' in about)) return about;
  const { id, state, closedBy = 'an approver' } = about;
  const liftsDenial = state === 'denied' && about.closedBy === who.approver;
  if (liftsDenial && missedDenial(vote, about)) return deniedAlready(actor, about);
  const { policy } = service;
  const effectOn = (request: ApprovalRequest, now: number): VoteChange | undefined =>
    effectOfWithdrawal(request, { approver: who.approver, policy, now });
  if (!effectOn(about, 0)) {
    const way = state === 'denied' ? `"approve ${id}" overrules the denial by ${closedBy}` : `"deny ${id}" stops it`;
    return failure(`request ${id} has no answer of yours to withdraw; ${way}`);
  }
  const grant = await repeatGrantOf(service, about);
  const effect = await apply(actor, 'withdraw', about, vote, effectOn);
  if (!effect) return tooLate(actor, vote);
  const { votes = [], to } = effect;
  if (to === 'denied') return { stdout: told(`Withdrawn: your yes. Request ${id} stays denied, by ${closedBy}.`) };
  const stands = isApproved({ votes }, detailOf(about).requirements, policy)
    ? `is approved all the same, by ${votes.join(' and ')}; "deny ${id}" stops it`
    : 'waits again';
  const own = liftsDenial ? 'denial' : 'yes';
  return {
    stdout: told(`Withdrawn: your ${own}. Request ${id} ${stands}.`, grant && `The grant ${grant.id} has ended.`),
  };
}

export function approve(actor: ApproverContext, vote: Vote): Promise<Answer> {
  return inTurn(vote.id, () => approveNow(actor, vote));
}

export function deny(actor: ApproverContext, vote: Vote): Promise<Answer> {
  return inTurn(vote.id, () => denyNow(actor, vote));
}

export function withdrawAnswer(actor: ApproverContext, vote: Vote): Promise<Answer> {
  return inTurn(vote.id, () => withdrawNow(actor, vote));
}
