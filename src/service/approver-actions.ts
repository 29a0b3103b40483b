import { awaitsAnswer, detailOf } from '../approvals/approvals.ts';
import { secretSourcesOf } from '../approvals/masked-detail.ts';
import { describeRequirements, isApproved, mayAnswer } from '../approvals/quorum.ts';
import { INPUT_GONE, type ApprovalRequest, type Change } from '../approvals/store.ts';
import type { AuditLog } from '../audit/log.ts';
import type { ApprovalRecord } from '../audit/record.ts';
import { reasonOf, record } from '../gate/context.ts';
import { HIDE } from '../gate/masking.ts';
import { newRequestId } from '../gate/request-id.ts';
import { Refusal, type Reason } from '../model/reasons.ts';
import { visible } from '../model/text.ts';
import { within } from '../model/within.ts';
import { APPROVERS, type Approver } from './approver.ts';
import { approvalsOf, QueryUsageError, type Answer, type Query } from './commands/command.ts';
import { summarise } from './commands/show.ts';
import type { Service } from './service.ts';

/* What approvers can do, whether over SSH or in the console. Each may throw a Refusal or a QueryUsageError. */

export type ApproverContext = Pick<Query<Approver>, 'who' | 'service'>;

/** A yes or a no to one request. */
export interface Vote {
  readonly id: string;
  readonly reason?: string;
  /** The digest of the action that the approver was shown. */
  readonly digest?: string;
}

export const MAX_REASON = 2000;

/** How long a database that has just failed gets to say whether it took an answer. */
const SECOND_LOOK_MS = 1000;

type Withdrawable = 'approve' | 'deny' | 'lift' | 'undo';

export function failure(text: string): Answer {
  return { status: 1, stderr: `hopgate: ${visible(text)}\n` };
}

/** An approver's reason may quote the request's secrets, also those of its script, or have one of its own. */
async function withoutSecrets(service: Service, reason: string, about: ApprovalRequest): Promise<string> {
  const stdin = await approvalsOf(service).store.stdinOf(about.id);
  const { policy } = service;
  const sources = secretSourcesOf(detailOf(about), stdin?.toString('utf8', 0, policy.limits.scriptBytes));
  return service.runTask(HIDE, { text: reason, sources }, { name: APPROVERS, policy });
}

/** Follows the record of an answer or a lift that then did not take effect, under the same `requestId`. */
export function withdraw(log: AuditLog, entry: ApprovalRecord & { action: Withdrawable }, reason: Reason): void {
  record(log, { ...entry, action: `${entry.action}-failed`, reasons: [reason] });
}

interface Step {
  readonly action: 'approve' | 'deny';
  readonly about: ApprovalRequest;
  /** The approver's, masked. */
  readonly reason: string | undefined;
  /** Resolves to false if it changed nothing. */
  readonly change: (now: number) => Promise<boolean>;
  /** Whether the request has this answer. */
  readonly isIn: (request: ApprovalRequest) => boolean;
}

/** The record comes first: an answer that cannot be recorded is not given. False if the request has closed meanwhile. */
async function answer(
  { who, service }: ApproverContext,
  { action, about, reason, change, isIn }: Step,
): Promise<boolean> {
  const { id, kind, agent, instance } = about;
  const approvals = approvalsOf(service);
  const { log } = service;
  const ids = kind === 'grant' ? { grantId: id } : { approvalId: id };
  const requestId = newRequestId(new Date());
  const entry = { event: 'approval', action, requestId, agent, instance, ...ids, ...who, reason } as const;
  const changeOrFind = (now: number): Promise<boolean> =>
    change(now).catch(async (error: unknown) => {
      // A commit that seemed to fail may have counted.
      const found = await within(SECOND_LOOK_MS, approvals.store.get(id)).catch(() => undefined);
      if (typeof found === 'object' && isIn(found)) return true;
      throw error;
    });
  try {
    log.write(entry);
    await log.sync();
    if (await changeOrFind(await approvals.now())) return true;
  } catch (error) {
    withdraw(log, entry, reasonOf(error));
    throw error;
  }
  withdraw(log, entry, { code: 'already-answered', message: `request ${id} was answered or closed meanwhile` });
  return false;
}

/** The answers that are being given, by request, and the lifts. */
const turns = new Map<string | symbol, Promise<unknown>>();

/** Acts with one id take turns, so that the second of two identical ones is seen to be a repeat. */
export function inTurn(id: string | symbol, work: () => Promise<Answer>): Promise<Answer> {
  const turn = (turns.get(id) ?? Promise.resolve()).then(work, work).finally(() => {
    if (turns.get(id) === turn) turns.delete(id);
  });
  turns.set(id, turn);
  return turn;
}

export async function waitingRequests(service: Service): Promise<ApprovalRequest[]> {
  const approvals = approvalsOf(service);
  const open = await approvals.store.list('open', await approvals.now());
  return open.filter((each) => awaitsAnswer(each, service.policy));
}

function inputGone(id: string): Answer {
  return failure(`request ${id} cannot be approved: ${INPUT_GONE}. Its agent must ask anew`);
}

/** The request, if it is open and this approver may answer it. */
async function answerable(
  { who, service }: ApproverContext,
  { id, digest, reason = '' }: Vote,
): Promise<ApprovalRequest | Answer> {
  if (reason.length > MAX_REASON) throw new QueryUsageError(`a reason has ${MAX_REASON} characters at most`);
  const now = await approvalsOf(service).now();
  const stored = await approvalsOf(service).store.get(id);
  if (!stored) return failure(`there is no request ${id}`);
  if (stored.state === 'expired' || (stored.state === 'open' && stored.expiresAt <= now))
    return failure(`request ${id} has expired`);
  if (stored.state === 'void' && stored.reason === INPUT_GONE) return inputGone(id);
  if (stored.state !== 'open') return failure(`request ${id} is ${stored.state} already`);
  if (digest !== undefined && digest !== stored.digest) return failure(`request ${id} is not the one that was shown`);
  const { requirements } = detailOf(stored);
  if (mayAnswer(who.approver, requirements)) return stored;
  throw new Refusal('not-approver', `request ${id} needs ${describeRequirements(requirements)}`);
}

/** What this approver's yes changes besides the votes. Undefined if it adds nothing. */
function effectOfYes({ who, service }: ApproverContext, request: ApprovalRequest, now: number): Change | undefined {
  const { policy } = service;
  const detail = detailOf(request);
  const votes = [...new Set([...request.votes, who.approver])];
  if (!awaitsAnswer(request, policy)) return undefined;
  if (!isApproved({ ...request, votes }, detail.requirements, policy))
    return votes.length > request.votes.length ? { from: 'open', to: 'open' } : undefined;
  // The clock starts now.
  const seconds = detail.kind === 'grant' ? detail.seconds : policy.approvals.expireSeconds;
  return { from: 'open', to: detail.kind === 'grant' ? 'granted' : 'open', expiresAt: now + seconds * 1000 };
}

async function approveNow(actor: ApproverContext, vote: Vote): Promise<Answer> {
  const { who, service } = actor;
  const approvals = approvalsOf(service);
  const { store } = approvals;
  const about = await answerable(actor, vote);
  if (!('id' in about)) return about;
  const { id } = about;
  if (about.kind === 'action' && !(await store.hasInput(id))) {
    await store.change(id, { from: 'open', to: 'void', reason: INPUT_GONE }, await approvals.now());
    return inputGone(id);
  }
  const needs = `needs ${describeRequirements(detailOf(about).requirements)}`;
  if (!awaitsAnswer(about, service.policy))
    return {
      stdout: `Request ${id} is already approved, by ${visible(about.votes.join(' and '))}. Nothing has changed.\n`,
    };
  if (!effectOfYes(actor, about, 0))
    return { stdout: `You have already approved request ${id}. Nothing has changed: it ${needs}.\n` };

  let effect: Change | undefined;
  const done = await answer(actor, {
    action: 'approve',
    about,
    reason: vote.reason && (await withoutSecrets(service, vote.reason, about)),
    change: (now) => store.vote(id, who.approver, now, (request) => (effect = effectOfYes(actor, request, now))),
    isIn: ({ votes }) => effect !== undefined && votes.includes(who.approver) && !about.votes.includes(who.approver),
  });
  if (!done) return failure(`request ${id} has just been answered or closed`);
  if (effect?.expiresAt === undefined) return { stdout: `Counted. Request ${id} ${needs}.\n` };
  return { stdout: `Approved: ${summarise(about)}` };
}

async function denyNow(actor: ApproverContext, vote: Vote): Promise<Answer> {
  const { who, service } = actor;
  const about = await answerable(actor, vote);
  if (!('id' in about)) return about;
  const reason = vote.reason && (await withoutSecrets(service, vote.reason, about));
  const denial = { from: 'open', to: 'denied', closedBy: who.approver, reason } as const;
  const done = await answer(actor, {
    action: 'deny',
    about,
    reason,
    change: (now) => approvalsOf(service).store.change(about.id, denial, now),
    isIn: ({ state, closedBy }) => state === 'denied' && closedBy === who.approver,
  });
  return done ? { stdout: `Denied: ${summarise(about)}` } : failure(`request ${about.id} has just been used or closed`);
}

export function approve(actor: ApproverContext, vote: Vote): Promise<Answer> {
  return inTurn(vote.id, () => approveNow(actor, vote));
}

export function deny(actor: ApproverContext, vote: Vote): Promise<Answer> {
  return inTurn(vote.id, () => denyNow(actor, vote));
}
