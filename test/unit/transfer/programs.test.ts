import { expect, test } from 'vitest';
import { judge } from '../../../src/judge/judge.ts';
import { actionFor, type ProgramChoice } from '../../../src/transfer/programs.ts';
import { policyWith, requestFor } from '../../support/verdicts.ts';

function actionOf(command: string, choice: ProgramChoice, rule: object = { otherwise: 'allow' }) {
  const { plan } = judge(requestFor('app', command), policyWith(rule));
  if (!plan) throw new Error('There is no plan');
  return actionFor(plan, choice);
}

test('a path is one quoted word of the planned program', () => {
  expect(actionOf('scp -t up', { kind: 'copy', paths: ['/a; id'] })).toEqual({
    kind: 'exec',
    command: "scp -t '/a; id'",
  });
});

test.each<[string, ProgramChoice, string]>([
  ['id', { kind: 'sftp' }, 'the plan is not a transfer'],
  ['id', { kind: 'copy', paths: ['/a'] }, 'the plan is not a transfer'],
  ['scp -t up', { kind: 'copy', paths: ['/a', '-S'] }, 'is not absolute'],
  ['/usr/lib/openssh/sftp-server', { kind: 'copy', paths: ['/a'] }, 'an SFTP transfer has no command'],
])('a plan for %s does not cover %j', (command, choice, message) => {
  expect(() => actionOf(command, choice)).toThrow(message);
});

test("the agent's own scp command runs only where no rule states files", () => {
  expect(actionOf('scp -t up', { kind: 'planned' })).toEqual({ kind: 'exec', command: 'scp -t up' });
  expect(() => actionOf('scp -t up', { kind: 'planned' }, { files: { write: '/srv/**' } })).toThrow('must be filtered');
});
