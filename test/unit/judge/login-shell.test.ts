import { describe, expect, test } from 'vitest';
import { judge } from '../../../src/judge/judge.ts';
import { actionToSend } from '../../../src/judge/login-shell.ts';
import { LOGIN_SCRIPT, seal, unseal } from '../../../src/shell/envelope.ts';
import { outcome, policyWith, requestFor, TARGETS } from '../../support/verdicts.ts';

const READS = { allow: ['@read-only', 'sudo @read-only', 'ssh **'] };
const policy = policyWith(READS);
const withDb = (more: object) => policyWith(READS, { targets: { ...TARGETS, db: { ...TARGETS.db, ...more } } });

describe('where hopgate cannot choose the shell', () => {
  test.each([
    ["ssh db.example 'cd /srv && ls -l | head'", 'allow'],
    ["ssh db.example 'path=/tmp/bin; ls'", 'deny unproven'],
    ["ssh db.example 'ls 2>&1'", 'deny unproven'],
    [`ssh db.example "printf %d 'path[\\$(touch m)]'"`, 'deny unproven'],
    [`ssh db.example "sh -c 'ls *.log 2>&1'"`, 'allow'],
  ])('%s: %s', (command, expected) => {
    expect([outcome(policy, 'app', command), outcome(policy, undefined, command)]).toEqual([expected, expected]);
  });

  test('a script for the login shell is unproven, and one for sh is not', () => {
    const stdin = { kind: 'script', text: 'uptime\n' } as const;
    expect(outcome(policy, 'app', 'ssh db.example', { stdin })).toBe('deny unproven');
    expect(outcome(policy, 'app', 'ssh db.example sh -s', { stdin })).toBe('allow');
  });

  test('the refusal names the construct, and what to send', () => {
    expect(judge(requestFor('app', "ssh db.example 'ls *.log'"), policy).verdict.reasons).toEqual([
      {
        code: 'unproven',
        message:
          'no entry can allow text with the word *.log in a shell that may be zsh, fish or tcsh, and "otherwise" denies that',
        at: 'db: ls *.log',
        try: "send this as the command: bash -c 'ls *.log'",
      },
    ]);
  });

  test.each([
    ['bash', 'allow', 'allow'],
    ['sh', 'allow', 'deny unproven'],
    [undefined, 'deny unproven', 'deny unproven'],
  ])('loginShell: %s says which it is', (loginShell, ...expected) => {
    const answers = ['ls 2>&1', 'ls {a,b}'].map((text) =>
      outcome(withDb({ loginShell }), 'app', `ssh db.example '${text}'`),
    );
    expect(answers).toEqual(expected);
  });

  test('a target with a forced command is such a place', () => {
    expect(['uptime', 'ls 2>&1'].map((text) => outcome(withDb({ forceCommand: true }), 'db', text))).toEqual([
      'allow',
      'deny unproven',
    ]);
  });
});

describe("git's guard against a folder that looks like a bare repository", () => {
  const planned = (command: string, under = policy) => {
    const { plan } = judge(requestFor('app', command), under);
    return `${outcome(under, 'app', command)}${plan?.kind === 'command' && plan.guardsGit ? ', guarded' : ''}`;
  };
  test.each([
    ...['git status', 'cd a && timeout 5 git -C b log', 'ls | xargs -I% git -C ./% status', "sh -c 'git diff'"].map(
      (text) => [text, 'allow, guarded'],
    ),
    ...[
      'sudo git status',
      'sudo git -c color.ui=never status',
      'sudo git -C safe.bareRepository=explicit status',
      'env -i git status',
      'env -u GIT_CONFIG_PARAMETERS git log',
      'docker exec c git status',
      'ssh db.example git log',
      'git --git-dir=a log',
      'git --git-dir="$x" log',
    ].map((text) => [text, 'deny command-unlisted']),
    [
      `export -n GIT_CONFIG_PARAMETERS="'safe.bareRepository=explicit' 'core.fsmonitor='"; git status`,
      'deny unproven, guarded',
    ],
    ['unset GIT_CONFIG_PARAMETERS; git status', 'deny command-unlisted variable-unlisted'],
    ...[
      'sudo git -c safe.bareRepository=explicit status',
      'sudo git --git-dir=/a/.git log',
      'sudo git --version',
      'sudo git version',
      'ls',
    ].map((text) => [text, 'allow']),
  ])('%s: %s', (command, expected) => {
    expect(planned(command)).toBe(expected);
  });

  test('is not set where an entry of its own allows the command', () => {
    expect(planned('git -C /a.git log', policyWith({ allow: ['@read-only', 'git -C /a.git log'] }))).toBe('allow');
  });

  test('what the refusal says to try passes', () => {
    const [reason] = judge(requestFor('app', 'docker exec c git status'), policy).verdict.reasons;
    const option = /-c \S+/.exec(reason?.try ?? '')?.[0] ?? '';
    expect(outcome(policy, 'app', `docker exec c git ${option} status`)).toBe('allow');
  });
});

describe('what is sent', () => {
  const sent = (command: string, script?: string, under = policy) => {
    const stdin =
      script === undefined ? ({ kind: 'unavailable' } as const) : ({ kind: 'script', text: script } as const);
    const { plan } = judge(requestFor('db', command, { stdin }), under);
    return plan && actionToSend(plan, plan.action);
  };

  test('for a script is an envelope, and for none a login', () => {
    expect(sent('', 'ls\n')).toEqual({ kind: 'exec', command: seal(LOGIN_SCRIPT, false) });
    expect(sent('', 'ls {a,b}\n')).toEqual({ kind: 'exec', command: seal(LOGIN_SCRIPT, true) });
    expect(sent('', '')).toEqual({ kind: 'shell' });
  });

  test('to a forced command is the text', () => {
    expect(sent('ls *', undefined, withDb({ forceCommand: true }))).toEqual({ kind: 'exec', command: 'ls *' });
  });

  test('has a limit', () => {
    expect(() => sent(`echo "${'!'.repeat(33_000)}"`)).toThrow('longer than 131071 bytes');
  });
});

test.each([
  ['uptime', undefined],
  ['ls 2>&1', 'ls 2>&1'],
  ['git status', `export GIT_CONFIG_PARAMETERS="'safe.bareRepository=explicit' 'core.fsmonitor='"; git status`],
])('%s is sent with %j in an envelope', (command, expected) => {
  const { plan } = judge(requestFor('app', command), policy);
  const sent = plan && actionToSend(plan, plan.action);
  expect(sent?.kind === 'exec' && unseal(sent.command)).toBe(expected);
});
