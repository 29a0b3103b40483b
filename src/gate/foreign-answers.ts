/*
 * The accounts at which something other than hopgate's text has answered a job. That may be a forced command which sshd
 * does not mention, and each further job would start it again. A reload makes new targets, and so forgets them.
 */
import { accountName, type RemoteLocation } from '../judge/plan.ts';
import { TargetFailure } from '../model/job-output.ts';
import type { Target } from '../policy/policy.ts';

/** For each target. Agents choose the names of a fleet's hosts. */
const MAX_ACCOUNTS = 4096;

/** How many more foreign answers end the jobs. By agent too, so that none can end the previews of another. */
const triesLeft = new WeakMap<Target, Map<string, number>>();

function keyOf(agent: string, place: RemoteLocation): string {
  return `${agent} ${accountName(place)}`;
}

/** An account that has just answered rightly is forgiven one answer, since a busy host can be slow once. */
export function noteAnswer(agent: string, place: RemoteLocation, isOurs: boolean): void {
  const accounts = triesLeft.get(place.target) ?? new Map<string, number>();
  const key = keyOf(agent, place);
  const left = isOurs ? 2 : Math.max(0, (accounts.get(key) ?? 1) - 1);
  if (accounts.size >= MAX_ACCOUNTS) accounts.clear();
  triesLeft.set(place.target, accounts.set(key, left));
}

export function refuseAfterForeignAnswer(agent: string, place: RemoteLocation): void {
  if (triesLeft.get(place.target)?.get(keyOf(agent, place)) !== 0) return;
  throw new TargetFailure(
    `${place.target.name} did not run hopgate's text for an earlier read, so none is tried until the policy is reloaded; if it has a forced command or a restricted shell, set forceCommand: true on that target`,
  );
}
