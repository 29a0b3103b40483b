import { hostname } from 'node:os';
import { expect, test } from 'vitest';
import { describeAction } from '../../../src/approvals/action.ts';
import type { Request } from '../../../src/model/request.ts';
import { judge } from '../../../src/judge/judge.ts';
import { fingerprintOf } from '../../../src/ssh/keys/public-key.ts';
import { APP, DB, KEYS, policyOf, REPOS } from '../gate/policies.ts';
import { requestFor, rulingFrom } from '../../support/verdicts.ts';

/** How a case departs from `bot` running `touch x` on `app`. */
interface Case extends Partial<Request> {
  readonly on?: string;
  readonly command?: string;
  readonly input?: string;
  readonly account?: string;
  readonly pins?: readonly Buffer[];
  readonly rules?: object | object[];
  readonly app?: object;
}

function described({ on = 'app', command = 'touch x', input = '', account, pins = [], rules, app, ...rest }: Case) {
  const request = requestFor(on, command, { stdin: { kind: 'stream' }, ...rest });
  const judgement = judge(request, policyOf(rules, { targets: { app: { ...APP, ...app }, db: DB }, repos: REPOS }));
  return describeAction({ ruling: rulingFrom(judgement), stdin: Buffer.from(input), account, pinsOf: () => pins });
}

const [ONE, TWO] = [KEYS.host.blob, KEYS.stranger.blob];
const bastion = (flags: string, pty = false): Case => ({
  destination: { kind: 'bastion' },
  command: `ssh ${flags} app touch x`,
  pty,
});
const pushing = (...tips: string[]): Case => ({
  destination: { kind: 'git' },
  command: "git-receive-pack 'app.git'",
  rules: { repos: 'app.git', push: { ask: 'refs/heads/**' } },
  push: { updates: tips.map((tip, n) => ({ ref: `refs/heads/b${n}`, old: 'aa', new: tip, change: 'fast-forward' })) },
});

test('an approver is shown who wants what, where and why', () => {
  const caller = { agent: 'bot', operator: 'ops', source: '192.0.2.1' };
  const command = 'ssh db.example touch x';
  const { detail } = described({
    caller,
    command,
    input: 'abc',
    env: { TZ: 'UTC' },
    pins: [ONE],
    rules: { quorum: 2 },
  });
  expect(detail).toEqual({
    kind: 'action',
    operator: 'ops',
    source: '192.0.2.1',
    target: 'app',
    account: 'deploy@app.example:2200',
    hostKeys: [fingerprintOf(ONE)],
    command,
    isPush: false,
    pty: false,
    env: { TZ: 'UTC' },
    stdinBytes: 3,
    stdinSha256: 'ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad',
    hops: [expect.objectContaining({ host: 'db.example' })],
    reasons: [expect.objectContaining({ code: 'command-ask' })],
    requirements: [{ quorum: 2 }],
  });
});

test.each<[string, Case, object]>([
  ['local', { on: 'local', account: 'ci' }, { target: 'local', account: `ci on ${hostname()}`, hostKeys: [] }],
  ['local, by no account', { on: 'local' }, { account: ` on ${hostname()}` }],
  [
    'a script',
    { command: '', stdin: { kind: 'script', text: 'touch x' } },
    { command: '(a shell that runs its stdin)' },
  ],
  ['a terminal', { pty: true }, { pty: true }],
  ['the bastion form', bastion('-t'), { command: 'touch x', pty: false }],
  ['a terminal that it forces', bastion('-tt'), { pty: true }],
  [
    'a push',
    pushing('bb', 'cc'),
    { isPush: true, command: 'push refs/heads/b0 (fast-forward) aa..bb\npush refs/heads/b1 (fast-forward) aa..cc' },
  ],
])('what is shown of %s', (_, changes, detail) => {
  expect(described(changes).detail).toMatchObject(detail);
});

test('variables are shown by name', () => {
  const env = { LC_ALL: 'C', TZ: 'UTC', LANG: 'C' };
  expect(Object.keys(described({ env }).detail.env)).toEqual(['LANG', 'LC_ALL', 'TZ']);
});

test.each<[string, Case, Case]>([
  ['the agent', {}, { caller: { agent: 'other' } }],
  ['the instance', {}, { caller: { agent: 'bot', instance: 'job' } }],
  ['the target', {}, { on: 'db' }],
  ['the user', {}, { on: 'root@app' }],
  ['the host', {}, { app: { host: 'new.example' } }],
  ['the port', {}, { app: { port: 22 } }],
  ['a pinned key', { pins: [ONE] }, { pins: [ONE, TWO] }],
  ['the local account', { on: 'local', account: 'a' }, { on: 'local', account: 'b' }],
  ['a blank in the command', {}, { command: 'touch  x' }],
  ['the input', { input: 'a' }, { input: 'b' }],
  ['a variable', { env: { TZ: 'a' } }, { env: { TZ: 'b' } }],
  ['a terminal', {}, { pty: true }],
  ['a local terminal', { on: 'local' }, { on: 'local', pty: true }],
  ['whether a terminal is passed on', bastion('-t', true), bastion('-T', true)],
  ['a rule', {}, { rules: { deny: 'id' } }],
  ['a pushed commit', pushing('bb'), pushing('cc')],
])('%s is part of the action', (_, one, other) => {
  expect(described(one).digest).not.toBe(described(other).digest);
});

test.each<[string, Case, Case]>([
  ['the session', {}, { id: 'next', caller: { agent: 'bot', source: '192.0.2.1' } }],
  ['the spelling of the target', {}, { on: 'deploy@app.example' }],
  ['the bastion form', {}, bastion('')],
  ['the order of keys', { pins: [ONE, TWO] }, { pins: [TWO, ONE] }],
  ['the order of variables', { env: { LANG: 'C', TZ: 'a' } }, { env: { TZ: 'a', LANG: 'C' } }],
  ["another agent's rule", {}, { rules: [{}, { agents: 'other' }] }],
])('%s is not', (_, one, other) => {
  expect(described(one).digest).toBe(described(other).digest);
});

test('nothing is asked about that has no plan', () => {
  expect(() => described({ on: 'nowhere' })).toThrow('a request needs approval, and has no plan');
});
