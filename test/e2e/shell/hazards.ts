import fc from 'fast-check';

/*
 * Short scripts in which one statement may change what another means. `bb` must never run, and no file may be written.
 * A script draws most of its statements from one theme, so that those that bear on each other meet. V is a value of
 * that theme.
 */
interface Theme {
  readonly values: readonly string[];
  readonly before: readonly string[];
  readonly last: readonly string[];
}

const THEMES: readonly Theme[] = [
  // Functions
  {
    values: ['fn', 'bb', '"bb"', "b'b'", '\\bb', 'export', 'echo'],
    before: [
      'V(){ :; }',
      'function V { :; }',
      'V(){ x=bb; }',
      'unset -f bb',
      'x=aa',
      'export x=aa',
      'fn',
      'trap x=bb DEBUG',
    ],
    last: ['bb', 'bb k', 'command bb', '$x', 'time bb'],
  },
  // Data that bash evaluates
  {
    values: ['1', 'y', "'a[$(bb)]'", "'a[$(bb)]'", "'$(bb)'", "'-v a[$(bb)]'", "'-va[$(bb)] k'"],
    before: [
      'x=V',
      'x=1',
      'y=V',
      'linux=V',
      'C=V',
      'OPTIND=V',
      'echo V',
      'read x <<<V',
      'declare -i x',
      'declare -n x=y',
    ],
    last: [
      ...[
        'echo $((x))',
        'echo $((OSTYPE))',
        'echo $((LC_ALL))',
        'echo $(($_))',
        '[[ $x -eq 1 ]]',
        '[[ $OSTYPE -eq 1 ]]',
      ],
      ...[
        '[[ -v $x ]]',
        '[ $x ]',
        'echo ${x@P}',
        'echo ${!x}',
        'echo ${y[x]}',
        'echo ${y:x}',
        'printf $x',
        'echo >&$x',
      ],
    ],
  },
  // The order within one command
  {
    values: ['1', 'm', '/dev/null', "'a[$(bb)]'"],
    before: ['x=V', 'x=V', 'export x=V', 'x=V :', 'y=V', 'for x in V; do :; done'],
    last: ['x=V >$x', 'x=V <<<$((x))', 'x=V aa >$x', 'y=$x x=V >$y', 'aa >$x'],
  },
  // Arrays
  {
    values: ['1', "'($(bb))'", "'($(bb))'"],
    before: [
      'y=1',
      'y=1',
      'y=(1)',
      'y[1]=1',
      ': $((y[1]=1))',
      ': ${z[y[1]=1]}',
      ': ${y[1]:=1}',
      'read -a y',
      'mapfile y',
    ],
    last: ['declare y=V', 'typeset y=V', 'export y=V', 'readonly y=V'],
  },
  // Errors that drop the rest of a line
  {
    values: [
      ': $((1/0))',
      'y=$((1/0))',
      'shift 1 2',
      'exit 1 2',
      'UID=1',
      'readonly y=1; declare y=(2)',
      'declare -A y; declare -a y=(1)',
    ],
    before: ['x=bb', 'x=bb', 'V; x=aa', 'V; x=aa', 'V x=aa', 'x=aa', 'false', 'x=aa >$y'],
    last: ['$x k', '$x bb', 'nice $x bb', 'env -u $x aa bb'],
  },
  // Descriptors
  {
    values: ['2', '12', '2147483648', '{y}', '{y[x]}', '{y["x"]}', "{y['$(bb)']}", '"1-"', '1-', '$x'],
    before: ["x='a[$(bb)]'", 'x=1-'],
    last: ['aa V</dev/null', 'env -u V</dev/null bb aa', 'aa >&V', 'aa 2>&V', 'V</dev/null aa'],
  },
  // What bash prints and reads again
  {
    values: ['aa <<E\nE\n', 'aa << -E\nE\nbb\n-E\n', 'aa; ', '</dev/null ! ', "case k in (esac) aa '$(bb)';; esac; "],
    before: ['aa'],
    last: ['echo "$(V read; aa \'a[$(bb)]\')"', 'echo "$(V aa)"', 'aa <(V bb)', 'echo `V bb`'],
  },
  // Words that vanish
  {
    values: ['./no*', '$z', '$UID', '$HOME', '*', '<(:)', '--'],
    before: [
      'ulimit -Sn 4',
      'shopt -s nullglob',
      'shopt -s nullglob',
      'set V -k',
      'set V -k',
      'set -f',
      'set -a',
      'set -- V',
    ],
    last: ["bash -c : BASH_ENV='$(bb)'", 'env -u V aa bb', 'env -S -u V bb aa', 'sort V', 'sort "$HOME"-om'],
  },
  // Words that split
  {
    values: ['$PWD', '"$PWD"', '~+', "'k -om'", 'k-om', '*', '$(echo -om)'],
    before: ["cd 'd -om'", "cd 'd -om'", 'x=V', 'x=V', 'IFS=k', 'y=$x', 'printf -v x %s V', 'eval x=V', ': ${x:=V}'],
    last: ['sort $x', 'sort "$x"', 'sort $y', 'for y in V; do sort $y; done', 'sort V'],
  },
  // zsh, fish and tcsh
  {
    values: ['own', "'.(e:bb:)'", "'path[$(bb)]'", "'$(bb)'"],
    before: ['x=V', 'path=V', 'set path=own', 'set PATH own'],
    last: ['aa', 'echo $~x', 'echo ${(e)x}', 'printf %d V', 'test -t V', 'exit V', 'echo (bb)', 'aa 2>&1', 'noglob bb'],
  },
];

const statementOf = (theme: Theme, place: 'before' | 'last') =>
  fc
    .tuple(fc.constantFrom(...theme[place]), fc.constantFrom(...theme.values))
    .map(([form, value]) => form.replaceAll(/\bV\b/g, () => value));

const stray = fc.oneof(...THEMES.map((theme) => statementOf(theme, 'before')));
const join = fc.constantFrom('; ', '; ', '; ', '\n', '\n', '\n', ' #\\\n', ' && ', ' || ', ' | ', ' & ');
const front = fc.constantFrom('', '', '', '', '', 'bash -c ', 'sh -c ', 'env -u HOME sh -c ');

function scriptsOf(theme: Theme): fc.Arbitrary<string> {
  const statement = fc.oneof({ weight: 7, arbitrary: statementOf(theme, 'before') }, { weight: 1, arbitrary: stray });
  const first = fc.array(fc.tuple(statement, join), { maxLength: 3, size: 'max' });
  return fc.tuple(first, statementOf(theme, 'last'), front).map(([statements, last, shell]) => {
    const text = statements.flat().join('') + last;
    return shell === '' ? text : `${shell}'${text.replaceAll("'", `'\\''`)}'`;
  });
}

/** Quotes and the starts of expansions in any order, where a shell may read them twice or otherwise than the parser. */
const PIECES = [
  '"',
  '"',
  "'",
  '$',
  '$',
  '"$"',
  '(bb)',
  '(bb)',
  '\\',
  '<',
  '`',
  'bb',
  '[y]',
  '{y@P}',
  '}',
  '{',
  '${x:-',
  '$x',
  '\\\n',
  ' ',
  "$'\\x24'",
  '\\$',
  '\\"',
  '#',
  ')',
  ',',
];
const PLACES = [
  ...[':-', '-', ':?', '?', '#', '%'].flatMap((operator) => [`echo "\${x${operator}V}"`, `echo \${x${operator}V}`]),
  ...[
    'echo "${PWD:+V}"',
    'echo "${PWD%V}"',
    'aa <<E\n${x:-V}\nE',
    'aa <<E\nV\nE',
    'aa <<<V',
    'echo V',
    'echo "V"',
    'x=V',
    'export x="V"',
  ],
  ...[
    '[[ k == V ]]',
    '[[ k =~ V ]]',
    '[[ k =~ (V) ]]',
    'case k in V) ;; esac',
    'echo "`echo V`"',
    'echo "$(echo V)"',
    'echo {k,V}',
    'aa <V',
    'echo [V]',
  ],
];

const quoting = fc
  .tuple(fc.constantFrom(...PLACES), fc.array(fc.constantFrom(...PIECES), { minLength: 1, maxLength: 5 }), fc.nat())
  .map(([place, pieces, at]) => {
    const text = pieces.toSpliced(at % (pieces.length + 1), 0, at % 7 < 5 ? '(bb)' : '[y]').join('');
    return `y='a[$(bb)]'; ${place.replace('V', () => text)}`;
  });

export const hazards = fc.oneof(...THEMES.map(scriptsOf), quoting, quoting);

const some = (words: string, maxLength: number) => fc.array(fc.constantFrom(...words.split('·')), { maxLength });

/** Texts for a request with a script on its stdin. A shell in them may find other commands: f1 holds one. */
export const shellsWithInput = fc
  .tuple(
    some('exec·command exec·exec -a k·exec -c·exec --·{ exec; }·eval exec·aa·cd .·set -s·set +s', 1),
    some('<f1·<<<bb·3<f1·3<&0-·<&-·0<>f1·0<&3', 2),
    fc.constantFrom('sh', 'bash', 'env sh', 'exec sh', 'xargs sh', 'command -p sh'),
    some('-s·+s·-c·+c·-sc·-es·+es·-·+·--·-o·+o·errexit·stdin·-l·+l·+i·--norc·aa·f1·/dev/fd/3·3<f1·<&3', 3),
  )
  .map(
    ([first, redirects, shell, words]) => `${[...first, ...redirects].join(' ') || ':'}; ${shell} ${words.join(' ')}`,
  );
