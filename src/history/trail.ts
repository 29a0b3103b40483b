import type { Fields } from '../audit/summary.ts';
import type { Test } from './filter.ts';
import { RecentSet } from './recent-set.ts';

/** How many open requests, and how many approvals and grants, a search is sure to remember. */
export const MAX_FOLLOWED = 250_000;
/** An ended request is remembered for a while, since a file operation that was under way is recorded after the `end`. */
const ENDED_KEPT = 50_000;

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
  readonly #ended = new RecentSet(ENDED_KEPT);
  readonly #approvals: RecentSet;

  constructor(isWanted: Test, warn: (text: string) => void) {
    const forget = (): void => {
      warn(`more than ${MAX_FOLLOWED} approvals or open requests match, so records may be missing; search fewer files`);
    };
    this.#isWanted = isWanted;
    this.#open = new RecentSet(MAX_FOLLOWED, forget);
    this.#approvals = new RecentSet(MAX_FOLLOWED, forget);
  }

  /** Takes a record ahead of its turn, since an approval comes before the request that runs under it. */
  lookAhead(record: Fields): void {
    const approval = approvalOf(record);
    if (approval !== undefined && this.#isWanted(record)) this.#approvals.add(approval);
  }

  /** Whether the record is on the trail. It takes every record, in order. */
  follows(record: Fields): boolean {
    const { event, requestId, decision } = record;
    const isFollowed =
      this.#open.has(requestId) ||
      this.#ended.has(requestId) ||
      // An approval has the id of the request that first asked for it.
      this.#approvals.has(event === 'approval' ? approvalOf(record) : requestId) ||
      this.#isWanted(record);
    if (!isFollowed) return false;
    this.#approvals.add(approvalOf(record));
    if (event === 'end') {
      this.#open.delete(requestId);
      this.#ended.add(requestId);
    } else if (event === 'decision' && decision === 'deny') this.#open.delete(requestId);
    else if (event === 'decision' || (event === 'push' && !this.#ended.has(requestId))) this.#open.add(requestId);
    return true;
  }
}
