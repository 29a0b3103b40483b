import type { Fields } from '../summary.ts';
import type { Test } from './filter.ts';
import { RecentSet } from './recent-set.ts';

/** How many a search is sure to remember of each: open commands, transfers and pushes, approvals and grants. */
export const MAX_FOLLOWED = 250_000;

/** The approval or the grant that a record waits for, runs under or answers. */
export function approvalOf({ approvalId, grantId }: Fields): unknown {
  return approvalId ?? grantId;
}

/**
 * Follows the requests of which one record passes a test. It leads from a request to its approval or grant, but not on to
 * the other requests under that grant, which may be for other targets.
 */
export class Trail {
  readonly #isWanted: Test;
  readonly #open: RecentSet;
  /** With pushes and edits. They stay after their `end`, which a `file` or `push` record, or an undo, may follow. */
  readonly #transfers: RecentSet;
  readonly #approvals: RecentSet;
  readonly #previewed: RecentSet;

  constructor(isWanted: Test, warn: (text: string) => void) {
    const forget = (): void => {
      warn(
        `more than ${MAX_FOLLOWED} approvals, transfers or open requests match, so records may be missing; search fewer files`,
      );
    };
    this.#isWanted = isWanted;
    this.#open = new RecentSet(MAX_FOLLOWED, forget);
    this.#transfers = new RecentSet(MAX_FOLLOWED, forget);
    this.#previewed = new RecentSet(MAX_FOLLOWED, forget);
    this.#approvals = new RecentSet(MAX_FOLLOWED, forget);
  }

  /** Takes a record ahead of its turn, since an approval or a preview comes before the decision of its request. */
  lookAhead(record: Fields): void {
    const approval = approvalOf(record);
    const { event, requestId } = record;
    if (event === 'preview') this.#previewed.add(requestId);
    if (approval !== undefined && this.#isWanted(record)) this.#approvals.add(approval);
    if (event === 'decision' && this.#previewed.has(requestId) && this.#isWanted(record)) this.#open.add(requestId);
  }

  /** Whether the record is on the trail. It takes every record, in order. */
  follows(record: Fields): boolean {
    const { event, requestId, decision, kind } = record;
    const isFollowed =
      this.#open.has(requestId) ||
      this.#transfers.has(requestId) ||
      this.#transfers.has(record.undoes) ||
      // An approval has the id of the request that first asked for it.
      this.#approvals.has(event === 'approval' ? approvalOf(record) : requestId) ||
      this.#isWanted(record);
    if (!isFollowed) return false;
    this.#approvals.add(approvalOf(record));
    if (event === 'end' || (event === 'decision' && decision === 'deny')) this.#open.delete(requestId);
    else if (event === 'push' || event === 'edit' || kind === 'push' || kind === 'transfer')
      this.#transfers.add(requestId);
    else if (event === 'decision') this.#open.add(requestId);
    return true;
  }
}
