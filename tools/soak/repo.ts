import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import type { TestKey } from '../../test/support/keys.ts';
import type { Sshd } from '../../test/support/sshd.ts';

const GIT_ENV = {
  GIT_AUTHOR_NAME: 'Ana Lima',
  GIT_AUTHOR_EMAIL: 'ana@example.org',
  GIT_COMMITTER_NAME: 'Ana Lima',
  GIT_COMMITTER_EMAIL: 'ana@example.org',
  GIT_CONFIG_GLOBAL: '/dev/null',
  GIT_CONFIG_NOSYSTEM: '1',
};

const git = (dir: string, ...args: string[]): string =>
  execFileSync('git', ['-C', dir, ...args], { env: { ...process.env, ...GIT_ENV }, encoding: 'utf8' }).trim();

/** A bare repository of one commit that `forge` serves, its entry for a policy, and a repository to push from. */
export function makeRepo(folder: string, forge: Sshd, key: TestKey) {
  const [bare, work] = [join(folder, 'app.git'), join(folder, 'work')];
  git(folder, 'init', '-q', '--bare', '-b', 'main', bare);
  git(folder, 'init', '-q', '-b', 'main', work);
  git(work, 'commit', '-q', '--allow-empty', '-m', 'First');
  git(work, 'push', '-q', bare, 'main');
  const url = `ssh://${forge.user}@${forge.host}:${forge.port}${bare}`;
  return { bare, work, git, env: GIT_ENV, entry: { url, identityFile: key.file, hostKeys: forge.hostKey.line } };
}
