import { describe, expect, it } from 'vitest';
import {
  compilePatterns,
  mayMatch,
  mayMatchVariable,
  mustMatch,
  mustMatchVariable,
} from '../../../src/policy/patterns.ts';
import { known } from '../../../src/shell/word.ts';
import { subject, word } from './words.ts';

/** `sure` matches in every list, `may` only in ask and deny, and `no` in none. */
type Level = 'sure' | 'may' | 'no';

function level(sure: string | undefined, may: string | undefined): Level | 'only in allow' {
  if (may === undefined) return sure === undefined ? 'no' : 'only in allow';
  return sure === undefined ? 'may' : 'sure';
}

const CASES: [entry: string, command: string, level: Level][] = [
  ['uptime', 'uptime', 'sure'],
  ['uptime', 'uptime -p', 'no'],
  ['ls *', 'ls', 'no'],
  ['ls *', 'ls a/b', 'sure'],
  ['ls *', 'ls a b', 'no'],
  ['ls **', 'ls', 'sure'],
  ['ls **', 'ls -l ../a $@', 'sure'],
  ['git ** push', 'git -C a push', 'sure'],
  ['git ** push', 'git push a', 'no'],
  ['ls a*a', 'ls a', 'no'],
  ['ls a.?[b]', 'ls axyb', 'no'],
  // A star in allow takes no option and does not climb.
  ['ls *', 'ls -l', 'may'],
  ['ls -*', 'ls -l', 'sure'],
  ['ls *', 'ls ..', 'may'],
  ['ls *', 'ls a..b', 'sure'],
  ['cat /log/*', 'cat /log/../etc/shadow', 'may'],
  ['cat /log/.*', 'cat /log/../etc/shadow', 'may'],
  ['cat --file=*', 'cat --file=../a', 'may'],
  ['cat ../*', 'cat ../a', 'sure'],
  // Unknown words
  ['ls *', 'ls $x', 'may'],
  ['ls *', 'ls a*', 'may'],
  ['rm -rf /', 'rm $x', 'no'],
  ['rm -rf /', 'rm $@', 'may'],
  ['rm -rf /', 'rm $@ -rf /', 'may'],
  ['rm -rf /', 'rm -rf / $@', 'may'],
  ['rm -rf /', 'rm -$@', 'may'],
  ['rm -rf /', 'rm /tmp/$@', 'no'],
  ['rm ** -rf', 'rm /tmp/$@', 'may'],
  ['rm /etc/*', 'rm /tmp/$x', 'no'],
  ['rm /etc/*', 'rm /e$x', 'may'],
  ['rm *.db', 'rm $x.log', 'no'],
  ['rm a b', 'rm *', 'may'],
  ['rm', 'rm *', 'may'],
  ['rm a/b', 'rm *', 'no'],
  ['kill -9 **', 'kill $$', 'may'],
  ['kill -KILL **', 'kill $$', 'no'],
  ['rm /tmp/', 'rm /tmp/$$', 'no'],
  ['rm /root/a', 'rm ~/a', 'may'],
  ['rm -rf', 'rm ~', 'no'],
  ['rm ~/a', 'rm ~/a', 'may'],
  // The program
  ['ls', '/usr/bin/ls', 'sure'],
  ['/bin/ls', 'ls', 'sure'],
  ['ls', './ls', 'may'],
  ['ls', '/usr/bin/../../tmp/ls', 'may'],
  ['ls', '$x/ls', 'may'],
  ['ls', '$x/cat', 'no'],
  ['*', '/tmp/a', 'may'],
  ['**', '/tmp/a b', 'sure'],
  ['mkfs* **', '/tmp/mkfs.d/ls', 'no'],
  ['/opt/bin/deploy', '/opt/bin/deploy', 'sure'],
  ['/opt/bin/deploy', 'deploy', 'may'],
  ['/opt/bin/*', '/opt/bin/a', 'sure'],
  ['/opt/bin/*', '/opt//bin/a', 'may'],
  ['/opt/bin/*', '/opt/bin/../../bin/sh', 'no'],
  ['/opt/bin/*', 'ls', 'no'],
  // sudo and doas
  ['ls', 'sudo : ls', 'may'],
  ['**', 'sudo : ls', 'may'],
  ['* ls', 'sudo : ls', 'no'],
  ['sudo ls', 'ls', 'no'],
  ['sudo ls', 'doas : ls', 'no'],
  ['sudo ls', '/usr/bin/sudo : /bin/ls', 'sure'],
  ['sudo ls', './sudo : ls', 'may'],
  ['sudo ls', 'sudo : ./ls', 'may'],
  ['sudo ls', 'sudo -u root : ls', 'may'],
  ['sudo ls', 'sudo sudo : ls', 'may'],
  ['sudo ls', 'sudo --novel : ls', 'may'],
  ['sudo -n ls', 'sudo : ls', 'sure'],
  ['sudo -nHupg -- ls', 'sudo --user pg -H : ls', 'sure'],
  ['sudo -H -u pg ls', 'sudo -u pg : ls', 'no'],
  ['sudo -u pg **', 'sudo -u pg -g root : ls', 'may'],
  ['sudo -u pg **', 'sudo -u $x : ls', 'may'],
  ['sudo -u pg **', 'sudo : ls', 'no'],
  ['sudo -u root **', 'sudo : ls', 'may'],
  ['sudo -u root **', 'sudo -u #0 : ls', 'may'],
  ['sudo -u app* ls', 'sudo -u app2 : ls', 'sure'],
  ['sudo **', 'sudo -u pg -H : ls', 'sure'],
  ['sudo **', 'doas sudo : ls', 'may'],
  ['sudo -i', 'sudo -i :', 'sure'],
  ['sudo -i', 'sudo -s :', 'no'],
  ['sudo -H ls', 'sudo -H -E : ls', 'may'],
  ['sudo -H ls', 'sudo --preserve-env : ls', 'no'],
  ['sudo -E ls', 'sudo --preserve-env=A : ls', 'may'],
  ['sudo --preserve-env=A ls', 'sudo -E : ls', 'no'],
  ['sudo -g a ls', 'sudo -H -g $x : ls', 'may'],
  ['sudo -g a ls', 'sudo -g b : ls', 'no'],
  ['/opt/sudo ls', '/opt/sudo : ls', 'sure'],
  ['/opt/sudo ls', 'sudo : ls', 'may'],
  ['sudo **', 'ls', 'no'],
  ['sudo ** a', 'sudo -u pg : ls a', 'may'],
  ['sudo doas **', 'sudo : ls', 'no'],
  // A word left over among the options may be any of them.
  ['sudo ls', 'sudo a : ls', 'may'],
  ['doas -u pg ls', 'sudo doas a : ls', 'may'],
  ['**', 'su : ls', 'may'],
  // Several stars
  ['ls *a*a', 'ls a', 'no'],
  ['ls *a*b', 'ls ab', 'sure'],
  ['ls *a*a*', 'ls a', 'no'],
  ['ls *=*', 'ls a=../b', 'may'],
  ['ls ../*a*', 'ls ../ba', 'sure'],
  ['ls .*.', 'ls ..', 'may'],
  ['ls a*', 'ls b$x', 'no'],
  ['ls /bin/a', 'ls a', 'no'],
  ['/opt/a*', 'ab', 'may'],
  ['/opt/bin/*', '/opt/$x', 'may'],
  ['ls', '/opt/l$x', 'may'],
  ['ls', '$x/als', 'no'],
  ['rm a b', 'rm a*', 'no'],
  ['ls\t a', 'ls a', 'sure'],
  ['\nls a\n', 'ls a', 'sure'],
  ['ls é\u2013b', 'ls é\u2013b', 'sure'],
  [String.raw`ls "\a" '\$'`, String.raw`ls \a \$`, 'sure'],
  // Presets
  ['@read-only', 'ls -l', 'sure'],
  ['@read-only', 'touch a', 'no'],
  ['@read-only', 'sudo : ls', 'may'],
  ['sudo @read-only', 'ls', 'no'],
  ['sudo @read-only', 'sudo -u pg : ls', 'may'],
  // What runs in a container
  ['rm **', 'docker exec c rm a', 'may'],
  ['docker **', 'docker exec c rm a', 'sure'],
];

describe('a command entry', () => {
  it.each(CASES)('%s against %s: %s', (entry, command, expected) => {
    const list = compilePatterns([entry]);
    expect(list.errors).toEqual([]);
    expect(level(mustMatch(list, subject(command)), mayMatch(list, subject(command)))).toBe(expected);
  });

  it('takes quotes as a shell does, and reports its own text', () => {
    const entry = String.raw`echo 'a b' "*" \* "|\"" ''`;
    const match = (...args: string[]) =>
      mustMatch(compilePatterns([entry]), { elevation: [], words: ['echo', ...args].map(known) });
    expect(match('a b', '*', '*', '|"', '')).toBe(entry);
    expect(match('a b', 'x', '*', '|"', '')).toBeUndefined();
    expect(match('a', 'b', '*', '*', '|"', '')).toBeUndefined();
  });

  it.each([
    ['ls | wc', 'the shell operator |'],
    ['a\x01', 'U+0001'],
    ['a\u200b', 'U+200B'],
    ['a; b', 'judged alone'],
    ['a && b', 'judged alone'],
    ['a >f', 'judged alone'],
    ['a $(b)', 'judged alone'],
    ['a\nb', 'line break'],
    ['', 'is empty'],
    ['!', 'is empty'],
    ['!!a', 'single !'],
    ["a 'b", 'never closed'],
    ['a \\', 'backslash'],
    ['a\0', 'NUL'],
    ['rm\u00a0-rf', 'U+00A0'],
    ['rm \u2013rf', 'U+2013'],
    ['@readonly', 'did you mean "@read-only"?'],
    ['!sudo @nothing', 'use one of @read-only, @destructive'],
    ['@read-only cat', 'has words after @read-only'],
    ['sudo @destructive **', 'has words after @destructive'],
    ['sudo -Z ls', 'does not know'],
    ['A=b ls', 'its own entry'],
    ['sudo A=b ls', 'its own entry'],
  ])('refuses %j', (entry, why) => {
    const { errors } = compilePatterns(['ls', entry]);
    expect(errors.map(({ index }) => index)).toEqual([1]);
    expect(errors[0]?.message).toContain(why);
  });
});

describe('an exception', () => {
  it('lifts ask or deny only where it must match', () => {
    const list = compilePatterns(['systemctl restart **', '!systemctl restart app*']);
    const held = (command: string): boolean => mayMatch(list, subject(command)) !== undefined;
    expect(['systemctl restart app', 'sudo : systemctl restart app'].filter(held)).toEqual([]);
    const others = [
      'systemctl restart db',
      'systemctl restart app$x',
      './systemctl restart app',
      'systemctl restart app/..',
    ];
    expect(others.filter(held)).toEqual(others);
  });

  it('that names sudo lifts only that use of it', () => {
    const list = compilePatterns(['sudo **', '!sudo ls']);
    expect(mayMatch(list, subject('sudo : ls'))).toBeUndefined();
    expect(mayMatch(list, subject('sudo -u pg : ls'))).toBe('sudo **');
  });

  it('holds for what runs in a container, and for the command around it', () => {
    const command = subject('docker exec c cat key');
    expect(mustMatch(compilePatterns(['@read-only', ' !cat key']), command)).toBeUndefined();
    expect(mayMatch(compilePatterns(['cat *', '!docker exec c **', '!w']), command)).toBeUndefined();
    expect(mayMatch(compilePatterns(['cat *', '!docker exec d **']), command)).toBe('cat *');
  });

  it('for a variable lifts no command', () => {
    expect(mayMatch(compilePatterns(['ls', '!A=**']), subject('ls'))).toBe('ls');
  });

  it('lifts allow wherever it may match', () => {
    const list = compilePatterns(['find **', 'sudo find **', '!find ** -delete **']);
    const allowed = (command: string): boolean => mustMatch(list, subject(command)) !== undefined;
    const commands = ['find /a/$x', 'find . -delete', 'find . $x', 'sudo : find . -delete'];
    expect(commands.filter(allowed)).toEqual(['find /a/$x']);
  });
});

describe('a variable entry', () => {
  it.each<[string[], string, string, Level]>([
    [['PAGER=cat'], 'PAGER', 'cat', 'sure'],
    [['PAGER=cat'], 'PAGER', 'sh', 'no'],
    [['PAGER=cat'], 'MANPAGER', 'cat', 'no'],
    [['PAGER=*'], 'PAGER', '$x', 'may'],
    [['PAGER=**'], 'PAGER', '$x', 'sure'],
    [['LD_*=*'], 'LD_PRELOAD', 'a', 'sure'],
    [['DIR=/srv/*'], 'DIR', '/srv/../etc', 'may'],
    [['A=**', '!A=b'], 'A', 'b', 'no'],
    [['A=**', '!A=b'], 'A', '$x', 'may'],
    [['**', '*'], 'A', 'b', 'no'],
  ])('%j against %s=%s: %s', (entries, name, value, expected) => {
    const list = compilePatterns(entries);
    expect(level(mustMatchVariable(list, name, word(value)), mayMatchVariable(list, name, word(value)))).toBe(expected);
  });

  it.each([
    ['@read-only', 'PAGER=cat GIT_PAGER= SYSTEMD_PAGER=cat', true],
    ['@read-only', 'PAGER=sh PAGER=$x MANPAGER=cat PAGERS=cat', false],
    ['@destructive', 'PAGER=cat', false],
  ])('%s allows %s: %s', (preset, settings, allowed) => {
    for (const [name = '', value = ''] of settings.split(' ').map((each) => each.split('=')))
      expect(mustMatchVariable(compilePatterns([preset]), name, word(value)) === preset, name).toBe(allowed);
  });

  it('matches no command', () => {
    expect(mayMatch(compilePatterns(['A=*']), subject('A=b'))).toBeUndefined();
  });
});
