import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { compilePath, pathMatches, pathMayMatch, type PathPattern } from '../../../src/policy/paths.ts';
import { compilePatterns, mayMatch, mustMatch } from '../../../src/policy/patterns.ts';
import { subject, word } from './words.ts';

const FUZZ = { numRuns: Number(process.env.FUZZ_RUNS ?? 3000), seed: Number(process.env.FUZZ_SEED ?? 1) };

describe('against a regular expression', () => {
  const textOver = (...parts: string[]) =>
    fc.array(fc.constantFrom(...parts), { minLength: 1, maxLength: 3 }).map((all) => all.join(''));
  const entries = fc.array(fc.oneof(fc.constant('**'), textOver('a', 'b', '*')), { maxLength: 4 });
  const reference = (entry: string[], words: string[]): boolean => {
    const source = entry.map((part) => (part === '**' ? '(?: [ab]*)*' : ` ${part.replaceAll('*', '[ab]*')}`));
    return new RegExp(`^${source.join('')}$`).test(words.map((text) => ` ${text}`).join(''));
  };

  it('known words match alike', () => {
    const property = fc.property(entries, fc.array(textOver('a', 'b'), { maxLength: 4 }), (entry, words) => {
      const [list, command] = [compilePatterns([['p', ...entry].join(' ')]), subject(['p', ...words].join(' '))];
      for (const matches of [mustMatch, mayMatch])
        expect(matches(list, command) !== undefined).toBe(reference(entry, words));
    });
    fc.assert(property, FUZZ);
  });

  it('whatever unknown words turn into, allow was right and deny missed nothing', () => {
    const shapes = fc.array(
      fc.tuple(textOver('a', 'b', '$x', '$@', '*'), fc.array(textOver('a', 'b'), { maxLength: 2 })),
      { maxLength: 3 },
    );
    const property = fc.property(entries, shapes, (entry, words) => {
      const expanded = words.flatMap(([shape, fills]) => {
        const filled = (fill: string): string => shape.replace(/\$[x@]|\*/g, fill);
        if (shape.includes('$@'))
          return filled(fills.join(' '))
            .split(' ')
            .filter((text) => text !== '');
        return shape.includes('*') ? fills.map(filled) : [filled(fills[0] ?? '')];
      });
      const list = compilePatterns([['p', ...entry].join(' ')]);
      const command = subject(['p', ...words.map(([shape]) => shape)].join(' '));
      if (reference(entry, expanded)) expect(mayMatch(list, command)).toBeDefined();
      else expect(mustMatch(list, command)).toBeUndefined();
    });
    fc.assert(property, FUZZ);
  });
});

describe('unlike a regular expression, the matcher', () => {
  it('gets through text that would make a backtracking matcher run for ever', () => {
    const list = compilePatterns(['a *a*a*a*a*a*b*c', 'a ** a ** a ** a ** a ** b']);
    for (const command of [`a ${'a'.repeat(1 << 17)}c`, `a ${'a$x'.repeat(1 << 15)}d`, `${'a '.repeat(1 << 16)}c`]) {
      expect(mayMatch(list, subject(command))).toBeUndefined();
      expect(mustMatch(list, subject(command))).toBeUndefined();
    }
  });

  it('gets through a path that would make a backtracking matcher run for ever', () => {
    const [slow, long] = [compilePath('/**/a/**/a/**/a/**/a/**/b') as PathPattern, '/a'.repeat(1 << 16)];
    expect(pathMatches(slow, long)).toBe(false);
    expect(pathMayMatch(slow, word(long))).toBe(false);
    expect(pathMatches(slow, `${long}/b`)).toBe(true);
  });
});
