import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { connect } from 'node:net';
import { describe, expect, test } from 'vitest';
import { message, MSG } from '../../../src/transport/messages.ts';
import { makeCertificate, makeKey, type CertificateOptions } from '../../support/keys.ts';
import { waitUntil } from '../../support/process.ts';
import { bot, ca, folder, other, rawClient, startProxyFixture } from './fixture.ts';

const [rsa, ecdsa, stranger, late] = [
  makeKey(folder, 'rsa', 'rsa', 2048),
  makeKey(folder, 'ecdsa', 'ecdsa', 521),
  makeKey(folder, 'stranger'),
  makeKey(folder, 'late'),
];
const agents = {
  bot: { keys: [bot.line, rsa.line, ecdsa.line], principals: 'job' },
  late: { keys: late.line, expires: '2020-01-01' },
  other: { keys: other.line, from: '192.0.2.0/24' },
};
const { sshd, proxy, app } = await startProxyFixture({ agents });
const certificate = (options: Partial<CertificateOptions> = {}, key = stranger, signer = ca) =>
  makeCertificate(signer, key, { id: 'run-1', principals: ['job'], ...options });

test.each([
  ['RSA', rsa, undefined],
  ['ECDSA', ecdsa, undefined],
  ['a certificate', certificate({ options: ['source-address=127.0.0.0/8'] }), 'run-1'],
  ['a certificate of an RSA key', certificate({}, makeKey(folder, 'rsa-job', 'rsa', 2048)), 'run-1'],
])('%s logs in', async (_, key, instance) => {
  expect((await proxy.client(key, 'app').ssh('echo in')).stdout).toBe('in\n');
  for (const event of ['login', 'decision'])
    expect([proxy.last(event)?.agent, proxy.last(event)?.instance]).toEqual(['bot', instance]);
});

test.each([
  ['an unknown key', stranger, 'agent-unknown', null],
  ['an expired agent', late, 'agent-expired', 'late'],
  ['an agent from elsewhere', other, 'agent-source-denied', 'other'],
  ['an expired certificate', certificate({ validity: '-2h:-1h' }), 'certificate-invalid', 'bot'],
  ['another CA', certificate({}, stranger, other), 'certificate-invalid', null],
  ['an unknown critical option', certificate({ options: ['critical:odd@example.org'] }), 'certificate-invalid', 'bot'],
  [
    'a certificate for another address',
    certificate({ options: ['source-address=192.0.2.1'] }),
    'agent-source-denied',
    'bot',
  ],
  ['another principal', certificate({ principals: ['else'] }), 'agent-unknown', null],
])('%s is refused and recorded', async (_, key, code, agent) => {
  const before = proxy.records('login-failed').length;
  const { status, stderr } = await proxy.client(key, 'app', ['LogLevel INFO']).ssh('echo in');
  expect(status).toBe(255);
  expect(stderr).toContain(code === 'agent-unknown' ? 'Permission denied (publickey)' : `(${code})`);
  await expect
    .poll(() => proxy.records('login-failed').slice(before))
    .toContainEqual(
      expect.objectContaining({
        agent,
        ...(agent === 'bot' && { instance: 'run-1' }),
        keyFingerprint: key.fingerprint,
        source: '127.0.0.1',
        reasons: [expect.objectContaining({ code })],
      }),
    );
});

test('a wrong key before the right one is no failure', async () => {
  const before = proxy.records('login-failed').length;
  expect((await proxy.client(bot, 'app', [`IdentityFile ${stranger.file}`]).ssh('true')).status).toBe(0);
  await app.ssh('true');
  expect(proxy.records('login-failed')).toHaveLength(before);
});

test("another's public key, signed for with one's own, does not log in", async () => {
  const { link, logIn } = await rawClient(proxy);
  expect(await logIn(stranger, bot)).toBe(false);
  expect(await logIn(bot)).toBe(true);
  link.close('done');
});

test("a refused agent's public key, without its signature, blames nobody", async () => {
  const { link, logIn } = await rawClient(proxy);
  const before = proxy.records('login-failed').length;
  expect(await logIn(stranger, late)).toBe(false);
  link.close('done');
  await expect
    .poll(() => proxy.records('login-failed').slice(before))
    .toMatchObject([{ agent: null, keyFingerprint: late.fingerprint, reasons: [{ code: 'agent-unknown' }] }]);
});

test('no channel opens before a login', async () => {
  const { link } = await rawClient(proxy);
  link.send(message(MSG.open, 'session', 0, 65_536, 32_768));
  expect(await link.closed).toContain('before logging in');
});

test('attempts are limited', async () => {
  const wrong = [1, 2, 3, 4, 5, 6].map((number) => `IdentityFile ${makeKey(folder, `wrong-${number}`).file}`);
  expect((await proxy.client(bot, 'app', wrong.slice(1)).ssh('true')).status).toBe(0);
  expect((await proxy.client(bot, 'app', wrong).ssh('true')).stderr).toContain('limits.loginAttempts');
});

test("the time to log in is limited, and a connection that has not logged in takes no agent's place", async () => {
  const fixture = await startProxyFixture({ limits: { loginSeconds: 3, connectionsPerSource: 1 } });
  const { link } = await rawClient(fixture.proxy);
  expect((await fixture.app.ssh('true')).status).toBe(0);
  expect(await link.closed).toContain('limits.loginSeconds');
});

describe('algorithms', () => {
  test('only modern ones are offered, and no compression', async () => {
    const socket = connect(proxy.port, proxy.host);
    let offer = '';
    socket.on('data', (chunk: Buffer) => (offer += chunk.toString('latin1'))).write('SSH-2.0-test\r\n');
    await waitUntil('the offer is whole', () => offer.includes('none'));
    expect(offer).toContain('mlkem768x25519-sha256,curve25519-sha256');
    expect(offer).toContain('kex-strict-s-v00@openssh.com');
    expect(offer).not.toMatch(/zlib|sha1|md5|cbc|diffie-hellman/);
    await once(socket.destroy(), 'close');
  });

  test.each([['PubkeyAcceptedAlgorithms=ssh-rsa'], ['Ciphers=aes128-cbc']])('%s does not get in', async (option) => {
    expect((await proxy.client(rsa, 'app').ssh('true', { flags: ['-o', option] })).status).toBe(255);
  });

  test('the best key exchange that the client has is used, with no warning, and survives rekeying', async () => {
    const hybrid = 'mlkem768x25519-sha256';
    const best = execFileSync('ssh', ['-Q', 'kex'], { encoding: 'utf8' }).includes(hybrid)
      ? hybrid
      : 'curve25519-sha256';
    const client = proxy.client(bot, 'app', ['KexAlgorithms +curve25519-sha256', 'LogLevel INFO', 'RekeyLimit 64K']);
    const { stdout, stderr } = await client.ssh('head -c 1000000 /dev/zero');
    expect([stdout.length, stderr]).toEqual([1_000_000, '']);
    expect((await client.ssh('true', { flags: ['-v'] })).stderr).toMatch(
      new RegExp(`kex: algorithm: ${best}\\s[^]*cipher: aes128-gcm`),
    );
  });

  test('both legs speak the hybrid exchange: one gateway as the target of another', async () => {
    const targets = {
      app: { host: proxy.host, port: proxy.port, user: 'app', identityFile: bot.file, hostKeys: proxy.hostKey.line },
    };
    const front = await startProxyFixture({ targets });
    expect((await front.app.ssh('echo "$HOME"')).stdout).toBe(`${sshd.home}\n`);
  });
});
