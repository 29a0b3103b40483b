import { execFileSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { whyNotPortable, withKnownShell } from '../../../src/shell/portable.ts';
import { seal, unseal } from '../../../src/shell/envelope.ts';
import { fuzz } from '../../fuzz/runs.ts';
import { r } from '../../unit/shell/reading.ts';
import { execute, LOGIN_SHELLS, programOf, type LoginShell } from './scratch.ts';

describe('all shells read alike', () => {
  test.each([
    ...[
      '',
      ' ',
      'uptime',
      'status',
      '~/bin/a ~ ~/b',
      './a é',
      'a; b\nc;',
      'a && b || c',
      'a | b > f',
      'a < f | b',
      'a >> f',
      'echo a > -b',
    ],
    ...[
      r`git-upload-pack '/it'\''s a'\!'.git'`,
      r`a "b c" 'd $e "f"' g\ h 'i\|j' 'k != l'`,
      'a --b=c,d e@f:g 50% HEAD~1 HEAD^',
    ],
    ...[r`find . -exec a {} \;`, 'cd /srv && echo ok', 'test -f a || exit 1', 'which a', 'true'],
    ...[r`rsync --server --sender -logDtpre.iLsfxCIvu . a\ b/*.log`, 'scp -r -f a/[bc]?'],
  ])('%j', (text) => {
    expect(whyNotPortable(text)).toBeUndefined();
  });
});

describe('they may differ on', () => {
  test.each([
    ...[
      '$x',
      '"$x"',
      '`b`',
      '*.log',
      '{b,c}',
      '=b',
      '%self',
      '~b',
      "''~",
      '""=b',
      '#',
      '(b)',
      '&',
      "'b!c'",
      r`'b\\c'`,
      "'b",
    ].map((word) => [`a ${word}`, `the word ${word}`]),
    ['a 2>&1', 'the word 2>&1'],
    ['a 2>/dev/null', 'the word 2>/dev/null'],
    ['a b{}', 'the word b{}'],
    ['a b=~', 'the word b=~'],
    ["a 'b\nc'", "the word 'b"],
    ['rsync --server . a; b *', 'the word *'],
    ...['printf', 'noglob', 'and', 'x=1', "'a'", '-', '.', 'fish_delta', '_'].map((name) => [
      `${name} a`,
      `the command ${name}`,
    ]),
    ...['echo -e', r`echo 'a\n'`, 'cd a b', 'cd -', 'test -t a', 'exit a'].map((text) => [
      text,
      `the command ${text.split(' ')[0] ?? ''}`,
    ]),
    ...['a || b && c', 'a > f | b', 'a > f > g', 'a &&\nb', 'a | b < f', 'a > f b'].map((text) => [
      text,
      'this order of operators',
    ]),
  ])('%j', (text, why) => {
    expect(whyNotPortable(text)).toBe(why);
  });
});

describe('each name that a shell takes for its own is refused, unless it is known to do no harm', () => {
  /** They print, or they wrap the program of that name. */
  const HARMLESS =
    `alloc builtins contains contains_seq count diff down-or-search grep hashstat help la ll log ls ls-F man
    math N_ notify path prompt_hostname prompt_login prompt_pwd random realpath seq set_color status stop string telltc
    termname up-or-search`.split(/\s+/);
  const SAME = ['cd', 'echo', 'exit', 'false', 'printenv', 'pwd', 'test', 'true', 'which'];
  const ask = (shell: LoginShell, text: string) => execFileSync(programOf(shell), ['-c', text], { encoding: 'utf8' });
  /** An unpacked shell has its parts in its own tree. */
  const root = (shell: LoginShell) =>
    programOf(shell).includes('/launch/') ? dirname(dirname(programOf(shell))) : '/';

  test.each<[LoginShell, () => string]>([
    ['bash', () => ask('bash', 'compgen -bk')],
    ['tcsh', () => ask('tcsh', 'builtins')],
    [
      'zsh',
      () =>
        ask('zsh', `module_path=(${root('zsh')}/$^module_path); print \${(k)builtins} \${(k)reswords} \${(k)aliases}`),
    ],
    [
      'fish',
      () =>
        `${ask('fish', 'builtin -n')} ${readdirSync(join(root('fish'), 'usr/share/fish/functions'))
          .join(' ')
          .replaceAll('.fish', '')}`,
    ],
  ])('%s', (_, list) => {
    const names = list().trim().split(/\s+/);
    expect(names).toContain('eval');
    const passed = names.filter((name) => whyNotPortable(`${name} a`) === undefined);
    expect(passed.filter((name) => !HARMLESS.includes(name) && !SAME.includes(name))).toEqual([]);
  });
});

const CHARACTERS = [
  ...Array.from({ length: 95 }, (_, at) => String.fromCharCode(32 + at)),
  '\t',
  '\n',
  '\r',
  '\x1b',
  'é',
  '\u2028',
  '😀',
  '\u0081',
];
const anyText = fc
  .array(fc.constantFrom(...CHARACTERS, ...r`'\!%0n`.repeat(4).split('')), { maxLength: 12 })
  .map((chars) => chars.join(''));
const argvs = (shell: LoginShell, text: string, hasBash = true) =>
  execute(shell, text, { hasBash })
    .calls.map((call) => call.slice(1))
    .sort();

test('the real shells make the same commands of a text that is alike', { timeout: 3_600_000 }, () => {
  const piece = fc.oneof(
    fc.constantFrom(...CHARACTERS),
    fc.constantFrom(' ', ' ', 'k', '; cc ', ' && cc ', ' || cc ', ' | cc ', '\ncc ', ' {}', ' ~/', " ''", '~', '=cc'),
    fc.constantFrom(...CHARACTERS).map((char) => `\\${char}`),
    fc.tuple(fc.constantFrom("'", '"'), anyText).map(([quote, text]) => quote + text.slice(0, 4) + quote),
  );
  const alike = fc
    .array(piece, { minLength: 2, maxLength: 8 })
    .map((pieces) => `aa ${pieces.join('')}`)
    // No other program runs, and no file is opened.
    .filter(
      (text) =>
        whyNotPortable(text) === undefined &&
        !/[;|\n](?![| ]*(?:cc |$))|\s[<>]/.test(text.replace(/\\.|'[^']*'|"[^"]*"/gs, 'k')),
    );
  const { numRuns, seed } = fuzz(400);
  const property = fc.property(alike, (text) => {
    const expected = argvs('bash', text);
    expect(expected).not.toEqual([]);
    for (const shell of LOGIN_SHELLS.slice(1)) expect([shell, argvs(shell, text)]).toEqual([shell, expected]);
  });
  fc.assert(property, { numRuns: Math.ceil(numRuns / 4), seed });
});

describe('the envelope', { timeout: 3_600_000 }, () => {
  const { numRuns, seed } = fuzz(400);
  const quoted = (text: string) => `'${text.replaceAll("'", `'\\''`)}'`;

  test.each(LOGIN_SHELLS)('carries any text through %s unchanged, to bash or to sh', (shell) => {
    const property = fc.property(anyText, fc.boolean(), (text, hasBash) => {
      const sealed = seal(`aa ${quoted(text)} "\${BASH_VERSION+bash}" k\\\n`, false);
      expect(argvs(shell, sealed, hasBash)).toEqual([['aa', text, hasBash ? 'bash' : '', 'k']]);
    });
    fc.assert(property, { numRuns: Math.ceil(numRuns / 10), seed });
  });

  test('runs nothing where the text needs bash and there is none', () => {
    expect([true, false].map((hasBash) => argvs('dash', seal('aa', true), hasBash))).toEqual([[['aa']], []]);
  });

  test('is opened by another hopgate, and nothing else is taken for one', () => {
    const property = fc.property(anyText, fc.boolean(), (text, needsBash) => {
      expect(unseal(seal(text, needsBash))).toBe(text);
    });
    fc.assert(property, { numRuns, seed });
    const sealed = seal('a', false);
    const forged = [`${sealed}; b ''`, sealed.replace(/a'$/, r`\141'`), sealed.replace(/a'$/, "%s'"), 'a'];
    expect(forged.map(unseal)).toEqual([undefined, undefined, undefined, undefined]);
  });
});

test('a text of several lines cannot be quoted for all shells, and the refusal says so', () => {
  expect(withKnownShell('a\nb')).toContain('join its lines');
});

test('a newline and a percent sign take two bytes in the envelope', () => {
  expect(seal('a%\n', true)).toMatch(/'a%%\\n'$/);
});

test('what a refusal says to send is alike, and runs the text', () => {
  const sent = withKnownShell(r`aa 'b!c' \\ 2>&1`).replace('send this as the command: ', '');
  expect(whyNotPortable(sent)).toBeUndefined();
  expect(argvs('tcsh', sent)).toEqual([['aa', 'b!c', '\\']]);
});
