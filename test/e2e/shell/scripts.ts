import fc from 'fast-check';

/**
 * Random shell scripts, as lists of tokens. The programs in them are stand-ins, and no token holds a path outside the
 * folder that they run in.
 */
const PROGRAMS = ['aa', 'bb', 'cc'];

type Tokens = string[];

const pick = (...tokens: string[]) => fc.constantFrom(...tokens).map((token): Tokens => [token]);
const seq = (...parts: (string | fc.Arbitrary<Tokens>)[]) =>
  fc
    .tuple(...parts.map((part) => (typeof part === 'string' ? fc.constant([part]) : part)))
    .map((lists) => lists.flat());
const some = (item: fc.Arbitrary<Tokens>, maxLength: number, minLength = 0) =>
  fc.array(item, { minLength, maxLength }).map((lists) => lists.flat());
const quoted = (inner: fc.Arbitrary<Tokens>) =>
  inner.map((tokens) => [`'${tokens.join('').replaceAll("'", `'\\''`)}'`]);

const name = pick('x', 'y');
const program = pick(...PROGRAMS, 'aa', 'bb', "'aa'", 'b\\b', '"c"c', 'a\\\na');
const plain = pick('k', 'bb', 'cc', '1', '2', '-v', 'a=b', 'f1', '-', '%n', ',', ':', '..', 'é');
const odd = pick(
  ...[
    '*',
    'f?',
    '[f]1',
    '[',
    ']',
    '~',
    '{k,m}',
    '{1..3}',
    '{',
    '}',
    '{}',
    '{a..c}',
    '#',
    '!',
    '=',
    '$',
    '\\ ',
    '\\$',
    '\\\\',
    '\\"',
  ],
  ...["'a b'", "'$(cc)'", "'a[$(cc)]'", "'; cc'", "'*'", "''", '""', "$'k\\n'", "$'\\x63c'", '$"k"', '\\\n', '\r'],
);
const variable = pick(
  ...[
    '$x',
    '$y',
    '${x}',
    '$1',
    '$@',
    '$?',
    '${#x}',
    '${x/k/m}',
    '${x%k}',
    '${x:1}',
    '${x:y}',
    '${!x}',
    '${x@P}',
    '${x[y]}',
    '${x[0]}',
  ],
  ...['$((x))', '$((y+1))', '$((1/0))', '$((x=2))', '$(($y))', '$[x]', '${x:=cc}'],
);

const { script } = fc.letrec<
  Record<'script' | 'statement' | 'simple' | 'word' | 'piece' | 'substitution' | 'compound', Tokens>
>((tie) => {
  const options = { depthSize: 'xsmall', maxDepth: 3, depthIdentifier: 'shell' } as const;
  const inQuotes = some(
    fc.oneof(plain, variable, pick(' ', "'", '\\"', '\\\\', '\\k', '\n', '*'), tie('substitution')),
    3,
  );
  const args = some(seq(' ', tie('word')), 2);
  const body = some(
    fc.oneof(plain, variable, pick('\n', '\t', "'", '"', '\\\n', '\\$x', '\\\\', 'E', ' ', 'cc\n', '$(cc)', '`bb`')),
    5,
  );
  const redirect = fc.oneof(
    seq(
      pick(' >', ' >>', ' 2>', ' &>', ' >|', ' >&', ' 3>', ' 12>'),
      fc.oneof(pick('o1', 'o2'), pick('$x', '"$y"', '{o1,}', '1')),
    ),
    pick(' <f1', ' 2>&1', ' <&-'),
    seq(' <<<', tie('word')),
  );
  const wrapper = pick(
    ...[
      'env ',
      'env x=k ',
      'command ',
      'timeout 5 ',
      'nice -n 1 ',
      'nohup ',
      'exec ',
      'time ',
      '! ',
      'eval ',
      'builtin ',
    ],
    ...['x=cc ', 'y=1 ', 'xargs ', 'xargs -I{} ', 'env -S ', 'env -u k -- '],
  );
  return {
    substitution: fc.oneof(
      options,
      variable,
      seq('$(', tie('script'), ')'),
      seq('`', tie('simple'), '`'),
      seq(pick('${x:-', '${y+', '${x#', '${u-', '${u:='), tie('word'), '}'),
    ),
    piece: fc.oneof(
      options,
      plain,
      odd,
      variable,
      seq('"', inQuotes, '"'),
      tie('substitution'),
      seq('<(', tie('simple'), ')'),
    ),
    word: some(tie('piece'), 2, 1),
    simple: fc.oneof(
      { weight: 6, arbitrary: seq(some(wrapper, 1), program, args, some(redirect, 1)) },
      {
        weight: 4,
        arbitrary: seq(
          pick('', '', '', 'export ', 'local ', 'readonly ', 'declare '),
          name,
          pick('=', '=', '=', '+='),
          tie('word'),
        ),
      },
      { weight: 3, arbitrary: seq(program, pick(' $x', ' "$x"', ' $y "$x"', ' k$y')) },
      seq(pick('$x', '"$y"', 'fn', 'fn', 'IFS=k', 'break', 'return', 'false', 'x=(k cc)', 'set -f', 'shift 1 2'), args),
      seq(pick('read ', 'unset ', 'printf -v ', 'let ', 'test -v ', 'export ', 'getopts k ', 'printf %n '), name, args),
      seq('[ ', tie('word'), args, ' ]'),
      seq('find f1 -exec ', program, args, pick(' {} \\;', ' {} +')),
    ),
    compound: fc.oneof(
      seq('{ ', tie('script'), '\n', '}', some(redirect, 1)),
      seq('(', tie('script'), ')'),
      seq('if ', tie('script'), '\n', 'then ', tie('script'), '\n', pick('', 'else cc; '), 'fi'),
      seq('for ', name, ' in', args, pick(' k m', ' cc', ''), '; ', 'do ', tie('script'), '\n', 'done'),
      seq(
        'case ',
        tie('word'),
        ' in ',
        pick('', '('),
        tie('word'),
        '|*',
        ')',
        tie('script'),
        '\n',
        pick(';;', ';&', ''),
        ' esac',
      ),
      seq(pick('fn() ', 'function fn '), '{ ', tie('script'), '\n', '}'),
      seq(pick('sh -c ', 'bash -c ', 'dash -ec ', 'eval '), quoted(tie('script'))),
      seq('trap ', quoted(tie('script')), ' EXIT'),
      seq(
        pick('[[ ', '! [[ ', '[[ ! ', '[[ -n '),
        tie('word'),
        pick(' == ', ' -eq ', ' || ', ' && ', ' < ', ' =~ ', ' || -z '),
        tie('word'),
        ' ]]',
      ),
      seq('((', pick('x++', 'y=1', 'cc', 'x+y'), '))'),
      seq(pick('aa', 'sh', 'bash'), pick(' <<', ' <<-'), pick('E', "'E'", '\\E'), '\n', body, '\n', 'E', '\n', 'bb'),
    ),
    statement: fc.oneof(options, { weight: 2, arbitrary: tie('simple') }, tie('compound')),
    script: seq(
      some(seq(tie('statement'), pick('; ', '; ', '\n', '\n', ' && ', ' || ', ' | ', ' & ', ' #k\n')), 3),
      tie('statement'),
    ),
  };
});

const noise = fc.constantFrom(
  '',
  '',
  "'",
  '"',
  '`',
  '\\',
  '\\\n',
  '\n',
  ' ',
  ';',
  '#',
  '(',
  ')',
  '{',
  '}',
  '$',
  '&',
  '|',
  '<',
  '\t',
  'cc',
  "$'",
  '$(',
  '${',
  'E',
);

/** A well-formed script, with up to two tokens damaged or split. */
export const scripts = fc
  .tuple(script, fc.array(fc.tuple(fc.nat(), noise, fc.nat()), { maxLength: 2 }))
  .map(([tokens, edits]) => {
    const edited = [...tokens];
    for (const [place, text, cut] of edits) {
      const at = place % edited.length;
      const token = edited[at] ?? '';
      const split = token.includes('/') ? 0 : cut % (token.length + 1);
      edited[at] = text === '' ? '' : token.slice(0, split) + text + token.slice(split);
    }
    return edited.join('');
  })
  .filter((text) => text.length < 400 && !/[>\s]\//.test(text));
