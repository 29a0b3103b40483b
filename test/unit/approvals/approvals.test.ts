import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { runInThisThread } from '../../../src/judge/time-limit.ts';
import { Approvals, detailOf } from '../../../src/approvals/approvals.ts';
import { setDate } from '../gate/clock.ts';
import { GateFixture, reasonThrown, withKeys } from '../gate/fixture.ts';
import { JOB, policyOf } from '../gate/policies.ts';
import { tempFolder } from '../../support/paths.ts';
import { NOW, unavailable } from '../../support/databases.ts';

function deskIn(folder: string, database?: string): Approvals {
  const approvals = new Approvals(
    { folder, database },
    { pinsOf: () => [], announce: () => undefined, runTask: runInThisThread },
  );
  onTestFinished(() => approvals.store.close());
  return approvals;
}

test('its files are in the state folder, unless the policy names a database', async () => {
  const fixture = new GateFixture();
  await fixture.revoke('bot');
  await fixture.approvals?.revocations.save();
  const files = ['state.db', 'revocations.json'].filter((name) => existsSync(join(fixture.folder, name)));
  expect(files).toHaveLength(2);
  const url = `postgres:///db?host=${tempFolder()}`;
  expect(await unavailable(deskIn(tempFolder(), url).store.get('a'))).toContain('PostgreSQL: connect ENOENT');
});

test('a new request is announced once, and lasts expireSeconds', async () => {
  setDate(NOW);
  const fixture = new GateFixture({}, { approvals: { waitSeconds: 0, expireSeconds: 60 } });
  const { requestId: id } = await fixture.refusal('touch x', withKeys(JOB));
  await fixture.refusal('touch x', withKeys(JOB));
  expect(fixture.announced).toMatchObject([
    { id, kind: 'action', agent: 'bot', instance: 'job-7', createdAt: NOW, expiresAt: NOW + 60_000 },
  ]);
  expect(fixture.announced.map(detailOf)).toMatchObject([{ command: 'touch x' }]);
});

test("an agent's sessions use the store in turn, and fail together", async () => {
  const approvals = deskIn(tempFolder());
  const order: string[] = [];
  const work = (agent: string, name: string) =>
    approvals.inTurn(
      agent,
      () => (order.push(name), name === 'b' ? Promise.reject(new Error('down')) : Promise.resolve()),
    );
  const results = await Promise.allSettled([work('bot', 'a'), work('bot', 'b'), work('bot', 'c'), work('other', 'x')]);
  await work('bot', 'd');
  expect(order).toEqual(['a', 'x', 'b', 'd']);
  expect(results.map(({ status }) => status)).toEqual(['fulfilled', 'rejected', 'rejected', 'fulfilled']);
});

test('open requests are limited', async () => {
  const fixture = new GateFixture({}, { limits: { pendingPerAgent: 1 } });
  await fixture.refusal('touch x');
  expect(await fixture.reason('touch y')).toEqual({
    code: 'limit-exceeded',
    message: 'bot has 1 requests open (limits.pendingPerAgent)',
    try: 'wait for their answers, or ask for one grant',
  });
});

test("an agent's held sessions are limited, and each frees its place however it ends", async () => {
  const [approvals, policy] = [deskIn(tempFolder()), policyOf({}, { limits: { holdsPerAgent: 2 } })];
  const hold = (agent: string, work: () => Promise<unknown> = () => Promise.resolve('held')) =>
    approvals.holding({ agent }, policy, work);
  const withTwoHeld = (agent: string) => hold('bot', () => hold('bot', () => hold(agent)));
  const message = '2 sessions of bot are waiting for approval (limits.holdsPerAgent)';
  for (let round = 0; round < 2; round++) {
    expect(await reasonThrown(() => withTwoHeld('bot'))).toEqual({ code: 'limit-exceeded', message });
    expect(await withTwoHeld('other')).toBe('held');
  }
});
