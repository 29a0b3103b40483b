import { execFileSync } from 'node:child_process';
import { mkdtempSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { startAsking } from '../approvals/fixture.ts';
import { bot, folder, upstream as key } from '../proxy/fixture.ts';
import { run, start } from '../../support/process.ts';

const IDENTITY = {
  GIT_AUTHOR_NAME: 'Ana Lima',
  GIT_AUTHOR_EMAIL: 'ana@example.org',
  GIT_COMMITTER_NAME: 'Ana Lima',
  GIT_COMMITTER_EMAIL: 'ana@example.org',
};
export const ENV = { ...IDENTITY, GIT_CONFIG_GLOBAL: '/dev/null', GIT_CONFIG_NOSYSTEM: '1' };
export const AI = 'Change\n\nCo-Authored-By: Claude <noreply@anthropic.com>';

export const PUSH = {
  allow: ['refs/heads/agent/**', 'refs/heads/plain', 'refs/tags/v*'],
  ask: ['refs/heads/review/**', 'refs/heads/main'],
  deny: 'refs/heads/agent/locked',
  force: { allow: 'refs/heads/agent/**', ask: 'refs/heads/review/**' },
  delete: { allow: 'refs/heads/agent/**' },
};

/** Runs git, throws if it fails, and returns its output. */
export function git(dir: string, ...args: string[]): string {
  return execFileSync('git', ['-C', dir, ...args], {
    env: { ...process.env, ...ENV },
    encoding: 'utf8',
    stdio: 'pipe',
  }).trim();
}

let changes = 0;

export function commit(
  dir: string,
  message = 'Change',
  content: string | Buffer = `change ${changes}\n`,
  name = `file-${changes++}`,
): string {
  writeFileSync(join(dir, name), content);
  git(dir, 'add', '-A');
  git(dir, 'commit', '-qm', message);
  return git(dir, 'rev-parse', 'HEAD');
}

/** A bare repository behind a real sshd, whose main branch already has a commit that credits an AI, and a proxy for it. */
export async function startForge(more: object = {}, objectFormat = 'sha1') {
  const fixture = await startAsking(more);
  const { sshd, proxy } = fixture;
  const home = mkdtempSync(join(folder, 'forge-'));
  const [bare, human] = [join(home, 'app.git'), join(home, 'human')];
  git(home, 'init', '-q', '--bare', '-b', 'main', `--object-format=${objectFormat}`, bare);
  git(home, 'init', '-q', '-b', 'main', `--object-format=${objectFormat}`, human);
  git(human, 'remote', 'add', 'origin', bare);
  commit(human, AI);
  commit(human);
  git(human, 'push', '-q', 'origin', 'main');

  const url = `ssh://${sshd.user}@${sshd.host}:${sshd.port}${bare}`;
  const rule = { id: 'publish', agents: 'bot', repos: 'app.git', push: PUSH, attribution: true };
  const repos = { 'app.git': { url, identityFile: key.file, hostKeys: sshd.hostKey.line, objectFormat } };
  const policy = {
    ...fixture.policy,
    targets: {},
    repos,
    rules: [rule, { id: 'read', agents: 'other', repos: 'app.git' }],
  };
  const said = await proxy.reload(policy);
  if (said.includes('not reloaded')) throw new Error(said);

  const envFor = (agent = bot) => ({ ...ENV, GIT_SSH_COMMAND: proxy.client(agent, 'git').sshCommand });
  const clone = async (agent = bot, ...flags: string[]) => {
    const dir = mkdtempSync(join(home, 'clone-'));
    const env = envFor(agent);
    const { status, stderr } = await run('git', ['clone', '-q', ...flags, 'git@server:app.git', dir], { env });
    if (status !== 0) throw new Error(stderr);
    return {
      dir,
      git: (...args: string[]) => run('git', args, { env, cwd: dir }),
      push: (...args: string[]) => run('git', ['push', 'origin', ...args], { env, cwd: dir }),
      startPush: (...args: string[]) => start('git', ['push', 'origin', ...args], { env, cwd: dir }),
    };
  };
  /** Where a ref is upstream, or '' if it is not there. */
  const at = (ref: string) =>
    git(bare, 'for-each-ref', '--format=%(objectname)', ref.startsWith('refs/') ? ref : `refs/heads/${ref}`);
  return { ...fixture, policy, rule, url, bare, human, clone, at, envFor };
}
