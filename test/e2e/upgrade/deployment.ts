import { createHash, createPrivateKey } from 'node:crypto';
import { appendFileSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { userInfo } from 'node:os';
import { dirname, join } from 'node:path';
import { keyFilesOf } from '../../../src/ssh/keys/new-key.ts';
import { fingerprintOf } from '../../../src/ssh/keys/public-key.ts';
import { makeClient, type Client } from '../../support/client.ts';
import { makeCertificate, type TestKey } from '../../support/keys.ts';
import { tempFolder } from '../../support/paths.ts';
import { start, waitUntil, type Result } from '../../support/process.ts';
import { startSshd, type Sshd } from '../../support/sshd.ts';

/* What write.ts and the test share. The stored digests cover the keys and requests here, so those never change. */

/** RFC 8410's PKCS #8 encoding of an Ed25519 key, up to its seed. */
const PKCS8_PREFIX = Buffer.from('302e020100300506032b657004220420', 'hex');

const seedOf = (name: string): Buffer => createHash('sha256').update(`hopgate throwaway test key: ${name}`).digest();

/** Anybody can derive these keys, so they protect nothing. */
function seededKey(name: string): TestKey {
  const file = join(tempFolder(), name);
  const key = createPrivateKey({ key: Buffer.concat([PKCS8_PREFIX, seedOf(name)]), format: 'der', type: 'pkcs8' });
  const { privateText, publicLine } = keyFilesOf(key, `throwaway-${name}`);
  writeFileSync(file, privateText, { mode: 0o600 });
  writeFileSync(`${file}.pub`, `${publicLine}\n`);
  const blob = Buffer.from(publicLine.split(' ')[1] ?? '', 'base64');
  return { file, line: publicLine, blob, fingerprint: fingerprintOf(blob) };
}

export const KEYS = {
  bot: seededKey('build-bot'),
  revoked: seededKey('old-bot'),
  ana: seededKey('ana'),
  ca: seededKey('ca'),
  gateway: seededKey('gateway'),
  upstream: seededKey('upstream'),
  target: seededKey('target'),
};

/** The gateway's secrets, by their paths in its folder. They are derived, and never committed. */
export const SECRETS = {
  'keys/host': KEYS.gateway,
  'keys/targets': KEYS.upstream,
  'state/audit-signing-key': seededKey('audit'),
  'audit.jsonl.hmac-key': seedOf('hmac'),
};

export function writeSecrets(folder: string): void {
  for (const [path, secret] of Object.entries(SECRETS)) {
    const file = join(folder, path);
    mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
    writeFileSync(file, Buffer.isBuffer(secret) ? secret : readFileSync(secret.file), { mode: 0o600 });
  }
}

/** A real sshd with the same host key and the same login, `deploy`, whoever runs it. */
export async function startTarget(): Promise<Sshd> {
  const config = [`HostKey "${KEYS.target.file}"`, 'AcceptEnv LANG'];
  const sshd = await startSshd({ authorizedKeys: [KEYS.upstream], config });
  const { uid, gid } = userInfo();
  appendFileSync(join(sshd.folder, 'passwd'), `deploy:*:${uid}:${gid}::${sshd.home}:/bin/sh\n`);
  return sshd;
}

export interface Gateway {
  /** The agent build-bot on the target app, by its key and as the instance job-7. */
  readonly bot: Client;
  readonly instance: Client;
  /** The same agent at the gateway's own login name. */
  readonly botAtGateway: Client;
  /** The agent old-bot on the target app. */
  readonly revoked: Client;
  readonly approver: Client;
  readonly stop: () => Promise<Result>;
}

/** Runs `serve` on the policy in `folder`. `nodeArgs` end with the launcher of some version of hopgate. */
export async function startGateway(folder: string, nodeArgs: string[], env?: NodeJS.ProcessEnv): Promise<Gateway> {
  const args = [...nodeArgs, 'serve', '--config', join(folder, 'policy.yaml')];
  const { child, result } = start(process.execPath, args, { env, timeoutMs: 600_000 });
  process.once('exit', () => child.kill('SIGKILL'));
  let stderr = '';
  child.stderr.on('data', (chunk: Buffer) => (stderr += String(chunk)));
  await waitUntil('the gateway listens', () => {
    if (child.exitCode !== null) throw new Error(`serve exited ${child.exitCode}: ${stderr}`);
    return /listening on \S+\n/.test(stderr);
  });
  const port = Number(/listening on \S+:(\d+)/.exec(stderr)?.[1]);
  const server = { host: '127.0.0.1', port, hostKey: KEYS.gateway, folder: tempFolder() };
  const client = (key: TestKey, user: string): Client => makeClient({ ...server, user }, key);
  return {
    bot: client(KEYS.bot, 'app'),
    instance: client(makeCertificate(KEYS.ca, KEYS.bot, { id: 'job-7', principals: ['build-bot'] }), 'app'),
    botAtGateway: client(KEYS.bot, 'hopgate'),
    revoked: client(KEYS.revoked, 'app'),
    approver: client(KEYS.ana, 'hopgate'),
    stop: () => {
      child.kill('SIGTERM');
      return result;
    },
  };
}

type Request = (gateway: Gateway) => Promise<Result>;

/** Approved and not yet used. Between them they fill every part of an action's digest that a proxy can. */
export const APPROVED = {
  plain: ({ bot }) => bot.ssh('echo ran >>plain'),
  stdin: ({ bot }) => bot.ssh('tee -a stdin', { input: 'ran\n' }),
  variable: ({ bot }) => bot.ssh('echo ran >>variable', { flags: ['-o', 'SetEnv LANG=C'] }),
  terminal: ({ bot }) => bot.ssh('echo ran >>terminal', { flags: ['-tt'], env: { TERM: 'xterm' } }),
  instance: ({ instance }) => instance.ssh('echo ran >>instance'),
  bastion: ({ botAtGateway }) => botAtGateway.ssh("ssh app 'echo ran >>bastion'"),
} satisfies Record<string, Request>;

export const SECRET_COMMAND = 'echo --password=throwaway-7Qx2';

export const REQUESTS = {
  pending: ({ bot }) => bot.ssh('tee pending', { input: 'held input, 100% é\n' }),
  spent: ({ bot }) => bot.ssh('echo ran >>spent'),
  denied: ({ bot }) => bot.ssh('echo ran >>denied'),
  grant: ({ botAtGateway }) => botAtGateway.ssh("request --targets app --allow 'mkdir release-*' --for 2h"),
} satisfies Record<string, Request>;

/** The id in a refusal, or in the answer to a request for a grant. */
export function idOf({ stdout, stderr }: Result): string {
  const id = /\b[\dA-Z]{17}\b/.exec(stdout + stderr)?.[0];
  if (id === undefined) throw new Error(`no id in ${stdout}${stderr}`);
  return id;
}
