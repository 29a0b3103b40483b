import { spawnSync } from 'node:child_process';
import { chmodSync, existsSync, mkdirSync, readdirSync, renameSync, rmSync, statSync, utimesSync } from 'node:fs';
import { basename, join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { CAN_MOUNT, smallDisk } from '../../support/disk.ts';
import { tempFolder } from '../../support/paths.ts';
import { runHopgate, waitUntil } from '../../support/process.ts';
import { linesIn } from '../../unit/audit/export/sinks-fixture.ts';
import { schemaErrors } from './chain-schema.ts';
import { recordsIn, startGateway, verdictOf } from './rotation-fixture.ts';

const rotate = { bytes: 4096 };
const isPacked = (path: string): boolean => path.endsWith('.gz');

test('serve rotates and compresses through a kill, deletes nothing, and the chain verifies', async () => {
  const { proxy, folder, request, rotated, verdict, publicKey } = await startGateway({ rotate });
  expect(await request(3)).toEqual([0, 0, 0]);
  await proxy.stop('SIGKILL');
  await proxy.start();
  expect(await request(2)).toEqual([0, 0]);
  await waitUntil('all are compressed', () => rotated().length >= 5 && rotated().every(isPacked));
  expect(readdirSync(folder).filter((name) => name.includes('compressing'))).toEqual([]);
  expect(rotated().map((path) => statSync(path).mode & 0o777)).toEqual(rotated().map(() => 0o600));
  await proxy.stop('SIGTERM');
  expect(await verdict()).toMatch(/^0 (note: .*\n)?whole: records 1 to /);
  const named = readdirSync(folder).flatMap((name) => (name.startsWith('audit.jsonl') ? [join(folder, name)] : []));
  expect(await verdictOf('--key', publicKey, ...named)).toMatch(/^0 (note: .*\n)?whole: records 1 to /);
});

test('retention waits for every sink, is recorded, and excuses only what it deleted', async () => {
  const out = tempFolder();
  const sinks = {
    up: { type: 'file', path: join(out, 'up.jsonl') },
    down: { type: 'file', path: join(out, 'later', 'down.jsonl') },
  };
  const { proxy, file, request, rotated, verdict, reload, publicKey } = await startGateway({ rotate, sinks });
  await request(4);
  await waitUntil('all are compressed', () => rotated().length >= 4 && rotated().every(isPacked));
  const [first = '', second = '', ...kept] = rotated();
  const lastSeq = Number(recordsIn(second).at(-1)?.seq);
  // A file that seems young holds up those after it.
  utimesSync(kept[0] ?? '', new Date(), new Date(Date.now() + 3_600_000));
  await reload({ rotate, sinks, retention: '1s' });
  // A later round has begun once it compresses a file, so the one before has had its chance to delete.
  for (let round = 0; round < 2; round++) {
    await request(1);
    await waitUntil('it is compressed', () => rotated().every(isPacked));
  }
  expect([first, second].map(existsSync)).toEqual([true, true]);

  mkdirSync(join(out, 'later'));
  await proxy.stop('SIGTERM');
  await proxy.start();
  await waitUntil('they are deleted', () => !existsSync(second));
  const seqs = linesIn(sinks.down.path).map((line) => (JSON.parse(line) as { seq: number }).seq);
  expect(seqs.slice(0, lastSeq)).toEqual(Array.from({ length: lastSeq }, (_, at) => at + 1));

  const added = { type: 'file', path: join(out, 'new.jsonl') };
  await reload({ rotate, sinks: { added }, retention: '1s' });
  await waitUntil('the new sink has records', () => linesIn(added.path).length > 0);
  await proxy.stop('SIGTERM');
  expect(proxy.stderr).not.toContain('gap');
  expect(await runHopgate(['audit', '--config', proxy.policyFile])).toMatchObject({ status: 0, stderr: '' });
  const plainOnce = (): string[] => [file, ...rotated().filter((path) => !existsSync(`${path}.gz`))];
  const retentions = plainOnce()
    .flatMap(recordsIn)
    .filter(({ event }) => event === 'retention');
  expect(retentions).toMatchObject([{ firstSeq: 1, lastSeq, files: [basename(first), basename(second)] }]);
  expect(retentions.flatMap(schemaErrors)).toEqual([]);
  expect(await verdict()).toMatch(`0 whole: records ${lastSeq + 1} to `);
  expect(await verdictOf('--key', publicKey, ...plainOnce())).toMatch(`0 whole: records ${lastSeq + 1} to `);
  rmSync(kept[0] ?? '');
  expect(await verdict()).toMatch(new RegExp(`^1 start-missing: records? ${lastSeq + 1} `));
});

test('two writers of a restart rotate one chain', async () => {
  const { proxy, client, request, rotated, verdict } = await startGateway({ rotate: { bytes: 1 } });
  const sessions = [1, 2, 3].map(() => client().start('echo up; cat'));
  await waitUntil('they run', () => sessions.every((session) => session.stdout() !== ''));
  const old = proxy.process;
  onTestFinished(() => void old.child.kill('SIGKILL'));
  old.child.kill('SIGTERM');
  await proxy.start();
  for (const session of sessions) {
    session.child.stdin.end();
    expect(await request(1)).toEqual([0]);
  }
  expect(await old.result).toMatchObject({ status: 0, stderr: expect.not.stringContaining('cannot') as string });
  await waitUntil('all are compressed', () => rotated().every(isPacked));
  expect(proxy.stderr).not.toContain('cannot');
  expect(await verdict()).toMatch(/^0 whole: records 1 to /);
});

test('where the file cannot be renamed, serve warns once and goes on', async ({ skip }) => {
  const { proxy, folder, file, request, verdict } = await startGateway({ rotate });
  // No mode stops root, and only root may set the flag.
  const forbid = (on: boolean): boolean => {
    if (process.getuid?.() === 0) return spawnSync('chattr', [on ? '+a' : '-a', file]).status === 0;
    chmodSync(folder, on ? 0o500 : 0o700);
    return true;
  };
  if (!forbid(true)) skip();
  onTestFinished(() => void forbid(false));
  expect(await request(2)).toEqual([0, 0]);
  expect(proxy.stderr.match(/warning: cannot rotate .*(?:EPERM|EACCES)/g)).toHaveLength(1);
  expect(await verdict()).toMatch(/^0 whole: records 1 to /);
});

test.runIf(CAN_MOUNT)('on a full disk a rotated file stays whole, and is compressed once there is room', async () => {
  const folder = tempFolder();
  const disk = await smallDisk(folder, 1);
  const { proxy, file, request, reload, publicKey } = await startGateway({}, folder, disk.prefix);
  await request(1);
  const old = disk.seen(`${file}-20260131T090005.120Z`);
  renameSync(disk.seen(file), old);
  await request(1);
  const free = disk.fill();
  await reload({ rotate });
  await waitUntil('it warns', () => proxy.stderr.includes('cannot compress'));
  expect([old, `${old}.gz`].map(existsSync)).toEqual([true, false]);
  free();
  await reload({ rotate });
  await waitUntil('it is compressed', () => !existsSync(old));
  await proxy.stop('SIGTERM');
  const named = readdirSync(disk.seen(folder)).filter((name) => name.startsWith('audit.jsonl'));
  const paths = named.map((name) => disk.seen(join(folder, name)));
  expect(await verdictOf('--key', publicKey, ...paths)).toMatch(/^0 (note: .*\n)*whole: records 1 to /);
});
