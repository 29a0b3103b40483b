import { appendFileSync, readFileSync, rmSync, statSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { describe, expect, onTestFinished, test } from 'vitest';
import type { SigningKey } from '../../../src/audit/chain.ts';
import type { AuditRecord } from '../../../src/audit/record.ts';
import type { Finding } from '../../../src/git/outcome.ts';
import { Follower } from '../../../src/service/recovery/follower.ts';
import { PushInquiry, TIMES, type InquiryContext } from '../../../src/service/recovery/push-inquiry.ts';
import { recentPosition } from '../../../src/service/recovery/recent.ts';
import { entriesFrom } from '../../../src/audit/reader.ts';
import { tempFolder } from '../../support/paths.ts';
import { decision } from '../audit/records.ts';
import { policyOf } from '../gate/policies.ts';

const keyOf = (secret: string): SigningKey => ({
  blob: Buffer.alloc(0),
  sign: (data) => Buffer.concat([Buffer.from(secret), data]),
});
const UPDATE = { ref: 'refs/heads/a', old: '0'.repeat(40), new: '1'.repeat(40), change: 'create' } as const;
const allowed = (id: string) => decision(id, 'true');
const publishing = (id: string, updates: unknown = [UPDATE]) => ({
  ...allowed(id),
  kind: 'push',
  target: 'r',
  updates,
});
const end = (requestId: string, code?: string) => ({ event: 'end', requestId, reasons: code && [{ code }] });
const pushed = (requestId: string, result: string) => ({ event: 'push', requestId, target: 'r', ...UPDATE, result });

function newLog(...records: object[]) {
  const folder = tempFolder();
  const [file, saved] = [join(folder, 'audit.jsonl'), join(folder, 'open')];
  let seq = 0;
  const write = (...more: object[]): void => {
    const time = new Date().toISOString();
    for (const record of more)
      appendFileSync(file, `${JSON.stringify({ time, seq: ++seq, id: `run-${seq}`, ...record })}\n`);
  };
  /** What a start does. */
  const follow = async (key = keyOf('own')): Promise<Follower> => {
    const follower = await Follower.open(file, saved, key);
    await follower.catchUp();
    await follower.save(() => Promise.resolve());
    return follower;
  };
  const open = async () => (await follow()).requests.all.map(({ requestId }) => requestId);
  write(...records);
  return { file, saved, write, follow, open };
}

describe('which requests are open', () => {
  test.each<[string, object[], string[]]>([
    ['an allowed one without its end', [allowed('A'), allowed('B'), end('A')], ['B']],
    ['none that was refused or held', ['deny', 'ask'].map((each) => ({ ...allowed(each), decision: each })), []],
    ['none of force --config', [{ ...allowed('A'), seq: undefined, id: undefined }], []],
    ['none whose end came late', [allowed('A'), { ...end('A'), id: 'next-2', recovered: true }], []],
    ['no push that has its results', [publishing('A'), pushed('A', 'rejected'), end('A')], []],
    ['no push that was stopped unsent', [publishing('A'), end('A', 'agent-revoked')], []],
    ['a push whose results were lost', [publishing('A'), end('A')], ['A']],
    ['a push that only has its recovered end', [publishing('A'), end('A', 'gateway-crashed')], ['A']],
    ['a push whose result is unknown', [publishing('A'), pushed('A', 'unknown'), end('A')], ['A']],
    ['no push of edited refs', [publishing('A', [null, { ...UPDATE, new: '--all' }]), end('A')], []],
    ['none of an earlier chain', [allowed('A'), { event: 'start', seq: 1 }], []],
  ])('%s', async (_, records, ids) => {
    expect(await newLog(...records).open()).toEqual(ids);
  });

  test('a start reads nothing before the saved place, and still knows what was open there', async () => {
    const log = newLog(allowed('A'), allowed('B'), allowed('C'));
    await log.follow();
    writeFileSync(log.file, readFileSync(log.file, 'utf8').replace('"A"', '"X"'));
    log.write(end('B'));
    expect(await log.open()).toEqual(['A', 'C']);
  });

  test('a damaged saved file is not believed', async () => {
    const log = newLog(allowed('A'));
    await log.follow();
    writeFileSync(log.saved, readFileSync(log.saved, 'utf8').replace('"A"', '"X"'));
    expect(await log.open()).toEqual(['A']);
  });

  test('nor is one that was written without the signing key', async () => {
    const [log, forged] = [newLog(allowed('A')), newLog(allowed('X'))];
    await forged.follow(keyOf('another'));
    writeFileSync(log.saved, readFileSync(forged.saved));
    expect(await log.open()).toEqual(['A']);
  });

  test('without a saved file only the end of the log is read', async () => {
    const log = newLog(allowed('A'), allowed('B'));
    writeFileSync(`${log.file}.1.gz`, gzipSync(readFileSync(log.file)));
    utimesSync(`${log.file}.1.gz`, 1, 1);
    rmSync(log.file);
    log.write(...['C', 'D', 'E', 'F'].map(allowed));
    const { size } = statSync(log.file);
    const read = async (bytes: number): Promise<string> => {
      let ids = '';
      for await (const { entry } of entriesFrom(log.file, await recentPosition(log.file, bytes)))
        ids += entry.requestId;
      return ids;
    };
    expect([await read(size - 10), await read(size + 10), await read(1e6)]).toEqual(['EF', 'BCDEF', 'ABCDEF']);
  });
});

describe('asking about a push', () => {
  const PENDING: Finding = { result: 'pending', detail: 'not moved' };
  const PUBLISHED: Finding = { result: 'published', detail: 'there' };

  /** Asks about the log's first request, with no waiting. Returns the results that were recorded. */
  async function inquire(
    log: ReturnType<typeof newLog>,
    answer: (over: boolean, asked: number) => Finding,
    orphanFor = 0,
  ) {
    const before = { ...TIMES };
    onTestFinished(() => void Object.assign(TIMES, before));
    Object.assign(TIMES, { answerMs: 0, pauseMs: [0, 0], quietMs: orphanFor > 0 ? 200 : before.quietMs });
    const [follower, written] = [await log.follow(), [] as AuditRecord[]];
    let [asked, looks] = [0, 0];
    const service: InquiryContext = {
      stopping: false,
      policy: policyOf(),
      log: { write: (record) => void written.push(record), sync: () => Promise.resolve() },
      settings: {} as InquiryContext['settings'],
      pushGate: {
        questions: {
          hasOrphans: () => Promise.resolve(looks++ < orphanFor),
          askUpstream: (_policy, _upstream, _repo, updates, over) =>
            Promise.resolve(new Map(updates.map((update) => [update, answer(over, ++asked)]))),
        },
      },
    };
    const [request] = follower.requests.all;
    if (request) await new PushInquiry(service, follower, request, true).run(() => undefined);
    return { results: written.map((record) => record.event === 'push' && record.result), asked, follower };
  }

  test('a ref that stays is rejected only when no orphaned git has run for a time', async () => {
    const answer = (over: boolean): Finding => (over ? { result: 'rejected', detail: 'stayed' } : PENDING);
    const { results, asked } = await inquire(newLog(publishing('A')), answer, 400);
    expect(results).toEqual(['unknown', 'rejected']);
    expect(asked).toBeGreaterThan(400);
  });

  test("a ref's value proves nothing while a later push of it has no result", async () => {
    const log = newLog(publishing('A'));
    const { results } = await inquire(log, (_, asked) => {
      log.write(asked === 1 ? publishing('B') : pushed('B', 'published'));
      return PUBLISHED;
    });
    expect(results).toEqual(['unknown', 'rejected']);
  });

  test('an upstream that has been silent for too long is given up, with no second unknown', async () => {
    const log = newLog(publishing('A'), { ...pushed('A', 'unknown'), time: '2020-01-01T00:00:00.000Z' }, end('A'));
    const { results, follower } = await inquire(log, () => {
      throw new Error('down');
    });
    expect([results, follower.requests.all]).toEqual([[], []]);
  });
});
