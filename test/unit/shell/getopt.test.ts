import { describe, expect, test } from 'vitest';
import { readOptions, type OptionSpec } from '../../../src/shell/getopt.ts';
import { baseName, isSystemProgram, known, showWords, unknown } from '../../../src/shell/word.ts';
import { commandIn, drawWord, drawWords } from './reading.ts';

function read(args: string, changes: Partial<OptionSpec> = {}): string {
  const spec = { short: 'abv:o::', long: 'flag value: optional::', words: '-word -pair:', ...changes };
  const reading = readOptions(commandIn(`a ${args}`, 'a').words.slice(1), spec);
  if (reading.kind === 'failed') return `${reading.why} ${reading.text}`;
  const options = reading.options.map(({ name, value }) => (value ? `${name}=${drawWord(value)}` : name));
  return `${options.join(' ')} | ${drawWords(reading.operands)}`.trim();
}

describe('options', () => {
  test.each([
    ['', '|'],
    ['-a -ba c -a', '-a -b -a | c -a'],
    ['-v 1 -v2 -av -b -av3', '-v=1 -v=2 -a -v=-b -a -v=3 |'],
    ['-o1 -o c', '-o=1 -o | c'],
    [
      '--flag --value 1 --value=2 --value= --optional=3 --optional c',
      "--flag --value=1 --value=2 --value='' --optional=3 --optional | c",
    ],
    ['-word -pair 1 c', '-word -pair=1 | c'],
    ['-a -- -b --', '-a | -b --'],
    ['-v -- c', '-v=-- | c'],
    ['- -a', '| - -a'],
    ['-v "$x" "-v1$x" --value="$x" "c$x" $y', '-v=<$x> -v=1<$x> --value=<$x> | c<$x> <$y>...'],
    ['~ -a', '| <home ~> -a'],
    ['-z', 'unknown-option -z'],
    ['-az', 'unknown-option -az'],
    ['--fla', 'unknown-option --fla'],
    ['--flag=1', 'unknown-option --flag=1'],
    ['-a -v', 'no-value -v'],
    ['--value', 'no-value --value'],
    ['"$x"', 'unknown-word $x'],
    ['c$x', 'unknown-word c$x'],
    ['-v $x', 'unknown-word $x'],
    ['-v1*', 'unknown-word -v1*'],
    ['"-a$x"', 'unknown-word -a$x'],
    ['"-v$x" c', 'unknown-word -v$x'],
    ['"--flag$x"', 'unknown-word --flag$x'],
    ['"-word$x"', 'unknown-word -word$x'],
  ])('%j', (args, expected) => {
    expect(read(args)).toBe(expected);
  });
  test('may follow operands where the program permutes them', () => {
    expect(read('c -a - d -- -b', { permute: true })).toBe('-a | c - d -b');
  });
  test('a hole is never taken for the dashes that it was written as', () => {
    for (const text of ['-', '--'])
      expect(readOptions([unknown(text)], { short: '' })).toEqual({ kind: 'failed', why: 'unknown-word', text });
  });
});

describe('words', () => {
  test('are shown as one would type them', () => {
    const words = [...['a', '-b=/c', '', 'd e', "f'g", '$h'].map(known), unknown('$x')];
    expect(showWords(words)).toBe(String.raw`a -b=/c '' 'd e' 'f'\''g' '$h' $x`);
  });
  test.each([
    ['ls', true],
    ['/usr/bin/ls', true],
    ['/ls', false],
    ['./ls', false],
    ['/usr/bin/b/ls', false],
  ])('%s is a system program: %s', (path, expected) => {
    expect([baseName(path), isSystemProgram(path)]).toEqual(['ls', expected]);
  });
});
