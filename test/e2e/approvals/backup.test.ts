import { existsSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { driverOf } from '../../support/databases.ts';
import { hopgateBin, tempFolder } from '../../support/paths.ts';
import { run, runHopgate } from '../../support/process.ts';
import { Proxy, startProxy } from '../../support/proxy.ts';
import { ana, containing, idOf, startAsking } from './fixture.ts';

const { proxy, policy, app, approver } = await startAsking();
const live = join(proxy.folder, 'state/state.db');
const backup = (...args: string[]) => runHopgate(['backup', '--config', proxy.policyFile, ...args]);
const refused = (why: string) => ({ status: 1, stdout: '', stderr: containing(why) });

test('a copy made while serving is one private file, from which a gateway goes on', async () => {
  const id = idOf(await app.ssh('id'));
  const stateDir = tempFolder();
  const copy = join(stateDir, 'state.db');
  // The lock keeps the revocation out of the database, and does not hold up the backup.
  await driverOf({ kind: 'sqlite', file: live }).write(async (query) => {
    await query('DELETE FROM hopgate_requests WHERE 0');
    expect((await approver.ssh('revoke other')).stdout).toContain('Not yet stored');
    expect(await backup(copy)).toMatchObject({ status: 0, stdout: containing(copy) });
  });
  expect([readdirSync(stateDir), statSync(copy).mode & 0o777]).toEqual([['state.db'], 0o600]);

  const restored = await startProxy({ ...policy, stateDir });
  onTestFinished(async () => {
    await restored.stop();
  });
  const there = restored.client(ana, 'hopgate');
  expect((await there.ssh('approvals')).stdout).toContain(id);
  expect((await there.ssh('revocations')).stdout).toContain('other  by ana');
});

test('it replaces only an earlier backup, and only with --force', async () => {
  const folder = tempFolder();
  expect(await backup(`--output=${folder}`)).toMatchObject({ status: 0 });
  const [earlier, notes] = [join(folder, readdirSync(folder).join()), join(folder, "ana's notes")];
  expect(earlier).toMatch(/\/state-[\dT.]+Z\.db$/);
  writeFileSync(notes, 'mine');
  const results = await Promise.all([backup(earlier), backup('--force', notes), backup('--force', live)]);
  expect(results).toMatchObject(['--force to replace', 'not an earlier backup', 'own state'].map(refused));
  expect(readFileSync(notes, 'utf8')).toBe('mine');
  expect(await Promise.all([backup(earlier, '--force'), backup(`${notes}.db`)])).toMatchObject(
    Array(2).fill({ status: 0 }),
  );
});

test('a copy that does not fit leaves nothing', async () => {
  const folder = tempFolder();
  const args = [hopgateBin(), 'backup', '--config', proxy.policyFile, join(folder, 'copy.db')];
  expect(await run('prlimit', ['--fsize=8192', process.execPath, ...args])).toMatchObject(
    refused('no backup was made'),
  );
  expect(readdirSync(folder)).toEqual([]);
});

test.each([
  [{ database: 'postgres://hopgate@127.0.0.1:1/hopgate' }, 'use pg_dump'],
  [{}, 'serve makes it when it first starts'],
])('with %j and no SQLite file it says: %s', async (changes, why) => {
  const { policyFile, folder } = new Proxy({ ...policy, ...changes });
  expect(await runHopgate(['backup', join(folder, 'copy.db'), '--config', policyFile])).toMatchObject(refused(why));
  expect(['copy.db', 'state'].filter((name) => existsSync(join(folder, name)))).toEqual([]);
});
