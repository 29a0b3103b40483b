import { describe, expect, test } from 'vitest';
import manifest from '../../../package.json' with { type: 'json' };
import { readArguments } from '../../../src/model/arguments.ts';
import { COMMANDS } from '../../../src/cli/commands.ts';
import { hopgateBin } from '../../support/paths.ts';
import { run, runHopgate } from '../../support/process.ts';

test('the launcher runs by itself and knows its version', async () => {
  expect(await run(hopgateBin(), ['--version'])).toMatchObject({ status: 0, stdout: `hopgate ${manifest.version}\n` });
});

test.each([...COMMANDS.keys()])('%s has help with an example, and is in the overview', async (name) => {
  const help = await runHopgate([name, '--help']);
  expect(help.status).toBe(0);
  expect(help.stdout).toMatch(new RegExp(`Example:\n.*hopgate ${name} `));
  expect((await runHopgate(['help', name])).stdout).toBe(help.stdout);
  expect((await runHopgate(['--help'])).stdout).toContain(`\n  ${name} `);
});

test.each([
  [[], 'no command given'],
  [['chek'], 'unknown command chek'],
  [['main'], 'unknown command main'],
  [['../dist/check'], 'unknown command'],
  [['\x1b[2J'], 'unknown command \\x1b[2J'],
  [['check', '--agent', 'a', '--', '--help'], '--config is required'],
  [['check', '--config', 'f', '--agent', 'a'], 'after --'],
  [['check', '--config', 'f', '--agent', 'a', '--batch', '--', 'x'], 'from stdin'],
  [['force'], '--config'],
])('%j is a usage error', async (args, cause) => {
  const result = await runHopgate(args);
  expect(result).toMatchObject({ status: 64, stdout: '' });
  expect(result.stderr).toContain(cause);
});

test.each([
  ['an exception', 'process.stdout.write = () => { throw new Error("boom") }'],
  ['a late exception', 'setImmediate(() => { throw new Error("boom") })'],
  ['a stray rejection', 'setImmediate(() => Promise.reject(new Error("boom")))'],
])('%s exits 70 and is named', async (_, fault) => {
  const script = `${fault}; require(${JSON.stringify(hopgateBin())}).start("dist/main.js")`;
  const result = await run(process.execPath, ['-e', script, 'hopgate', 'help']);
  expect(result).toMatchObject({ status: 70, stderr: 'hopgate: boom (internal-error)\n' });
});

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
