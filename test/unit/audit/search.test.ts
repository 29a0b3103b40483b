import {
  appendFileSync,
  copyFileSync,
  mkdirSync,
  readFileSync,
  renameSync,
  rmSync,
  truncateSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { LogIndex, CursorError, type Filter, type Series } from '../../../src/audit/search/log-index.ts';
import { tempFolder } from '../../support/paths.ts';

type Row = Record<string, unknown> & { time: string };

const START = Date.UTC(2026, 0, 1);
const AGENTS = ['ada', 'bob', 'é', '', '__proto__'];
const IDS = Array.from({ length: 40 }, (_, n) => `r${n}`);
const EVENTS = ['decision', 'decision', 'decision', 'end', 'file', 'push', 'checkpoint', 'novel'];
const DECISIONS = ['allow', 'ask', 'deny'] as const;
const TEXTS = ['ls -l', 'echo "a\\b"', 'cat /étc\nid', 'refs/heads/main'];

const member = (values: readonly unknown[]) =>
  fc.oneof(
    { weight: 6, arbitrary: fc.constantFrom(...values) },
    fc.constantFrom<unknown>(null, 7, true, ['ada'], { toString: 1 }),
  );
const members = fc.record(
  {
    event: fc.constantFrom(...EVENTS),
    agent: member(AGENTS),
    target: member(['web', 'db']),
    decision: member([...DECISIONS, 'text']),
    requestId: member(IDS),
    approvalId: member(IDS),
    grantId: member(IDS),
    recording: member(['a.cast']),
    command: member(TEXTS),
    script: member(TEXTS),
    path: member(TEXTS),
    ref: member(TEXTS),
    updates: member([[null, { ref: 'refs/tags/v1' }]]),
  },
  { requiredKeys: ['event'] },
);
const rarely = <T>(arbitrary: fc.Arbitrary<T>) => fc.oneof({ weight: 3, arbitrary: fc.constant(undefined) }, arbitrary);
const filters: fc.Arbitrary<Filter> = fc.record({
  agent: rarely(fc.constantFrom(...AGENTS, 'nobody')),
  target: rarely(fc.constantFrom('web', 'db')),
  decision: rarely(fc.constantFrom(...DECISIONS)),
  event: rarely(fc.constantFrom(...EVENTS)),
  requestId: rarely(fc.constantFrom(...IDS)),
  text: rarely(fc.constantFrom('ls', '"a\\', 'étc\ni', 'heads', 'tags', 'web')),
  recorded: rarely(fc.boolean()),
  since: rarely(fc.integer({ min: 0, max: 800 }).map((n) => START + n * 1000)),
  until: rarely(fc.integer({ min: 400, max: 1200 }).map((n) => START + n * 1000)),
});

const timeOf = (n: number): string => new Date(START + n * 1000).toISOString();
const linesOf = (rows: readonly Row[]): string => rows.map((row) => `${JSON.stringify(row)}\n`).join('');

function generated(seed: number, count: number): Row[] {
  const rows = fc.sample(members, { seed, numRuns: count });
  return rows.map((row, n) => ({ time: n % 97 === 50 ? 'never' : timeOf(n), n, ...row }));
}

function plain(from: number, to: number, extra: (n: number) => object = () => ({})): Row[] {
  return Array.from({ length: to - from }, (_, at) => from + at).map((n) => ({
    time: timeOf(n),
    n,
    event: 'decision',
    requestId: `r${n}`,
    agent: 'bot',
    decision: 'allow',
    ...extra(n),
  }));
}

function matches(row: Row, { text, requestId, recorded, since, until, ...equal }: Filter): boolean {
  const refs = Array.isArray(row.updates) ? (row.updates as (Row | null)[]).map((update) => update?.ref) : [];
  const texts = [row.command, row.script, row.path, row.ref, ...refs];
  return (
    Object.entries<string | undefined>(equal).every(([name, value]) => value === undefined || row[name] === value) &&
    (row.event !== 'checkpoint' || equal.event === 'checkpoint') &&
    (requestId === undefined || [row.requestId, row.approvalId, row.grantId].includes(requestId)) &&
    (text === undefined || texts.some((whole) => typeof whole === 'string' && whole.includes(text))) &&
    (recorded === undefined || recorded === (typeof row.recording === 'string')) &&
    (since === undefined || Date.parse(row.time) >= since) &&
    (until === undefined || Date.parse(row.time) < until)
  );
}

function open(content?: string, rotated: Record<string, string | Buffer> = {}): { file: string; log: LogIndex } {
  const file = join(tempFolder(), 'audit.jsonl');
  if (content !== undefined) writeFileSync(file, content);
  for (const [suffix, bytes] of Object.entries(rotated)) writeFileSync(file + suffix, bytes);
  const log = new LogIndex(file);
  onTestFinished(() => {
    log.close();
  });
  return { file, log };
}

function openSpread(rows: readonly Row[]): LogIndex {
  const rotated = { '.1': linesOf(rows.slice(400, 800)), '.2.gz': gzipSync(linesOf(rows.slice(0, 400))) };
  return open(linesOf(rows.slice(800)), rotated).log;
}

const numbers = (rows: readonly object[]): unknown[] => rows.map((row) => (row as Row).n);
const down = (from: number, to: number): unknown[] => numbers(plain(from, to)).reverse();

async function all(log: LogIndex, filter: Filter = {}, size = 1000, cursor?: string): Promise<unknown[]> {
  const page = await log.page(filter, cursor, size);
  expect(page.entries.length).toBeLessThanOrEqual(size);
  expect(page.older ?? 'none').toMatch(/^[\w-]+$/);
  return [...numbers(page.entries), ...(page.older === undefined ? [] : await all(log, filter, size, page.older))];
}

async function indexed(log: LogIndex): Promise<void> {
  await vi.waitUntil(() => log.status.complete, { timeout: 60_000, interval: 5 });
}

function gzip(path: string): void {
  writeFileSync(`${path}.gz`, gzipSync(readFileSync(path)));
  rmSync(path);
}

describe('pages', () => {
  it.each([1, 2])('hold what a plain filter finds, under concurrent calls (seed %i)', async (seed) => {
    const rows = generated(seed, 1200);
    const log = openSpread(rows);
    const found = await Promise.all(
      fc.sample(filters, { seed, numRuns: 60 }).map(async (filter, n) => {
        const expected = numbers(rows.filter((row) => matches(row, filter))).reverse();
        expect(await all(log, filter, 40 + n), JSON.stringify(filter)).toEqual(expected);
        return expected.length;
      }),
    );
    expect(found.filter(Boolean).length).toBeGreaterThan(30);
    await indexed(log);
    expect(log.status).toEqual({ records: 1200, complete: true });
  });

  it('tell apart events that share a short fingerprint', async () => {
    const { log } = open(linesOf(plain(0, 3000, (n) => ({ event: `e${n}` }))));
    expect(await all(log, { event: 'e7' })).toEqual([7]);
  });

  it('come before the index is complete, and are exact', async () => {
    const { log } = open(linesOf(plain(0, 30_000, () => ({ command: 'x'.repeat(400) }))));
    expect(numbers((await log.page({}, undefined, 3)).entries)).toEqual(down(29_997, 30_000));
    expect(log.status.complete).toBe(false);
    expect(await all(log, { requestId: 'r0' })).toEqual([0]);
    expect(await all(log, {}, 10_000)).toEqual(down(0, 30_000));
    expect(log.status).toEqual({ records: 30_000, complete: true });
  });

  it('keep their cursors while records are appended, and offer no empty last page', async () => {
    const { file, log } = open(linesOf(plain(0, 10)));
    const { older } = await log.page({}, undefined, 5);
    appendFileSync(file, linesOf(plain(10, 5000)));
    expect(await log.page({}, older, 5)).toEqual({ entries: plain(0, 5).reverse() });
    expect(await all(log)).toEqual(down(0, 5000));
  });

  it('stop at their bound among huge lines, and go on from there', async () => {
    const command = 'x'.repeat(3_000_000);
    const { log } = open(linesOf(plain(0, 14, (n) => ({ command: n === 1 ? `${command}needle` : command }))));
    const first = await log.page({ text: 'needle' }, undefined, 5);
    expect(first).toMatchObject({ entries: [], partial: true });
    expect(await all(log, { text: 'needle' }, 5, first.older)).toEqual([1]);
    const { entries, partial } = await log.page({}, undefined, 50);
    expect([entries.length, partial]).toEqual([12, undefined]);
    expect(await all(log)).toEqual(down(0, 14));
  });

  it('find text however JSON spells it', async () => {
    const { log } = open(linesOf(plain(0, 1, () => ({ command: 'ls' }))).replace('"ls"', '"\\u006cs"'));
    expect(await all(log, { text: 'ls' })).toEqual([0]);
  });

  it.each(['', 'x', '../etc', '0123456789abcdef_-1_0', '0123456789abcdef_1_1\n'])('refuse cursor %j', async (text) => {
    const page = open('').log.page({}, text, 5);
    await expect(page).rejects.toThrow(CursorError);
    await expect(page).rejects.toThrow('the cursor is malformed');
  });

  it('refuse senseless numbers, and calls after close', async () => {
    const { log } = open('');
    await expect(log.page({}, undefined, 0)).rejects.toThrow('the page size is 0');
    await expect(log.chart({}, 0, 1, 1e9)).rejects.toThrow('the number of buckets is 1000000000');
    await expect(log.chart({}, NaN, 1, 1)).rejects.toThrow('cannot start at NaN');
    await expect(log.chart({}, 0, 0, 1)).rejects.toThrow('steps of 0 ms');
    log.close();
    await expect(log.page({}, undefined, 1)).rejects.toThrow('the catalogue is closed');
  });
});

describe('rotation', () => {
  const rotations: Record<string, (file: string, to: string) => void> = {
    rename: renameSync,
    copytruncate: (file, to) => {
      copyFileSync(file, to);
      truncateSync(file);
    },
    gzip: (file, to) => {
      renameSync(file, to);
      gzip(to);
    },
  };

  it.each(Object.entries(rotations))('by %s loses no record and no cursor', async (_, rotate) => {
    const { file, log } = open(linesOf(plain(0, 10)));
    const { older } = await log.page({}, undefined, 4);
    appendFileSync(file, linesOf(plain(10, 12)));
    rotate(file, `${file}.1`);
    appendFileSync(file, linesOf(plain(12, 40)));
    expect((await log.chart({}, START, 1e6, 1))[0]?.allow).toEqual([40]);
    expect(await all(log, {}, 7)).toEqual(down(0, 40));
    expect(await all(log, {}, 4, older)).toEqual(down(0, 6));
    expect(log.status).toEqual({ records: 40, complete: true });
  });

  it.each(Object.entries(rotations))('by %s may come in the middle of a call', async (_, rotate) => {
    const { file, log } = open(linesOf(plain(0, 20_000)));
    const oldest = all(log, { requestId: 'r0' });
    while (log.status.records === 0) await setImmediate();
    rotate(file, `${file}.1`);
    appendFileSync(file, linesOf(plain(20_000, 40_000)));
    expect(await oldest).toEqual([0]);
    expect(await all(log, {}, 10_000)).toEqual(down(0, 40_000));
    expect(log.status).toEqual({ records: 40_000, complete: true });
  });

  it.each(Object.entries(rotations))('by %s is noticed where the new file has the same layout', async (_, rotate) => {
    const alike = (from: number): string =>
      linesOf(plain(from, from + 20_000, (n) => ({ time: timeOf(0), agent: n === 10_000 ? 'old' : 'bot' })));
    const [old, fresh] = [alike(10_000), alike(30_000)];
    const { file, log } = open(old);
    const oldest = all(log, { agent: 'old' });
    while (log.status.records === 0) await setImmediate();
    rotate(file, `${file}.1`);
    appendFileSync(file, fresh);
    expect(await oldest).toEqual([10_000]);
  });

  it('follows a file that was cut short', async () => {
    const { file, log } = open(linesOf(plain(0, 9)));
    expect((await log.chart({}, START, 1e6, 1))[0]?.allow).toEqual([9]);
    writeFileSync(file, linesOf([...plain(0, 2), ...plain(20, 21)]));
    expect((await log.chart({}, START, 1e6, 1))[0]?.allow).toEqual([3]);
  });

  it('shows records once between copy and truncate, and while gzip works', async () => {
    const [old, live] = [linesOf(plain(0, 5)), linesOf(plain(5, 9))];
    const copy = linesOf(plain(5, 7));
    const { file, log } = open(live, { '.1': copy, '.2': old, '.2.gz': gzipSync(old).subarray(0, 30) });
    expect(await all(log)).toEqual(down(0, 9));
    truncateSync(file);
    expect(await all(log)).toEqual(down(0, 7));
    expect(log.status).toEqual({ records: 7, complete: true });
  });

  it('forgets a removed file, and takes its cursors on to older ones', async () => {
    const { file, log } = open(linesOf(plain(10, 15)), { '.1': linesOf(plain(5, 10)), '.2': linesOf(plain(0, 5)) });
    const { older } = await log.page({}, undefined, 7);
    rmSync(`${file}.1`);
    expect(await all(log, {}, 3, older)).toEqual(down(0, 5));
    expect(log.status.records).toBe(10);
  });

  it('notices a file that was rewritten in place', async () => {
    const { file, log } = open(linesOf(plain(0, 9)));
    await all(log);
    writeFileSync(file, linesOf([...plain(0, 1), ...plain(100, 120)]));
    expect(await all(log)).toEqual([...down(100, 120), 0]);
    expect(log.status).toEqual({ records: 21, complete: true });
  });
});

describe('damage', () => {
  it('waits for a log to appear, and for a line to end', async () => {
    const { file, log } = open();
    expect(await all(log)).toEqual([]);
    const lines = linesOf(plain(0, 2));
    appendFileSync(file, lines.slice(0, -9));
    expect(await all(log)).toEqual([0]);
    appendFileSync(file, `${lines.slice(-9)}\n{"time":"20#torn\n${linesOf(plain(2, 3))}`);
    expect(await all(log)).toEqual([2, 1, 0]);
    expect(log.status).toEqual({ records: 3, complete: true });
  });

  it('names lines that are no records', async () => {
    const first = linesOf(plain(0, 1));
    const { file, log } = open(`${first}oops\nnull\n{"time":1}\n${linesOf(plain(1, 2))}`);
    expect(await all(log)).toEqual([1, 0]);
    expect(log.status.problem).toBe(`the line at byte ${first.length} of ${file} and 2 more are not records`);
  });

  it('names files that cannot be read, and shows the others', async () => {
    const cut = gzipSync(linesOf(plain(0, 20_000))).subarray(0, -5000);
    const { file, log } = open(linesOf(plain(30_000, 30_002)), { '.1.gz': 'not gzip', '.2.gz': cut });
    expect(await all(log, { since: START + 25e6 })).toEqual([30_001, 30_000]);
    expect(await all(log, { requestId: 'r5' })).toEqual([5]);
    expect(log.status.complete).toBe(true);
    expect(log.status.problem).toContain(`${file}.1.gz cannot be read`);
    expect(log.status.problem).toContain(`${file}.2.gz cannot be read: unexpected end of file`);
    for (const suffix of ['.1.gz', '.2.gz']) rmSync(file + suffix);
    await all(log);
    expect(log.status).toEqual({ records: 2, complete: true });
  });

  it('says when the log is no regular file', async () => {
    const { file, log } = open();
    mkdirSync(file);
    expect(await all(log)).toEqual([]);
    expect(log.status.problem).toBe(`${file} cannot be read: it is not a regular file`);
  });
});

describe('the chart', () => {
  const total = ({ allow, ask, deny }: Series): number => [...allow, ...ask, ...deny].reduce((a, b) => a + b);

  it('counts what a plain filter finds', async () => {
    const rows = generated(3, 1200);
    const log = openSpread(rows);
    const decided = rows.filter((row) => row.event === 'decision' && DECISIONS.some((one) => one === row.decision));
    const requests = decided.filter(({ requestId }, at) => {
      const before = decided.slice(0, at).findLast((row) => row.requestId === requestId);
      return typeof requestId !== 'string' || before?.decision !== 'ask';
    });
    const [from, step] = [START + 100_000, 250_000];
    for (const filter of [{}, ...fc.sample(filters, { seed: 3, numRuns: 40 })]) {
      const { agent, target, recorded, since, until } = filter;
      const expected = new Map<string | null, Series>();
      for (const row of requests.filter((one) => matches(one, { agent, target, recorded, since, until }))) {
        const bucket = Math.floor((Date.parse(row.time) - from) / step);
        if (!(bucket >= 0 && bucket < 3)) continue;
        const name = typeof row.agent === 'string' ? row.agent : null;
        const series = expected.get(name) ?? { agent: name, allow: [0, 0, 0], ask: [0, 0, 0], deny: [0, 0, 0] };
        const counts = series[row.decision as 'allow'];
        counts[bucket] = (counts[bucket] ?? 0) + 1;
        expected.set(name, series);
      }
      const chart = await log.chart(filter, from, step, 3);
      expect(new Map(chart.map((series) => [series.agent, series]))).toEqual(expected);
      expect(chart.map(total)).toEqual([...expected.values()].map(total).sort((a, b) => b - a));
    }
  });

  it('counts a held request once, as asked, across files', async () => {
    const held = plain(0, 2, (n) => ({ requestId: 'held', decision: n === 0 ? 'ask' : 'allow' }));
    const { log } = open(linesOf(held.slice(1)), { '.1': linesOf(held.slice(0, 1)) });
    expect(await log.chart({}, START, 1000, 2)).toEqual([{ agent: 'bot', allow: [0, 0], ask: [1, 0], deny: [0, 0] }]);
  });

  it('sums up the agents beyond the busiest hundred', async () => {
    const { log } = open(linesOf(plain(0, 5000, (n) => ({ agent: n < 4990 ? `a${n}` : 'busy' }))));
    const chart = (await log.chart({}, START, 1e7, 1)).map((series) => [series.agent, total(series)]);
    expect([chart.length, chart[0], chart[100]]).toEqual([101, ['busy', 10], ['(4891 more)', 4891]]);
  });
});
