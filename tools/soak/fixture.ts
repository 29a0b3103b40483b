import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import ssh2 from 'ssh2';
import { makeClient } from '../../test/support/client.ts';
import { makeKey } from '../../test/support/keys.ts';
import { tempFolder } from '../../test/support/paths.ts';
import { startPostgres } from '../../test/support/postgres.ts';
import { Proxy, targetFor } from '../../test/support/proxy.ts';
import { forceCommand, startSshd } from '../../test/support/sshd.ts';
import { pathWithTools } from '../../test/support/tools.ts';
import { startWatched } from './gauge.ts';
import { startReceiver } from './receiver.ts';
import { makeRepo } from './repo.ts';

export type SoakFixture = Awaited<ReturnType<typeof startFixture>>;

/**
 * A service with PostgreSQL, the console and an HTTP sink, and five real sshds: the target `app`, the target `shaky` that
 * is there to be restarted, a forge, a guarded host with `force --config`, and a bastion with `force --socket`.
 */
export async function startFixture() {
  const [folder, files] = [tempFolder(), tempFolder()];
  const [bot, ana, upstream] = [makeKey(folder, 'bot'), makeKey(folder, 'ana'), makeKey(folder, 'upstream')];
  const rogue = makeKey(folder, 'rogue');
  const [postgres, receiver] = [await startPostgres(), await startReceiver()];
  const options = { authorizedKeys: [upstream], config: ['LogLevel INFO'] };
  const [app, shaky, forge] = [await startSshd(options), await startSshd(options), await startSshd(options)];

  const repo = makeRepo(folder, forge, upstream);
  const [ran, sample, socket] = [join(files, 'ran'), join(folder, 'sample'), join(folder, 'socket')];
  writeFileSync(ran, '');
  writeFileSync(sample, randomBytes(1024 * 1024));

  const work = {
    id: 'work',
    agents: '*',
    allow: ['echo **', 'cat', 'head **', 'tty', 'sh', 'exit *'],
    ask: ['id'],
    deny: ['uname **'],
    files: { read: `${files}/**`, write: `${files}/**` },
  };
  const policy = {
    agents: { bot: { keys: bot.line }, rogue: { keys: rogue.line } },
    approvers: { ana: { keys: ana.line } },
    targets: { app: targetFor(app, upstream), shaky: targetFor(shaky, upstream) },
    repos: { 'app.git': repo.entry },
    rules: [
      { ...work, targets: '*' },
      { id: 'publish', agents: 'bot', repos: 'app.git', push: { allow: 'refs/heads/agent/**' }, attribution: true },
    ],
    sockets: [{ path: socket, agents: ['bot'] }],
    local: { path: pathWithTools() },
    stateDir: 'state',
    database: postgres.url,
    console: { port: 0 },
    approvals: { waitSeconds: 60 },
    audit: {
      file: 'audit.jsonl',
      sinks: { siem: { type: 'file', path: 'ecs.jsonl', format: 'ecs' }, network: { type: 'http', url: receiver.url } },
    },
    metrics: { host: '127.0.0.1', port: 0 },
  };
  const proxy = new Proxy(policy);
  await startWatched(proxy);

  const [hostPolicy, hostLog] = [join(folder, 'host.yaml'), join(folder, 'host.jsonl')];
  const hostRules = { agents: policy.agents, local: policy.local, rules: [{ ...work, targets: 'local' }] };
  writeFileSync(hostPolicy, JSON.stringify({ version: 1, ...hostRules, audit: { file: hostLog } }));
  writeFileSync(hostLog, '', { mode: 0o600 });
  const forced = (...args: string[]) =>
    startSshd({ ...options, authorizedKeys: [bot], forceCommand: `exec ${forceCommand(...args)}` });
  const [forceConfig, forceSocket] = [await forced('--config', hostPolicy), await forced('--socket', socket)];

  const lasting = new ssh2.Client();
  lasting.connect({ host: proxy.host, port: proxy.port, username: 'app', privateKey: readFileSync(bot.file) });
  await once(lasting, 'ready');
  // Its loss shows as commands that fail.
  lasting.setNoDelay(true).on('error', () => undefined);

  return {
    proxy,
    policy,
    postgres,
    receiver,
    servers: { app, shaky, forge, forceConfig, forceSocket },
    clients: {
      app: proxy.client(bot, 'app'),
      shaky: proxy.client(bot, 'shaky'),
      bastion: proxy.client(bot, 'hopgate'),
      forceConfig: makeClient(forceConfig, bot),
      forceSocket: makeClient(forceSocket, bot),
      /** An agent that is there to be revoked. */
      rogue: proxy.client(rogue, 'app'),
      approver: proxy.client(ana, 'hopgate'),
      /** One connection that lasts as long as the soak. */
      lasting,
    },
    repo: { ...repo, env: { ...repo.env, GIT_SSH_COMMAND: proxy.client(bot, 'git').sshCommand } },
    /** The log of `force --config`. */
    hostLog,
    /** What the agent may read and write. */
    files,
    /** Each command that reaches a target adds its mark to this file. */
    ran,
    /** A file to upload. */
    sample,
  };
}
