import { randomBytes } from 'node:crypto';
import { describe, expect, test } from 'vitest';
import { begin, MAX_EDITS } from '../../../src/approvals/database/kept.ts';
import type { KeptContent } from '../../../src/approvals/store.ts';
import {
  bytesOf,
  draft,
  driverOf,
  EXPIRY,
  INPUT,
  newPostgres,
  newSqlite,
  NOW,
  open,
  put,
  SPEND,
  usePostgres,
} from '../../support/databases.ts';

const [MIB, HOUR, DAY] = [1024 * 1024, 3_600_000, 86_400_000];
const postgres = usePostgres();

const preview = (id: string, changes: Partial<KeptContent> = {}): KeptContent => ({
  id,
  kind: 'preview',
  agent: 'bot',
  bytes: INPUT,
  until: NOW + 1000,
  ...changes,
});
const old = (id: string, changes: Partial<KeptContent> = {}) =>
  preview(id, { kind: 'undo', until: EXPIRY, ...changes });

describe.each(['sqlite', 'postgres'])('%s', (kind) => {
  async function fresh() {
    const where = kind === 'sqlite' ? newSqlite() : await newPostgres(postgres());
    const [store, { read }] = [open(where), driverOf(where)];
    const count = async (table: string) => (await read(`SELECT id FROM hopgate_${table}`)).length;
    const states = (ids: string[], now = NOW) =>
      Promise.all(ids.map(async (id) => (await store.undoEntry(id, now))?.state));
    return { where, store, read, count, states };
  }

  test.each([0, 32 * 1024 + 1, 5 * MIB])('another gateway reads %i bytes as they were kept', async (size) => {
    const { where, store } = await fresh();
    const bytes = randomBytes(size);
    expect(await store.keep(old('a', { bytes }), size, NOW)).toBe(true);
    await store.tidy(NOW);
    expect((await open(where).kept('a', 'undo', NOW))?.equals(bytes)).toBe(true);
    expect(await store.kept('a', 'preview', NOW)).toBeUndefined();
  });

  test('a preview lives as long as its request is open, and one without a request until its own time', async () => {
    const { store, count } = await fresh();
    for (const id of ['spent', 'approved', 'lapsed', 'alone']) await store.keep(preview(id), MIB, NOW);
    for (const id of ['spent', 'approved', 'lapsed']) await put(store, id);
    await store.change('approved', { from: 'open', to: 'open', expiresAt: EXPIRY + 1 }, NOW);
    await store.change('spent', SPEND, NOW);
    expect(await count('kept')).toBe(3);
    await store.tidy(EXPIRY - 1);
    expect([await count('kept'), await store.kept('lapsed', 'preview', EXPIRY - 1)]).toEqual([2, INPUT]);
    expect(await store.kept('lapsed', 'preview', EXPIRY)).toBeUndefined();
    await store.tidy(EXPIRY);
    expect([await count('kept'), await store.kept('approved', 'preview', EXPIRY)]).toEqual([1, INPUT]);
  });

  test('previews have a budget of their own, which a retry does not use up', async () => {
    const { store } = await fresh();
    const keep = (content: KeptContent) => store.keep(content, 2 * INPUT.length, NOW);
    const kept = [await keep(old('o')), await keep(preview('a')), await keep(preview('b')), await keep(preview('c'))];
    expect(kept).toEqual([true, true, true, false]);
    expect([await keep(preview('d', { agent: 'other' })), await store.kept('o', 'undo', NOW)]).toEqual([true, INPUT]);
    expect(await store.ask(draft('a'), INPUT, 9, '', INPUT.length + 2)).toMatchObject({ created: true });
    expect(await put(store, 'b', { digest: 'digest-a' })).toMatchObject({ created: false });
    expect(await keep(preview('c'))).toBe(true);
  });

  test("newer old content pushes out the same agent's oldest, unless it cannot fit at all", async () => {
    const { store, states } = await fresh();
    const keep = (content: KeptContent, after: number) => store.keep(content, 2 * INPUT.length, NOW + after);
    await keep(old('other', { agent: 'other' }), 0);
    for (const [after, id] of ['c', 'b', 'a'].entries()) expect(await keep(old(id), after)).toBe(true);
    expect(await keep(old('large', { bytes: Buffer.alloc(9) }), 3)).toBe(false);
    expect(await states(['other', 'c', 'b', 'a', 'large'])).toEqual(['kept', 'pushed-out', 'kept', 'kept', 'no-room']);
    expect(await store.kept('c', 'undo', NOW)).toBeUndefined();
  });

  test('old content is erased once it is undone, pushed out or expired, and its row says so for 30 days', async () => {
    const { where, store, count, states } = await fresh();
    const bytes = Buffer.from('made-up secret '.repeat(3000));
    for (const id of ['a', 'b', 'c']) await store.keep(old(id, { bytes, approvalId: `for-${id}` }), 100_000, NOW);
    await store.tidy(NOW);
    await store.setUndoState('b', 'undone');
    await store.setUndoState('b', 'kept');
    await store.tidy(NOW);
    expect(await count('input_pieces')).toBe(1);
    const entry = { requestId: 'c', approvalId: 'for-c', state: 'expired', until: EXPIRY };
    expect([await store.undoEntry('for-c', EXPIRY), await store.kept('c', 'undo', EXPIRY)]).toEqual([entry, undefined]);
    await store.tidy(EXPIRY);
    expect([await states(['a', 'b', 'c']), await count('input_pieces')]).toEqual([
      ['pushed-out', 'undone', 'expired'],
      0,
    ]);
    await store.close();
    if (where.kind === 'sqlite') expect(bytesOf(where.file)).not.toContain('made-up secret');
    await open(where).tidy(EXPIRY + 30 * DAY);
    expect(await count('kept')).toBe(0);
  });

  test("only an agent's latest edits are remembered", async () => {
    const { store, read, count, states } = await fresh();
    await store.keep(old('first'), MIB, NOW);
    await read(`WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ${MAX_EDITS - 1})
      INSERT INTO hopgate_kept SELECT 'r' || i, 'undo', 'bot', NULL, 'undone', ${NOW} + i, ${EXPIRY}, 0, NULL, NULL FROM n`);
    await store.keep(old('last'), MIB, NOW + MAX_EDITS);
    expect([await count('kept'), await states(['first', 'last'])]).toEqual([MAX_EDITS, [undefined, 'kept']]);
  });

  test('content leaves a part of the disk free, and what a gateway left half stored is removed', async () => {
    const { store, read, count } = await fresh();
    await store.clock();
    const start = (id: string) =>
      begin(read, preview(id, { bytes: Buffer.alloc(MIB), until: NOW + DAY }), Infinity, NOW, () =>
        Promise.resolve(5.5 * MIB),
      );
    expect([(await start('a')).pieces, (await start('b')).pieces]).toEqual([expect.any(String), undefined]);
    expect(await store.kept('a', 'preview', NOW)).toBeUndefined();
    await store.tidy(NOW + HOUR);
    expect(await count('kept')).toBe(0);
  });

  test('old content keeps the time that it had left when the clock goes back', async () => {
    const { where, store } = await fresh();
    const ahead = Date.now() + DAY;
    await store.keep(old('a', { until: ahead + HOUR }), MIB, ahead);
    const { time } = await open(where).clock();
    expect([await store.kept('a', 'undo', time), await store.kept('a', 'undo', time + HOUR)]).toEqual([
      INPUT,
      undefined,
    ]);
  });
});
