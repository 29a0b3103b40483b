import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import ssh2 from 'ssh2';
import { knownHostsLine } from '../../test/support/client.ts';
import { makeKey } from '../../test/support/keys.ts';
import { startProxy, targetFor, type Proxy } from '../../test/support/proxy.ts';
import { startSshd } from '../../test/support/sshd.ts';

export type Route = 'direct' | 'proxyjump' | 'hopgate' | 'hopgate-jump';

export interface ProxyFixture {
  readonly proxy: Proxy;
  /** Runs the stock ssh over one route, with these descriptors as stdin and stdout. Throws unless it exits 0. */
  readonly ssh: (route: Route, command: string, stdin?: number) => Promise<void>;
  /** One connection to the proxy, for many channels. */
  readonly connect: () => Promise<ssh2.Client>;
}

/** A real sshd as the target, another as an OpenSSH jump host, and the proxy with an allowlist, a log and a sink. */
export async function withProxy<Result>(
  folder: string,
  use: (fixture: ProxyFixture) => Promise<Result>,
): Promise<Result> {
  const [agent, upstream] = [makeKey(folder, 'agent'), makeKey(folder, 'upstream')];
  const target = await startSshd({ authorizedKeys: [agent, upstream], config: ['LogLevel INFO'] });
  const jump = await startSshd({ authorizedKeys: [agent], config: ['LogLevel INFO'] });
  const proxy = await startProxy({
    audit: { file: 'audit.jsonl', sinks: { siem: { type: 'file', path: 'ecs.jsonl', format: 'ecs' } } },
    agents: { bot: { keys: agent.line } },
    targets: { app: targetFor(target, upstream) },
    rules: [{ id: 'bench', agents: 'bot', targets: 'app', allow: ['true', 'cat **', 'echo **'], deny: ['rm **'] }],
  });
  const [config, knownHosts] = [join(folder, 'ssh_config'), join(folder, 'known_hosts')];
  const gateway = { host: proxy.host, port: proxy.port, user: 'app', hostKey: proxy.hostKey, folder };
  writeFileSync(knownHosts, `${[target, jump, gateway].map(knownHostsLine).join('')}inner ${proxy.hostKey.line}\n`);
  const lines = [
    ...['Host proxyjump', 'ProxyJump jump', 'Host hopgate-jump', 'ProxyJump hopgate', 'HostKeyAlias inner'],
    ...['Host jump', `Port ${jump.port}`, 'Host hopgate', `Port ${proxy.port}`, 'User app'],
    ...['Host *', 'HostName 127.0.0.1', `Port ${target.port}`, `User ${target.user}`, `IdentityFile ${agent.file}`],
    ...[`UserKnownHostsFile ${knownHosts}`, 'GlobalKnownHostsFile /dev/null', 'UpdateHostKeys no', 'BatchMode yes'],
    // OpenSSH 9's default, sntrup761, would slow the direct route and flatter the proxy.
    ...['IdentitiesOnly yes', 'IdentityAgent none', 'KexAlgorithms curve25519-sha256'],
  ];
  writeFileSync(config, `${lines.join('\n')}\n`);

  const ssh = async (route: Route, command: string, stdin?: number): Promise<void> => {
    const child = spawn('ssh', ['-F', config, route, command], { stdio: [stdin ?? 'ignore', 'ignore', 'inherit'] });
    const [status] = (await once(child, 'exit')) as [number];
    if (status !== 0) throw new Error(`ssh ${route} ${command} exited ${status}`);
  };
  const connect = async (): Promise<ssh2.Client> => {
    const client = new ssh2.Client();
    client.connect({ host: proxy.host, port: proxy.port, username: 'app', privateKey: readFileSync(agent.file) });
    await once(client, 'ready');
    // A lost connection shows as commands without a status.
    return client.setNoDelay(true).on('error', () => undefined);
  };
  try {
    return await use({ proxy, ssh, connect });
  } finally {
    await Promise.all([proxy.stop(), target.close(), jump.close()]);
  }
}
