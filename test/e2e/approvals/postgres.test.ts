import pg from 'pg';
import { expect, onTestFinished, test, vi } from 'vitest';
import type { Query } from '../../../src/approvals/database/driver.ts';
import { postgresDriver } from '../../../src/approvals/database/postgres.ts';
import { driverOf, open, unavailable, usePostgres } from '../../support/databases.ts';

const postgres = usePostgres();

const driverAt = (url = postgres().url) => driverOf({ kind: 'postgres', url });
const pidOf = async (query: Query) => (await query('SELECT pg_backend_pid() AS pid'))[0]?.pid ?? null;

/** Has the server end a connection, and returns once it has. */
async function drop(pid: Awaited<ReturnType<typeof pidOf>>): Promise<void> {
  const { read } = driverAt();
  const left = () => read('SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE pid = $1', [pid]);
  for (let tries = 0; tries < 10_000 && (await left()).length > 0;) tries++;
  expect(await left()).toEqual([]);
}

test.each(['postgres', 'postgresql'])(
  '%s:// connects under the name hopgate, and keeps its connection',
  async (scheme) => {
    const { read } = driverAt(postgres().url.replace('postgres', scheme));
    expect(await read('SHOW application_name')).toEqual([{ application_name: 'hopgate' }]);
    expect(await pidOf(read)).toBe(await pidOf(read));
  },
);

test('a commit waits for the disk, whatever the default', async () => {
  const driver = driverAt(`${postgres().url}?options=${encodeURIComponent('-c synchronous_commit=off')}`);
  expect(await driver.write((query) => query('SHOW synchronous_commit'))).toEqual([{ synchronous_commit: 'on' }]);
});

test('an idle connection that is lost is replaced', async () => {
  const { read } = driverAt();
  const pid = await pidOf(read);
  await drop(pid);
  expect(await pidOf(read)).not.toBe(pid);
});

test('a connection that is lost between two statements fails that write alone', async () => {
  const driver = driverAt();
  await expect(driver.write(async (query) => drop(await pidOf(query)))).rejects.toThrow(/connection/i);
  expect(await driver.write((query) => query('SELECT 1 AS one'))).toEqual([{ one: 1 }]);
});

test('closing a store closes its pool, once', async () => {
  const end = vi.spyOn(pg.Pool.prototype, 'end');
  onTestFinished(() => {
    end.mockRestore();
  });
  const store = open({ kind: 'postgres', url: postgres().url });
  await store.get('a');
  await Promise.all([store.close(), store.close()]);
  expect(end).toHaveBeenCalledOnce();
});

test('closing ends its connections, if it has any', async () => {
  const driver = postgresDriver(postgres().url);
  await driver.close();
  await driver.read('SELECT 1');
  await driver.close();
  await expect(driver.read('SELECT 1')).rejects.toThrow('after calling end');
});

test.each(['mysql://HOST/postgres', 'xpostgres://HOST/postgres', 'postgres://HOST/a\nb@HOST'])(
  'refuses the URL %j',
  async (url) => {
    await expect(driverAt(url.replaceAll('HOST', new URL(postgres().url).host)).read('SELECT 1')).rejects.toThrow(
      'the URL must be postgres://USER:PASSWORD@HOST/NAME, with any other / ? # or @ percent-encoded',
    );
  },
);

test.each([
  ['hopgate:hunter2@HOST/postgres', 'password authentication failed'],
  ['hunter2:hunter%32@HOST/postgres', 'for user "***"'],
  ['hunter2@HOST/postgres?password=hunter2', 'for user "***"'],
  ['HOST/hunter2@HOST/postgres', 'percent-encoded'],
])('keeps the password of %s out of the refusal', async (rest, cause) => {
  const url = `postgres://${rest.replaceAll('HOST', new URL(postgres().url).host)}`;
  const message = await unavailable(open({ kind: 'postgres', url }).get('a'));
  expect(message).toContain(cause);
  expect(message).not.toContain('hunter');
});

test.each([
  ['postgres://u:p%41ss@h/db', 'u p%41ss pAss', 'u *** ***'],
  ['postgres://:pass@h/db', 'pass', '***'],
  ['postgres://u:a:b@c@h/db', 'a:b@c', '***'],
  ['postgres://u:abc@h/db?password=abcdef&password=ab', 'abcdef abc ab', '*** *** ***'],
  ['postgres://user@h:5432/db', 'user at h:5432/db', 'user at h:5432/db'],
  ['postgres://h:5432/db', 'h:5432/db', 'h:5432/db'],
])('for %s, the error %j is shown as %j', (url, message, shown) => {
  const driver = postgresDriver(url);
  const error = new Error(message);
  for (const thrown of [error, new AggregateError([error])])
    expect(driver.explain(thrown)).toBe(`PostgreSQL: ${shown}`);
});
