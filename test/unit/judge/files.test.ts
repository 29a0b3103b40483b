import { describe, expect, it } from 'vitest';
import { judge } from '../../../src/judge/judge.ts';
import { outcome, policyWith, requestFor } from '../../support/verdicts.ts';
import { linesOf, said } from './said.ts';

const DENIED = 'and "otherwise" denies that';
const files = {
  read: ['/log/**', '/etc/*'],
  write: ['/up/**', '/out'],
  delete: '/up/tmp/**',
  deny: ['**/.git', '/log/secret'],
};
const held = (rule: object = {}) => policyWith([{}, { files, ...rule }]);

describe('a redirection', () => {
  const WITHIN = 'try an absolute path within';

  it.each([
    ['>/up//a', 'allow file-allowed [r1]: /up//a matches the files.write entry "/up/**" | at app: >/up//a'],
    ['</etc/./a', 'allow file-allowed [r1]: /etc/./a matches the files.read entry "/etc/*" | at app: </etc/./a'],
    [
      '>up/a',
      `deny file-unlisted: no files.write entry covers a redirection to up/a, ${DENIED} | at app: >up/a | ${WITHIN} /up/**, /out`,
    ],
    [
      '</up/a',
      `deny file-unlisted: no files.read entry covers a redirection from /up/a, ${DENIED} | at app: </up/a | ${WITHIN} /log/**, /etc/*`,
    ],
    [
      "sudo sh -c '>/out'",
      `deny file-unlisted: no files.write entry covers a redirection to /out under sudo, ${DENIED} | at app: >/out | ${WITHIN} /up/**, /out`,
    ],
    [
      '>/dev/stderr',
      `deny file-unlisted: no files.write entry covers a redirection to /dev/stderr, ${DENIED} | at app: >/dev/stderr | try >&2 or >&1`,
    ],
    ['>/up/.git', 'deny file-denied [r1]: /up/.git matches the files.deny entry "**/.git" | at app: >/up/.git'],
    ['>/up/.git/a', 'deny file-denied [r1]: /up/.git/a matches the files.deny entry "**/.git" | at app: >/up/.git/a'],
    ['>/dev//tcp/a/1', 'deny file-protected: /dev//tcp/a/1 opens a network connection | at app: >/dev//tcp/a/1'],
    ['</dev/udp/../1', 'deny file-protected: /dev/udp/../1 opens a network connection | at app: </dev/udp/../1'],
    [
      '</tmp/sshauth.a',
      "deny file-protected: /tmp/sshauth.a names one of the gateway's own files | at app: </tmp/sshauth.a",
    ],
  ])('%s', (command, expected) => {
    expect(said(held({ allow: 'sudo **' }), 'app', command)).toBe(expected);
  });

  it.each(['/a/dev/stdout', '/dev/stdout2', '/a'])('to %s gets no advice where nothing may be written', (path) => {
    expect(said(policyWith({}), 'app', `>${path}`)).not.toContain('| try');
  });

  it('is told of ten entries at most', () => {
    const write = Array.from({ length: 11 }, (_, at) => `/${at}`);
    expect(said(policyWith({ files: { write } }), 'app', '>/a')).toMatch(/, \/8, \/9$/);
  });

  it.each([
    ['<"/log/$x"', 'allow'],
    ['<~/"$x"', 'allow'],
    ['</dev/*', 'allow'],
    ['<"/dev/t$x"', 'deny file-unlisted'],
    ['<"/dev/u$x"', 'deny file-unlisted'],
    ['<~sys/tcp/a/1', 'deny file-unlisted'],
    ['<~sys/"$x"', 'deny file-unlisted'],
    ['<"$PWD/udp/a/1"', 'deny file-unlisted'],
    ['<"$PWD/$x"', 'deny file-unlisted'],
    ['<"${HOME}dev/tcp/a/1"', 'deny file-unlisted'],
    ['<"$HOME$x"', 'deny file-unlisted'],
    ['<"$x$HOME$y"', 'deny file-unlisted'],
    ['<"/dev/tcp$HOME.example/1"', 'deny file-unlisted'],
    ['<"/dev$HOME/a/1"', 'deny file-unlisted'],
    ['<"${PWD}dev/tcp/a/1"', 'deny file-unlisted'],
    ['<~/tcp/a/1', 'allow'],
    ['<"${HOME}/tcp/$x"', 'allow'],
    ['<"$HOME/dev/tcp/a/1"', 'allow'],
    ['<~sys/log/"$x"', 'allow'],
    ['<"$PWD/notes"', 'allow'],
    ['<"/$HOME/a"', 'allow'],
    ['</dev/tcp', 'allow'],
    ['</dev/tcp$$', 'allow'],
  ])('from %s, with no files.read: %s', (command, expected) => {
    expect(outcome(policyWith({ files: { write: '/a' } }), 'app', command)).toBe(expected);
  });
});

describe('a word', () => {
  it.each([
    ['cat a /log/secret', 'cat a /log/secret'],
    ['A=/log/secret id', '/log/secret'],
    [`cat /log/secret${' a'.repeat(70)}`, `cat /log/secret${' a'.repeat(62)}`],
  ])('that names a denied path is refused: %s', (command, at) => {
    expect(said(held({ otherwise: 'allow' }), 'app', command)).toBe(
      `deny file-denied [r1]: /log/secret matches the files.deny entry "/log/secret" | at app: ${at}`,
    );
  });

  it('that only has a denied name as one of its parts may be no path at all', () => {
    expect(outcome(held({ otherwise: 'allow' }), 'app', 'sed s/.git/a/')).toBe('allow');
  });

  it.each([
    ['grep -f.env x', 'deny file-denied'],
    ['cat "${ENV_FILE:-.env}"', 'deny file-denied'],
    ['cat .{f..e}nv', 'deny file-denied'],
    ['xargs -a/etc/shadow echo', 'deny file-denied'],
    ['cat /srv/secrets/key', 'deny file-denied'],
    ['cd /srv && cat secrets/key', 'deny file-denied'],
    ['cd /; cd srv; grep -fsecrets/key x', 'deny file-denied'],
    ['x=a; x=/srv/secrets/key; cat "$x"', 'deny file-denied'],
    ["docker exec c sh -c 'cat a /srv/secrets/key'", 'deny file-denied'],
    ["docker exec c sh -c 'cat </etc/shadow'", 'deny file-denied'],
    ['grep -f/etc/hopgate/policy.yaml x', 'deny file-protected'],
    ['cd /etc && cat <shadow', 'deny file-denied'],
    ['sed -n /.env/p a', 'allow'],
    ['cat /.env/p', 'deny file-denied'],
    ['sed p "$x"/.env', 'deny file-denied'],
    [`${'cd /a; '.repeat(7)}cd /srv; cat secrets`, 'deny file-denied'],
    [`${'cd /a; '.repeat(8)}cd /srv; cat secrets`, 'allow'],
    ['sed -n p .env/a', 'deny file-denied'],
    ['cd /srv && cat app/secrets.md', 'allow'],
    ['cat /etc/*/nginx.conf', 'allow'],
  ])('that is attached, or inside a denied folder, is seen: %s', (command, expected) => {
    const files = { deny: ['**/.env', '/srv/secrets', '/etc/shadow'] };
    expect(outcome(policyWith({ otherwise: 'allow', files }), 'app', command)).toBe(expected);
  });

  it.each([
    ['/etc/hopgate/policy.yaml', 'deny'],
    ['/etc/hopgate/p*', 'deny'],
    ['/run/auth', 'deny'],
    ['/tmp/ssh*', 'deny'],
    ['/srv/policy.yaml', 'allow'],
    ['/tmp/*', 'allow'],
    ['/tmp/ssh-agent', 'allow'],
  ])("%s, among the gateway's own files: %s", (path, expected) => {
    const policy = policyWith({ otherwise: 'allow' });
    expect(judge(requestFor('app', 'id'), policy).verdict.decision).toBe('allow');
    const { verdict } = judge(requestFor('app', `cat ${path}`), policy, ['/tmp/sshauth.a', '/run/auth']);
    expect(linesOf(verdict)).toMatch(expected === 'deny' ? /^deny file-protected/ : /^allow/);
  });
});

describe('a transfer that goes straight to a target', () => {
  it.each([
    ['scp app:/etc/a .', 'allow'],
    ["scp 'app:/etc/*.conf' .", 'allow'],
    ["scp 'app:/log/*/a' .", 'allow'],
    ['scp -r app:/log/a .', 'allow'],
    ['scp -r app:/etc/a .', 'deny file-denied'],
    ['scp -r app:/etc .', 'deny file-denied'],
    ["scp 'app:/log/.*/a' .", 'deny file-denied'],
    ["scp 'app:/log/..*/a' .", 'deny file-denied'],
    ["scp 'app:/log/.a*' .", 'allow'],
    ['scp "app:/log/$$" .', 'deny file-denied'],
    ["scp a 'app:/ou*'", 'deny file-denied'],
    ['scp app:~/log/a .', 'deny file-denied'],
    ['scp app:/log/.git/config .', 'deny file-denied'],
  ])('%s: %s', (command, expected) => {
    expect(outcome(held(), undefined, command)).toBe(expected);
  });

  it.each([
    [
      'scp app:/a .',
      'deny file-denied: no files.read entry covers /a | at hop 1: scp app:/a . | try an absolute path within /log/**, /etc/*',
    ],
    [
      'scp app:/log/secret .',
      'deny file-denied [r1]: /log/secret matches the files.deny entry "/log/secret" | at hop 1: scp app:/log/secret .',
    ],
    ['sftp app', `deny transfer-unfiltered: this transfer cannot be held to "files", ${DENIED} | at hop 1: sftp app`],
  ])('%s is explained', (command, expected) => {
    expect(said(held(), undefined, command)).toBe(expected);
  });

  it("without files falls to otherwise, except for the gateway's own", () => {
    expect(outcome(policyWith({ otherwise: 'ask' }), undefined, 'scp app:/a .')).toBe('ask transfer-unfiltered');
    expect(outcome(policyWith({ otherwise: 'allow' }), undefined, 'scp app:/tmp/sshauth.a .')).toBe(
      'deny file-protected',
    );
  });
});

describe('a transfer that hopgate carries', () => {
  const sftp = { action: { kind: 'subsystem', name: 'sftp' } } as const;
  const HELD = 'allow file-allowed [r1]: each file of this transfer is held to "files" | at app:';

  it("is planned with its scope and the gateway's own files", () => {
    const judgement = judge(requestFor('app', '', sftp), held({ deny: '**' }), ['/run/auth']);
    expect(linesOf(judgement.verdict)).toBe(`${HELD} the subsystem sftp`);
    expect(judgement).toMatchObject({ kind: 'transfer', needsScript: false, steps: [{ subject: undefined }] });
    expect(judgement.plan).toMatchObject({
      ...sftp,
      kind: 'transfer',
      call: { protocol: 'sftp' },
      scope: { own: ['/etc/hopgate/policy.yaml', '/run/auth'] },
    });
  });

  it.each([
    '/opt/sftp-server',
    '/usr/bin/scp -t /up/a',
    'scp -f /',
    'scp -t a',
    'scp -t /up/../a',
    'scp -f /l*',
    'scp -t /out',
  ])('leaves %s to be judged file by file', (command) => {
    expect(said(held({ allow: '**' }), 'app', command)).toBe(`${HELD} ${command}`);
  });

  it.each([
    [
      'scp -t /a',
      'deny file-denied: no files.write entry covers /a | at app: scp -t /a | try a path within /up/**, /out',
    ],
    [
      'scp -f /a/b*',
      'deny file-denied: no files.read entry covers /a/ | at app: scp -f /a/b* | try a path within /log/**, /etc/*',
    ],
    ['scp -f .git/a', 'deny file-denied [r1]: .git/a matches the files.deny entry "**/.git" | at app: scp -f .git/a'],
    [
      'scp -tf /up',
      'deny transfer-denied: scp takes -t or -f, not both, so this transfer cannot be held to "files" | at app: scp -tf /up | try do without it, or use scp or sftp',
    ],
    ['scp -p -t /up', 'ask command-ask [r1]: scp matches the ask entry "scp -p **" | at app: scp -p -t /up'],
    ['scp -r -t /up', 'deny command-denied [r1]: scp matches the deny entry "scp -r **" | at app: scp -r -t /up'],
    [
      'sudo scp -t /up',
      `deny transfer-unfiltered: this transfer cannot be held to "files", ${DENIED} | at app: sudo scp -t /up`,
    ],
    [
      '/tmp/scp -t /up',
      `deny transfer-unfiltered: this transfer cannot be held to "files", ${DENIED} | at app: /tmp/scp -t /up`,
    ],
  ])('%s', (command, expected) => {
    expect(said(held({ allow: ['**', 'sudo **'], ask: 'scp -p **', deny: 'scp -r **' }), 'app', command)).toBe(
      expected,
    );
  });

  it('asks about the command itself, which a grant can name', () => {
    expect(judge(requestFor('app', 'scp -t /up'), held({ ask: 'scp **' })).approvalNeeds).toMatchObject([
      { subject: { elevation: [], words: [{ value: 'scp' }, { value: '-t' }, { value: '/up' }] } },
    ]);
  });

  it('without files falls to otherwise', () => {
    expect(said(policyWith({}), 'app', '', sftp)).toBe(
      `deny transfer-unfiltered: no rule states "files" for this transfer, ${DENIED} | at app: the subsystem sftp`,
    );
  });

  it('is an ordinary command if it cannot be followed and no rule states files', () => {
    const { verdict, kind, plan } = judge(requestFor('app', 'scp -tf /a'), policyWith({ otherwise: 'allow' }));
    expect([verdict.decision, kind, plan?.kind]).toEqual(['allow', 'transfer', 'command']);
  });

  it('is no other subsystem', () => {
    expect(outcome(held(), 'app', '', { action: { kind: 'subsystem', name: 'netconf' } })).toBe(
      'deny subsystem-denied',
    );
  });
});
