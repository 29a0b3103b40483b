import { X509Certificate } from 'node:crypto';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { createServer } from 'node:tls';
import { afterEach, beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { driverOf, open, unavailable, usePostgres } from '../../support/databases.ts';
import { tempFolder } from '../../support/paths.ts';
import { certificateFor } from '../../unit/audit/export/sinks-fixture.ts';

const postgres = usePostgres();

/** Spellings of 127.0.0.1 that need no DNS, and that hopgate does not take for loopback. The certificate names the first. */
const [FAR, MISNAMED] = ['127.1', '127.0.1'];
const server = certificateFor(`DNS:${FAR}`);
const [CA, OTHER_CA] = [server, certificateFor(`DNS:${FAR}`)].map(({ cert }) => {
  const file = join(tempFolder(), 'ca.pem');
  writeFileSync(file, cert);
  return file;
}) as [string, string];

const VERIFYING = ['allow', 'prefer', 'require', 'verify-ca', 'verify-full', 'off', 'require&uselibpqcompat=true'].map(
  (mode) => `sslmode=${mode}`,
);

const whereIs = (host: string, query: string) =>
  ({ kind: 'postgres', url: `${postgres().url.replace('127.0.0.1', host)}?${query}` }) as const;
const refusal = (host: string, query = '') => unavailable(open(whereIs(host, query)).get('a'));
const isEncrypted = async (host: string, query = '') =>
  (await driverOf(whereIs(host, query)).read('SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()'))[0]?.ssl;

afterEach(() => vi.unstubAllEnvs());

describe('a server without TLS', () => {
  test('is refused beyond loopback, wherever the host is named and whatever the environment says', async () => {
    vi.stubEnv('PGSSLMODE', 'disable');
    vi.stubEnv('PGHOST', FAR);
    const noHost = `${postgres().url.replace(/127.0.0.1:\d+/, '')}?port=${new URL(postgres().url).port}`;
    const calls = [
      refusal(FAR),
      refusal('127.0.0.1', `host=${FAR}`),
      unavailable(open({ kind: 'postgres', url: noHost }).get('a')),
    ];
    for (const message of await Promise.all(calls)) expect(message).toMatch(/does not support SSL.*sslmode=disable/);
  });

  test.each(['sslmode=disable', 'ssl=0'])('is used under %s', async (query) => {
    expect(await isEncrypted(FAR, query)).toBe(false);
  });

  test.each([...VERIFYING, 'sslmode=no-verify', `ssl=0&sslrootcert=${CA}`])(
    'is refused, even on loopback, in case %#',
    async (query) => {
      expect(await refusal('127.0.0.1', query)).toContain('does not support SSL');
    },
  );

  test('is refused on loopback if PGSSLMODE asks for TLS', async () => {
    vi.stubEnv('PGSSLMODE', 'prefer');
    expect(await refusal('127.0.0.1')).toContain('does not support SSL');
  });
});

describe('a server with TLS', () => {
  beforeAll(async () => {
    await postgres().useTls(server);
  });

  test.each([
    ['127.0.0.1', '', false],
    [FAR, `sslrootcert=${CA}`, true],
    [MISNAMED, 'sslmode=no-verify', true],
  ])('case %#, at %s, connects', async (host, query, expected) => {
    expect(await isEncrypted(host, query)).toBe(expected);
  });

  test.each([
    [FAR, '', 'give the server'],
    [FAR, 'sslrootcert=system', 'self-signed certificate'],
    [FAR, `sslmode=require&sslrootcert=${OTHER_CA}`, 'self-signed certificate'],
    [MISNAMED, `sslrootcert=${CA}`, 'as its certificate does'],
    [FAR, `ssl=no-verify&sslrootcert=${OTHER_CA}`, 'self-signed certificate'],
  ])('case %#, at %s, is refused', async (host, query, cause) => {
    expect(await refusal(host, query)).toContain(cause);
  });

  test.each(VERIFYING)('%s verifies the certificate and its name', async (query) => {
    expect(await refusal(FAR, query)).toMatch(/self-signed certificate.*sslmode=no-verify/);
    expect(await refusal(MISNAMED, `${query}&sslrootcert=${CA}`)).toMatch(/name the host.*sslmode=no-verify/);
    expect(await isEncrypted(FAR, `${query}&sslrootcert=${CA}`)).toBe(true);
  });

  // PostgreSQL before 17 cannot start with TLS at once, so a plain TLS server stands in for the handshake.
  test('sslnegotiation=direct trusts the root certificate', async () => {
    let handshakes = 0;
    const direct = createServer(server, (socket) => socket.once('data', () => socket.end(String(++handshakes))));
    await once(direct.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => void direct.close());
    await refusal(FAR, `port=${(direct.address() as AddressInfo).port}&sslnegotiation=direct&sslrootcert=${CA}`);
    expect(handshakes).toBeGreaterThan(0);
  });

  test('a root certificate that is mended needs no restart', async () => {
    const file = join(tempFolder(), 'late.pem');
    const store = open(whereIs(FAR, `sslrootcert=${file}`));
    expect(await unavailable(store.get('a'))).toContain(file);
    for (const unreadable of [
      '',
      server.cert.replaceAll('\n', '\r'),
      Buffer.from(server.cert, 'utf16le'),
      new X509Certificate(server.cert).raw,
    ]) {
      writeFileSync(file, unreadable);
      expect(await unavailable(store.get('a'))).toContain('has no certificate in PEM form');
    }
    writeFileSync(file, certificateFor('DNS:other').cert);
    await unavailable(store.get('a'));
    writeFileSync(file, `\uFEFF${server.cert.replaceAll('\n', '\r\n')}`);
    await unavailable(store.get('a'));
    expect(await store.get('a')).toBeUndefined();
  });
});
