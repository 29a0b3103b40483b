import { detailOf } from '../approvals/approvals.ts';
import { secretSourcesOf } from '../approvals/masked-detail.ts';
import { describeRequirements, isApproved, mayAnswer } from '../approvals/quorum.ts';
import { INPUT_GONE, type ApprovalRequest } from '../approvals/store.ts';
import type { ApprovalRecord } from '../audit/record.ts';
import { HIDE } from '../gate/masking.ts';
import { newRequestId } from '../gate/request-id.ts';
import { Refusal } from '../model/reasons.ts';
import { visible } from '../model/text.ts';
import { APPROVERS, type Approver } from './approver.ts';
import { approvalsOf, QueryUsageError, type Answer, type Query } from './commands/command.ts';
import { summarise } from './commands/show.ts';
import type { Service } from './service.ts';

/* What approvers can do, whether over SSH or in the console. Each may throw a Refusal or a Misuse. */

export type ApproverContext = Pick<Query<Approver>, 'who' | 'service'>;

/** A yes or a no to one request. */
export interface Vote {
  readonly id: string;
  readonly reason?: string;
  /** The digest of the action that the approver was shown. */
  readonly digest?: string;
}

export const MAX_REASON = 2000;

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

/** The record comes first: an answer that cannot be recorded is not given. */
async function recordAnswer(
  { who, service }: ApproverContext,
  action: ApprovalRecord['action'],
  about: ApprovalRequest,
  reason?: string,
): Promise<void> {
  const ids = about.kind === 'grant' ? { grantId: about.id } : { approvalId: about.id };
  const masked = reason && (await withoutSecrets(service, reason, about));
  const { log } = service;
  log.write({
    event: 'approval',
    action,
    requestId: newRequestId(new Date()),
    agent: about.agent,
    instance: about.instance,
    ...ids,
    ...who,
    reason: masked,
  });
  await log.sync();
}

export async function waitingRequests(service: Service): Promise<ApprovalRequest[]> {
  const approvals = approvalsOf(service);
  const open = await approvals.store.list('open', await approvals.now());
  return open.filter((each) => each.kind === 'grant' || !isApproved(each, detailOf(each).requirements, service.policy));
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

export async function approve(actor: ApproverContext, vote: Vote): Promise<Answer> {
  const { who, service } = actor;
  const approvals = approvalsOf(service);
  const { store } = approvals;
  const before = await answerable(actor, vote);
  if (!('id' in before)) return before;
  const { id } = before;
  if (before.kind === 'action' && !(await store.hasInput(id))) {
    await store.change(id, { from: 'open', to: 'void', reason: INPUT_GONE }, await approvals.now());
    return inputGone(id);
  }
  await recordAnswer(actor, 'approve', before, vote.reason);
  const now = await approvals.now();
  const stored = (await store.vote(id, who.approver, now)) ? await store.get(id) : undefined;
  if (!stored) return failure(`request ${id} has just been closed`);
  const detail = detailOf(stored);
  if (!isApproved(stored, detail.requirements, service.policy)) {
    return { stdout: `Counted. Request ${id} needs ${describeRequirements(detail.requirements)}.\n` };
  }
  // The clock starts now. If an action's agent was waiting, it may have spent the approval already.
  const seconds = detail.kind === 'grant' ? detail.seconds : service.policy.approvals.expireSeconds;
  const change = {
    from: 'open',
    to: detail.kind === 'grant' ? 'granted' : 'open',
    expiresAt: now + seconds * 1000,
  } as const;
  if (!(await store.change(id, change, now)) && !['spent', 'granted'].includes((await store.get(id))?.state ?? '')) {
    return failure(`request ${id} has just been closed`);
  }
  return { stdout: `Approved: ${summarise(stored)}` };
}

export async function deny(actor: ApproverContext, vote: Vote): Promise<Answer> {
  const stored = await answerable(actor, vote);
  if (!('id' in stored)) return stored;
  await recordAnswer(actor, 'deny', stored, vote.reason);
  const reason = vote.reason && (await withoutSecrets(actor.service, vote.reason, stored));
  const change = { from: 'open', to: 'denied', closedBy: actor.who.approver, reason } as const;
  const approvals = approvalsOf(actor.service);
  const done = await approvals.store.change(stored.id, change, await approvals.now());
  return done
    ? { stdout: `Denied: ${summarise(stored)}` }
    : failure(`request ${stored.id} has just been used or closed`);
}
