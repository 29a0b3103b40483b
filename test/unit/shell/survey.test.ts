import { describe, expect, test } from 'vitest';
import { readBareCommand } from '../../../src/shell/bare-command.ts';
import { budgetFor, spend } from '../../../src/shell/budget.ts';
import { commandIn, drawStep, drawWords, expectMalformed, expectReadable, expectSteps } from './reading.ts';
import { expectUnreadable, refusalOf, stepsOf } from './reading.ts';

describe('every branch is listed once', () => {
  expectSteps([
    ['a; b & c\nd', 'a', 'b', 'c', 'd'],
    ['a && b && c || d || e && f', 'a', 'b', 'c', 'd', 'e', 'f'],
    ['{ a && b || c; }; d $(e && f)', 'a', 'b', 'c', 'd <$(e && f)>...', 'e', 'f'],
    ['a; (b); c', 'a', 'b', 'c'],
    ['! a | b |& c', 'a', 'b', 'c'],
    ['if a; then b; elif c; then d; else e; fi', 'a', 'b', 'c', 'd', 'e'],
    ['until a; do b; done', 'a', 'b'],
    ['for ((i = 0; i < 1; i++)); do a; done', 'a', 'unproven'],
    ['for((;;)) { a; }', 'a', 'unproven'],
    ['select x in b; do a; done', 'a', 'unproven', 'unreadable'],
    ['coproc a', 'a', 'unproven', 'unreadable'],
    ['case $(a) in b | $(c)) d;; *) e;; esac', 'a', 'c', 'd', 'e'],
    ['# a'],
  ]);
  expectUnreadable('select is not supported', ['select x in b; do c; done']);
  expectUnreadable('coproc is not supported', ['coproc b']);
});

describe('malformed text', () => {
  expectMalformed('it holds a control character that shells drop or misread', ['a\0', 'a\x01', 'a\x7f']);
  expectMalformed('it ends in a backslash', [
    '\\',
    'a \\',
    'a \\\\\\',
    `a ${'b'.repeat(99)}\\`,
    `a ${'\\'.repeat(99)}`,
  ]);
  expectReadable(['a \\\\', 'a \\\\\\\\', 'a \\b \\\\', `a ${'\\'.repeat(100)}`]);
  expectMalformed('the variable of a for loop is not a name', [['for b.c in d; do e; done', 'b.c']]);
  expectMalformed("unexpected token '('", ['a (b', 'a(b', 'a  (b', ['a (', 'a']]);
  expectMalformed('a word that cannot be taken apart', ['$!(\\ )']);
  expectMalformed('expected compound command as function body', ['f()']);
  expectMalformed("unexpected token 'fi'", [['a\nb; fi\nc', 'b; fi'], 'fi']);
});

describe('whether a may run more than once', () => {
  test.each([
    ['a', false],
    ['b && { a; }', false],
    ['sh -c a', false],
    ['while b; do { a; }; done', true],
    ['for x in b; do sh -c a; done', true],
    ['f() { a; }', true],
  ])('%j', (text, expected) => {
    expect(commandIn(text, 'a').inLoop).toBe(expected);
  });
});

describe('what is written in the pipeline of an unreadable step, or supplied to it', () => {
  const pipelineOf = (text: string) =>
    stepsOf(text)
      .flatMap((step) => (step.kind === 'unreadable' ? step.pipeline : []))
      .flatMap((part) => (typeof part === 'string' ? [part] : [...part]))
      .join('\n');
  test.each([
    ...['b MARK | sh', 'b MARK | { c; sh; }', 'b MARK | { c | sh; }', '{ b | sh; } | c MARK', 'b <<E | sh\nMARK\nE'],
    ...['{ b | sh; } <<E\nMARK\nE', 'x=MARK; b $x | sh', 'b && x=MARK; $x', 'x=MARK$y; $x', 'x=MARK; ${x%b}'],
    ...['x=(b MARK); $x', 'x+=MARK; $x', 'x[1]=MARK; $x', 'x[1]+=MARK; $x', 'for x in MARK$y; do $x; done'],
    ...['set -- MARK; $1', 'f() { "$@"; }; f MARK', 'f() { $*; }; f MARK', "sh -c '$0' MARK", 'f() { sh; }; f <<<MARK'],
    ...['x=$(which MARK); $x', 'x=$(command -v MARK); $x', 'b && x1=MARK; $x1', "sh -s MARK <<<'$1'"],
    'b MARK | { { sh; } >f; }',
  ])('MARK is, in %j', (text) => {
    expect(pipelineOf(text)).toContain('MARK');
  });
  test.each([
    ...['b MARK; c | sh', 'b MARK && $x', '{ b MARK; $x; }', '! { b MARK; $x; }', '{ b MARK; $x; } <f', 'y=MARK; $x'],
    ...['x=$(b MARK); $x', 'x=$(b $(which MARK)); $x', 'b MARK; $1', 'b <<<MARK; c | sh', 'x=b; y=MARK; c $x | sh'],
    ...['x=MA${y}RK; $x', 'x=(MA RK); $x', "sh -c 'b MARK; $1'", 'MARK() { $1; }; MARK', 'set -- MARK; $x1'],
  ])('MARK is not, in %j', (text) => {
    expect(pipelineOf(text)).toMatch(/^(?!.*MARK).+/s);
  });
});

describe('limits', () => {
  const tooDeep = (levels: number) => ({
    code: 'limit-exceeded',
    message: `the text nests deeper than ${levels} levels (limits.nesting)`,
  });
  test.each(['a $(b $(c))', '{ { a; }; }', 'nice nice a', 'eval eval a', 'a ${x:-${y:-b}}', '[[ ( b ) ]]'])(
    '%j is two levels deep',
    (text) => {
      expect(refusalOf(text, { maxDepth: 2 })).toBeUndefined();
      expect(refusalOf(text, { maxDepth: 1 })).toEqual(tooDeep(1));
    },
  );
  test("the parser's own limit on depth is reported as a limit", () => {
    expect(refusalOf(`${'{ '.repeat(2000)}a${'; }'.repeat(2000)}`)).toEqual(tooDeep(64));
  });
  test.each(['$(', '${', '<(', '$['])('too many of %s left open are refused before parsing', (open) => {
    expect(refusalOf(`a '${open.repeat(576)}'`)).toBeUndefined();
    expect(refusalOf(`a '${open.repeat(577)}'`)).toEqual(tooDeep(64));
    expect(refusalOf(`a '${')'.repeat(9)}${open.repeat(577)}'`)).toEqual(tooDeep(64));
    expect(refusalOf(`a '${`${open})`.repeat(600)}'`)).toBeUndefined();
  });
  test('so are too many here-documents on a line', () => {
    const refusal = { code: 'limit-exceeded', message: 'a line has more than 512 here-documents' };
    expect(refusalOf(`a '${'<< '.repeat(512)}'`)).toBeUndefined();
    expect(refusalOf(`a '${'<< '.repeat(513)}'`)).toEqual(refusal);
    expect(refusalOf(`a '${'<< \\\n'.repeat(513)}'`)).toEqual(refusal);
    expect(refusalOf(`a '${'<< \n'.repeat(513)}'`)).toBeUndefined();
  });
  test('the work allowed grows with the length of the request', () => {
    const budget = budgetFor(1000);
    spend(budget, 2_024_000);
    expect(() => {
      spend(budget, 1);
    }).toThrow('expansion limit');
  });
  test.each([
    ['its length', `#${'b'.repeat(200)}`],
    ['its commands', 'a;'.repeat(20)],
    ['its words', `a${' b'.repeat(80)}`],
    ['the values of variables', `x=${'b'.repeat(50)}; y=$x$x$x$x`],
    ['the values in arithmetic', `x=${'1'.repeat(50)}; a $((x+x+x+x))`],
    ['the values that it exports', `x=${'b'.repeat(50)}; export x x x x`],
    ['what braces make', `a {1..9}${'b'.repeat(30)}`],
    ['the environment of each command', `${'BCDEFGHIJK'.replace(/./g, 'LC_$&=C ')};${'a;'.repeat(8)}`],
  ])('a text pays for %s', (_, text) => {
    expect(refusalOf(text, { budget: { ...budgetFor(0), work: 200, unrolling: 0 } })).toEqual({
      code: 'limit-exceeded',
      message: 'the text expands to many times its own size (expansion limit)',
      try: 'split it into smaller commands',
    });
  });
  describe('one command may grow by 1 MiB', () => {
    const value = `x=${'b'.repeat(300_000)};`;
    const refusalOfWhole = (text: string) => refusalOf(value + text, { budget: budgetFor(value.length + text.length) });
    test.each([
      ['in one word', 'y=$x$x$x$x'],
      ['in several', 'a $x $x $x $x'],
      ['between substitutions', 'a $x $(b) $x $(b) $x $(b) $x'],
      ['through braces', 'a {1..4}"$x"'],
      ['in a here-document', 'a <<E\n$x$x$x$x\nE'],
      ['in the list of a loop', 'for y in $x $x $x $x; do :; done'],
      ['through eval', `eval "a $x $x" '$x $x'`],
    ])('and no more: %s', (_, text) => {
      expect(refusalOfWhole(text)).toMatchObject({
        code: 'limit-exceeded',
        message: 'one command grows by more than 1048576 characters (expansion limit)',
      });
    });
    test('and so may the next', () => {
      expect(refusalOfWhole('a $x $x $x | a $x $x $x; a $x $x $x')).toBeUndefined();
    });
  });
  test('only the last reading of a text is charged to the request', () => {
    const budget = { ...budgetFor(0), work: 100, unrolling: 0 };
    stepsOf('LANG=C; a', { budget });
    expect(budget.work).toBe(100 - 'LANG=C; a'.length - 10);
  });
  test('loops are read value by value until that budget is used up', () => {
    const loop = 'for x in 1 2; do a $x; done;';
    const steps = stepsOf(`for y; do :; done; ${loop} ${loop}`, {
      budget: { ...budgetFor(0), work: 1000, unrolling: 50 },
    });
    expect(steps.map(drawStep).filter((step) => step.startsWith('a'))).toEqual(['a 1', 'a 2', 'a <number $x>']);
  });
});

describe('a bare command', () => {
  test.each([
    ['a', 'a'],
    [` \ta 'b c' "d" \n`, "a 'b c' d"],
    ['a ~/b * $x', 'a <home ~>/b <glob *> <$x>...'],
  ])('%j is one', (text, expected) => {
    expect(drawWords(readBareCommand(text) ?? [])).toBe(expected);
  });
  test.each([
    ...['', 'x=1', 'x=1 a', '>f a', 'a >f', 'a; b', 'a;', 'a &', 'a | b', '(a)', 'a # b', '# b\na', "a 'b", 'a b\0'],
    ...['a $(b)', 'a {b,c}', "a $'b'", 'a ${b c}', 'a $(($1))'],
  ])('%j is not', (text) => {
    expect(readBareCommand(text)).toBeUndefined();
  });
});
