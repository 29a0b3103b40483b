import { expect, test } from 'vitest';
import { describeRequirements, isApproved, mayAnswer, requirementsOf } from '../../../src/approvals/quorum.ts';
import { APPROVERS, KEYS, policyOf } from '../gate/policies.ts';

const ANA = { approvers: 'ana' };
const TWO = { quorum: 2 };

const policyFor = (rules: object[]) =>
  policyOf(rules, { approvers: { ...APPROVERS, undefined: { keys: [KEYS.stranger.line] } } });

test.each([
  [[], '1 of the approvers'],
  [[{}, {}], '1 of the approvers'],
  [[TWO, {}], '2 of the approvers; and 1 of the approvers'],
  [[ANA, { approvers: ['ana', 'ben'] }, ANA], '1 of ana; and 1 of ana, ben'],
  [[{ approvers: 'undefined' }, {}], '1 of undefined; and 1 of the approvers'],
])('the rules %j need %s', (rules, text) => {
  expect(describeRequirements(requirementsOf(policyFor(rules).rules))).toBe(text);
});

test.each([
  [[], [], false],
  [[], ['ben'], true],
  [[{}], ['gone'], false],
  [[ANA], ['ben'], false],
  [[ANA, TWO], ['ana'], false],
  [[ANA, TWO], ['ben', 'undefined'], false],
  [[ANA, TWO], ['ben', 'ana'], true],
])('under %j, the votes %j are enough: %s', (rules, votes, isEnough) => {
  const policy = policyFor(rules);
  expect(isApproved({ votes }, requirementsOf(policy.rules), policy)).toBe(isEnough);
});

test.each([
  [[ANA], false],
  [[ANA, {}], true],
])('under %j, ben may answer: %s', (rules, may) => {
  expect(mayAnswer('ben', requirementsOf(policyFor(rules).rules))).toBe(may);
});
