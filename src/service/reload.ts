import type { Permit } from '../gate/gate.ts';
import type { Reason } from '../model/reasons.ts';
import type { Policy } from '../policy/policy.ts';
import { keyFilesOf } from '../run/credentials.ts';
import type { Settings } from './settings.ts';

/* What a reload can take away that the gate does not see. */

/** The wrapper said whether it can read the key files of the policy that greeted it, and no others. */
export function uncheckedKey(checked: readonly string[], policy: Policy): Reason | undefined {
  const known = new Set(checked);
  if (keyFilesOf(policy).every((file) => known.has(file))) return undefined;
  return { code: 'session-ended', message: 'the policy was reloaded with a new key', try: 'the same command again' };
}

export function withdrawnPin({ plan: { place, git } }: Permit, before: Settings, now: Settings): Reason | undefined {
  if (place.kind !== 'remote') return undefined;
  const pins = ({ policy, upstream }: Settings): readonly Buffer[] => {
    const target = git ? policy.repos.get(git.repo)?.target : policy.targets.get(place.target.name);
    return target ? upstream.keyring.hostKeysOf(target, place.host) : [];
  };
  if (pins(before).every((key) => pins(now).some((kept) => kept.equals(key)))) return undefined;
  const message = `the policy was reloaded, and a host key of ${place.host} is no longer pinned`;
  return { code: 'session-ended', message };
}
