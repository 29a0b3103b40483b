import { expect, test } from 'vitest';
import { effectOfYes } from '../../../src/approvals/answers.ts';
import { GateFixture } from '../gate/fixture.ts';

// Such a grant can exist if the version that made it did not yet know the command as destructive.
test.each([
  ['touch x', 'permitted'],
  ['shred x', '75 approval-pending command-ask'],
])('under a grant for its repeats, a repeat of %s is %s', async (command, outcome) => {
  const fixture = new GateFixture({ ask: ['touch **', 'shred **'] });
  await fixture.refusal(command);
  const repeats = { seconds: 600, id: 'G', command };
  const act = { approver: 'ana', policy: fixture.policy, now: Date.now(), repeats };
  await fixture.store.vote(fixture.asked, 'ana', act.now, (request) => effectOfYes(request, act));
  expect([await fixture.outcome(command), await fixture.outcome(command)]).toEqual(['permitted', outcome]);
});
