import { expect, test } from 'vitest';
import type { Permit } from '../../../src/gate/gate.ts';
import type { IncomingRequest } from '../../../src/gate/incoming-request.ts';
import { setDate } from './clock.ts';
import { LOCALLY, GateFixture, SFTP } from './fixture.ts';
import { APP, BOT, DB, OTHER } from './policies.ts';

const ENDED = {
  code: 'session-ended',
  message: 'the policy was reloaded, and no longer permits this as it was started',
};

const app = (changes: object) => ({ targets: { app: { ...APP, ...changes }, db: DB } });

test.each<[string, object, object, Partial<IncomingRequest>?]>([
  ['nothing new', {}, {}],
  ['another entry in its rule', { allow: ['echo **', 'id'] }, {}],
  ['another tag on its target', {}, app({ tags: 'web' })],
  ['a change to a target, for a local command', {}, app({ port: 22 }), LOCALLY],
])('what runs goes on after a reload with %s', async (_, rule, rest, incoming = {}) => {
  const fixture = new GateFixture();
  const permit = await fixture.permit('echo hi', incoming);
  fixture.reload(rule, rest);
  expect(await permit.recheck()).toBeUndefined();
});

test.each<[string, object, object]>([
  ['denies it', { deny: 'echo hi' }, {}],
  ['asks about it', { ask: 'echo hi' }, {}],
  ['has no rule for its target', { targets: 'db' }, {}],
  ['moves its host', {}, app({ host: 'new.example' })],
  ['moves its port', {}, app({ port: 22 })],
  ['changes its user', {}, app({ user: 'root' })],
  ['takes its key away', {}, { agents: { bot: { ...BOT, keys: [] }, other: OTHER } }],
  ['gives its key to another agent', {}, { agents: { bot: OTHER, other: BOT } }],
])('what runs is ended by a reload that %s', async (_, rule, rest) => {
  const fixture = new GateFixture();
  const permit = await fixture.permit('echo hi');
  fixture.reload(rule, rest);
  expect(await permit.recheck()).toEqual(ENDED);
});

test('a command is ended when a file that it names becomes protected, though no rule has changed', async () => {
  const fixture = new GateFixture();
  const permit = await fixture.permit('echo /var/log/a', LOCALLY);
  fixture.reload({}, { audit: { file: '/var/log/a' } });
  expect(await permit.recheck()).toEqual(ENDED);
});

test('a transfer is ended when its scope changes', async () => {
  const fixture = new GateFixture({ files: { read: '/var/**' } });
  const permit = await fixture.permit('', SFTP);
  fixture.reload({ files: { read: '/var/log/**' } });
  expect(await permit.recheck()).toEqual(ENDED);
});

test('what was approved goes on only while its rules read the same', async () => {
  const fixture = new GateFixture();
  await fixture.refusal('touch x');
  await fixture.approve();
  const permit = await fixture.permit('touch x');
  fixture.reload([{}, { agents: 'other', deny: 'touch **' }]);
  expect(await permit.recheck()).toBeUndefined();
  fixture.reload({ quorum: 2 });
  expect(await permit.recheck()).toEqual(ENDED);
});

test('a permit lapses with its agent, also without a reload', async () => {
  const fixture = new GateFixture({}, { agents: { bot: { ...BOT, expires: '2100-01-01' }, other: OTHER } });
  const permit = await fixture.permit('echo hi');
  setDate(Date.parse('2101-01-01'));
  expect(await permit.recheck()).toMatchObject({ code: 'agent-expired' });
});

test.each<[string, (permit: Permit) => object, object]>([
  ['its plan', (permit) => permit.plan, { action: { kind: 'shell' } }],
  ['its command', (permit) => permit.plan.action, { command: 'rm x' }],
  ['its host', (permit) => permit.plan.place, { host: 'other.example' }],
  ['its variables', (permit) => permit.request.env, { BASH_ENV: 'x' }],
  ['its methods', (permit) => permit, { start: () => undefined }],
])('nothing can change %s', async (_, partOf, change) => {
  const permit = await new GateFixture().permit('echo hi');
  expect(() => Object.assign(partOf(permit), change)).toThrow(TypeError);
});
