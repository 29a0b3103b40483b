import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, beforeAll, describe, expect, test, vi } from 'vitest';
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

  test.each(['sslmode=disable', 'sslmode=allow', 'sslmode=prefer', 'ssl=0'])('is used under %s', async (query) => {
    expect(await isEncrypted(FAR, query)).toBe(false);
  });
});

describe('a server with TLS', () => {
  beforeAll(async () => {
    await postgres().useTls(server);
  });

  test.each([
    ['127.0.0.1', '', false],
    [FAR, `sslrootcert=${CA}`, true],
    [FAR, 'sslmode=allow', false],
    [FAR, 'sslmode=prefer', true],
    [MISNAMED, 'sslmode=require', true],
    [MISNAMED, `sslmode=verify-ca&sslrootcert=${CA}`, true],
  ])('case %#, at %s, connects', async (host, query, expected) => {
    expect(await isEncrypted(host, query)).toBe(expected);
  });

  test.each([
    [FAR, '', 'self-signed certificate; give the server'],
    [FAR, 'sslrootcert=system', 'self-signed certificate'],
    [FAR, `sslmode=require&sslrootcert=${OTHER_CA}`, 'self-signed certificate'],
    [MISNAMED, `sslrootcert=${CA}`, 'name the host as its certificate does'],
    [FAR, 'sslmode=verify-ca', 'needs sslrootcert=FILE'],
    [FAR, 'sslmode=require&sslrootcert=system', 'needs sslmode=verify-full'],
    [FAR, 'sslmode=off', 'sslmode must be one of'],
  ])('case %#, at %s, is refused', async (host, query, cause) => {
    expect(await refusal(host, query)).toContain(cause);
  });

  test('a root certificate that is mended needs no restart', async () => {
    const file = join(tempFolder(), 'late.pem');
    const store = open(whereIs(FAR, `sslrootcert=${file}`));
    expect(await unavailable(store.get('a'))).toContain(file);
    writeFileSync(file, '');
    expect(await unavailable(store.get('a'))).toContain('is empty');
    writeFileSync(file, certificateFor('DNS:other').cert);
    await unavailable(store.get('a'));
    writeFileSync(file, server.cert);
    await unavailable(store.get('a'));
    expect(await store.get('a')).toBeUndefined();
  });
});
