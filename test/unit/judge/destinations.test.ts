import { describe, expect, it } from 'vitest';
import type { Request } from '../../../src/model/request.ts';
import { judge } from '../../../src/judge/judge.ts';
import { outcome, policyWith, requestFor } from '../../support/verdicts.ts';
import { DIALLED, said } from './said.ts';

const targets = {
  App: { host: 'app.example', user: ['deploy', 'backup'], aliases: ['10.0.0.5', 'a.example'], ...DIALLED },
  web: { host: 'web-*.example', user: 'www', port: 2200, ...DIALLED },
  db: { host: 'db.example', user: 'pg' },
  replica: { host: 'db.example', user: ['pg', 'ro'] },
};
const open = (rule: object = {}, rest: object = {}) =>
  policyWith({ otherwise: 'allow', ...rule }, { targets, ...rest });

describe('a destination', () => {
  it.each([
    ['app', 'App', 'deploy@app.example'],
    ['backup@APP', 'App', 'backup@app.example'],
    ['10.0.0.5', 'App', 'deploy@app.example'],
    ['Web-1.example', 'web-1.example', 'www@web-1.example'],
    ['db', 'db', 'pg@db.example'],
    ['ro@db.example', 'replica', 'ro@db.example'],
  ])('%s is called %s, and dialled as %s', (on, name, account) => {
    const [user, host] = account.split('@');
    expect(judge(requestFor(on, 'id'), open())).toMatchObject({
      verdict: { decision: 'allow', hops: [] },
      accounts: [{ name }],
      plan: { place: { kind: 'remote', user, host } },
    });
  });

  it.each([
    ['web', 'host-denied: web is not a host that bot has a rule for | try one of App, web-*.example, db, replica'],
    ['root@app', 'user-denied: bot may not log in to app as root | try the user deploy, backup'],
    ['@app', 'user-denied: bot may not log in to app as any user | try the user deploy, backup'],
    [
      'db.example',
      'target-ambiguous: db.example fits more than one target | try one of db, replica, or state the user and port',
    ],
  ])('%s is refused where hopgate dials', (on, expected) => {
    expect(said(open(), on, 'id')).toBe(`deny ${expected}`);
  });

  it.each([
    [
      'ssh x id',
      'host-denied: x is not a host that bot has a rule for',
      'one of app.example, web-*.example, db.example',
    ],
    ['ssh web-1.example id', 'port-denied: port 22 is not permitted on web-1.example', 'port 2200'],
    ['ssh -p 23 db.example id', 'port-denied: port 23 is not permitted on db.example', 'port 22'],
    ['ssh -l ro x@db.example id', 'user-denied: bot may not log in to db.example as ro, x', 'the user pg, ro'],
  ])('%s is refused where ssh dials', (command, reason, instead) => {
    expect(said(open(), undefined, command)).toBe(`deny ${reason} | at hop 1: ${command} | try ${instead}`);
  });

  it.each([
    ['ssh app id', { host: 'app.example' }],
    ['ssh -p 22 backup@A.example id', { host: 'a.example', user: 'backup', port: 22 }],
    ['ssh other.example id', { host: 'other.example' }],
  ])('%s is listed with what it states', (command, hop) => {
    expect(judge(requestFor(undefined, command), open()).verdict.hops).toStrictEqual([hop]);
  });

  it('suggests nothing where nothing would do', () => {
    expect(said(open({ targets: 'local' }), 'app', 'id')).toBe(
      'deny host-denied: app is not a host that bot has a rule for',
    );
    expect(said(open({ users: 'pg' }), undefined, 'ssh app id')).toBe(
      'deny user-denied: bot may not log in to app as any user | at hop 1: ssh app id',
    );
  });

  it.each([
    [10, 't9'],
    [11, 't9, ...'],
  ])('lists ten of %i targets', (length, end) => {
    const many = Object.fromEntries(Array.from({ length }, (_, at) => [`t${at}`, { host: `h${at}`, user: 'a' }]));
    expect(said(open({}, { targets: many }), 'x', 'id').split('t8, ')[1]).toBe(end);
  });

  it("is a target's name before it is another's host, but only where hopgate dials", () => {
    const policy = policyWith([{ otherwise: 'allow' }, { targets: 'b', deny: 'id' }], {
      targets: { a: { host: 'a.example', user: 'u' }, b: { host: 'a', user: 'u' } },
    });
    expect(outcome(policy, 'a', 'id')).toBe('allow');
    expect(outcome(policy, undefined, 'ssh a id')).toBe('deny command-denied');
    expect(judge(requestFor(undefined, 'ssh a w'), policy).accounts).toMatchObject([{ targets: ['a', 'b'] }]);
  });

  it("is not opened by another agent's rule", () => {
    const policy = open({ agents: 'other' }, { agents: { bot: {}, other: {} } });
    expect(outcome(policy, 'app', 'id', { caller: { agent: 'other' } })).toBe('allow');
    expect(outcome(policy, 'app', 'id')).toBe('deny host-denied');
  });

  it('gets the default user only if a rule has it', () => {
    expect(outcome(open({ users: 'backup' }), 'app', 'id')).toBe('deny user-denied');
    expect(outcome(open({ users: 'backup' }), undefined, 'ssh app id')).toBe('allow');
  });

  it('needs a key, except to be checked', () => {
    expect(outcome(open(), 'app', 'id', { door: 'proxy' })).toBe('allow');
    expect(said(open(), 'db', 'id', { door: 'proxy' })).toBe(
      'deny target-not-dialable: the policy gives the gateway no identityFile for db',
    );
  });

  it.each([
    [
      '*.example',
      'a.example _a-1.example',
      'example a.b.example .example -a.example a%.example %a.example a.example.x',
    ],
    [
      '10.1.*.*',
      '10.1.0.9 10.1.255.100',
      '10.1.0.256 10.1.0.010 10.1.0.00 10.1.0.1a 10.1.a1.1 10.1.0.0x1 10.1.0.1e1 10.1.0',
    ],
    ['10.1.0.1*', '10.1.0.1 10.1.0.12', '10.1.0.2 10.1.0.1a'],
    ['10.1.0.*.example', '10.1.0.a.example', '10.1.0.a'],
    ['a.10.1.0.*', 'a.10.1.0.b', '10.1.0.b'],
    ['::1', '::1', '::2'],
  ])('the fleet %s has %s, and not %s', (host, yes, no) => {
    const policy = open({}, { targets: { fleet: { host, user: 'a' } } });
    expect(`${yes} ${no}`.split(' ').filter((each) => outcome(policy, each, 'id') === 'allow')).toEqual(yes.split(' '));
  });
});

describe('at a bastion', () => {
  const bastion = { destination: { kind: 'bastion' } } as const;
  const judged = (command: string, rest: Partial<Request> = {}) =>
    judge(requestFor(undefined, command, { ...bastion, ...rest }), open({ shell: 'ask' }));

  it.each([
    ['  /usr/bin/ssh app ls ~/a *.log', 'exec', { kind: 'exec', command: 'ls ~/a *.log' }],
    ["ssh app 'echo $HOME'", 'exec', { kind: 'exec', command: 'echo $HOME' }],
    ['ssh app', 'shell', { kind: 'shell' }],
    ['ssh -s app sftp', 'transfer', { kind: 'subsystem', name: 'sftp' }],
  ])('%s is planned', (command, kind, action) => {
    expect(judged(command)).toMatchObject({ kind, plan: { action, place: { via: { host: 'app' } } } });
  });

  it.each([
    ['ssh -N app', 'bastion-form: this ssh command opens no session on a target | at hop 1: ssh -N app'],
    ['ssh db id', 'target-not-dialable: the policy gives the gateway no identityFile for db | at hop 1: ssh db id'],
    ['ssh -p 23 app', 'port-denied: port 23 is not permitted on app | at hop 1: ssh -p 23 app | try port 22'],
    ...['id', '', 'autossh app id', 'ssh', 'id; ssh app id'].map((command) => [
      command,
      'no-rule: no rule lets bot run anything on this machine | try ssh BASTION ssh TARGET COMMAND',
    ]),
  ])('%j is refused', (command, expected) => {
    expect(said(open(), undefined, command, bastion)).toBe(`deny ${expected}`);
  });

  it.each([
    [' ssh -l deploy  app  id | wc ', `"ssh -l deploy app 'id | wc'"`],
    ['ssh app echo $$', String.raw`"ssh app 'echo \$\$'"`],
    ['ssh $h id', `"ssh TARGET 'COMMAND'"`],
    [`ssh${' -q'.repeat(200)} app id; id`, `"ssh TARGET 'COMMAND'"`],
  ])('%j gets its right spelling', (command, spelling) => {
    expect(said(open(), undefined, command, bastion)).toBe(
      'deny bastion-form: a bastion takes exactly one ssh command, and an operator, redirection or variable here is outside it' +
        ` | at ${command} | try ssh BASTION ${spelling}`,
    );
  });

  it('reads a script unless there is a terminal or -n', () => {
    const stream = { stdin: { kind: 'stream' } } as const;
    expect(judged('ssh -t app sh', stream).needsScript).toBe(true);
    expect(judged('ssh -n app sh', stream).needsScript).toBe(false);
    expect(judged('ssh -tt app sh', stream)).toMatchObject({ interactive: true, verdict: { decision: 'ask' } });
    expect(judged('ssh app sh', { ...stream, pty: true }).interactive).toBe(true);
  });

  it('a rule for local opens nothing', () => {
    const policy = open({ targets: 'local' });
    expect(outcome(policy, undefined, 'id', bastion)).toBe('deny no-rule');
    expect(said(policy, 'local', 'id', { destination: { kind: 'local', holdsKeys: true } })).toBe(
      'deny local-with-credentials: this account can read a key for a target, so it runs nothing itself | try ssh BASTION ssh TARGET COMMAND',
    );
  });
});

describe('on a guarded host', () => {
  it('a command runs there, if a rule names local', () => {
    expect(judge(requestFor('local', 'id'), open({ targets: 'local' }))).toMatchObject({
      verdict: { decision: 'allow', hops: [] },
      accounts: [{ name: 'local', targets: ['local'] }],
      plan: { place: { kind: 'local' } },
    });
    expect(said(open(), 'local', 'id')).toBe('deny no-rule: no rule lets bot run anything on this machine');
  });

  it('text is read for bash alone only where bash runs it', () => {
    const differs = 'echo 10>/dev/null';
    expect(outcome(open({ targets: 'local' }), 'local', differs)).toBe('allow');
    expect(outcome(open({ targets: 'local' }, { local: { shell: '/bin/sh' } }), 'local', differs)).toBe(
      'deny unreadable',
    );
    expect(outcome(open(), 'app', differs)).toBe('allow');
    expect(outcome(open(), 'app', `ssh db.example '${differs}'`)).toBe('deny unreadable');
  });
});
