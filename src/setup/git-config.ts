import { rulesForRepo } from '../judge/git.ts';
import type { Policy, Repo } from '../policy/policy.ts';

/** The ways in which a remote of this repo is likely to be spelled. */
function remoteUrlsOf({ url, path, target: { host, port, users } }: Repo): string[] {
  const relative = path.replace(/^\//, '');
  const account = `${users[0]}@${host.includes(':') ? `[${host}]` : host}`;
  const usual =
    port === 22 ? [`ssh://${account}/${relative}`, `${account}:${relative}`, `https://${host}/${relative}`] : [];
  return [...new Set([url, ...usual])];
}

/** Sends an agent's existing remotes through the gateway, whose name in ssh_config is `gateway`. */
export function gitConfig(policy: Policy, agent: string, gateway: string): string {
  const repos = [...policy.repos.values()].filter(({ name }) => rulesForRepo(policy, agent, name).length > 0);
  const sections = repos.map((repo) => [
    `[url "git@${gateway}:${repo.name}"]`,
    ...remoteUrlsOf(repo).map((url) => `\tinsteadOf = ${url}`),
  ]);
  return sections
    .flat()
    .map((line) => `${line}\n`)
    .join('');
}
