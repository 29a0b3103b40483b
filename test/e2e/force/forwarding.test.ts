import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { connect, createServer, type AddressInfo } from 'node:net';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { makeClient, type Client } from '../../support/client.ts';
import { makeKey } from '../../support/keys.ts';
import { tempFolder } from '../../support/paths.ts';
import { freePort } from '../../support/ports.ts';
import { start, waitUntil } from '../../support/process.ts';
import { forceCommand, startSshd, type Sshd } from '../../support/sshd.ts';
import { ForceFixture } from './fixture.ts';

const folder = tempFolder();
const key = makeKey(folder, 'key');
const fixture = new ForceFixture({
  agents: { bot: { keys: [key.line] } },
  rules: [{ id: 'all', agents: 'bot', targets: 'local', otherwise: 'allow' }],
});
const service = createServer((socket) => socket.on('error', () => undefined).end('reached'));
let address: string;

beforeAll(async () => {
  await once(service.listen(0, '127.0.0.1'), 'listening');
  address = `127.0.0.1:${(service.address() as AddressInfo).port}`;
});
afterAll(() => void service.close());

// The second row shows that each attempt would succeed, and so that the block is what stops it.
describe.each([
  ['the shipped block', fixture.sshdBlock(), false],
  ['ForceCommand alone', [`ForceCommand ${forceCommand('--config', fixture.policyFile)}`], true],
])('under %s', (_, config, works) => {
  const outcome = works ? 'works' : 'is refused';
  let sshd: Sshd;
  let client: Client;

  beforeAll(async () => {
    sshd = await startSshd({ authorizedKeys: [key], config });
    client = makeClient(sshd, key);
  });
  afterAll(() => sshd.close());

  test(`-W, which -J uses, ${outcome}`, async () => {
    expect((await client.ssh(undefined, { flags: ['-W', address] })).stdout).toBe(works ? 'reached' : '');
  });

  test(`-L ${outcome}`, async () => {
    const port = await freePort();
    const session = client.start('echo up; cat', { flags: ['-L', `127.0.0.1:${port}:${address}`] });
    await waitUntil('the session is up', () => session.stdout() !== '');
    const received = await connect(port, '127.0.0.1').toArray();
    session.child.stdin.end();
    await session.result;
    expect(received.join('')).toBe(works ? 'reached' : '');
  });

  test.each(['port', 'socket'])(`-R on a %s ${outcome}`, async (kind) => {
    const listen = kind === 'port' ? `127.0.0.1:${await freePort()}` : join(sshd.home, 'socket');
    const result = await client.ssh('true', {
      flags: ['-o', 'ExitOnForwardFailure=yes', '-R', `${listen}:${address}`],
    });
    expect(result.status).toBe(works ? 0 : 255);
  });

  test(`-A ${outcome}`, async () => {
    const socket = join(sshd.folder, 'agent');
    const agent = start('ssh-agent', ['-D', '-a', socket]);
    onTestFinished(() => void agent.child.kill());
    await waitUntil('the agent listens', () => existsSync(socket));
    const flags = ['-A', '-o', `IdentityAgent=${socket}`];
    const result = await client.ssh('grep -cz ^SSH_AUTH_SOCK= /proc/$PPID/environ', { flags });
    expect(result.stdout).toBe(works ? '1\n' : '0\n');
  });
});
