import { describe } from 'vitest';
import { expectArguments, expectProven, expectReadable, expectSteps, expectUnproven } from './reading.ts';
import { expectUnreadable, SHELLS_DIFFER } from './reading.ts';

describe('the language, in bash and in sh', () => {
  const texts = [
    ...['a; b & c && d || ! e | f\ntime g', '(a); { b; } >f', 'if a; then b; elif c; then d; else e; fi'],
    ...['case $x in a|b*) c;; esac', 'for x in a *; do b; done', 'while a; do b; done', 'until a; do b; done'],
    ...[
      `a 'b' "c $x" d\\ e * ~/f $? $1 "$@"`,
      'a ${x} ${x:-b} ${x+b} ${x:?b} ${x%b} ${x##*/} ${#x}',
      'a $(b `c`) <(d)',
    ],
    ...['x=1 y=$(a); LANG=C b', 'a <f 2>&1 >>"$x" <<<b', 'a <<E\n$x $(b)\nE', "sh -c 'a; b'", '~/bin/a', '"$HOME"/a'],
    ...['a $(((1 + 2) * (0x10))) $((1 <= 2 ? $? : ${#x})) $((RANDOM % 6))', 'n=0; n=$((n + 1)); a $((10#$n == ${n}))'],
    ...['while IFS= read -r _ x; do :; done', 'export LANG=C X="$y"', 'COLUMNS=200; a'],
  ];
  expectProven(texts);
  expectProven(texts, 'sh');
  expectProven(['[[ -f $x && ( $y == b* || ! $z =~ ^c$ ) ]]', '[[ $? -eq 0 ]]', 'n=1; [[ $n -gt 1 ]]', '[[ -v x ]]']);
});

describe('anything else is named', () => {
  const named: [string, string, string?][] = [
    ['a function', 'f() { a; }'],
    ['a function', 'function "a" { b; }'],
    ['a command whose name is not literal', 'x=a; $x', '$x'],
    ['a command whose name is not literal', '{a,b}'],
    ['a command whose name is not literal', 'HOMES=a; $HOMES', '$HOMES'],
    ['an array', 'x=(a)'],
    ['an array', 'x[0]=a'],
    ['an array', 'a ${x[0]}', '${x[0]}'],
    ['the operator +=', 'x+=a'],
    ['indirect expansion', 'a ${!x@}', '${!x@}'],
    ['the operator := in a parameter expansion', 'a ${x:=b}', '${x:=b}'],
    ['the operator / in a parameter expansion', 'a "${y:-${x/b/c}}"', '${x/b/c}'],
    ['the operator : in a parameter expansion', 'a <<E\n${x:1}\nE', '${x:1}'],
    ['the command (( ))', '((1))'],
    ['the loop for (( ))', 'for ((;;)); do a; done'],
    ['an assignment within arithmetic', 'x=1; a $((x++))', '$((x++))'],
    ['an assignment within arithmetic', 'x=1; a $((x <<= 1))', '$((x <<= 1))'],
    ['an assignment within arithmetic', 'x=1; a $((x += 1))', '$((x += 1))'],
    ['a descriptor in a variable', 'a {x}>f', '{x}>f'],
    ['a backslash between backquotes', 'a `b \\c`', '`b \\c`'],
    ['a translated string, $"..."', 'a $"b"', '$"b"'],
    ['setting IFS', 'IFS=:'],
    ['setting IFS', 'IFS=: a', 'IFS=:'],
    ['setting IFS', 'IFS=: x=$y read z', 'IFS=:'],
    ["setting the shell's own OPTIND", 'OPTIND=1'],
    ['an unquoted expansion in a declaration', 'export X=$y', 'X=$y'],
    ['an unquoted expansion in a declaration', 'export X={a,b}', 'X={a,b}'],
    ['a function', "a $(sh -c 'f() { b; }')", 'f() { b; }'],
  ];
  for (const [construct, text, at = text] of named) expectUnproven(construct, [[text, at]]);
  expectReadable(named.map(([, text]) => text));
});

describe('arithmetic is unreadable unless every operand is a number', () => {
  const after = (before: string, expressions: string[]) =>
    expressions.map((expression): [string, string] => [`${before}; a $((${expression}))`, expression]);
  expectUnreadable('bash runs code that it finds in the operands of arithmetic, and these are not known numbers', [
    ...after('x=$(b)', ['x', '$x', '${x}', '1 + x', 'x = 1', '10#$x']),
    ...after(':', ['OSTYPE', 'X', 'http_proxy', '$1', '$(b)', '`b`', '"1"', '_', '1;2']),
    ...after('n=1', ['y$n', '${n}n', '$n$n', '1$n', '$?n', 'n[1]', 'n[1] = 1', '1 + $((n))']),
    ...['x=y', 'x=', 'x=1b', 'x=1$?', 'x=1; x=$(b)', 'env x=y b', 'x=(1)'].flatMap((text) => after(text, ['x'])),
    ["let '1) + (2'", '1) + (2'],
    ["let '(1'", '(1'],
    ['a ${y[X]}', 'X'],
    ['a ${y:X}', 'X'],
    ['y[X]=1', 'X'],
    ['for ((i = 0; X; i++)); do a; done', ' X'],
    ['for ((i = X; ; )); do a; done', 'i = X'],
    ['read x; [[ "$x" -eq 1 ]]', '$x'],
    ['x=1; f() { a $((x)); }; x=$(b)', 'x'],
    ['let "$x"', '"$x"'],
    ['for ((REPLY = 0; ; )); do a $((REPLY)); done', 'REPLY'],
  ]);
  expectUnreadable('bash evaluates this as arithmetic, and it is not a known number', [
    ['[[ b$x -eq 1 ]]', 'b$x'],
    ['[[ 1 -lt OSTYPE ]]', 'OSTYPE'],
    ['[[ ! ( b && $(c) -ne 1 ) ]]', '$(c)'],
  ]);
  const counters: [string, string][] = [
    ['if a; then n=0; for f in *; do n=$((n+1)); done; fi', 'n+1'],
    ['for s in a b; do c; n=$?; [[ $n -eq 0 ]]; done', '$n'],
  ];
  expectUnproven('arithmetic on n, which may not be set', counters);
  expectReadable(counters.map(([text]) => text));
  expectUnreadable('bash evaluates RANDOM as arithmetic', ['RANDOM=$x', ['RANDOM=b a', 'RANDOM=b']]);
  expectUnreadable('bash runs code that it finds in a subscript', [['x=([y]=1)', '[y]=1']]);
  expectReadable(['RANDOM=1', 'x=([10]=b c)', 'a $((${#x[@]} - 1))', 'i=0; let i++']);
  expectUnreadable(SHELLS_DIFFER, ['((1))', '(\\\n\\\n(b))', '((b) ; (c))'], 'sh');
  expectReadable(['( (b) )', '(b $((1)))', '( (b))', '(b; (c))'], 'sh');
});

describe('[[', () => {
  const tests = ['-n $(a 1)', '$(a 1) == b', 'b =~ $(a 1)', '! $(a 1)', 'b && ( c || $(a 1) )'];
  expectArguments(tests.map((test) => [`[[ ${test} ]]`, '1']));
  expectUnreadable('bash runs code that it finds in the name after -v', [
    ['[[ -v $x ]]', '-v $x'],
    ['[[ ! -v b[c] ]]', '-v b[c]'],
  ]);
  describe('is a program to dash, whose own operators then part the words', () => {
    expectUnreadable(
      SHELLS_DIFFER,
      ['[[ b || c ]]', '[[ b && c ]]', '[[ b > c ]]', '[[ b =~ c|d ]]', '[[\nb ]]'],
      'sh',
    );
    expectUnproven('the test [[ ]] in a shell that may not be bash', ['[[ -f b ]]'], 'sh');
    expectSteps([['[[ b || c ]]', 'needs-bash']], 'chosen');
  });
});

describe('time is a program to dash', () => {
  expectProven(['time a', '! { a; }', 'time a | { b; }'], 'sh');
  expectUnreadable(SHELLS_DIFFER, ['time -v a', 'time { a; }', 'time x=/b a'], 'sh');
});
