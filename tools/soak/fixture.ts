import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import ssh2 from 'ssh2';
import { makeKey } from '../../test/support/keys.ts';
import { tempFolder } from '../../test/support/paths.ts';
import { Proxy, targetFor } from '../../test/support/proxy.ts';
import { startSshd } from '../../test/support/sshd.ts';
import { startWatched } from './gauge.ts';

export type SoakFixture = Awaited<ReturnType<typeof startFixture>>;

const GIT_ENV = {
  GIT_AUTHOR_NAME: 'Ana Lima',
  GIT_AUTHOR_EMAIL: 'ana@example.org',
  GIT_COMMITTER_NAME: 'Ana Lima',
  GIT_COMMITTER_EMAIL: 'ana@example.org',
  GIT_CONFIG_GLOBAL: '/dev/null',
  GIT_CONFIG_NOSYSTEM: '1',
};

/** A proxy before three real sshds: the target `app`, the target `shaky` that is there to be restarted, and a forge. */
export async function startFixture() {
  const [folder, files] = [tempFolder(), tempFolder()];
  const [bot, ana, upstream] = [makeKey(folder, 'bot'), makeKey(folder, 'ana'), makeKey(folder, 'upstream')];
  const options = { authorizedKeys: [upstream], config: ['LogLevel INFO'] };
  const [app, shaky, forge] = [await startSshd(options), await startSshd(options), await startSshd(options)];

  const [bare, work, ran, sample] = [
    join(folder, 'app.git'),
    join(folder, 'work'),
    join(files, 'ran'),
    join(folder, 'sample'),
  ];
  const git = (dir: string, ...args: string[]): string =>
    execFileSync('git', ['-C', dir, ...args], { env: { ...process.env, ...GIT_ENV }, encoding: 'utf8' }).trim();
  git(folder, 'init', '-q', '--bare', '-b', 'main', bare);
  git(folder, 'init', '-q', '-b', 'main', work);
  git(work, 'commit', '-q', '--allow-empty', '-m', 'First');
  git(work, 'push', '-q', bare, 'main');
  writeFileSync(ran, '');
  writeFileSync(sample, randomBytes(1024 * 1024));

  const url = `ssh://${forge.user}@${forge.host}:${forge.port}${bare}`;
  const policy = {
    agents: { bot: { keys: bot.line } },
    approvers: { ana: { keys: ana.line } },
    targets: { app: targetFor(app, upstream), shaky: targetFor(shaky, upstream) },
    repos: { 'app.git': { url, identityFile: upstream.file, hostKeys: forge.hostKey.line } },
    rules: [
      {
        id: 'work',
        agents: 'bot',
        targets: '*',
        allow: ['echo **', 'cat', 'head **', 'tty', 'sh', 'exit *'],
        ask: ['id'],
        deny: ['uname **'],
        files: { read: `${files}/**`, write: `${files}/**` },
      },
      { id: 'publish', agents: 'bot', repos: 'app.git', push: { allow: 'refs/heads/agent/**' }, attribution: true },
    ],
    stateDir: 'state',
    approvals: { waitSeconds: 60 },
    audit: { file: 'audit.jsonl', sinks: { siem: { type: 'file', path: 'ecs.jsonl', format: 'ecs' } } },
    metrics: { host: '127.0.0.1', port: 0 },
  };
  const proxy = new Proxy(policy);
  await startWatched(proxy);

  const lasting = new ssh2.Client();
  lasting.connect({ host: proxy.host, port: proxy.port, username: 'app', privateKey: readFileSync(bot.file) });
  await once(lasting, 'ready');
  // Its loss shows as commands that fail.
  lasting.setNoDelay(true).on('error', () => undefined);

  return {
    proxy,
    policy,
    servers: { app, shaky, forge },
    clients: {
      app: proxy.client(bot, 'app'),
      shaky: proxy.client(bot, 'shaky'),
      bastion: proxy.client(bot, 'hopgate'),
      approver: proxy.client(ana, 'hopgate'),
      /** One connection that lasts as long as the soak. */
      lasting,
    },
    repo: { bare, work, git, env: { ...GIT_ENV, GIT_SSH_COMMAND: proxy.client(bot, 'git').sshCommand } },
    /** What the agent may read and write. */
    files,
    /** Each command that reaches a target adds its mark to this file. */
    ran,
    /** A file to upload. */
    sample,
  };
}
