import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { hasExpired } from '../../../src/approvals/database/forget.ts';
import { Past } from '../../../src/approvals/past.ts';
import { driverOf, newSqlite, NOW, open, put } from '../../support/databases.ts';
import { tempFolder } from '../../support/paths.ts';
import { setDate } from '../gate/clock.ts';
import { GateFixture } from '../gate/fixture.ts';
import { policyOf } from '../gate/policies.ts';

const [HOUR, YEAR] = [3_600_000, 365 * 86_400_000];

test.each([HOUR, YEAR])('a time that has passed stays so when the clock goes back %i ms, also at a restart', (step) => {
  const file = join(tempFolder(), 'state', 'clock.json');
  let now = NOW;
  const past = new Past(file, () => now);
  past.tick(policyOf());
  now -= step;
  for (const { hasPassed } of [past.present(), new Past(file, () => now).present()])
    expect([NOW - 1000, NOW, NOW + 1].map(hasPassed)).toEqual([true, true, false]);
});

test('a refusal is remembered through a crash, without waiting for the next tick', () => {
  const file = join(tempFolder(), 'clock.json');
  expect(new Past(file, () => NOW).present().hasPassed(NOW)).toBe(true);
  expect(new Past(file, () => NOW - HOUR).present().hasPassed(NOW)).toBe(true);
});

test('a clock that was far ahead leaves the years that it skipped', () => {
  let now = NOW;
  const past = new Past(undefined, () => now);
  past.present();
  now += 10 * YEAR;
  expect(past.present().hasPassed(NOW + HOUR)).toBe(true);
  now = NOW - HOUR;
  expect([NOW, NOW + HOUR, NOW + YEAR].map(past.present().hasPassed)).toEqual([true, false, false]);
});

test('when the clock steps back, a grant keeps the time that it had left, and one that has ended stays so', async () => {
  setDate(NOW);
  const fixture = new GateFixture();
  const live = await fixture.grant({ allow: ['touch x'], seconds: 600 });
  await fixture.grant({ allow: ['touch y'], seconds: 60 });
  setDate(NOW + 60_000);
  await fixture.approvals?.now();
  setDate(NOW + 60_000 - HOUR);
  expect(await fixture.outcome('touch x')).toBe('permitted');
  expect(await fixture.outcome('touch y')).toBe('75 approval-pending command-ask');
  expect((await fixture.store.get(live))?.expiresAt).toBe(NOW + 600_000 - HOUR);
});

test('a grant is in force at each moment while the gateway follows a step back', async () => {
  setDate(NOW);
  const fixture = new GateFixture();
  const id = await fixture.grant();
  await fixture.approvals?.now();
  const reasons: unknown[] = [];
  vi.spyOn(fixture.store, 'changedSince').mockImplementation(() => {
    reasons.push(fixture.approvals?.grantEnded(id));
    return Promise.resolve([id]);
  });
  setDate(NOW - HOUR);
  await fixture.approvals?.now();
  expect(reasons).toEqual([undefined]);
});

test('a hold reads its request only when that has changed', async () => {
  const fixture = new GateFixture({}, { approvals: { waitSeconds: 600 } });
  const get = vi.spyOn(fixture.store, 'get');
  await fixture.refusal('touch x');
  // Once, at its deadline.
  expect([fixture.heldMs, get.mock.calls.length]).toEqual([600_000, 1]);
});

test('tidy finds that nothing is due without walking through the live rows', async () => {
  const where = newSqlite();
  await put(open(where), 'a');
  const { read } = driverOf(where);
  const steps: string[] = [];
  await hasExpired(async (sql, values) => {
    steps.push(...(await read(`EXPLAIN QUERY PLAN ${sql}`, values)).map(({ detail }) => String(detail)));
    return [];
  }, NOW);
  const searches = steps.filter((step) => step.includes('hopgate_')).map((step) => /\(.*\)/.exec(step)?.[0]);
  expect(searches).toEqual([
    '(keeps=? AND expires_at<?)',
    '(keeps=? AND state=?)',
    '(begun_at<?)',
    '(expires_at<?)',
    '(id=?)',
    '(state=? AND kept_at<?)',
    '(kind=? AND expires_at<?)',
    '(expires_at<?)',
  ]);
});
