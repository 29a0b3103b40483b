import { execFileSync } from 'node:child_process';
import { describe, expect, test } from 'vitest';
import { isBuiltin } from '../../../src/shell/builtins.ts';
import { isWrapperName } from '../../../src/shell/launchers.ts';
import { expectProven, expectReadable, expectSteps, expectUnproven, expectUnreadable } from './reading.ts';

const NOT_A_NAME = 'the name of the variable is not known and plain';

test('every builtin of the real bash is in a table', () => {
  const names = execFileSync('bash', ['-c', 'compgen -b'], { encoding: 'utf8' }).trim().split('\n');
  expect(names).toContain('declare');
  expect(names.filter((name) => !isBuiltin(name) && !isWrapperName(name))).toEqual([]);
});

describe('builtins outside the language', () => {
  const texts = [
    ...[
      'declare x=1',
      'local -r x',
      'readonly x',
      'typeset -p',
      'mapfile -t x',
      'getopts b x',
      'compgen -c',
      'hash -r',
    ],
    ...['jobs -l', 'alias b', 'shopt -qs nullglob', 'let 1', 'eval a', 'trap a INT', 'shift', 'return', 'history -w f'],
  ];
  for (const text of texts) expectUnproven(`the builtin ${text.replace(/ .*/, '')}`, [text]);
  expectReadable(texts);
  expectUnproven('the builtin shopt', [['command builtin shopt', 'shopt']]);
  expectProven(['env source f', './source f', 'nice shopt']);
});

describe('builtins that run or attach code', () => {
  expectUnreadable('the file holds code that cannot be seen', ['source f', '. f', ['command . f', '. f']]);
  expectUnreadable('an alias changes how later text is read', ['alias b=c', 'alias b c=d', 'alias $x']);
  for (const name of ['bind', 'complete', 'compopt', 'enable', 'fc'])
    expectUnreadable(`${name} loads code or runs it later`, [`${name} b`]);
  const options = ['compgen -C', 'compgen -W', 'hash -p', 'jobs -x', 'mapfile -C', 'declare -i', 'local -n', 'hash $x'];
  for (const [name = '', option = ''] of options.map((text) => text.split(' ')))
    expectUnreadable(`with ${option}, ${name} may run code or change what later text means`, [`${name} ${option} b`]);
  expectUnreadable('an exported function runs in other shells', ['declare -fx f']);
  expectSteps([['source f', 'unreadable', '(source f)']]);
  describe('also as the programs that Fedora and macOS have for them', () => {
    expectUnreadable(NOT_A_NAME, [
      ['env read b.c', 'read b.c'],
      ['/usr/bin/read b.c', 'read b.c'],
      ['nice command printf -v b.c d', 'printf -v b.c d'],
    ]);
    expectUnreadable('wait -p sets a variable', [['sudo wait -p x', 'wait -p x']]);
  });
});

describe('eval and trap show their text', () => {
  expectSteps([
    ["eval a 'b; c'", 'unproven', "(eval a 'b; c')", 'a b', 'c'],
    ['eval -- a', 'unproven', '(eval -- a)', 'a'],
    ['nice eval a', '(nice eval a)', 'eval a'],
    ["trap -- 'a; b' EXIT", 'unproven', "(trap -- 'a; b' EXIT)", 'a', 'b'],
    ['trap -lp INT', 'unproven', '(trap -lp INT)'],
    ['trap - INT', 'unproven', '(trap - INT)'],
    ['trap INT', 'unproven', '(trap INT)'],
  ]);
  expectUnreadable('eval would run text that is not known', ['eval a $x']);
  expectUnreadable('the text of the trap is not known', ['trap $x', ['trap -- "-$x" INT', 'trap -- -$x INT']]);
});

describe('test', () => {
  expectUnreadable('bash runs code that it finds in the name after -v', [
    ['test -v "$x"', 'test -v $x'],
    ["[ ! -v 'b[c]' ]", "[ '!' -v 'b[c]' ]"],
  ]);
  expectUnproven('a test in which an unknown value could be -v', [
    ...['test $x', 'test -n $x', 'test -f *'],
    ['test "$x" "$y"', 'test $x $y'],
    [`test "$x" 'b['`, "test $x 'b['"],
  ]);
  expectProven([
    ...['test -v b', 'test -v', 'test -v $?', 'test -n "$x"', '[ "$x" = "$y" ]', 'test "$x"', 'test "b$x" "$y"'],
    ...['test $? "$x"', 'test "$x" $?'],
  ]);
});

describe('builtins that set a variable by name', () => {
  expectSteps([
    ['read -r x PATH', 'read -r x PATH', 'set:PATH=<$PATH>'],
    ['read -a PATH', 'read -a PATH', 'unproven', 'set:PATH=<$PATH>'],
    ['mapfile PATH', '(mapfile PATH)', 'unproven', 'set:PATH=<$PATH>'],
    ['printf -v PATH b', 'printf -v PATH b', 'unproven', 'set:PATH=<$PATH>'],
    ['unset PATH', 'unset PATH', "set:PATH=''"],
  ]);
  expectUnreadable(NOT_A_NAME, [
    ...['read b.c', 'read 1b', 'read -a b.c', 'read b c.d', 'mapfile b.c', 'printf -v b.c d', 'printf -v'],
    ...['getopts b c.d', "unset 'b[c]'", "unset ''", 'getopts -- $x b', 'export b.c=1', 'export =b'],
    ['read "b$x"', 'read b$x'],
  ]);
  expectUnreadable('with X=$x, export may run code or change what later text means', [
    ['export "X="$x', 'export X=$x'],
  ]);
  expectUnproven('read -e, whose line editor can run what is typed', ['read -e x']);
  expectUnreadable('printf has -v twice', ['printf -vx -v y b']);
  expectUnreadable('printf %n sets a variable', ['printf %n x', 'printf -- b%-10ln x', 'printf %%%n x']);
  expectUnproven('a printf format that could set a variable', [
    'printf $x',
    ['printf "$x" b', 'printf $x b'],
    `printf %${'0'.repeat(99)}n x`,
  ]);
  expectProven([
    'printf "$x"',
    'printf -- -v x',
    'printf %%n b',
    'printf %sn b',
    'printf %s %n',
    "printf '%-5.2f %(%F)T' 1",
  ]);
  expectUnreadable('wait -p sets a variable', ['wait -p x', 'wait -np x', 'wait -n -p x']);
  expectUnproven('a wait in which an unknown value could be -p', ['wait $x', 'wait 1 $x']);
  expectProven(['wait', 'wait -n 1', 'wait %b-p', 'wait $$ $!', 'wait "%$x"', 'read', 'unset -v x']);
});

describe('shell options', () => {
  expectUnreadable('this shell option changes how later text is read', [
    ...['set -k', 'set -eH', 'set +B', 'set -o posix', 'set -o errexit -o keyword', 'set -oe posix', 'set $x'],
    ...['set -o $x', 'shopt -s expand_aliases', 'shopt -u nullglob b', 'shopt -s -- $x'],
    ['set "+$x"', 'set +$x'],
  ]);
  expectUnproven('this option of set', ['set -a', 'set -em', 'set -o allexport']);
  expectProven(['set', 'set -o', 'set -euo pipefail', 'set +x', 'set -- -k $x', 'set b -k', 'set -oo errexit nounset']);
});

describe('declarations', () => {
  expectSteps([
    ['export X=1 Y="b$x"', '(export X=1 Y=b<$x>)', 'set:X=1', 'set:Y=b<$x>'],
    ['export X', '(export X)', 'set:X=<$X>'],
    ['X=1; export X', '(export X)', 'set:X=1', 'set:X=1'],
    ['export PATH', '(export PATH)'],
    ['export -n PATH', '(export -n PATH)', 'set:PATH=<$PATH>', 'unproven'],
    ['export -p', 'export -p'],
    ['declare -rx X=1', 'unproven', '(declare -rx X=1)', 'set:X=1'],
    ['declare -a x=(b $(c))', 'unproven', 'unproven', '(declare -a x)', 'c'],
  ]);
  expectUnreadable('bash expands the value of an array again', [
    ['declare -a x="$y"', 'declare -a x=$y'],
    ['x=(1); local x="($y)"', 'local x=($y)'],
    ['read -a x; declare x="$y"', 'declare x=$y'],
    ['declare x="$y"; : ${x[0]:=b}', 'declare x=$y'],
    ['declare DIRSTACK="$y"', 'declare DIRSTACK=$y'],
  ]);
  expectReadable(['declare x="$y"', 'declare -a x=', "declare -a x='b(c)'", 'declare -a x="b$y"']);
});
