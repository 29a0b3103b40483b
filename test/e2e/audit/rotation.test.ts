import { existsSync, mkdirSync, readdirSync, rmSync, statSync, utimesSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { expect, test } from 'vitest';
import { tempFolder } from '../../support/paths.ts';
import { runHopgate, waitUntil } from '../../support/process.ts';
import { linesIn } from '../../unit/audit/export/sinks-fixture.ts';
import { schemaErrors } from './chain-schema.ts';
import { recordsIn, startGateway, verdictOf } from './rotation-fixture.ts';

const rotate = { bytes: 4096 };
const isPacked = (path: string): boolean => path.endsWith('.gz');

test('serve rotates and compresses through kills, deletes nothing, and the chain verifies', async () => {
  const { proxy, folder, request, rotated, verdict, publicKey } = await startGateway({ rotate });
  expect(await request(3)).toEqual([0, 0, 0]);
  await proxy.stop('SIGKILL');
  // What a kill in the midst of compressing leaves.
  writeFileSync(join(folder, '.audit.jsonl.compressing'), 'half');
  writeFileSync(`${rotated().findLast((path) => !isPacked(path)) ?? join(folder, 'none')}.gz`, 'stale');
  await proxy.start();
  expect(await request(2)).toEqual([0, 0]);
  await waitUntil('all are compressed', () => rotated().length >= 5 && rotated().every(isPacked));
  expect(readdirSync(folder).filter((name) => name.includes('compressing'))).toEqual([]);
  expect(rotated().map((path) => statSync(path).mode & 0o777)).toEqual(rotated().map(() => 0o600));
  await proxy.stop('SIGTERM');
  expect(await verdict()).toMatch(/^0 (note: .*\n)?whole: records 1 to /);
  // As the shell expands audit.jsonl*, which takes in the digest's key.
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
  for (const path of [first, second]) utimesSync(path, 1, 1);
  await reload({ rotate, sinks, retention: '1d' });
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
  await reload({ rotate, sinks: { added }, retention: '1d' });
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
