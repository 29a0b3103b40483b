import { readFileSync } from 'node:fs';
import { connect } from 'node:net';
import ssh2 from 'ssh2';
import { afterAll } from 'vitest';
import { algorithmsFor } from '../../../src/transport/algorithms.ts';
import { Transport } from '../../../src/transport/transport.ts';
import { fields, message, MSG } from '../../../src/transport/messages.ts';
import { readPrivateKey } from '../../../src/transport/private-key.ts';
import { makeKey, type TestKey } from '../../support/keys.ts';
import { tempFolder } from '../../support/paths.ts';
import { waitUntil } from '../../support/process.ts';
import { startProxy, targetFor, type Proxy } from '../../support/proxy.ts';
import { startSshd, type SshdOptions } from '../../support/sshd.ts';

export const folder = tempFolder();
export const [bot, other, upstream, ca] = ['bot', 'other', 'upstream', 'ca'].map((name) => makeKey(folder, name)) as [
  TestKey,
  TestKey,
  TestKey,
  TestKey,
];
export const OPEN = { id: 'open', agents: '*', targets: '*', otherwise: 'allow', unreadable: 'allow', shell: 'allow' };

const stops: (() => Promise<unknown>)[] = [];
afterAll(() => Promise.all(stops.map((stop) => stop())));

/** A real sshd as the target `app`, and a proxy in front of it. Both are stopped after the file's tests. */
export async function startProxyFixture(changes: object = {}, options: SshdOptions = {}, target: object = {}) {
  const sshd = await startSshd({ authorizedKeys: [upstream], config: ['AcceptEnv *'], ...options });
  stops.push(() => sshd.close());
  const policy = {
    agents: { bot: { keys: bot.line, principals: 'job', operator: 'ops@example.org' }, other: { keys: other.line } },
    trustedUserCAs: ca.line,
    targets: { app: targetFor(sshd, upstream, target) },
    rules: [OPEN],
    ...changes,
  };
  const proxy = await startProxy(policy);
  stops.push(() => proxy.stop());
  const logins = () => sshd.log().match(/Accepted publickey/g)?.length ?? 0;
  return { sshd, proxy, policy, logins, app: proxy.client(bot, 'app'), gateway: proxy.client(bot, 'hopgate') };
}

/** ssh2's own client, for what OpenSSH's does not send. */
export function libraryClient(proxy: Proxy, key = bot, username = 'app'): Promise<ssh2.Client> {
  const client = new ssh2.Client();
  return new Promise((resolve, reject) => {
    client.on('error', reject).on('ready', () => {
      resolve(client);
    });
    client.connect({
      host: proxy.host,
      port: proxy.port,
      username,
      strictVendor: false,
      privateKey: readFileSync(key.file),
    });
  });
}

export function libraryExec(client: ssh2.Client, command: string, options: ssh2.ExecOptions = {}) {
  return new Promise<{ channel: ssh2.ClientChannel; output: () => string; ended: Promise<unknown[]> }>(
    (resolve, reject) => {
      client.exec(command, options, (error, channel) => {
        if (error) {
          reject(error);
          return;
        }
        let output = '';
        for (const stream of [channel, channel.stderr]) stream.on('data', (chunk: Buffer) => (output += String(chunk)));
        const ended = new Promise<unknown[]>((done) =>
          channel.on('close', (...how: unknown[]) => {
            done(how);
          }),
        );
        resolve({ channel, output: () => output, ended });
      });
    },
  );
}

/** A client that sends whatever messages a test gives it. */
export async function rawClient(proxy: Proxy) {
  const socket = connect(proxy.port, proxy.host);
  const link = new Transport(
    socket,
    { kind: 'client', trusts: () => true },
    { ...algorithmsFor(['ssh-ed25519']), kex: ['curve25519-sha256'] },
  );
  const received: number[] = [];
  link.onMessage = (type) => received.push(type);
  await link.keyed;
  link.send(message(MSG.serviceRequest, 'ssh-userauth'));
  const logIn = async (signer = bot, claimed = signer) => {
    const request = message(MSG.authRequest, 'app', 'ssh-connection', 'publickey', true, 'ssh-ed25519', claimed.blob);
    const signature = readPrivateKey(signer.file).sign(Buffer.concat([fields(link.sessionId), request]));
    received.length = 0;
    link.send(request, fields(fields('ssh-ed25519', signature)));
    await waitUntil(
      'the login is answered',
      () => received.includes(MSG.authSuccess) || received.includes(MSG.authFailure),
    );
    return received.includes(MSG.authSuccess);
  };
  return { socket, link, received, logIn };
}

export function isRunning(pid: number): boolean {
  try {
    return !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, 'utf8'));
  } catch {
    return false;
  }
}

/** A process and all beneath it. */
export function family(pid: number): number[] {
  const children = readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8').split(' ').filter(Boolean).map(Number);
  return [pid, ...children.flatMap(family)];
}
