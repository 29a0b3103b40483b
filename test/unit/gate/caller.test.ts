import { expect, test } from 'vitest';
import { identify } from '../../../src/gate/caller.ts';
import { makeCertificate, type TestKey } from '../../support/keys.ts';
import { GateFixture, reasonThrown, withKeys } from './fixture.ts';
import { BOT, JOB, KEYS, OTHER, policyOf } from './policies.ts';

const { bot, other, stranger } = KEYS;
const UNTRUSTED = makeCertificate(stranger, stranger, { id: 'job-8', principals: ['jobs'] });
const AGENTS = { bot: BOT, other: OTHER, keyless: { keys: [] }, certified: { principals: ['nightly'] } };

function login(keys: readonly TestKey[], name: string | undefined) {
  const credentials = { keys: keys.map(({ blob }) => blob), name };
  return identify(credentials, policyOf({}, { agents: AGENTS }), { now: new Date() });
}

test.each<[string, TestKey[], string | undefined, (string | undefined)[]]>([
  ['a key', [bot], undefined, ['bot', undefined, bot.fingerprint]],
  ['a key and its own name', [bot], 'bot', ['bot', undefined, bot.fingerprint]],
  ['a name alone', [], 'bot', ['bot', undefined, undefined]],
  ['a key after a second factor', [stranger, bot], undefined, ['bot', undefined, bot.fingerprint]],
  ['a key and a certificate', [bot, JOB], undefined, ['bot', 'job-7', JOB.fingerprint]],
  ['any key, for an agent that has none', [stranger], 'keyless', ['keyless', undefined, undefined]],
])('%s identifies the caller', (_, keys, name, expected) => {
  const { agent, instance, keyFingerprint } = login(keys, name);
  expect([agent, instance, keyFingerprint]).toEqual(expected);
});

test.each<[TestKey[], string | undefined, string]>([
  [[bot, other], undefined, 'this login points to more than one agent: bot and other'],
  [[bot], 'other', 'this login points to more than one agent: bot and other'],
  [[stranger], undefined, `no agent in the policy has the key ${stranger.fingerprint}`],
  [[KEYS.ana], undefined, `no agent in the policy has the key ${KEYS.ana.fingerprint}`],
  [[stranger], 'bot', "--agent says bot, but the key that logged in is not one of that agent's"],
  [[stranger], 'other', "--agent says other, but the key that logged in is not one of that agent's"],
  [[stranger], 'certified', "--agent says certified, but the key that logged in is not one of that agent's"],
  [[stranger], 'nobody', 'the policy has no agent named nobody'],
])('login %# is nobody', async (keys, name, message) => {
  expect(await reasonThrown(() => login(keys, name))).toMatchObject({ code: 'agent-unknown', message });
});

test('with neither key nor name, the refusal says how to supply one', async () => {
  expect(await reasonThrown(() => login([], undefined))).toEqual({
    code: 'agent-unknown',
    message: 'nothing says which agent is calling: no public key was reported for this login',
    try: 'log in with a key; the operator sets ExposeAuthInfo yes in sshd_config, or passes --agent',
  });
});

test('a bad certificate is no second factor', async () => {
  expect(await reasonThrown(() => login([bot, UNTRUSTED], undefined))).toMatchObject({ code: 'certificate-invalid' });
});

test.each([
  ['192.0.2.7', 'permitted'],
  ['198.51.100.7', '77 agent-source-denied'],
  [undefined, '77 agent-source-denied'],
])('an agent with `from`, calling from %s: %s', async (source, outcome) => {
  const fixture = new GateFixture({}, { agents: { bot: { ...BOT, from: '192.0.2.0/24' }, other: OTHER } });
  expect(await fixture.outcome('echo hi', { source })).toBe(outcome);
});

test('a socket speaks only for its own agents', async () => {
  const fixture = new GateFixture();
  const speaksFor = (agent: string) => agent === 'other';
  expect(await fixture.outcome('echo hi', { speaksFor, ...withKeys(other) })).toBe('permitted');
  expect(await fixture.reason('echo hi', { speaksFor })).toEqual({
    code: 'agent-unknown',
    message: 'this socket does not speak for bot',
  });
});

test.each<[string, Parameters<GateFixture['outcome']>[1], string, string | null]>([
  ['a key', {}, 'agent-expired', 'bot'],
  ['a certificate', withKeys(JOB), 'agent-expired', 'bot'],
  ['a name', { credentials: () => ({ keys: [], name: 'bot' }) }, 'agent-expired', 'bot'],
  ["another CA's certificate", withKeys(UNTRUSTED), 'certificate-invalid', null],
  ['a key that the socket does not speak for', { speaksFor: () => false }, 'agent-expired', null],
  ['a good key that it does not speak for', { speaksFor: () => false, ...withKeys(other) }, 'agent-unknown', null],
])('the refusal of %s names only a proven agent', async (_, changes, code, agent) => {
  const fixture = new GateFixture({}, { agents: { bot: { ...BOT, expires: '2020-01-01' }, other: OTHER } });
  await fixture.outcome('echo hi', changes);
  expect(fixture.records).toMatchObject([{ agent, decision: 'deny', reasons: [{ code }] }]);
});

test('a revoked instance is refused even what is allowed, and the others are not', async () => {
  const fixture = new GateFixture();
  await fixture.revoke('bot', 'job-7');
  expect(await fixture.outcome('echo hi', withKeys(JOB))).toBe('77 agent-revoked');
  expect(await fixture.outcome('echo hi')).toBe('permitted');
});
