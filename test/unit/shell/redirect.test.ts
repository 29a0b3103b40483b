import { describe, expect, test } from 'vitest';
import type { Input } from '../../../src/shell/step.ts';
import { commandIn, drawStep, drawWord, expectMalformed, expectReadable, expectSteps } from './reading.ts';
import { expectUnreadable, SHELLS_DIFFER, stepsOf } from './reading.ts';

describe('files', () => {
  expectSteps([
    ['a <b >c 2>>d <>e >|f', 'a', 'read:b', 'write:c', 'write:d', 'read:e', 'write:e', 'write:f'],
    ['a &>b &>>c >&log/d.1', 'a', 'write:b', 'write:c', 'write:log/d.1'],
    ['a 2>&1 >&10 3<&0 4>&3- <&- >&-', 'a'],
    ['a >1 >- >-b >&1b >&b1', 'a', 'write:1', 'write:-', 'write:-b', 'write:1b', 'write:b1'],
    ['>f', 'write:f'],
    ['x=2-; a >&"1-" >&$x >&"2" >&"-"', 'a', 'write:1-', 'write:2-'],
    ['a 2147483647>f', 'a', 'write:f'],
    ['{ a; } >f', 'a', 'write:f'],
    ['a >~/f >"$x" >b*', 'a', 'write:<home ~>/f', 'write:<$x>', 'write:b<glob *>'],
    ['a < <(b) > >(c)', 'a', 'b', 'c'],
    ['a > >(b)c', 'a', 'b', 'write:<>(b)>c...'],
    ["x='b c'; a >$x", 'a', 'write:b', 'write:c', "write:'b c'"],
    ["x=' b'; a >$x >c${x%}", 'a', 'write:b', "write:' b'", 'write:c<${x%}>'],
    ["x='b '; a >/${x}", 'a', 'write:/b', "write:'/b '"],
    ['a >{b,c}', 'a', 'write:b', 'write:c', 'write:{b,c}'],
    ['a >$x$(b)', 'a', 'b', 'write:<$x><$(b)>...'],
  ]);
  expectUnreadable('exec changes what every later command reads', ['exec <f', 'command -- exec <f', 'exec 0<&3']);
  expectUnreadable('exec changes what every later command reads', ['exec -a b <<<c', 'exec -ca b <f', 'exec 3<&0-']);
  expectReadable(['exec >f 3<g', 'exec a <f']);
  test('are opened with the rights of the shell that opens them', () => {
    const elevations = stepsOf("sudo sh -c 'a >f' <g").flatMap((step) =>
      step.kind === 'redirect' ? [[drawStep(step), step.elevation.map(drawWord)]] : [],
    );
    expect(Object.fromEntries(elevations)).toEqual({ 'read:g': [], 'write:f': ['sudo'] });
  });
  expectUnreadable('bash expands this word twice', [
    ['a >&"$x"', '>&"$x"'],
    ["a >&'$(b)c'", ">&'$(b)c'"],
    ["a <&'b$c'", "<&'b$c'"],
    ['a >&{1,2}', '>&{1,2}'],
    ['x=" 2"; a >&$x', '>&$x'],
  ]);
  expectUnreadable('bash evaluates the subscript', [['a {x[y]}>f', '{x[y]}>f']]);
  expectUnreadable(SHELLS_DIFFER, [['a 10>f', '10>f'], ['a {x}>f', '{x}>f'], 'a &>f b', '&>f a', '&>f x=1'], 'sh');
  expectReadable(['a b 2>f', 'a b &>f', 'a &>f 2>g', 'a >f b', 'x=1 a >&2 b', 'x=1 &>f'], 'sh');
  expectReadable(['a 10>f', 'a b\\\n >f', 'a 2 \\\n>f', 'a 2\\\nb >f', 'a >&b-c', 'a {b\\\n}c >f']);
  expectReadable([`a${'\\\n'.repeat(30)} b >f`, 'a 2>f 3\\\n b']);
  expectUnreadable('bash may take this for a descriptor, and evaluate it', [
    ["a {x['$(b)']}>f", "{x['$(b)']}"],
    ['a {x["y"]}<f', '{x["y"]}'],
    ['a {x[y]\\\n}<f', '{x[y]\\\n}'],
  ]);
  expectReadable(['a {x["y"]} >f', 'a ${x}>f', 'a {}>f', 'a {x}y>f']);
  expectMalformed('the descriptor is too large', [['a 2147483648<f', '2147483648<f']]);
  expectMalformed('expected redirect target', ['a >', 'a <<<']);
  expectMalformed('text follows a closed descriptor', [
    ['a <&-b', '<&-b'],
    ['a >&\\\n\\\n-b', '>&\\\n\\\n-b'],
  ]);
  expectMalformed('a line continuation splits a redirection', [
    ['a 2\\\n>f', '>f'],
    ['a {x}\\\n\\\n>f', '>f'],
    ['a {xx\\\nyy\\\nzz}>f', '>f'],
    ['a {\\\nx}>f', '>f'],
    [`a 2${'\\\n'.repeat(40)}>f`, '>f'],
  ]);
});

describe('here-documents', () => {
  expectUnreadable(SHELLS_DIFFER, [
    ['a <<$x\nb\n$x', '<<$x'],
    ['a <<EF\nb\nE\\\nF', '<<EF'],
    ['a <<E\nb\\\nE\nE', '<<E'],
    ['a <<-E\nb\\\n\tE\nE', '<<-E'],
    ['a <<-E\n\t\\\nE\n# $(b)\nE', '<<-E'],
    ['a <<E\n`\nE\n# `$(b)\nE', '<<E'],
    ['a <<E\nb $(c\nE', '<<E'],
    ['a <<E\n${x:-b\nE', '<<E'],
    ['a `b <<E\nc\nE`', '<<E'],
  ]);
  expectReadable(['a <<E\nE', 'a <<E\n$(b)\nE', 'a <<-E\n\t`b`\n\tE', "a <<'E'\n`\nE"]);
  expectReadable(['a <<E\nb\\\nc\nE\nd', "a <<'E'\nb\\\nE", 'a <<E\nb\\\n\tE\nE']);
  expectMalformed('a here-document has no closing line', [['a <<E\nb', '<<E']]);
});

describe('what a finds on its stdin', () => {
  const draw = (stdin: Input) => (stdin.kind === 'text' ? drawWord(stdin.text) : stdin.kind);
  const rows = (expected: string, texts: string[]) => texts.map((text) => [text, expected]);
  test.each([
    ...rows('request', ['a', 'a | b', 'a >f 3<g', 'a {x}<f', 'b $(a)', 'b <(a)', 'b $(a) <f', '{ a; } >f', 'sudo a']),
    ...rows('request', ['nice a', 'sh -c a', 'exec >f; a', 'b <f; a', 'exec b <f; a', 'exec; a', 'b >f >$(a)']),
    ...rows('request', ['x=$(a) b', 'execute <f; a', 'b-exec <f; a']),
    ...rows('hidden', [
      'b | a',
      'a <f',
      'a 0<f',
      'a <&3',
      'a < <(b)',
      'b >(a)',
      '{ a; } <f',
      'f() { a; }',
      'trap a INT',
    ]),
    ...rows('hidden', ['b <f >$(a)', 'x=$(a) b <f']),
    ...rows('hidden', ['sudo -S a', 'xargs -a f a', 'find -exec a {} +', 'git bisect run a', 'screen a', 'sh <<<a']),
    ...rows('hidden', ['a <<<b <f', 'tmux new a b']),
    ...rows('none', ['a </dev/null', 'xargs a', 'sudo -S a </dev/null', 'exec <f; a </dev/null']),
    ...rows('hidden', ['a <&-', 'a 3<&0-', '{ a; } 2>&00-', 'x=0; a 3<&$x-']),
    ...rows('request', ['a 3<&0', 'a 3<&-', 'a 3<&10-', 'a >f-']),
    ['a <f <<<b >g', "'b\n'"],
    ['a <<<~:~', '<home ~>:<~>\n'],
    ['{ a; } <<<b', "'b\n'"],
    ["a <<'E'\n\t$x \\$\nE", "'\t$x \\$\n'"],
    ['a <<E\n~ * \\$ \\\\ \\" b\\\nc\nE', `'~ * $ \\ \\" bc\n'`],
    ['x=b; a <<E\n$x $y $(c)\nE', 'b <$y> <$(c)>\n'],
    ["a <<-'E'\n\t\tb\tc\n\t\td\n\tE", "'b\tc\nd\n'"],
    ["x='\tb'; a <<-E\n\t$x\tc\n\td\n\tE", "'\tb\tc\nd\n'"],
  ])('%j', (text, expected) => {
    expect(draw(commandIn(text, 'a').stdin)).toBe(expected);
  });
});

describe("the request's stdin as a script", () => {
  const stdin = { kind: 'request', script: 'a {b,c}' } as const;
  test('a login shell waits for it', () => {
    expect(stepsOf(undefined)).toEqual([
      { kind: 'stdin-shell', text: 'a login shell', stdin: { kind: 'request' }, inLoop: false },
    ]);
  });
  test('is read in the dialect of the shell, with nothing left for its commands', () => {
    expect(stepsOf(undefined, { stdin }).map(drawStep)).toEqual(['stdin-shell', 'a b c']);
    expect(stepsOf('sh', { stdin }).map(drawStep)).toContain('unproven');
    expect(commandIn('sh', 'a', { stdin }).stdin).toEqual({ kind: 'none' });
  });
  test.each([{ kind: 'request', script: '' }, { kind: 'none' }] as const)('sudo is listed when it is %j', (empty) => {
    expect(stepsOf('sudo sh', { stdin: empty }).map(drawStep)).toContain('[sudo] sh');
  });
});
