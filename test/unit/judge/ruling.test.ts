import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { serialize } from 'node:v8';
import { describe, expect, test } from 'vitest';
import { parsePolicy } from '../../../src/config/load.ts';
import { judgeAlike } from '../../../src/judge/changes.ts';
import { JUDGE, rulingOf } from '../../../src/judge/ruling.ts';
import type { Request } from '../../../src/model/request.ts';
import type { Policy } from '../../../src/policy/policy.ts';
import { ROOT } from '../../support/paths.ts';
import { policyWith, requestFor, TARGETS } from '../../support/verdicts.ts';
import { APP, DB, policyOf, REPOS } from '../gate/policies.ts';

const cases = (name: string) => readFileSync(join(ROOT, 'test/cases', name), 'utf8');
const commandsIn = (name: string) =>
  cases(name)
    .trim()
    .split('\n')
    .map((line) => (JSON.parse(line) as { command: string }).command);

const RULE = {
  allow: ['@read-only', '!git log **', 'sudo systemctl restart *', 'LANG=**', 'ssh **', 'scp **', 'rsync **'],
  ask: ['docker **', 'sudo **'],
  deny: '@destructive',
  otherwise: 'ask',
  files: { read: '/var/**', write: '/tmp/**/*.txt', deny: ['@secrets', '**/.git/**'] },
  repos: 'app.git',
  push: { allow: 'refs/heads/agent/**' },
};

describe('another thread, which gets copies, finds the same', () => {
  function expectSame(requests: readonly Request[], policy: Policy): void {
    const copy = structuredClone(policy);
    for (const request of requests) {
      const question = { request, ownFiles: [] };
      const there = structuredClone(JUDGE.run(structuredClone(question), copy));
      const ruling = (findings: typeof there) => ({ ...rulingOf(findings, request, policy), policy: undefined });
      expect(ruling(there)).toEqual(ruling(JUDGE.run(question, policy)));
    }
  }
  const policy = policyOf(RULE, { targets: { app: APP, db: DB }, repos: REPOS });

  test('on a target', () => {
    const commands = [...commandsIn('agent-commands.jsonl'), 'cd /etc; ls shadow', 'scp -t /tmp/a', 'ls a/.git/b'];
    expectSame(
      commands.map((command) => requestFor('app', command)),
      policy,
    );
  });

  test('for ssh and its carriers', () => {
    const requests = commandsIn('ssh-commands.jsonl').map((command) => requestFor(undefined, command));
    expectSame(requests, parsePolicy(cases('ssh-commands.yaml'), '/policy.yaml'));
  });

  test('in the bastion form, for a transfer and for a push', () => {
    const updates = [{ ref: 'refs/heads/agent/a/b', old: 'aa', new: 'bb', change: 'fast-forward' }] as const;
    const requests = [
      requestFor('app', 'ssh -tt -o BatchMode=yes app ls', { destination: { kind: 'bastion' } }),
      requestFor('app', '', { action: { kind: 'subsystem', name: 'sftp' } }),
      requestFor('app', 'rsync --server -vlogDtpre.iLsfxCIvu . /tmp/a.txt'),
      requestFor('app', "git-receive-pack 'app.git'", { destination: { kind: 'git' }, push: { updates, credits: [] } }),
    ];
    expectSame(requests, policy);
    const plans = requests.map((request) => JUDGE.run({ request, ownFiles: [] }, policy).plan?.kind);
    expect(plans).toEqual(['command', 'transfer', 'transfer', 'publish']);
  });
});

test('findings are of about the size of the text, however many steps it has', () => {
  const text = 'touch a | wc\n'.repeat(5000);
  const request = requestFor('app', 'bash', { stdin: { kind: 'script', text } });
  const findings = JUDGE.run({ request, ownFiles: [] }, policyWith({ allow: '@read-only', otherwise: 'ask' }));
  expect(findings.verdict.decision).toBe('ask');
  expect(serialize(findings).length).toBeLessThan(1.1 * text.length);
});

describe("a reload can change an agent's answers", () => {
  const agents = { bot: { keys: [] }, other: { keys: [] } };
  const [OWN, OTHERS] = [
    { allow: 'ls', targets: 'tag:web' },
    { agents: 'other', allow: 'id' },
  ];
  const targets = { ...TARGETS, app: { ...TARGETS.app, tags: 'web' } };
  const policyAfter = (rules: object[], rest = {}) => policyWith(rules, { agents, targets, ...rest });

  test.each<[string, boolean, object[], object?]>([
    ['nothing', false, [OWN, OTHERS]],
    ["another agent's rule", false, [OWN, { ...OTHERS, deny: 'ls' }]],
    ['a new agent', false, [OWN, OTHERS], { agents: { ...agents, third: { keys: [] } } }],
    ['its own rule', true, [{ ...OWN, deny: 'ls' }, OTHERS]],
    ['a rule that now names it', true, [OWN, { ...OTHERS, agents: '*' }]],
    ['a target', true, [OWN, OTHERS], { targets: { ...targets, app: { ...targets.app, port: 23 } } }],
    ['a limit', true, [OWN, OTHERS], { limits: { hops: 1 } }],
    ['the ssh options', true, [OWN, OTHERS], { ssh: { denyOptions: ['BatchMode'] } }],
    ['its own files', true, [OWN, OTHERS], { audit: { file: '/a' } }],
  ])('by %s: %s', (_, changes, rules, rest) => {
    expect(judgeAlike(policyAfter([OWN, OTHERS]), policyAfter(rules, rest), 'bot')).toBe(!changes);
  });

  test('of one agent and not of another', () => {
    const [before, now] = [policyAfter([OWN, OTHERS]), policyAfter([OWN, { ...OTHERS, deny: 'ls' }])];
    expect(['bot', 'other', 'bot'].map((agent) => judgeAlike(before, now, agent))).toEqual([true, false, true]);
  });
});
