import type { Policy } from '../policy/policy.ts';
import type { ApprovalRequest } from './store.ts';

/** What one rule demands. Every requirement of a request must be met. */
export interface Requirement {
  /** Absent means any approver. */
  readonly approvers?: readonly string[];
  readonly quorum: number;
}

type Votes = Pick<ApprovalRequest, 'votes'>;

export function requirementsOf(rules: Iterable<Requirement>): Requirement[] {
  const distinct = new Map<string, Requirement>();
  for (const { approvers, quorum } of rules) distinct.set(JSON.stringify([quorum, approvers]), { approvers, quorum });
  // With no requirement at all, no vote would be needed.
  return distinct.size > 0 ? [...distinct.values()] : [{ quorum: 1 }];
}

/** The vote of an approver who has since been removed from the policy does not count. */
export function countedVotes({ votes }: Votes, policy: Policy): string[] {
  return votes.filter((approver) => policy.approvers.has(approver));
}

function counts(approver: string, { approvers }: Requirement): boolean {
  return approvers?.includes(approver) ?? true;
}

export function mayAnswer(approver: string, requirements: readonly Requirement[]): boolean {
  return requirements.some((requirement) => counts(approver, requirement));
}

export function isApproved(request: Votes, requirements: readonly Requirement[], policy: Policy): boolean {
  const votes = countedVotes(request, policy);
  return requirements.every(
    (requirement) => votes.filter((vote) => counts(vote, requirement)).length >= requirement.quorum,
  );
}

export function describeRequirements(requirements: readonly Requirement[]): string {
  return requirements
    .map(({ approvers, quorum }) => `${quorum} of ${approvers?.join(', ') ?? 'the approvers'}`)
    .join('; and ');
}
