import { expect, test } from 'vitest';
import { caseLines, policyOf, read } from './calls.ts';

const table = caseLines('ssh-refusals.tsv')
  .slice(1)
  .map((line) => line.split('\t'));

test.each(table)('the refusal of %s says why, and what to do', (...[command = '', code, message, advice]) => {
  expect(read(command).refusals).toEqual([{ code, message, try: advice }]);
});

test('an option that the policy denies is named as such, and left out of the advice', () => {
  expect(read('scp -P 2 -r f h:', policyOf([], ['Port'])).refusals).toEqual([
    { code: 'ssh-option-denied', message: "-p is in the policy's ssh.denyOptions", try: 'scp -r f h:' },
  ]);
});
