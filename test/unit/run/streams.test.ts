import { expect, test } from 'vitest';
import { needsTerminal, stdinOf } from '../../../src/run/streams.ts';
import { GateFixture } from '../gate/fixture.ts';

const BASTION = { destination: { kind: 'bastion' } } as const;

test.each([
  ['ssh app echo', true, 'stream', false],
  ['ssh app', true, 'stream', true],
  ['ssh -t app echo', true, 'stream', true],
  ['ssh -t app echo', false, 'stream', false],
  ['ssh -tt app echo', false, 'stream', true],
  ['ssh -T app', true, 'stream', false],
  ['ssh -n -t app echo', true, 'none', false],
  ['ssh -n -tt app echo', true, 'none', true],
  ['ssh app sh', false, 'script', false],
])('%s, from a client whose terminal is %s, gets stdin %s and a terminal %s', async (command, pty, stdin, terminal) => {
  const permit = await new GateFixture({ shell: 'allow' }).permit(command, { ...BASTION, pty });
  expect([stdinOf(permit).kind, needsTerminal(permit)]).toEqual([stdin, terminal]);
});

test.each([
  ['text', 'approved', false],
  ['', 'approved', true],
  [undefined, 'silent', true],
])('an approval with the input %j gets stdin %s and a terminal %s', async (input, stdin, terminal) => {
  const fixture = new GateFixture();
  fixture.stdin = input;
  await fixture.refusal('touch x', { pty: true });
  await fixture.approve();
  const permit = await fixture.permit('touch x', { pty: true });
  expect([stdinOf(permit).kind, needsTerminal(permit)]).toEqual([stdin, terminal]);
});
