import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { userInfo } from 'node:os';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ROOT, tempFolder } from '../../support/paths.ts';
import { run, runHopgate, waitUntil } from '../../support/process.ts';
import { tool } from '../../support/tools.ts';
import { recordsIn, startGateway } from './rotation-fixture.ts';

const GUIDE = readFileSync(join(ROOT, 'docs/guide/rotation.md'), 'utf8');
const STANZA = /```text\n([^`]+)```/.exec(GUIDE)?.[1] ?? '';
const NUMBERED = STANZA.replace(/ *(?:delaycompress|dateext|dateformat).*\n/g, '');

/** The real logrotate with a stanza of the guide, for this log and this account. */
function logrotateFor(file: string, stanza: string) {
  const folder = tempFolder();
  const config = join(folder, 'logrotate.conf');
  const { uid, gid } = userInfo();
  const text = stanza.replace('/var/log/hopgate/audit.jsonl', file).replaceAll('hopgate hopgate', `${uid} ${gid}`);
  writeFileSync(config, text, { mode: 0o600 });
  return { config, rotate: () => run(tool('logrotate'), ['--force', '--state', join(folder, 'state'), config]) };
}

test.each([
  ["the guide's stanza", STANZA, 3],
  ['numbered names, compressed at once', NUMBERED, 12],
])('under an rsync, the chain verifies during and after logrotate with %s', async (_, stanza, rotations) => {
  const { proxy, file, client, rotated, verdict } = await startGateway();
  const { config, rotate } = logrotateFor(file, stanza);
  const source = tempFolder();
  for (let count = 0; count < 500; count++) writeFileSync(join(source, `f${count}`), '');
  const { sshCommand, alias } = client();
  const target = tempFolder();
  const state = { rotating: true };
  const repeat = async <Result>(work: () => Promise<Result>): Promise<Result[]> => {
    const results = [await work()];
    while (state.rotating) results.push(await work());
    return results;
  };
  const copies = repeat(() => run(tool('rsync'), ['-rI', '-e', sshCommand, `${source}/`, `${alias}:${target}/`]));
  const verdicts = repeat(verdict);
  await waitUntil('files arrive', () => readdirSync(target).length > 0);
  // With dateext, logrotate declines a second rotation within a second.
  while (rotated().length < rotations) await rotate();
  state.rotating = false;
  for (const copy of await copies) expect(copy).toMatchObject({ status: 0, stderr: '' });
  await proxy.stop('SIGTERM');
  for (const text of [...(await verdicts), await verdict()]) expect(text).toMatch(/^0 whole: records 1 to /);
  expect(rotated().some((path) => path.endsWith('.gz'))).toBe(true);
  const paths = new Set([file, ...rotated()].flatMap(recordsIn).map(({ path }) => path));
  expect(readdirSync(target).filter((name) => !paths.has(join(target, name)))).toEqual([]);
  const doctor = await runHopgate(['doctor', '--config', proxy.policyFile, '--offline', '--logrotate-config', config]);
  expect(doctor.stdout + doctor.stderr).toMatch(/^(?![^]*\(logrotate-)[^]*target-unchecked/);
});

test('once a damaged head file is removed, the chain goes on from a compressed file', async () => {
  const { proxy, file, rotated, verdict } = await startGateway();
  await proxy.stop('SIGTERM');
  expect(await logrotateFor(file, NUMBERED).rotate()).toMatchObject({ status: 0, stderr: '' });
  expect([rotated(), existsSync(file)]).toEqual([[`${file}.1.gz`], true]);
  const state = join(proxy.folder, 'state');
  const head = join(state, readdirSync(state).find((name) => name.endsWith('.head')) ?? '');
  writeFileSync(head, 'damaged');
  await expect(proxy.start()).rejects.toThrow('is damaged; remove it');
  rmSync(head);
  await proxy.start();
  await proxy.stop('SIGTERM');
  expect(await verdict()).toMatch(/^0 whole: records 1 to 8,/);
});
