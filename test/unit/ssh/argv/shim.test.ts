import { expect, test } from 'vitest';
import { readBareCommand } from '../../../../src/shell/bare-command.ts';
import { readCall } from '../../../../src/ssh/argv/call.ts';
import { NO_POLICY, read, rows, summary } from './calls.ts';

const OWN_MACHINE = { ...NO_POLICY, shim: true };

test.each([
  ['hopgate ssh h id', undefined],
  ['/opt/bin/hopgate-ssh h id', undefined],
  ['hopgate ssh --bastion gate h id', 'gate'],
  ['hopgate-ssh --bastion=u@gate:2 h id', 'u@gate:2'],
  ['scp -S hopgate-ssh f h:', undefined],
  ["rsync -e 'hopgate ssh --bastion gate' f h:", 'gate'],
  ['GIT_SSH=hopgate-ssh git clone h:r', undefined],
])('%s goes through the bastion %s', (command, value) => {
  const { invocations, refusals } = read(command, OWN_MACHINE);
  expect(refusals).toEqual([]);
  expect(invocations.map(({ host, options }) => [host, options])).toEqual([['h', [{ name: '--bastion', value }]]]);
});

test.each(rows`
  hopgate ssh -A h => ssh-option-denied
  hopgate ssh --bastion => ssh-option-denied
  hopgate ssh --bastion "$b" h => ssh-unknown-word
  hopgate ssh => ssh-syntax
  scp -D hopgate-ssh f h: => carrier-denied
  scp -S hopgate f h: => carrier-denied
`)('%s', (command, expected) => {
  expect(summary(command, OWN_MACHINE)).toBe(expected);
});

test.each([
  ['hopgate ssh h', NO_POLICY],
  ['hopgate ssh --help', OWN_MACHINE],
  ['hopgate check h', OWN_MACHINE],
  ['other ssh h', OWN_MACHINE],
  ['"$x" ssh h', OWN_MACHINE],
])('%s is an ordinary command under %j', (command, policy) => {
  expect(readCall({ words: readBareCommand(command) ?? [], env: new Map() }, policy)).toBeUndefined();
});

test('the advice keeps the shim', () => {
  const { refusals } = read("rsync -e 'hopgate ssh --bastion g -A -q' f h:", OWN_MACHINE);
  expect(refusals[0]?.try).toBe('set rsync -e to: hopgate ssh --bastion g -q');
});
