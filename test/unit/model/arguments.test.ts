import { describe, expect, test } from 'vitest';
import { readArguments } from '../../../src/model/arguments.ts';

describe('readArguments', () => {
  const kinds = { agent: 'string', json: 'boolean' } as const;

  test('reads both spellings, and nothing after --', () => {
    expect(readArguments(['--agent=a=b'], kinds)).toEqual({ options: { agent: 'a=b' } });
    expect(readArguments(['--json', '--agent', 'a', '--', '--agent', '--'], kinds)).toEqual({
      options: { agent: 'a', json: true },
      rest: ['--agent', '--'],
    });
  });

  test.each([
    ['--agent a --agent b', 'given twice'],
    ['--agent', 'needs a value'],
    ['--agent=', 'needs a value'],
    ['--agent --json', 'needs a value'],
    ['--agent -- x', 'needs a value'],
    ['--json=no', 'takes no value'],
    ['--constructor', 'unknown option --constructor'],
    ['-j', 'unknown option -j'],
    ['--json ssh', 'unexpected argument ssh'],
  ])('%s: %s', (line, cause) => {
    expect(() => readArguments(line.split(' '), kinds)).toThrow(cause);
  });
});
