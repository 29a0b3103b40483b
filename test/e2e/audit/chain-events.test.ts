import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, expectTypeOf, test } from 'vitest';
import schema from '../../../config/audit-record.schema.json' with { type: 'json' };
import type { Entry } from '../../../src/audit/record.ts';
import { ASK, idOf } from '../approvals/fixture.ts';
import { commit, startForge } from '../git/fixture.ts';
import { ROOT, tempFolder } from '../../support/paths.ts';
import { run } from '../../support/process.ts';
import { targetFor } from '../../support/proxy.ts';
import { bot, upstream as key } from '../proxy/fixture.ts';
import { schemaErrors } from './chain-schema.ts';

const { proxy, sshd, policy, clone, app, approver } = await startForge();

test('records of pushes, approvals, transfers and shells fit the schema', async () => {
  const work = await clone();
  commit(work.dir);
  await work.push('HEAD:refs/heads/agent/a');
  const rules = [{ ...ASK, shell: 'allow', files: { read: '/etc/passwd' } }];
  await proxy.reload({ ...policy, repos: {}, targets: { app: targetFor(sshd, key) }, rules });
  await approver.approve(idOf(await app.ssh('id')));
  await app.ssh('id');
  await app.ssh(undefined, { flags: ['-tt'], input: 'exit\n' });
  await run('scp', ['-F', proxy.client(bot, 'app').configFile, 'server:/etc/passwd', join(tempFolder(), 'copy')]);

  const records = proxy.records();
  expect(records.map(({ event }) => event)).toEqual(expect.arrayContaining(['push', 'approval', 'file']));
  expect(records.flatMap(Object.keys)).toEqual(expect.arrayContaining(['updates', 'approvers', 'recording']));
  expect(records.flatMap(schemaErrors)).toEqual([]);
});

test('the schema has every field and every action of a record', () => {
  type Fields<Kind> = Kind extends unknown ? keyof Kind & string : never;
  expectTypeOf<Exclude<Fields<Entry>, keyof typeof schema.properties>>().toBeNever();
  const source = readFileSync(join(ROOT, 'src', 'audit', 'record.ts'), 'utf8');
  const actions = /readonly action:([^;]*)/.exec(source)?.[1]?.match(/\w[\w-]*/g);
  expect(schema.properties.action.enum.toSorted()).toEqual(actions?.sort());
});

test('a record that does not fit is told apart', () => {
  const record = { time: 'today', event: 'query', requestId: 'R', agent: null, extra: 1 };
  expect(schemaErrors(record).join()).toMatch(/lacks command.*time.*extra/);
});
