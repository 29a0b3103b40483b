import { randomBytes } from 'node:crypto';
import { describe, expect, test } from 'vitest';
import { lackOfRoom } from '../../../src/approvals/database/inputs.ts';
import { INPUT_GONE } from '../../../src/approvals/store.ts';
import { withoutRevoked } from '../../../src/approvals/without-revoked.ts';
import {
  draft,
  driverOf,
  ids,
  newPostgres,
  newSqlite,
  NOW,
  open,
  put,
  SPEND,
  usePostgres,
} from '../../support/databases.ts';

const [MIB, HOUR] = [1024 * 1024, 3_600_000];
const postgres = usePostgres();

describe.each(['sqlite', 'postgres'])('%s', (kind) => {
  async function fresh() {
    const where = kind === 'sqlite' ? newSqlite() : await newPostgres(postgres());
    const { read } = driverOf(where);
    const pieces = async () => (await read('SELECT id FROM hopgate_input_pieces')).length;
    return { where, store: open(where), other: open(where), read, pieces };
  }

  test('another gateway finds which requests have changed, and nothing while none has', async () => {
    const { store, other } = await fresh();
    const { time } = await store.clock();
    for (const id of ['a', 'b', 'c', 'd']) await put(store, id, { agent: id, createdAt: time, expiresAt: time + HOUR });
    const { changes } = await other.clock();
    expect([(await other.clock()).changes, await other.changedSince(changes)]).toEqual([changes, []]);
    await store.vote('a', 'ana', time);
    await store.change('b', SPEND, time);
    await store.revoke({ agent: 'c', by: 'ana', at: time });
    expect((await other.changedSince(changes)).sort()).toEqual(['a', 'b', 'c']);
  });

  test('of a withdrawal and a spending, exactly one wins', async () => {
    const { store, other } = await fresh();
    const withdraw = (id: string) => other.vote(id, 'ana', NOW, () => ({ from: 'open', to: 'open', votes: [] }));
    const spend = (id: string) => store.change(id, { ...SPEND, ifVotes: ['ana'] }, NOW);
    for (const id of ['a', 'b', 'c']) await put(store, id).then(() => store.vote(id, 'ana', NOW));
    expect([await withdraw('a'), await spend('a')]).toEqual([true, false]);
    expect([await spend('b'), await withdraw('b')]).toEqual([true, false]);
    expect((await Promise.all([spend('c'), withdraw('c')])).sort()).toEqual([false, true]);
  });

  test('a reopened request takes back its input, and a revocation takes its votes', async () => {
    const { store } = await fresh();
    const [deny, reopen] = [
      { from: 'open', to: 'denied', closedBy: 'ben' },
      { from: 'denied', to: 'open' },
    ] as const;
    const input = randomBytes(MIB);
    await store.ask(draft('a'), input, 1);
    await store.vote('a', 'ana', NOW);
    await store.change('a', deny, NOW);
    await store.change('a', reopen, NOW);
    expect(await store.ask(draft('b', { digest: 'digest-a' }), input, 1)).toMatchObject({ request: { id: 'a' } });
    expect((await store.stdinOf('a'))?.equals(input)).toBe(true);
    await store.change('a', deny, NOW);
    await store.revoke({ agent: draft('a').agent, by: 'ben', at: NOW });
    expect([await store.change('a', reopen, NOW), (await store.get('a'))?.votes]).toEqual([false, []]);
  });

  test('a grant for repeats ends with its request', async () => {
    const { store } = await fresh();
    await put(store, 'a');
    const grant = { ...draft('g'), votes: ['ana'] };
    await store.vote('a', 'ana', NOW, () => ({ from: 'open', to: 'open', grant }));
    expect(await store.list('granted', NOW)).toMatchObject([{ id: 'g', kind: 'grant', repeatOf: 'a' }]);
    await store.change('a', { from: 'open', to: 'void' }, NOW);
    expect(await ids(store, 'granted', NOW)).toEqual([]);
  });

  test('the revocation of a request ends its grant for repeats, also if the request has just been used', async () => {
    const { store } = await fresh();
    await put(store, 'a');
    await store.vote('a', 'ana', NOW, () => ({ from: 'open', to: 'open', grant: { ...draft('g'), votes: ['ana'] } }));
    await store.change('a', SPEND, NOW);
    const revocation = { agent: '', request: 'a', by: 'ben', at: NOW };
    const known = { ofRequest: (id: string) => (id === 'a' ? revocation : undefined), covering: () => undefined };
    expect(await ids(withoutRevoked(store, known), 'granted', NOW)).toEqual([]);
    await store.revoke(revocation);
    expect(await store.get('g')).toMatchObject({ state: 'void', reason: 'revoked' });
  });

  test('a gateway that starts after the clock went back cannot tell how far, so what was live lapses', async () => {
    const { store, other } = await fresh();
    const ahead = Date.now() + HOUR;
    await put(store, 'a', { createdAt: ahead, expiresAt: ahead + 1000 });
    const { time } = await other.clock();
    expect(await other.get('a')).toMatchObject({ state: 'expired', reason: 'the clock went back' });
    await put(other, 'b', { createdAt: time, expiresAt: time + HOUR });
    expect(await ids(store, 'open', (await store.clock()).time)).toEqual(['b']);
  });

  test("an agent's bytes are bounded across gateways, and identical long inputs make one request", async () => {
    const { store, other, pieces } = await fresh();
    const input = randomBytes(MIB);
    const ask = (id: string, changes = {}, at = store) => at.ask(draft(id, changes), input, 20, '{}', 2.5 * MIB);
    const same = await Promise.all([ask('s0', { digest: 'same' }), ask('s1', { digest: 'same' }, other)]);
    const [id] = await ids(store, 'open', NOW);
    expect(same).toMatchObject(Array(2).fill({ request: { id } }));
    const raced = await Promise.all([ask('a'), ask('b', {}, other), ask('c'), ask('d', {}, other)]);
    expect(raced.filter((asked) => asked === 'over-budget')).toHaveLength(3);
    expect(await ask('e', { agent: 'other' })).toMatchObject({ created: true });
    await store.tidy(NOW + HOUR);
    expect(await pieces()).toBe(0);
  });

  test('an agent leaves a part of the disk to the others, whatever its size', async () => {
    const { store, read } = await fresh();
    await store.clock();
    const verdict = (cost: number, free: number) =>
      lackOfRoom(read, draft('a'), { cost, maxBytes: Infinity, room: () => Promise.resolve(free) });
    const verdicts = [
      verdict(16 * MIB, 31 * MIB),
      verdict(16 * MIB, 23 * MIB),
      verdict(MIB, 4 * MIB),
      verdict(999, MIB),
    ];
    expect(await Promise.all(verdicts)).toEqual([undefined, 'disk-short', 'disk-short', undefined]);
  });

  test('a request that has lost a piece of its input takes no vote, is not spent, and is asked anew', async () => {
    const { store, read } = await fresh();
    for (const id of ['a', 'b', 'c']) await store.ask(draft(id), Buffer.alloc(MIB), 20);
    await read('DELETE FROM hopgate_input_pieces WHERE start > 600000');
    expect([await store.stdinOf('a'), await store.hasInput('a')]).toEqual([undefined, false]);
    expect([await store.vote('a', 'ana', NOW), await store.change('b', SPEND, NOW)]).toEqual([false, false]);
    expect(await put(store, 'd', { digest: 'digest-c' })).toMatchObject({ created: true });
    expect(await store.list('void', NOW)).toMatchObject(Array(3).fill({ reason: INPUT_GONE }));
  });

  test('an input that a gateway left half stored is removed', async () => {
    const { store, read, pieces } = await fresh();
    await store.ask(draft('a', { expiresAt: NOW + 2 * HOUR }), Buffer.alloc(MIB), 20);
    await read('DELETE FROM hopgate_requests');
    await read('UPDATE hopgate_inputs SET begun_at = $1', [NOW]);
    await store.tidy(NOW);
    expect(await pieces()).toBe(4);
    await store.tidy(NOW + HOUR);
    expect(await pieces()).toBe(0);
  });

  test('of the requests that nobody answered, only the latest are kept', async () => {
    const { store } = await fresh();
    for (const [n, id] of ['answered', 'a', 'b', 'c', 'd'].entries()) {
      await put(store, id, { createdAt: NOW + n, detail: 'x'.repeat(0.75 * MIB) });
      if (n === 0) await store.vote(id, 'ana', NOW);
      await store.change(id, { from: 'open', to: 'void' }, NOW);
    }
    expect(await ids(store, 'void', NOW)).toEqual(['answered', 'b', 'c', 'd']);
  });
});
