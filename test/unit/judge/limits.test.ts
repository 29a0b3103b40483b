import { describe, expect, test } from 'vitest';
import type { Limits } from '../../../src/model/limits.ts';
import type { Request } from '../../../src/model/request.ts';
import { judge } from '../../../src/judge/judge.ts';
import { newKey } from '../../../src/ssh/keys/new-key.ts';
import { policyWith, requestFor, TARGETS } from '../../support/verdicts.ts';

const targets = { app: { ...TARGETS.app, identityFile: 'keys/app', hostKeys: newKey('app').publicLine } };

type Shape = (size: number) => Request;

/** Most characters take two bytes, so that a count of characters would be far off. */
const comment = (bytes: number): string => `#${'é'.repeat((bytes - 1) >> 1)}${'a'.repeat((bytes - 1) % 2)}`;

const command: Shape = (bytes) => requestFor('app', `a ${comment(bytes - 2)}`);
const hops = (count: number): string => `${'ssh app.example '.repeat(count)}a`;

function nested(open: string, close: string): Shape {
  return (depth) => requestFor('app', `${open.repeat(depth)}a${close.repeat(depth)}`);
}

const CASES: [name: string, key: keyof Limits, usual: number, shape: Shape][] = [
  ['a command', 'commandBytes', 128 * 1024, command],
  ['a command at the proxy', 'proxyCommandBytes', 32 * 1024, (bytes) => ({ ...command(bytes), door: 'proxy' })],
  [
    'a script',
    'scriptBytes',
    1024 * 1024,
    (bytes) => requestFor('app', 'sh', { stdin: { kind: 'script', text: comment(bytes) } }),
  ],
  ["hops from the agent's machine", 'hops', 8, (count) => requestFor(undefined, hops(count))],
  ['hops from a guarded host', 'hops', 8, (count) => requestFor('local', hops(count))],
  ['hops from a target of the proxy', 'hops', 8, (count) => requestFor('app', hops(count), { door: 'proxy' })],
  ['substitutions', 'nesting', 64, nested('a $(', ')')],
  ['quoted substitutions', 'nesting', 64, nested('a "$(', ')"')],
  ['process substitutions', 'nesting', 64, nested('a <(', ')')],
  ['subshells', 'nesting', 64, nested('( ', ' )')],
  ['groups', 'nesting', 64, nested('{ ', '; }')],
  ['conditions', 'nesting', 64, nested('if a; then ', '; fi')],
  ['loops', 'nesting', 64, nested('while a; do ', '; done')],
  ['cases', 'nesting', 64, nested('case a in a) ', ';; esac')],
  ['evals', 'nesting', 64, nested('eval ', '')],
];

describe.each(CASES)('%s', (_, key, usual, shape) => {
  test.each([
    [usual, {}],
    [5, { [key]: 5 }],
  ])(`may reach limits.${key} of %i, and not pass it`, (limit, limits) => {
    const policy = policyWith({ targets: ['*', 'local'], otherwise: 'allow' }, { targets, limits });
    expect(judge(shape(limit), policy).verdict).toMatchObject({ decision: 'allow' });
    expect(judge(shape(limit + 1), policy).verdict).toMatchObject({
      decision: 'deny',
      reasons: [
        { code: 'limit-exceeded', message: expect.stringMatching(` ${limit} .*\\(limits\\.${key}\\)`) as string },
      ],
    });
  });
});
