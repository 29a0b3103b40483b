import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Permit } from '../gate/gate.ts';
import { EXIT } from '../model/exit.ts';
import type { Reason } from '../model/reasons.ts';
import type { Policy } from '../policy/policy.ts';
import { keyFilesOf } from '../run/credentials.ts';
import type { ActiveRequest } from './active-request.ts';
import type { Settings } from './settings.ts';

/* Stops the requests that a reload no longer permits. */

/** A wrapper has checked only the key files of the policy in force when it connected, so a new one stops its request. */
export function uncheckedKey(checked: readonly string[], policy: Policy): Reason | undefined {
  const known = new Set(checked);
  if (keyFilesOf(policy).every((file) => known.has(file))) return undefined;
  return { code: 'session-ended', message: 'the policy was reloaded with a new key', try: 'the same command again' };
}

/** A host key that is no longer pinned stops what runs on that host. */
function withdrawnPin({ plan }: Permit, before: Settings, now: Settings): Reason | undefined {
  const { place } = plan;
  if (place.kind !== 'remote') return undefined;
  const pins = ({ policy, upstream }: Settings): readonly Buffer[] => {
    const target = 'repo' in plan ? policy.repos.get(plan.repo)?.target : policy.targets.get(place.target.name);
    return target ? upstream.hostKeysOf(target, place.host) : [];
  };
  if (pins(before).every((key) => pins(now).some((kept) => kept.equals(key)))) return undefined;
  const message = `the policy was reloaded, and a host key of ${place.host} is no longer pinned`;
  return { code: 'session-ended', message };
}

/** One request in each turn of the event loop. A request that has no permit yet checks for itself before it runs. */
export async function recheckRequests(
  requests: readonly ActiveRequest[],
  before: Settings,
  now: Settings,
): Promise<void> {
  for (const [request, permit] of requests.map((each) => [each, each.permit] as const)) {
    if (!permit) continue;
    const stop = (reason: Reason | undefined): void => {
      if (reason && request.permit) request.stop(reason, EXIT.denied);
    };
    const withdrawn = withdrawnPin(permit, before, now);
    if (withdrawn) stop(withdrawn);
    else void permit.recheck().then(stop);
    await nextTurn();
  }
}
