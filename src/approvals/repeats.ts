/* The grant that `approve --for` makes. It covers one exact action, by its digest, and has no patterns. */
import type { ActionDetail } from './action.ts';
import { summaryOf, type GrantDetail } from './grants.ts';
import type { ApprovalRequest, RepeatVote, VoteChange } from './store.ts';

/** Of the command, in the grant's terms. */
const COMMAND_SHOWN = 200;

/**
 * Equal for an action and its repeats, and never the digest of a request. An action's digest is `BASE` or
 * `BASE.LASTING.EDITED`. LASTING covers its scripts and where its edits lead, and EDITED the edited files' content. So a changed
 * script or a new link asks anew, while an append can be repeated on the file that it has changed.
 */
export function repeatDigest(digest: string): string {
  const [base = '', lasting = ''] = digest.split('.');
  return `repeats.${base}.${lasting}`;
}

/** Completes the sentence "Repeats cannot be granted, since". Undefined if they can. */
export function whyNotRepeated(request: ApprovalRequest, detail: ActionDetail | GrantDetail): string | undefined {
  if (detail.kind === 'grant') return 'it asks for a grant, which lasts as long as it says';
  if (detail.isPush) return 'it is a push';
  if (detail.marks?.includes('destructive')) return 'it is marked DESTRUCTIVE';
  if (detail.marks?.includes('unreadable')) return 'it is marked UNREADABLE, so its code can differ each time';
  return request.repeatVotes ? undefined : 'an earlier version stored it, which may not have marked it DESTRUCTIVE';
}

interface NewGrant {
  readonly id: string;
  readonly now: number;
  readonly votes: readonly RepeatVote[];
  /** With its secrets masked: the grant outlasts the request. */
  readonly command: string;
}

/** It lasts the shortest time that anybody gave. */
export function repeatGrant(
  request: ApprovalRequest,
  { target, account, requirements, operator, source }: ActionDetail,
  { id, now, votes, command }: NewGrant,
): NonNullable<VoteChange['grant']> {
  const { agent, instance, agentReason } = request;
  const seconds = Math.min(...votes.map((vote) => vote.seconds));
  const start = command.length > COMMAND_SHOWN ? `${command.slice(0, COMMAND_SHOWN)} [and more]` : command;
  const terms = { allow: [], shell: false, transfers: false, seconds, repeats: `request ${request.id}: ${start}` };
  const about = { target, places: [[target, account] as const], requirements, operator, source };
  const detail: GrantDetail = { kind: 'grant', ...terms, ...about, command: summaryOf(terms) };
  return {
    id,
    kind: 'grant',
    agent,
    instance,
    agentReason,
    digest: repeatDigest(request.digest),
    detail: JSON.stringify(detail),
    createdAt: now,
    expiresAt: now + seconds * 1000,
    votes: votes.map(({ approver }) => approver),
  };
}
