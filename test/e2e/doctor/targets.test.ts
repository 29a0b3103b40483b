import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer, type AddressInfo } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import type { Finding } from '../../../src/doctor/finding.ts';
import { makeKey, type TestKey } from '../../support/keys.ts';
import { startSshd, type Sshd } from '../../support/sshd.ts';
import { Site } from './fixture.ts';

interface Rig {
  readonly site: Site;
  readonly sshd: Sshd;
  readonly key: TestKey;
  readonly app: Record<string, unknown>;
}

async function proxy(): Promise<Rig> {
  const site = new Site();
  const key = makeKey(site.path('keys'), 'app');
  const sshd = await startSshd({ authorizedKeys: [key] });
  onTestFinished(() => sshd.close());
  const { host, port, user } = sshd;
  const app = { host, port, user, identityFile: key.file, hostKeys: [sshd.hostKey.line] };
  const listen = { hostKey: makeKey(site.path('keys'), 'host').file };
  Object.assign(site.policy, {
    listen,
    targets: { app },
    rules: [{ id: 'look', agents: 'bot', targets: 'app', allow: 'uptime' }],
  });
  return { site, sshd, key, app };
}

function lineToCopy([finding]: readonly Finding[]): string {
  return finding?.fix?.kind === 'manual' ? (finding.fix.text.split('\n')[1] ?? '') : '';
}

function bare({ line }: TestKey): string {
  return line.split(' ', 2).join(' ');
}

test('a sound proxy is clean, after a login that starts nothing', async () => {
  const { site, sshd } = await proxy();
  expect(await site.doctor([])).toMatchObject({ status: 0, findings: [] });
  await expect.poll(() => sshd.log()).toContain('Accepted publickey');
  expect(sshd.log()).not.toContain('Starting session');
});

test.for(['ed25519', 'ecdsa'])('a host key that is not the pinned %s one', async (type) => {
  const { site, sshd, app } = await proxy();
  app.hostKeys = [makeKey(site.path('keys'), 'old', type).line];
  const { codes, findings } = await site.doctor([]);
  expect(codes).toEqual(['target-key-changed']);
  expect(findings[0]?.message).toContain(sshd.hostKey.fingerprint);
  expect(lineToCopy(findings)).toBe(`hostKeys: ['${bare(sshd.hostKey)}']`);
});

test('known_hosts without the host, or open to all', async () => {
  const { site, app } = await proxy();
  site.write('etc/known_hosts', '');
  Object.assign(app, { hostKeys: undefined, knownHostsFile: 'known_hosts' });
  const { codes, findings } = await site.doctor([]);
  expect(codes).toEqual(['target-key-missing']);
  site.write('etc/known_hosts', lineToCopy(findings), 0o666);
  await site.expectCured(['known-hosts-writable'], []);
});

test('a refused login', async () => {
  const { site, app } = await proxy();
  const other = makeKey(site.path('keys'), 'other');
  app.identityFile = other.file;
  const { codes, findings } = await site.doctor([]);
  expect(codes).toEqual(['target-login-refused']);
  expect(lineToCopy(findings)).toBe(bare(other));
});

test('targets that are down or silent, dialled at the same time', async () => {
  const { site, sshd, app } = await proxy();
  let open = 0;
  let most = 0;
  const silent = createServer((socket) => {
    most = Math.max(most, ++open);
    socket
      .resume()
      .on('close', () => open--)
      .on('error', () => undefined);
  }).listen(0, '127.0.0.1');
  onTestFinished(() => void silent.close());
  await once(silent, 'listening');
  const mute = { ...app, port: (silent.address() as AddressInfo).port };
  // Three, since even one after another the end of a connection can overlap the start of the next.
  site.policy.targets = { app, a: mute, b: { ...mute, user: 'b' }, c: { ...mute, user: 'c' } };
  await sshd.stop();
  const { codes, findings } = await site.doctor([]);
  expect(codes).toEqual(['target-unreachable']);
  expect(findings.map(({ message }) => /ECONNREFUSED|no answer/.exec(message)?.[0])).toEqual([
    'ECONNREFUSED',
    'no answer',
    'no answer',
    'no answer',
  ]);
  expect(most).toBe(3);
});

test('what was not dialled is said', async () => {
  const { site, sshd, app } = await proxy();
  expect(await site.doctor(['--offline'])).toMatchObject({ status: 2, codes: ['target-unchecked'] });
  app.host = '127.0.0.*';
  expect(await site.doctor([])).toMatchObject({ status: 2, codes: ['target-unchecked'] });
  expect(sshd.log()).not.toContain('Connection from');
  expect(await site.doctor(['--members', '127.0.0.1'])).toMatchObject({ status: 0, findings: [] });
});

test('a ForceCommand policy without --user is not called clean', async () => {
  expect(await new Site().doctor([])).toMatchObject({ status: 2, codes: ['account-unchecked'] });
});

test("the gateway's keys", async () => {
  const { site, key } = await proxy();
  site.chmod('keys/app', 0o644);
  site.chmod('keys/host', 0o604);
  site.chmod('keys', 0o777);
  await site.expectCured(['upstream-key-readable', 'secret-readable', 'secret-writable', 'target-unchecked'], []);
  site.policy.listen = { hostKey: site.path('keys/absent') };
  await site.expectCured(['key-unusable'], []);
  site.policy.agents = { bot: { keys: [readFileSync(`${key.file}.pub`, 'utf8').trim()] } };
  expect((await site.doctor([])).codes).toEqual(['key-reused']);
});
