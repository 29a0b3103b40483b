/* What a yes or a withdrawal does to a request. The store applies it to the request as it is in that transaction. */
import type { Policy } from '../policy/policy.ts';
import { MASK } from '../secrets/hide.ts';
import { awaitsAnswer, detailOf } from './approvals.ts';
import { isApproved } from './quorum.ts';
import { repeatGrant } from './repeats.ts';
import type { ApprovalRequest, VoteChange } from './store.ts';

export interface Act {
  readonly approver: string;
  readonly policy: Policy;
  readonly now: number;
  /** For `--for`: the time, and the id and the masked command for the grant that it may make. */
  readonly repeats?: { readonly seconds: number; readonly id: string; readonly command: string };
}

/**
 * Whether this approver can see the whole request, or could before a denial dropped its input, its preview and the secrets
 * in its text. A grant is applied from its stored terms, so those must be whole for everybody.
 */
export function isShownTo(approver: string, request: ApprovalRequest): boolean {
  const denier = request.reopenedFrom ?? (request.state === 'denied' ? request.closedBy : undefined);
  if (request.state !== 'denied' && denier === undefined) return true;
  const detail = detailOf(request);
  const hasText = !request.detail.includes(MASK);
  if (detail.kind === 'grant') return hasText;
  return approver === denier || request.votes.includes(approver) || (hasText && !detail.stdinBytes && !detail.files);
}

/** To take back one's own denial leaves the others' votes. To overrule another's needs every vote anew. */
function reversal({ votes, closedBy }: ApprovalRequest, { approver, policy, now }: Act): VoteChange {
  return {
    from: 'denied',
    to: 'open',
    expiresAt: now + policy.approvals.expireSeconds * 1000,
    votes: closedBy === approver ? votes.filter((each) => each !== approver) : [],
    repeatVotes: [],
  };
}

/** Adds a `--for` vote. Only those count toward the grant, so that nobody's plain yes is widened. */
function withRepeats(
  request: ApprovalRequest,
  change: VoteChange,
  { approver, policy, now, repeats }: Act,
): VoteChange {
  const detail = detailOf(request);
  if (!repeats || detail.kind !== 'action') return change;
  const votes = [...(change.repeatVotes ?? request.repeatVotes ?? []), { approver, seconds: repeats.seconds }];
  if (!isApproved({ votes: votes.map((vote) => vote.approver) }, detail.requirements, policy))
    return { ...change, repeatVotes: votes };
  const grant = repeatGrant(request, detail, { ...repeats, now, votes });
  const expiresAt = Math.max(change.expiresAt ?? request.expiresAt, grant.expiresAt);
  // The votes are used up, so that one person cannot bring a revoked grant back with another's vote.
  return { ...change, expiresAt, repeatVotes: [], grant };
}

/** Undefined if the yes adds nothing. */
export function effectOfYes(request: ApprovalRequest, act: Act): VoteChange | undefined {
  const { approver, policy, now, repeats } = act;
  const isDenied = request.state === 'denied';
  const start: VoteChange = isDenied ? reversal(request, act) : { from: 'open', to: 'open' };
  if (!isShownTo(approver, request)) return isDenied ? start : undefined;
  const detail = detailOf(request);
  const votes = [...new Set([...(start.votes ?? request.votes), approver])];
  const waits = isDenied || awaitsAnswer(request, policy);
  const completes = waits && isApproved({ votes }, detail.requirements, policy);
  const isNew = repeats
    ? !request.repeatVotes?.some((vote) => vote.approver === approver)
    : completes || (waits && !request.votes.includes(approver));
  if (!isNew && !isDenied) return undefined;
  if (!completes) return withRepeats(request, { ...start, votes }, act);
  // The clock starts now.
  const seconds = detail.kind === 'grant' ? detail.seconds : policy.approvals.expireSeconds;
  const to = detail.kind === 'grant' ? 'granted' : 'open';
  return withRepeats(request, { ...start, votes, to, expiresAt: now + seconds * 1000 }, act);
}

/** Undefined unless the request has this approver's own denial or yes. */
export function effectOfWithdrawal(request: ApprovalRequest, act: Act): VoteChange | undefined {
  const { approver, policy, now } = act;
  const { state } = request;
  if (state === 'denied' && request.closedBy === approver) return reversal(request, act);
  // Under another's denial too, since the yes would count again once that is lifted.
  if (!request.votes.includes(approver)) return undefined;
  return {
    from: state,
    to: state,
    // A grant for repeats may have kept it open for longer.
    expiresAt: Math.min(request.expiresAt, now + policy.approvals.expireSeconds * 1000),
    votes: request.votes.filter((each) => each !== approver),
    repeatVotes: request.repeatVotes?.filter((vote) => vote.approver !== approver),
  };
}
