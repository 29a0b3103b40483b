import type { Policy, Repo } from '../policy/policy.ts';
import type { Upstream } from '../run/upstream.ts';

export type HostKeys = Pick<Upstream, 'hostKeysOf'>;

/** What it takes to reach one upstream repository. */
export interface Access {
  readonly agent: string;
  /** Where the mirrors are kept. */
  readonly folder: string;
  readonly repo: Repo;
  readonly hostKeys: readonly Buffer[];
  /** Where git is looked for. */
  readonly path: string;
  readonly signal: AbortSignal;
}

export function accessTo(
  name: string,
  policy: Policy,
  upstream: HostKeys,
  who: Pick<Access, 'agent' | 'signal'>,
): Access {
  const repo = policy.repos.get(name);
  if (!repo) throw new Error(`the policy has no repo ${name}`);
  if (!policy.state) throw new Error('there is no stateDir to keep mirrors in');
  const hostKeys = upstream.hostKeysOf(repo.target, repo.target.host);
  return { ...who, folder: `${policy.state.folder}/git`, repo, hostKeys, path: policy.local.path };
}
