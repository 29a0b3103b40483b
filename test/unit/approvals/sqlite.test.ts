import { chmodSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { TIMEOUT_MS } from '../../../src/approvals/database/driver.ts';
import { withoutWaiting } from '../gate/clock.ts';
import { tempFolder } from '../../support/paths.ts';
import { driverOf, ids, newSqlite, NOW, open, put, SPEND, unavailable } from '../../support/databases.ts';

test('its files are private, and its commits are flushed', async () => {
  const where = newSqlite();
  await put(open(where), 'a');
  const folder = dirname(where.file);
  const modes = ['.', ...readdirSync(folder)].map((name) => statSync(join(folder, name)).mode & 0o777);
  expect(modes).toEqual([0o700, 0o600, 0o600, 0o600]);
  const { read } = driverOf(where);
  const settings = ['synchronous', 'secure_delete', 'busy_timeout'].map((name) => read(`PRAGMA ${name}`));
  expect((await Promise.all(settings)).flat()).toEqual([{ synchronous: 2 }, { secure_delete: 1 }, { timeout: 5 }]);
});

test('refuses a damaged file, leaves it alone, and works once it is gone', async () => {
  const where = newSqlite();
  const damaged = 'something else\n'.repeat(100);
  mkdirSync(dirname(where.file));
  writeFileSync(where.file, damaged);
  const store = open(where);
  expect(await unavailable(put(store, 'a'))).toContain(`${where.file}: file is not a database`);
  expect(readFileSync(where.file, 'utf8')).toBe(damaged);
  rmSync(where.file);
  expect(await put(store, 'a')).toMatchObject({ created: true });
});

test.each([
  ['644', '600'],
  ['700', '700'],
])('a file of mode %s gets the mode %s', async (before, after) => {
  const file = join(tempFolder(), 'state.db');
  writeFileSync(file, '');
  chmodSync(file, before);
  await put(open({ kind: 'sqlite', file }), 'a');
  expect((statSync(file).mode & 0o777).toString(8)).toBe(after);
});

test('names what keeps it from making its file', async () => {
  const folder = tempFolder();
  expect(await unavailable(open({ kind: 'sqlite', file: folder }).get('a'))).toContain(`${folder}: not a file`);
  const file = join(folder, 'x'.repeat(300));
  expect(await unavailable(open({ kind: 'sqlite', file }).get('a'))).toMatch(/ENAMETOOLONG: .*, open /);
});

test('after a failure it opens its file anew, and makes the tables again', async () => {
  const where = newSqlite();
  const store = open(where);
  await put(store, 'a');
  await driverOf(where).read('DROP TABLE hopgate_requests');
  renameSync(dirname(where.file), join(tempFolder(), 'away'));
  const { result, sleptMs } = await withoutWaiting(() => unavailable(store.get('a')));
  expect([result, sleptMs]).toEqual([expect.stringContaining('no such table'), 0]);
  expect(await put(store, 'a')).toMatchObject({ created: true });
});

test('keeps one connection until it is closed', async () => {
  const driver = driverOf(newSqlite());
  await driver.close();
  await driver.read('CREATE TEMP TABLE mine (x)');
  expect(await driver.read('SELECT x FROM mine')).toEqual([]);
  await driver.close();
  await expect(driver.read('SELECT x FROM mine')).rejects.toThrow('no such table');
});

test('a read sees nothing of a write that is under way and then fails', async () => {
  const driver = driverOf(newSqlite());
  await driver.read('CREATE TABLE t (x)');
  let reading: unknown;
  const writing = driver.write(async (query) => {
    await query('INSERT INTO t VALUES (1)');
    reading = driver.read('SELECT x FROM t');
    await new Promise((resolve) => setImmediate(resolve));
    throw new Error('it fails');
  });
  await expect(writing).rejects.toThrow('it fails');
  expect(await reading).toEqual([]);
});

test('waits for another writer in short sleeps, and gives up when its patience ends', async () => {
  const where = newSqlite();
  const store = open(where);
  await put(store, 'a');
  const blocked = (meanwhile: Parameters<typeof withoutWaiting>[1]) =>
    withoutWaiting(() => unavailable(store.change('a', SPEND, NOW)), meanwhile);
  await driverOf(where).write(async () => {
    expect(await ids(store, 'open', NOW)).toEqual(['a']);
    const { result, sleptMs } = await blocked((pass) => {
      pass(TIMEOUT_MS / 2);
    });
    expect(result).toContain('database is locked');
    expect(sleptMs - TIMEOUT_MS).toBeGreaterThanOrEqual(2 * 10);
    expect(sleptMs - TIMEOUT_MS).toBeLessThanOrEqual(2 * 50);
  });
  expect(await store.change('a', SPEND, NOW)).toBe(true);
});
