/*
 * The accounts at which something other than hopgate's text has answered a job. That may be a forced command which sshd
 * does not mention, and each further job would start it again. A reload makes new targets, and so forgets them.
 */
import { accountName, type RemoteLocation } from '../judge/plan.ts';
import { TargetFailure } from '../model/job-output.ts';
import type { Target } from '../policy/policy.ts';

/** For each target. Agents choose the names of a fleet's hosts. */
const MAX_ACCOUNTS = 4096;

/** Whether an account has ever run hopgate's text. By agent too, so that none can end the previews of another. */
const hasRun = new WeakMap<Target, Map<string, boolean>>();

function keyOf(agent: string, place: RemoteLocation): string {
  return `${agent} ${accountName(place)}`;
}

/** An account that has once answered rightly is never given up: its fault will pass, and its approvals wait for that. */
export function noteAnswer(agent: string, place: RemoteLocation, isOurs: boolean): void {
  const accounts = hasRun.get(place.target) ?? new Map<string, boolean>();
  const key = keyOf(agent, place);
  if (accounts.get(key) === true) return;
  if (accounts.size >= MAX_ACCOUNTS) accounts.clear();
  hasRun.set(place.target, accounts.set(key, isOurs));
}

export function refuseAfterForeignAnswer(agent: string, place: RemoteLocation): void {
  if (hasRun.get(place.target)?.get(keyOf(agent, place)) !== false) return;
  throw new TargetFailure(
    `${place.target.name} did not run hopgate's text for an earlier read, so none is tried until the policy is reloaded; if it has a forced command or a restricted shell, set forceCommand: true on that target`,
  );
}
