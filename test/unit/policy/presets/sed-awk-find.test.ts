import { describe, expect, it } from 'vitest';
import { unprovenAwkPart } from '../../../../src/shell/awk.ts';
import { findMismatch } from '../../../../src/policy/presets/find.ts';
import type { Mismatch } from '../../../../src/policy/presets/mismatch.ts';
import { readOnlyMismatch } from '../../../../src/policy/presets/prove.ts';
import { awkMismatch } from '../../../../src/policy/presets/sed-awk.ts';
import { unprovenSedPart } from '../../../../src/shell/sed.ts';
import { known, wordOf } from '../../../../src/shell/word.ts';
import { scriptsOf } from '../preset-cases.ts';
import { subject, word } from '../words.ts';

/* The readers of sed, awk and find. presets-real.test.ts gives the scripts that pass here to the real programs. */

const mismatchOf = (command: string): Mismatch | undefined => readOnlyMismatch(subject(command).words, false);
const notKnown = (text: string): string =>
  `the value of ${text} is not known, and could be an option or operand that writes or runs something`;

describe.each([
  ['sed', unprovenSedPart],
  ['awk', unprovenAwkPart],
] as const)('the reader of %s', (language, unprovenPart) => {
  it.each(scriptsOf(language).map(({ script, rest }) => [script, rest] as const))(
    'in %j stops at %j',
    (script, rest) => {
      expect(unprovenPart(script)).toBe(rest);
    },
  );
});

describe('the script of a command', () => {
  it.each([
    'sed p w',
    'sed -e p w',
    'sed --expression=p -n w',
    'sed -n 1,$$p',
    'sed s/a/b$$/ -- $@',
    'awk NR==$$ w',
    'awk x$$>1',
  ])('passes in %s', (command) => {
    expect(mismatchOf(command)).toBeUndefined();
  });

  it.each([
    ['sed -n', 'it has no script'],
    ['awk -F,', 'it has no script'],
    ['sed w p', 'its script may do more than print, at "w"'],
    ['sed p -e w', 'its script may do more than print, at "w"'],
    ['sed -e w -e p', 'its script may do more than print, at "w"'],
    ['sed -e p --expression=e', 'its script may do more than print, at "e"'],
    ['sed -e s/a/b\\ -e p/', 'its script may do more than print, at "s/a/b\\\\"'],
    ['sed p$$', 'its script may do more than print, at "p1"'],
    ['awk {print$$>"m"}', 'its script may do more than print, at ">\\"m\\"}"'],
    ['awk {getline$$}', 'its script may do more than print, at "getline-1}"'],
    ['sed s/a/$x/', 'the script s/a/$x/ is not known'],
    ['sed s/$$/~/', 'the script s/$$/~/ is not known'],
    ['sed s/a*/b/', 'the script s/a*/b/ is not known'],
    ['awk /$x/', 'the script /$x/ is not known'],
  ])('is refused in %s: %s', (command, why) => {
    expect(mismatchOf(command)?.why).toBe(why);
  });

  it('is refused where a number in it may split', () => {
    const script = wordOf(['1,', { fill: 'number', text: '$n' }, 'p'], true);
    expect(readOnlyMismatch([known('sed'), known('--'), script], false)?.why).toBe('the script 1,$np is not known');
  });

  it('is quoted for 40 characters at most', () => {
    expect(mismatchOf(`sed p;w${'m'.repeat(60)}`)?.why).toBe(
      `its script may do more than print, at "w${'m'.repeat(39)}"`,
    );
  });

  it.each([
    ['sed w', 'keep to addresses, p, d, q and s without its flags w and e'],
    [
      'awk system',
      'leave out system, getline, | and > after print; put a comparison in parentheses, and / outside brackets',
    ],
    ['awk /$x/', 'write it out in single quotes'],
  ])('comes with advice in %s', (command, advice) => {
    expect(mismatchOf(command)?.try).toBe(advice);
  });
});

describe('a file for awk, which gawk may take for a socket', () => {
  it.each<[string, string?]>([
    ['f'],
    ['/'],
    ['/in'],
    ['./inet'],
    ['~/f'],
    ['/var/$x'],
    ['a=$x'],
    ['/inet/tcp/0/localhost/1', '/inet/tcp/0/localhost/1 is a socket'],
    ['/inet6/tcp/0/localhost/1', '/inet6/tcp/0/localhost/1 is a socket'],
    ['/inet/$x', notKnown('/inet/$x')],
    ['/in$x', notKnown('/in$x')],
    ['$x', notKnown('$x')],
    ['~inet', notKnown('~inet')],
  ])('%s', (file, why) => {
    expect(awkMismatch([known('1'), known('first'), word(file)])?.why).toBe(why);
  });
});

describe('the reader of find', () => {
  const read = (args: string): Mismatch | undefined => findMismatch(subject(args).words);

  it.each([
    '-L . ./$x ~ /a/* ! ( -empty -o -name a ) -print0',
    '-name -delete',
    '-name $x -newer $x',
    '-exec ls ;',
    '-execdir ls -l {} +',
    '-exec ls -delete ; -print',
    '-name + -exec ls ;',
    '-name ; -exec ls -l ;',
    '-exec grep a $x {} ;',
    // None of these unknown words can be `;`, `+` or `{}`.
    '-exec grep a$x -l ;',
    '-exec grep a;$x -l ;',
    '-exec grep ./* -l ;',
  ])('passes %s', (args) => {
    expect(read(args)).toBeUndefined();
  });

  it.each(['-delete', '-fls', '-fprint', '-fprint0', '-fprintf', '-ok', '-okdir', '-files0-from', '-D', '--'])(
    'refuses %s wherever find would obey it',
    (primary) => {
      for (const before of ['.', '-print', '-name a', '-name -name', '-exec ls ;', '-execdir ls {} +']) {
        expect(read(`${before} ${primary} m ;`)).toEqual({ why: `the option ${primary} is not on its list` });
      }
    },
  );

  it.each([
    ['-exec', '-exec has no end'],
    ['-exec ls {}', '-exec has no end'],
    ['-exec ls + -delete ;', 'finds differ on whether this + ends -exec'],
    ['-exec ls $x + -delete ;', 'finds differ on whether this + ends -exec'],
    ['-exec ls $x -delete ;', notKnown('$x')],
    ['-exec ls $x a $HOME ;', notKnown('$x')],
    ['-exec ls ;$x -delete ;', notKnown(';$x')],
    ['-exec ls {} +$x -delete ;', notKnown('+$x')],
    ['-exec ls {$x -delete ;', notKnown('{$x')],
    ['-exec ls a$@ ;', notKnown('a$@')],
    ['-exec ls * ;', notKnown('*')],
  ])('is not sure where the command ends in %s', (args, why) => {
    expect(read(args)?.why).toBe(why);
  });

  it.each([
    ['$x', '$x', 'start the path with ./ or /, and quote it'],
    ['./$@', './$@', 'start the path with ./ or /, and quote it'],
    ['. -name a*', 'a*', 'quote a*'],
    ['. -name $@', '$@', 'quote $@'],
  ])('says what to do about the unknown word in %s', (args, text, advice) => {
    expect(read(args)).toEqual({ why: notKnown(text), try: advice });
  });
});

it("no line goes on after a label, which to BSD's sed ends the line", () => {
  expect(unprovenSedPart('s|x|\\\nw m|;:a')).toBeUndefined();
  for (const label of [':a', 'ba', 'ta']) expect(unprovenSedPart(`${label};s|x|\\\nw m|`)).toBe('s|x|\\\nw m|');
});
