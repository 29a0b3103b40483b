import { once } from 'node:events';
import { createServer, type AddressInfo } from 'node:net';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { ROOT } from '../../support/paths.ts';
import { startPostgres, type Postgres } from '../../support/postgres.ts';
import { start, waitUntil } from '../../support/process.ts';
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
  unavailable,
} from '../../support/databases.ts';

let postgres: Postgres;
beforeAll(async () => {
  postgres = await startPostgres();
});
afterAll(() => postgres.close());

describe.each(['sqlite', 'postgres'])('%s', (kind) => {
  const fresh = async () => (kind === 'sqlite' ? newSqlite() : await newPostgres(postgres));

  test('two processes that start together migrate once and spend each request once', async () => {
    const where = await fresh();
    const script = `
      const store = (await import('./src/approvals/database/open.ts')).openStore(${JSON.stringify(where)});
      console.log('ready');
      for await (const _ of process.stdin);
      for (let n = 0; n < 20; n++) {
        await store.ask({ ...${JSON.stringify(draft('a'))}, id: n + '-' + process.pid, digest: 'd' + n }, Buffer.of(), 99)
          .then(async ({ request: { id } }) => await store.change(id, ${JSON.stringify(SPEND)}, 0) && console.log(id));
      }
      await store.close();`;
    const both = [0, 1].map(() =>
      start(process.execPath, ['--import=tsx', '--input-type=module', '-e', script], { cwd: ROOT }),
    );
    await waitUntil('both are ready', () => both.every(({ stdout }) => stdout() !== ''), 60_000);
    for (const { child } of both) child.stdin.end();
    const results = await Promise.all(both.map(({ result }) => result));
    expect(results).toMatchObject(Array(2).fill({ status: 0, stderr: '' }));
    const told = results.flatMap(({ stdout }) => stdout.trim().split('\n').slice(1));
    expect(told.length).toBeGreaterThanOrEqual(20);
    expect(told.sort()).toEqual((await ids(open(where), 'spent', NOW)).sort());
  });

  test('a writer that hangs makes writes fail, not reads, and only while it lasts', async () => {
    const where = await fresh();
    const store = open(where);
    await put(store, 'a');
    await driverOf(where).write(async (query) => {
      if (kind === 'postgres') await query('SET LOCAL idle_in_transaction_session_timeout = 0');
      expect(await ids(store, 'open', NOW)).toEqual(['a']);
      expect(await unavailable(store.change('a', SPEND, NOW))).toMatch(/locked|timeout/);
    });
    expect(await store.change('a', SPEND, NOW)).toBe(true);
  });
});

describe('postgres only', () => {
  test('refuses while the server is down, and goes on when it is back', async () => {
    const where = await newPostgres(postgres);
    const [store, late] = [open(where), open(where)];
    await put(store, 'a');
    await postgres.stop();
    onTestFinished(() => postgres.start());
    await unavailable(store.change('a', SPEND, NOW));
    expect(await unavailable(late.revocations())).toContain('ECONNREFUSED');
    await postgres.start();
    expect([await late.change('a', SPEND, NOW), await store.change('a', SPEND, NOW)]).toEqual([true, false]);
  });

  test('gives up on a server that says nothing', async () => {
    const server = createServer((socket) => socket.resume()).listen(0, '127.0.0.1');
    await once(server, 'listening');
    onTestFinished(() => void server.close());
    const url = `postgres://u@127.0.0.1:${(server.address() as AddressInfo).port}/db`;
    expect(await unavailable(open({ kind: 'postgres', url }).get('a'))).toContain('timeout');
  });
});
