import { describe, expect, test } from 'vitest';
import { Refusal } from '../../../src/model/reasons.ts';
import { identifyByKey, identifyByName, identifyOffline } from '../../../src/policy/identify.ts';
import { parseNetwork } from '../../../src/policy/networks.ts';
import type { Agent } from '../../../src/policy/policy.ts';
import { makeCertificate, makeKey, type CertificateOptions } from '../../support/keys.ts';
import { tempFolder } from '../../support/paths.ts';

const folder = tempFolder();
const [ca, key, stranger] = [makeKey(folder, 'ca'), makeKey(folder, 'key'), makeKey(folder, 'stranger')];
const now = new Date('2030-06-01T00:00:00Z');
const context = { now, source: '10.1.2.3' };

function policyWith(bot: Partial<Agent> = {}) {
  const agents: Agent[] = [
    { name: 'other', keys: [], principals: ['other-jobs'] },
    { name: 'bot', keys: [{ type: 'ssh-ed25519', ...key }], principals: ['jobs', 'nightly'], ...bot },
  ];
  const trustedUserCAs = [{ type: 'ssh-ed25519', ...ca }];
  return { agents: new Map(agents.map((agent) => [agent.name, agent])), trustedUserCAs };
}

function certificate(options: Partial<CertificateOptions> = {}, signer = ca, subject = stranger): Buffer {
  return makeCertificate(signer, subject, { id: 'job-7', principals: ['jobs'], ...options }).blob;
}

/** The agent's name, or the code and message of the refusal. */
function outcome(identify: () => { agent: string }): string {
  try {
    return identify().agent;
  } catch (error) {
    if (error instanceof Refusal) return `${error.reason.code}: ${error.message}`;
    throw error;
  }
}

test('a key names its agent', () => {
  const caller = identifyByKey(policyWith({ operator: 'ops' }), key.blob, context);
  expect(caller).toEqual({ agent: 'bot', operator: 'ops', keyFingerprint: key.fingerprint, source: '10.1.2.3' });
});

test.each([stranger.blob, ca.blob, Buffer.from('junk'), Buffer.alloc(0)])('other key %# is unknown', (blob) => {
  expect(outcome(() => identifyByKey(policyWith(), blob, context))).toMatch(/^agent-unknown: .*SHA256:/);
});

test.each(['nobody', 'Bot', '__proto__'])('the name %s is unknown', (name) => {
  expect(outcome(() => identifyByName(policyWith(), name, context))).toMatch(/^agent-unknown/);
});

describe('certificates', () => {
  test('the key ID is the instance', () => {
    const caller = identifyByKey(policyWith(), certificate(), { now });
    expect(caller).toEqual({ agent: 'bot', instance: 'job-7', keyFingerprint: stranger.fingerprint });
  });

  test.each<[Partial<CertificateOptions>, RegExp]>([
    [{ principals: ['root', 'nightly', 'jobs'] }, /^bot$/],
    [{ principals: [] }, /^certificate-invalid: .*no principal/],
    [{ principals: ['jobs', 'other-jobs'] }, /^certificate-invalid: .*more than one agent/],
    [{ principals: ['bot', 'JOBS', '*'] }, /^agent-unknown/],
    [{ args: ['-h'] }, /^certificate-invalid: .*not a user certificate/],
    [{ validity: '20300601000000Z:20300601000001Z' }, /^bot$/],
    [{ validity: '20300601000001Z:forever' }, /^certificate-invalid: .*not valid yet/],
    [{ validity: 'always:20300601000000Z' }, /^certificate-invalid: .*expired at 2030-06-01/],
    [{ options: ['source-address=::1,10.0.0.0/8'] }, /^bot$/],
    [{ options: ['source-address=10.1.2.4'] }, /^agent-source-denied/],
    [{ options: ['critical:source-address=10.0.0.0/8,any'] }, /^certificate-invalid: .*malformed source-address/],
    [{ options: ['force-command=true'] }, /^certificate-invalid: .*force-command/],
    [{ options: ['critical:new@example.org'] }, /^certificate-invalid: .*new@example.org/],
    [{ options: ['extension:new@example.org=1'] }, /^bot$/],
  ])('%j gives %s', (options, expected) => {
    expect(outcome(() => identifyByKey(policyWith(), certificate(options), context))).toMatch(expected);
  });

  test("another CA is refused, even over an agent's own key", () => {
    const blob = certificate({}, stranger, key);
    expect(outcome(() => identifyByKey(policyWith(), blob, context))).toMatch(/^certificate-invalid: .*trustedUserCAs/);
  });

  test('an edited one is refused', () => {
    const blob = certificate({ principals: ['jabs'] });
    blob.write('jobs', blob.indexOf('jabs'));
    expect(outcome(() => identifyByKey(policyWith(), blob, context))).toMatch(/^certificate-invalid: .*signature/);
  });
});

describe.each([
  ['key', (bot: Partial<Agent>, source?: string) => identifyByKey(policyWith(bot), key.blob, { now, source })],
  ['CA', (bot: Partial<Agent>, source?: string) => identifyByKey(policyWith(bot), certificate(), { now, source })],
  ['name', (bot: Partial<Agent>, source?: string) => identifyByName(policyWith(bot), 'bot', { now, source })],
])('by %s', (_, identify) => {
  test('expires holds from its very moment', () => {
    expect(outcome(() => identify({ expires: now }))).toMatch(/^agent-expired/);
    expect(outcome(() => identify({ expires: new Date(now.getTime() + 1) }))).toBe('bot');
  });

  test('from holds, and an unknown source is refused', () => {
    expect(outcome(() => identify({ from: ['10.0.0.0/8'] }, '10.9.9.9'))).toBe('bot');
    expect(outcome(() => identify({ from: ['10.0.0.0/8'] }, '11.0.0.0'))).toMatch(/^agent-source-denied/);
    expect(outcome(() => identify({ from: ['0.0.0.0/0'] }))).toMatch(/^agent-source-denied/);
    expect(outcome(() => identify({ from: [] }, '10.9.9.9'))).toMatch(/^agent-source-denied/);
  });
});

test.each([
  ['10.1.2.3', '10.1.2.3', true],
  ['10.1.2.3', '10.1.2.30', false],
  ['10.1.2.0/25', '10.1.2.127', true],
  ['10.1.2.0/25', '10.1.2.128', false],
  ['10.0.0.0/8', '::ffff:10.1.2.3', true],
  ['10.0.0.0/8', '::FFFF:a01:203', true],
  ['10.0.0.0/8', '::10.1.2.3', false],
  ['::ffff:10.0.0.0/104', '10.1.2.3', true],
  ['0.0.0.0/0', '192.0.2.1', true],
  ['0.0.0.0/0', '::1', false],
  ['0.0.0.0/0', 'UNKNOWN', false],
  ['10.1.2.3/32', '10.1.2.3', true],
  ['::/0', '::1', true],
  ['::/0', '10.1.2.3', false],
  ['::1', '0:0:0:0:0:0:0:1', true],
  ['2001:db8::/32', '2001:DB8:ffff::1', true],
  ['2001:db8::/32', '2001:db9::', false],
  ['fe80::/10', 'fe80::1%eth0', true],
])('from %s, source %s: %s', (network, source, admitted) => {
  const result = outcome(() => identifyByName(policyWith({ from: [network] }), 'bot', { now, source }));
  expect(result).toMatch(admitted ? /^bot$/ : /^agent-source-denied/);
});

test.each([
  '',
  '10.0.0.0/',
  '10.0.0.0/33',
  '10.0.0.0/+8',
  '10.0.0.0/8.0',
  '::/129',
  '10.0.0.0/8/8',
  '10/8',
  '010.0.0.1',
  'fe80::1%eth0',
  'a.example',
])('"%s" is no network', (text) => {
  expect(parseNetwork(text)).toBeUndefined();
});

test('a refusal names who was refused and why', () => {
  const limited = policyWith({ from: ['192.0.2.0/24'] });
  const byCertificate = (options: Partial<CertificateOptions>) => () =>
    identifyByKey(policyWith(), certificate(options), context);
  expect(() => identifyByName(limited, 'x', context)).toThrow('no agent named x');
  expect(() => identifyByName(limited, 'bot', context)).toThrow('agent bot may not connect from 10.1.2.3');
  expect(() => identifyByName(limited, 'bot', { now })).toThrow("the client's is not known");
  expect(() => identifyOffline(policyWith({ expires: now }), 'bot', now)).toThrow('bot expired at 2030-06-01');
  expect(byCertificate({ principals: ['a', 'b'] })).toThrow('any of the principals a, b');
  expect(byCertificate({ options: ['source-address=::1'] })).toThrow('the holder of this certificate may not');
});

test('any one of several authorities will do, and an empty key ID is no instance', () => {
  const policy = { ...policyWith(), trustedUserCAs: [key, ca].map((each) => ({ type: 'ssh-ed25519', ...each })) };
  expect(identifyByKey(policy, certificate({ id: '' }), { now })).toStrictEqual({
    agent: 'bot',
    keyFingerprint: stranger.fingerprint,
  });
});

test('offline, expires holds and from does not apply', () => {
  expect(outcome(() => identifyOffline(policyWith({ from: ['10.0.0.0/8'] }), 'bot', now))).toBe('bot');
  expect(outcome(() => identifyOffline(policyWith({ expires: now }), 'bot', now))).toMatch(/^agent-expired/);
});
