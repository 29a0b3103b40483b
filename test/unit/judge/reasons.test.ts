import { describe, expect, it } from 'vitest';
import { judge } from '../../../src/judge/judge.ts';
import { outcome, policyWith, requestFor } from '../../support/verdicts.ts';
import { DIALLED, said } from './said.ts';

const PLAIN = 'try write the command out in plain words';
const DENIED = 'and "otherwise" denies that';

describe('on a target', () => {
  const rule = {
    allow: ['id', 'ssh **', 'sftp **', 'sh', 'A=1', 'nice **'],
    ask: ['reboot', 'B=*'],
    deny: ['rm **', 'nohup **', 'C=*'],
  };

  it.each([
    ['id', 'allow command-allowed [r0]: id matches the allow entry "id" | at app: id'],
    ['nice id', 'allow command-allowed [r0]: id matches the allow entry "id" | at app: id'],
    ['sudo -H reboot', 'ask command-ask [r0]: sudo reboot matches the ask entry "reboot" | at app: sudo -H reboot'],
    ["rm 'a b'", `deny command-denied [r0]: rm matches the deny entry "rm **" | at app: rm 'a b'`],
    [
      'sudo nohup reboot',
      'deny command-denied [r0]: sudo nohup matches the deny entry "nohup **" | at app: sudo nohup reboot',
    ],
    ['w a', `deny command-unlisted: no entry covers this use of w, ${DENIED} | at app: w a`],
    [
      'id a "$x"',
      `deny command-unlisted: no entry covers this use of id, ${DENIED} | at app: id a $x | try write out $x: a value that is not known satisfies only ** in an entry`,
    ],
    ['B=2 id', 'ask command-ask [r0]: setting B matches the ask entry "B=*" | at app: B=2'],
    ['C=2 id', 'deny command-denied [r0]: setting C matches the deny entry "C=*" | at app: C=2'],
    [
      'A=2 id',
      `deny variable-unlisted: setting A can change what programs do, ${DENIED} | at app: A=2 | try leave out A`,
    ],
    [
      'sh',
      'deny interactive-shell: what is typed into an interactive shell cannot be judged, and "shell" denies that | at app: sh | try give ssh the command to run',
    ],
    [
      'sh <<<id',
      `deny script-unwrapped: a command in this script could read the rest of it and so change what runs, ${DENIED} | at app: sh | try pass the script as the command, or to bash -c`,
    ],
    [
      'ssh db.example id "$x"',
      `deny unreadable: an unknown value is spliced into the remote command, which the far shell parses again, and "unreadable" denies that | at db: id $x | ${PLAIN}`,
    ],
    ['ssh -s db.example netconf', 'deny subsystem-denied: the only subsystem is sftp | at db: the subsystem netconf'],
    [
      'ssh -s db.example sftp',
      `deny transfer-unfiltered: no rule states "files" for this transfer, ${DENIED} | at db: the subsystem sftp`,
    ],
  ])('%s', (command, expected) => {
    expect(said(policyWith(rule), 'app', command)).toBe(expected);
  });

  it.each([
    ['allow', 'allows that | at app: A=2'],
    ['ask', 'asks about that | at app: A=2 | try leave out A'],
  ])('otherwise: %s names its rule', (otherwise, end) => {
    expect(said(policyWith([{ allow: 'id' }, { otherwise }, { otherwise }]), 'app', 'A=2 id').split('\n')[0]).toBe(
      `${otherwise} variable-unlisted [r1]: setting A can change what programs do, and "otherwise" ${end}`,
    );
  });

  it.each([
    ['sudo ls', 'sudo ls (not @read-only: the command is, but not under sudo)', ' | try leave out sudo'],
    ['sudo deploy', 'sudo deploy', ''],
    ['deploy', 'deploy', ''],
  ])('says why @read-only does not cover %s', (command, what, instead) => {
    expect(said(policyWith([{}, { allow: ['id', '@read-only'] }]), 'app', command)).toBe(
      `deny command-unlisted: no entry covers this use of ${what}, ${DENIED} | at app: ${command}${instead}`,
    );
  });

  it('speaks of @read-only only where a rule has it', () => {
    expect(said(policyWith({ allow: '@read-only' }), 'app', 'sort -o a')).toContain('sort (not @read-only: ');
    expect(said(policyWith({ allow: ['id', '@destructive'] }), 'app', 'sort -o a')).not.toContain('@read-only');
  });

  it('sees through a wrapper unless an entry names it', () => {
    const policy = policyWith({ allow: 'id', deny: ['**', '@destructive', '!id'] });
    expect(outcome(policy, 'app', 'nice id')).toBe('allow');
    expect(outcome(policyWith({ allow: 'id', deny: 'nice **' }), 'app', '/usr/bin/nice id')).toBe(
      'deny command-denied',
    );
  });

  it.each(['find $x', 'eval "$x"'])('names where the doubt about %s arose', (command) => {
    expect(said(policyWith({ allow: '**' }), 'app', command)).toContain(`| at app: ${command.slice(0, 5)}`);
  });

  it('names the target of a syntax error, where there is one', () => {
    const at = (on?: string) => judge(requestFor(on, "echo 'a"), policyWith(rule)).verdict.reasons[0]?.at;
    expect(at('app')).toBe(`app: ${at() ?? 'somewhere'}`);
  });

  it('lets unreadable decide about an sftp script that cannot be seen', () => {
    expect(said(policyWith({ ...rule, otherwise: 'allow', unreadable: 'ask' }), 'app', 'sftp db.example')).toBe(
      `ask unreadable [r0]: sftp would take commands that cannot be seen, and some of its commands start a shell, and "unreadable" asks about that | at app: sftp db.example | ${PLAIN}`,
    );
  });

  it.each(['sftp db.example </dev/null', 'sftp db.example <<<ls'])('has no doubt about %s', (command) => {
    expect(outcome(policyWith({ otherwise: 'allow' }), 'app', command)).toBe('allow');
  });

  it('carries a terminal along, to later hops and to presets', () => {
    const policy = policyWith({ allow: ['ssh **', '@read-only'] });
    expect(outcome(policy, 'app', 'ssh db.example journalctl')).toBe('allow');
    expect(outcome(policy, 'app', 'ssh db.example journalctl', { pty: true })).toBe('deny command-unlisted');
    expect(outcome(policyWith({ otherwise: 'allow' }), 'app', 'sh <<<id', { pty: true })).toBe(
      'deny interactive-shell',
    );
  });
});

describe("on the agent's machine", () => {
  it('says why unreadable text matters', () => {
    expect(said(policyWith({ unreadable: 'allow' }), undefined, 'eval "ssh $h"')).toMatch(
      /^deny unreadable: .+, in a pipeline that names ssh or a program that uses it \| at .*ssh \$h.* \| try write the command out in plain words$/,
    );
    expect(said(policyWith({ otherwise: 'allow', unreadable: 'allow' }), undefined, 'cat f | sftp app')).toBe(
      'deny unreadable: sftp would take commands that cannot be seen, and some of its commands start a shell | at hop 1: sftp app | try give them in a here-document',
    );
  });

  it('plans nothing', () => {
    expect(judge(requestFor(undefined, 'scp -t /etc'), policyWith({}))).toMatchObject({
      verdict: { decision: 'allow' },
      kind: 'exec',
      plan: undefined,
    });
  });
});

describe('limits', () => {
  const limits = { commandBytes: 40, proxyCommandBytes: 4, scriptBytes: 6, hops: 1, nesting: 2 };
  const limited = () =>
    policyWith({ otherwise: 'allow' }, { limits, targets: { app: { host: 'app', user: 'a', ...DIALLED } } });
  const script = (text: string) => ({ stdin: { kind: 'script', text } }) as const;

  it.each([
    ['é'.repeat(21), {}, 'the command is longer than 40 bytes (limits.commandBytes)'],
    ['id -u', { door: 'proxy' } as const, 'the command is longer than 4 bytes (limits.proxyCommandBytes)'],
    ['', script('id; id;'), 'the script is longer than 6 bytes (limits.scriptBytes)'],
    ['ssh app ssh app id', {}, 'ssh is nested more than 1 hops deep (limits.hops) | at hop 2: ssh app id'],
  ])('refuse %j', (command, rest, message) => {
    expect(said(limited(), 'app', command, rest)).toBe(`deny limit-exceeded: ${message}`);
  });

  it('pass what just reaches them', () => {
    expect(outcome(limited(), 'app', 'é'.repeat(20))).toBe('allow');
    expect(outcome(limited(), 'app', '', { ...script('id; id'), door: 'proxy' })).toBe('allow');
    expect(outcome(limited(), 'app', 'ssh app id')).toBe('allow');
  });

  it('hold nesting', () => {
    expect(outcome(limited(), 'app', '( ( ( ( id ) ) ) )')).toBe('deny limit-exceeded');
  });
});

describe('a request that starts nowhere', () => {
  it.each([
    [{ kind: 'exec', command: 'id' }, 'exec'],
    [{ kind: 'shell' }, 'shell'],
    [{ kind: 'subsystem', name: 'sftp' }, 'transfer'],
  ] as const)('%j has nothing to run or to ask', (action, kind) => {
    const [request, policy] = [requestFor('none', '', { action }), policyWith({})];
    const { verdict, ...rest } = judge(request, policy);
    expect(verdict).toMatchObject({ decision: 'deny', hops: [], reasons: [{ code: 'host-denied' }] });
    expect(rest).toEqual({ request, policy, approvalNeeds: [], steps: [], accounts: [], kind, needsScript: false });
  });
});

describe('stdin as a script', () => {
  const judged = (command: string, rule: object = { allow: '**' }) =>
    judge(requestFor('app', command, { stdin: { kind: 'script', text: 'id' } }), policyWith(rule));

  it('is refused until it has been read', () => {
    expect(said(policyWith({}), 'app', 'sh', { stdin: { kind: 'stream' } })).toBe(
      'deny unreadable: the script on stdin has not been read',
    );
  });

  it.each([
    'cd',
    'set -e',
    'umask 1',
    'ulimit -n',
    'echo',
    'true',
    ':',
    'exit',
    'echo >/dev/null </dev/null',
    'echo >/a',
  ])('is wrapped beside %s, which reads none of it', (command) => {
    expect(judged(`${command}; sh`, { allow: '**', files: { write: '/a' } })).toMatchObject({
      needsScript: false,
      plan: { script: '{ :; id\n} </dev/null\n' },
    });
  });

  it.each([
    'head -c 1; sh',
    '$x; sh',
    'eval "$x"; sh',
    'sh </dev/stdin; sh',
    'ssh -tt db.example sh; sh',
    'ssh db.example cd; ssh db.example sh',
    'while :; do ssh db.example sh; done',
    'ssh db.example sh; cat',
    'autossh -M 0 db.example sh',
    'ssh -V; sh',
  ])('goes as it is, if otherwise allows that, beside another reader: %s', (command) => {
    const rule = { otherwise: 'allow', unreadable: 'allow', shell: 'allow' };
    const { verdict, plan } = judged(command, rule);
    expect(verdict.reasons.map(({ code }) => code)).toContain('script-unwrapped');
    expect(plan).toMatchObject({ script: 'id' });
  });

  it.each(['ssh -n db.example sh', 'sh </dev/null', 'id'])('is no script for %s', (command) => {
    expect(judged(command).plan).toMatchObject({ kind: 'command', script: undefined });
  });
});

describe('what cannot be held to a list', () => {
  const asking = policyWith({ allow: ['ssh **', 'set **'], otherwise: 'ask', shell: 'ask' });

  it.each([
    ['ssh -n db.example sh', 'ask interactive-shell'],
    ['ssh -s db.example sftp', 'ask transfer-unfiltered'],
    ['id | ssh db.example sh', 'deny unreadable'],
    ['set -a', 'ask unproven'],
  ])('%s: %s', (command, expected) => {
    expect(outcome(asking, 'app', command)).toBe(expected);
  });
});
