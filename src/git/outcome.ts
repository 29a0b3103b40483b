// What an upstream's refs say about a push whose answer was lost.
import type { PushRecord } from '../audit/record.ts';
import type { RefUpdate } from '../model/request.ts';
import { git, tryGit, type Repository } from './command.ts';
import { isAbsent } from './inspect.ts';
import type { ConnectedScratch, Scratch } from './mirror.ts';

/** `pending` means that the push may still land. `unknown` means that asking again would not help. */
export interface Finding {
  readonly result: PushRecord['result'] | 'pending';
  readonly detail: string;
}

/** The value of each ref that exists. */
export type Tips = ReadonlyMap<string, string>;

/** Rejects if the upstream cannot be asked. */
export async function tipsUpstream(scratch: ConnectedScratch, updates: readonly RefUpdate[]): Promise<Tips> {
  const lines = await git(scratch, ['ls-remote', '--', scratch.url, ...updates.map(({ ref }) => ref)]);
  return new Map(lines.map((line) => line.split('\t').reverse() as [string, string]));
}

/** Undefined if the ref has moved to a third value. */
export function byValue({ ref, old, new: tip }: RefUpdate, tips: Tips): Finding | undefined {
  const isAt = (oid: string): boolean => tips.get(ref) === (isAbsent(oid) ? undefined : oid);
  if (isAt(tip))
    return { result: old === tip ? 'already-there' : 'published', detail: 'upstream has the ref as it was pushed' };
  // A hook of the upstream's goes on after the connection is lost, and the ref moves only when the hook has ended.
  return isAt(old) ? { result: 'pending', detail: 'the ref has not moved, but the push may still land' } : undefined;
}

/** The last word on an update that can no longer land, from a fresh copy of the upstream. */
export async function byHistory(scratch: Repository & Pick<Scratch, 'refs'>, update: RefUpdate): Promise<Finding> {
  const { ref, old, new: tip, change } = update;
  const found = byValue(update, scratch.refs);
  if (found?.result === 'pending') {
    // A branch may have been created, merged and deleted since.
    const isReached = async (): Promise<boolean> =>
      (await tryGit(scratch, ['for-each-ref', '--count=1', `--contains=${tip}`])).stdout.length > 0;
    return change !== 'delete' && (await isReached())
      ? { result: 'unknown', detail: 'the ref is where it was, but upstream has the commit' }
      : { result: 'rejected', detail: 'the ref is still where it was' };
  }
  if (found) return found;

  const now = scratch.refs.get(ref);
  // 0 for yes, 1 for no, and another status if upstream lacks one of the two commits.
  const isIn = async (oid: string): Promise<number | null> =>
    (await tryGit(scratch, ['merge-base', '--is-ancestor', tip, oid])).status;
  // A branch that was to be set back had the commit before, too.
  const wasNew = change === 'force' ? (await isIn(old)) === 1 : change !== 'delete';
  if (now !== undefined && ref.startsWith('refs/heads/') && wasNew && (await isIn(now)) === 0)
    return { result: 'published', detail: `the branch has moved on to ${now}, which includes what was pushed` };
  return { result: 'unknown', detail: `the ref has ${now === undefined ? 'been deleted' : `moved to ${now}`} since` };
}
