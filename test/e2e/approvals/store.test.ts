import { randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import type { Where } from '../../../src/approvals/database/open.ts';
import { GRANT_REVOCATION_KEPT_MS } from '../../../src/approvals/revocation.ts';
import type { Store } from '../../../src/approvals/store.ts';
import {
  bytesOf,
  draft,
  driverOf,
  EXPIRY,
  ids,
  INPUT,
  newPostgres,
  newSqlite,
  NOW,
  open,
  put,
  SPEND,
  unavailable,
  usePostgres,
} from '../../support/databases.ts';

const DAY = 86_400_000;
const VERSION_1 = readFileSync(join(import.meta.dirname, 'schema-1.sql'), 'utf8')
  .trim()
  .split(';\n');
const VERSION_2 = [
  "ALTER TABLE hopgate_requests ADD COLUMN keeps TEXT NOT NULL DEFAULT 'all'",
  'ALTER TABLE hopgate_requests ADD COLUMN masked_detail TEXT',
  'CREATE INDEX hopgate_requests_by_keeps ON hopgate_requests (keeps)',
  'INSERT INTO hopgate_migrations VALUES (2)',
];
const BOT = { agent: 'bot', by: 'ana', at: NOW };
const LIFT = { by: 'ben', at: NOW - 1 };

const postgres = usePostgres();

describe.each(['sqlite', 'postgres'])('%s', (kind) => {
  async function fresh() {
    const where = kind === 'sqlite' ? newSqlite() : await newPostgres(postgres());
    const [store, other] = [open(where), open(where)];
    const race = <T>(call: (store: Store, n: number) => Promise<T>): Promise<T[]> =>
      Promise.all(Array.from({ length: 20 }, (_, n) => call(n % 2 ? store : other, n)));
    return { where, store, other, race };
  }

  test('requests, input, votes and revocations outlast a restart', async () => {
    const { where, store } = await fresh();
    expect(await put(store, 'a')).toEqual({
      created: true,
      request: { ...draft('a'), state: 'open', votes: [], repeatVotes: [] },
    });
    for (const approver of ['bo', 'ana', 'bo']) expect(await store.vote('a', approver, NOW)).toBe(true);
    const last = store.revoke({ ...BOT, agent: 'other' });
    await Promise.all([store.close(), last]);
    await expect(store.get('a')).rejects.toHaveProperty('reason', {
      code: 'database-unavailable',
      message: expect.stringMatching(/^the approvals database is unavailable: .+: hopgate is shutting down$/) as string,
      try: "try again shortly, and tell the gateway's operator if it lasts",
    });
    const again = open(where);
    expect(await again.get('a')).toStrictEqual({ ...draft('a'), state: 'open', votes: ['bo', 'ana'], repeatVotes: [] });
    expect(await again.stdinOf('a')).toEqual(INPUT);
    expect(await again.revocations()).toStrictEqual([{ ...BOT, agent: 'other' }]);
    expect(await again.get('b')).toBeUndefined();
  });

  test.each([0, 16 << 20])('keeps %i bytes of input', async (size) => {
    const { store } = await fresh();
    const input = randomBytes(size);
    await store.ask(draft('a'), input, 1);
    expect((await store.stdinOf('a'))?.equals(input)).toBe(true);
  });

  test.each([
    ['granted', 'a', INPUT],
    ['denied', 'a', undefined],
    ['spent', 'b', undefined],
    ['void', 'b', undefined],
  ] as const)('once request a is %s, an identical one is %s', async (to, id, input) => {
    const { store } = await fresh();
    await put(store, 'a');
    const changes = { expiresAt: EXPIRY + 1, closedBy: 'ana', reason: 'why' };
    expect(await store.change('a', { from: 'open', to, ...changes }, NOW)).toBe(true);
    expect(await store.get('a')).toMatchObject({ state: to, ...changes });
    expect(await store.stdinOf('a')).toEqual(input);
    expect([await store.vote('a', 'bo', NOW), await store.change('a', SPEND, NOW)]).toEqual([false, false]);
    expect(await put(store, 'b', { digest: 'digest-a' })).toMatchObject({ request: { id } });
  });

  const mask = (detail: string): string => detail.replace('secret', 'M');
  const rowsOf = (where: Where) =>
    driverOf(where)
      .read(`SELECT state, detail, digest, (SELECT COUNT(*) FROM hopgate_inputs) AS inputs FROM hopgate_requests`)
      .then((rows) => rows.map(({ state, detail, digest, inputs }) => [state, detail, digest, Number(inputs)]));

  test.each([
    ['open', ['open', 'secret', 'digest-a', 1], 'expired'],
    ['granted', ['granted', 'secret', 'digest-a', 1], 'expired'],
    ['denied', ['denied', 'M', 'digest-a', 0], 'denied'],
    ['spent', ['spent', 'M', '', 0], 'spent'],
    ['void', ['void', 'M', '', 0], 'void'],
  ] as const)(
    'a request that is %s keeps only what it needs, and nothing once it has expired',
    async (to, row, last) => {
      const { where } = await fresh();
      const store = open(where, mask);
      await put(store, 'a', { detail: 'secret' });
      await store.change('a', { from: 'open', to }, NOW);
      expect(await rowsOf(where)).toEqual([row]);
      await store.tidy(EXPIRY - 1);
      expect(await rowsOf(where)).toEqual([row]);
      await store.tidy(EXPIRY);
      expect(await rowsOf(where)).toEqual([[last, 'M', '', 0]]);
    },
  );

  test('a revocation masks the requests that it makes void', async () => {
    const { where, store } = await fresh();
    await store.ask(draft('a', { detail: 'secret' }), INPUT, 1, 'M');
    await store.revoke(BOT);
    expect(await rowsOf(where)).toEqual([['void', 'M', '', 0]]);
  });

  test('the rows of schema version 1 are cleaned, however many they are', async () => {
    const { where } = await fresh();
    await driverOf(where).write(async (query) => {
      for (const sql of VERSION_1.filter((statement) => /^CREATE|migrations/m.test(statement))) await query(sql);
      for (let n = 0; n < 250; n++) {
        await query(
          "INSERT INTO hopgate_requests VALUES ($1, 'action', 'bot', NULL, 'old-digest', 'secret', 0, $2, $3, '[]', NULL, NULL)",
          [`r${n}`, NOW, ['spent', 'denied', 'void', 'open', 'granted'][n % 5] ?? ''],
        );
      }
    });
    await open(where, mask).tidy(NOW);
    expect((await rowsOf(where)).map((row) => row.slice(1))).toEqual(Array(250).fill(['M', '', 0]));
    if (where.kind === 'sqlite') expect(bytesOf(where.file)).not.toMatch(/secret|old-digest/);
  });

  test('an open request that is given more time keeps its input', async () => {
    const { store } = await fresh();
    await put(store, 'a');
    expect(await store.change('a', { from: 'open', to: 'open', expiresAt: EXPIRY + 1 }, NOW)).toBe(true);
    expect([await ids(store, 'open', EXPIRY), await store.stdinOf('a')]).toEqual([['a'], INPUT]);
  });

  test('an expired request counts for nothing, loses its input, and is dropped after 30 days', async () => {
    const { store } = await fresh();
    await put(store, 'a');
    expect([await store.vote('a', 'ana', EXPIRY), await store.change('a', SPEND, EXPIRY)]).toEqual([false, false]);
    const later = draft('b', { digest: 'digest-a', createdAt: EXPIRY, expiresAt: EXPIRY + 1 });
    expect(await store.ask(later, INPUT, 1)).toMatchObject({ created: true });
    expect(await ids(store, 'open', EXPIRY)).toEqual(['b']);
    await store.tidy(EXPIRY);
    expect([await store.stdinOf('a'), await store.stdinOf('b')]).toEqual([undefined, INPUT]);
    expect((await store.get('a'))?.id).toBe('a');
    await store.tidy(EXPIRY + 30 * DAY);
    expect([await store.get('a'), (await store.get('b'))?.id]).toEqual([undefined, 'b']);
  });

  test('lists oldest first, and revokes and lifts exactly the scope', async () => {
    const { store } = await fresh();
    await put(store, 'a', { createdAt: NOW + 2 });
    await put(store, 'b', { createdAt: NOW + 1, instance: 'one' });
    await put(store, 'c', { agent: 'other', instance: 'one' });
    await put(store, 'grant', { kind: 'grant', instance: 'two' });
    await store.change('grant', { from: 'open', to: 'granted' }, NOW);
    expect(await ids(store, 'open', NOW)).toEqual(['c', 'b', 'a']);
    expect(await ids(store, 'open', NOW, 'bot')).toEqual(['b', 'a']);
    await store.revoke({ ...BOT, instance: 'one' });
    expect(await store.list('void', NOW)).toMatchObject([{ id: 'b', closedBy: 'ana', reason: 'revoked' }]);
    expect([await store.stdinOf('a'), await store.stdinOf('b')]).toEqual([INPUT, undefined]);
    expect([await store.revoke(BOT), await store.revoke(BOT)]).toEqual(['added', 'known']);
    expect(await store.revocations()).toHaveLength(2);
    await store.lift(BOT, LIFT);
    expect(await store.revocations()).toEqual([{ ...BOT, instance: 'one' }]);
    expect(await ids(store, 'void', NOW)).toEqual(['grant', 'b', 'a']);
  });

  test('revoking or lifting an instance leaves the revocation of its agent', async () => {
    const { store } = await fresh();
    await store.revoke(BOT);
    await store.revoke({ ...BOT, instance: 'one' });
    await store.lift({ ...BOT, instance: 'one' }, LIFT);
    expect(await store.revocations()).toEqual([BOT]);
  });

  test('a lift counts once it is recorded, and ends only the revocation that it names', async () => {
    const { store } = await fresh();
    const [first, second] = [
      { ...BOT, id: 'first' },
      { ...BOT, id: 'second' },
    ];
    await store.revoke(first);
    await store.prepareLift([first], LIFT);
    expect([await store.revoke(first), await store.revocations()]).toEqual(['known', [first]]);
    await store.revoke(second);
    expect(await store.lift(first, LIFT)).toBe('known');
    await store.prepareLift([first], { by: 'cy', at: 0 });
    expect([await store.revoke(first), await store.revocations()]).toEqual([LIFT, [second]]);
  });

  test('the revocation of a grant voids that grant alone, and is dropped long afterwards', async () => {
    const { store } = await fresh();
    for (const id of ['a', 'b']) await put(store, id, { kind: 'grant' });
    await store.revoke({ ...BOT, agent: '', request: 'a' });
    expect([await ids(store, 'void', NOW), await store.change('b', SPEND, NOW)]).toEqual([['a'], true]);
    await store.revoke(BOT);
    const later = { ...BOT, at: NOW + GRANT_REVOCATION_KEPT_MS + 1 };
    await store.revoke(later);
    expect(await store.revocations()).toEqual([BOT, later]);
  });

  test.each([undefined, 'one'])('nothing is spent or granted under a revocation of instance %s', async (instance) => {
    const { store } = await fresh();
    await store.revoke({ ...BOT, instance });
    await put(store, 'a', { instance: 'one' });
    await put(store, 'b', { instance: 'two' });
    await put(store, 'c', { instance: 'one', agent: 'other' });
    expect(await store.change('a', { from: 'open', to: 'granted' }, NOW)).toBe(false);
    const spent = await Promise.all(['a', 'b', 'c'].map((id) => store.change(id, SPEND, NOW)));
    expect(spent).toEqual([false, instance !== undefined, true]);
    expect(await store.change('a', { from: 'open', to: 'denied' }, NOW)).toBe(true);
  });

  test('text is stored as printable ASCII', async () => {
    const { where, store } = await fresh();
    await put(store, 'a', { detail: ' $%&~é\0😀' });
    const detail = ' $%0025&~%00e9%0000%d83d%de00';
    expect(await driverOf(where).read('SELECT detail FROM hopgate_requests')).toEqual([{ detail }]);
    expect((await store.get('a'))?.detail).toBe(' $%&~é\0😀');
  });

  test('any text comes back unchanged, and no two instances become one', async () => {
    const { store } = await fresh();
    const long = randomBytes(8000).toString('hex');
    const texts = [
      '',
      'a',
      'A',
      'a ',
      'a\0',
      'a\0b',
      'a%0000',
      '\ud800',
      '\udc00',
      '\ufffd',
      '😀',
      "'$1\\",
      '1',
      '01',
      long,
    ];
    for (const [n, text] of texts.entries()) await put(store, `r${n}`, { instance: text, detail: text });
    await put(store, 'none');
    for (const [n, text] of texts.entries()) {
      expect(await store.get(text)).toBeUndefined();
      await store.vote(`r${n}`, text, NOW);
      await store.revoke({ ...BOT, instance: text, by: text, at: n });
      expect(await store.get(`r${n}`)).toMatchObject({ instance: text, detail: text, votes: [text], closedBy: text });
      expect(await store.list('void', NOW)).toHaveLength(n + 1);
    }
    expect((await store.revocations()).map(({ instance }) => instance)).toEqual(texts);
    expect(await store.change('none', { ...SPEND, reason: '\0\ud800' }, NOW)).toBe(true);
    expect((await store.get('none'))?.reason).toBe('\0\ud800');
  });

  test('20 identical asks make one request, 20 votes all count, and one of 20 spends wins', async () => {
    const { store, race } = await fresh();
    const asked = await race((racer, n) => put(racer, `r${n}`, { digest: 'same' }));
    const [id = '', ...others] = await ids(store, 'open', NOW);
    expect(others).toEqual([]);
    expect(asked).toMatchObject(Array(20).fill({ request: { id } }));
    expect(asked.filter((answer) => typeof answer === 'object' && answer.created)).toHaveLength(1);
    await race((racer, n) => racer.vote(id, `approver-${n}`, NOW));
    expect((await store.get(id))?.votes).toHaveLength(20);
    expect((await race((racer) => racer.change(id, SPEND, NOW))).filter(Boolean)).toHaveLength(1);
  });

  test('the cap holds across stores and instances, and spares retries and other agents', async () => {
    const { store, race } = await fresh();
    const asked = await race((racer, n) => racer.ask(draft(`r${n}`, { instance: `job-${n}` }), INPUT, 5));
    expect(asked.filter((answer) => answer === 'full')).toHaveLength(15);
    const [id = ''] = await ids(store, 'open', NOW);
    expect(await store.ask(draft(id), INPUT, 5)).toMatchObject({ created: false });
    expect(await store.ask(draft('x', { agent: 'other' }), INPUT, 5)).toMatchObject({ created: true });
    await store.change(id, SPEND, NOW);
    expect(await store.ask(draft('y'), INPUT, 5)).toMatchObject({ created: true });
  });

  test('a request raced by a revocation is spent or void, as its spender was told', async () => {
    const { store, other, race } = await fresh();
    await race((racer, n) => put(racer, `r${n}`, { instance: `job-${n}` }));
    await race(async (racer, n) => {
      const revoked = (racer === store ? other : store).revoke({ ...BOT, instance: `job-${n}` });
      const [spent] = await Promise.all([racer.change(`r${n}`, SPEND, NOW), revoked]);
      expect((await store.get(`r${n}`))?.state).toBe(spent ? 'spent' : 'void');
    });
  });

  test('a write that fails halfway leaves nothing behind', async () => {
    const { where, store, other } = await fresh();
    await put(store, 'a');
    await driverOf(where).read("INSERT INTO hopgate_inputs (id, bytes) VALUES ('b', $1)", [INPUT]);
    expect(await unavailable(put(store, 'b'))).toMatch(/unique/i);
    await put(other, 'c');
    expect(await ids(store, 'open', NOW)).toEqual(['a', 'c']);
  });

  test.each([1, 2])('opens a database of schema version %i', async (version) => {
    const { where, store } = await fresh();
    await driverOf(where).write(async (query) => {
      for (const sql of VERSION_1) await query(sql, sql.includes('$1') ? [INPUT] : []);
      if (version === 2) for (const sql of VERSION_2) await query(sql);
    });
    expect(await store.get('a')).toEqual({ ...draft('a'), instance: 'job\0%', state: 'open', votes: ['ana'] });
    expect(await store.stdinOf('a')).toEqual(INPUT);
    const revoked = { ...BOT, agent: 'other' };
    expect([await store.revocations(), await store.revoke(revoked)]).toEqual([[revoked], 'known']);
    await store.lift(revoked, LIFT);
    expect([await store.revocations(), await store.revoke(revoked)]).toEqual([[], LIFT]);
    expect(await store.keep({ id: 'b', kind: 'undo', agent: 'bot', bytes: INPUT, until: EXPIRY }, 9, NOW)).toBe(true);
    expect([await store.kept('a', 'preview', NOW), await store.kept('b', 'undo', NOW)]).toEqual([undefined, INPUT]);
    expect(await store.change('a', SPEND, NOW)).toBe(true);
  });

  test('refuses a database of a newer version, also one migrated while it runs', async () => {
    const { where, store, other } = await fresh();
    await put(store, 'a');
    await driverOf(where).read('INSERT INTO hopgate_migrations VALUES (999)');
    expect(await unavailable(other.get('a'))).toContain('version 999, from a newer hopgate');
    expect(await unavailable(store.change('a', SPEND, NOW))).toContain('version 999, from a newer hopgate');
  });
});
