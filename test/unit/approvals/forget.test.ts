import { createHash } from 'node:crypto';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { detailOf } from '../../../src/approvals/approvals.ts';
import { showRequest } from '../../../src/service/commands/show.ts';
import { bytesOf, draft, driverOf, newSqlite, NOW, open, put, SPEND } from '../../support/databases.ts';
import { GateFixture } from '../gate/fixture.ts';

const sha256 = (text: string): string => createHash('sha256').update(text).digest('hex');
const mask = (detail: string): string => detail.replace(/secret\d*/g, 'M');

async function stored(fixture: GateFixture, id = fixture.asked) {
  const request = await fixture.store.get(id);
  if (!request) throw new Error(`no request ${id}`);
  return {
    ...request,
    shown: [...(await showRequest(fixture.store, request, fixture.policy, Date.now()))].join(''),
  };
}

describe('a request that is final', () => {
  test.each([
    ['an option', 'touch --password Zq7xW2pL', '', 'touch --password %MASKED%'],
    ['a variable that a reason expands', 'T=Zq7xW2pL; touch $T --token $T', '', 'T=%MASKED%; touch $T --token $T'],
    ['a value that the record shows as code', 'TOKEN=Zq7xW2pL; touch a; $TOKEN', '', 'TOKEN=%MASKED%; touch a; $TOKEN'],
    ['a script that a reason quotes', 'bash -s', 'T=Zq7xW2pL; touch $T; echo --token $T\n', 'bash -s'],
    ['input', 'touch a', 'Zq7xW2pL', 'touch a'],
  ])('has lost a secret in %s, and every plain digest', async (_, command, stdin, masked) => {
    const fixture = new GateFixture({ unreadable: 'ask', otherwise: 'ask' });
    fixture.stdin = stdin;
    expect(await fixture.outcome(command)).toMatch(/^75 approval-pending/);
    const waiting = await stored(fixture);
    const file = join(fixture.folder, 'state.db');
    const secrets = ['Zq7xW2pL', waiting.digest, sha256(stdin)];
    expect(waiting.shown).toContain('Zq7xW2pL');
    expect(secrets.filter((secret) => bytesOf(file).includes(secret))).toEqual(secrets);

    await fixture.approve();
    await fixture.permit(command);
    const spent = await stored(fixture);
    expect([spent.state, spent.digest, detailOf(spent).command]).toEqual(['spent', '', masked]);
    expect(spent.shown).toContain(`  | ${masked}\n`);
    expect(spent.shown).not.toMatch(/Zq7xW2pL|SHA-256|undefined/);
    expect(secrets.filter((secret) => bytesOf(file).includes(secret))).toEqual([]);
  });

  test('has lost a secret in its environment', async () => {
    const fixture = new GateFixture();
    await fixture.refusal('touch a', { env: { LANG: 'C', LC_TOKEN: 'Zq7xW2pL' } });
    await fixture.revoke('bot');
    expect(detailOf(await stored(fixture))).toMatchObject({ env: { LANG: 'C', LC_TOKEN: '%MASKED%' } });
  });
});

test('a row of an earlier version is masked too, with its reason, even if its detail is damaged', async () => {
  const fixture = new GateFixture();
  await fixture.refusal('touch --token Zq7xW2pL');
  const file = join(fixture.folder, 'state.db');
  await put(fixture.store, 'damaged', { detail: '{"command":"touch --token Zq7xW2pL' });
  const asBefore =
    "UPDATE hopgate_requests SET masked_detail = NULL, state = 'denied', reason = 'not password=Zq7xW2pL'";
  await driverOf({ kind: 'sqlite', file }).read(asBefore);
  await fixture.store.tidy(Date.now());
  const denied = await stored(fixture);
  expect([detailOf(denied).command, denied.reason]).toEqual(['touch --token %MASKED%', 'not password=%MASKED%']);
  expect(bytesOf(file)).not.toContain('Zq7xW2pL');
});

test('a grant keeps its patterns while it is in force, and then only their masked text', async () => {
  const fixture = new GateFixture();
  const allow = ['touch --password Zq7xW2pL **', 'touch --token *'];
  const id = await fixture.grant({ allow, reason: 'Zq7xW2pL is the new one' });
  await fixture.store.tidy(Date.now());
  expect(await fixture.outcome('touch --password Zq7xW2pL a')).toBe('permitted');
  await fixture.store.tidy((await stored(fixture, id)).expiresAt);
  const ended = await stored(fixture, id);
  expect(detailOf(ended)).toMatchObject({
    allow: ['touch --password %MASKED% **', 'touch --token *'],
    reason: '%MASKED% is the new one',
  });
  expect(ended.shown).toContain('state: expired');
  expect(bytesOf(join(fixture.folder, 'state.db'))).not.toContain('Zq7xW2pL');
  // By this clock the grant has time left.
  expect(await fixture.outcome('touch --password %MASKED% a')).toMatch(/^75 approval-pending/);
});

test('no stale copy stays in a page that SQLite has rebalanced', async () => {
  const where = newSqlite();
  const store = open(where, mask);
  await store.tidy(NOW);
  const driver = driverOf(where);
  let seed = 1;
  const below = (limit: number): number => (seed = (seed * 48_271) % 2_147_483_647) % limit;
  const live: number[] = [];
  // Rows of many sizes come and go, as the inputs of held commands do.
  await driver.write(async (query) => {
    for (let number = 0; number < 2000; number++) {
      const bytes = Buffer.from(`${'a'.repeat(below(600))}secret${number};${'b'.repeat(below(600))}`);
      await query('INSERT INTO hopgate_inputs (id, bytes) VALUES ($1, $2)', [`r${number}`, bytes]);
      if (live.push(number) > 400)
        await query('DELETE FROM hopgate_inputs WHERE id = $1', [`r${live.splice(below(live.length), 1).join()}`]);
    }
  });
  await put(store, 'a');
  await store.change('a', SPEND, NOW);
  await store.close();
  const found = [...bytesOf(where.file).matchAll(/secret(\d+);/g)].map(([, number]) => Number(number));
  expect(found.filter((number) => !live.includes(number))).toEqual([]);
  expect(new Set(found).size).toBe(live.length);
});

test('a reader that keeps the log from being truncated fails no request, and tidy finishes the work', async () => {
  const where = newSqlite();
  const store = open(where, mask);
  await store.ask(draft('a', { detail: 'secret1' }), Buffer.alloc(0), 1);
  const { read } = driverOf(where);
  await read('BEGIN');
  await read('SELECT id FROM hopgate_requests');
  expect(await store.change('a', SPEND, NOW)).toBe(true);
  expect(bytesOf(where.file)).toContain('secret1');
  await read('COMMIT');
  await store.tidy(NOW);
  expect(bytesOf(where.file)).not.toContain('secret1');
});
