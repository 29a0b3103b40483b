import { expect, test } from 'vitest';
import type { Policy } from '../../../../src/policy/policy.ts';
import { Thread } from '../../../../src/service/tasks/thread.ts';
import { policyWith } from '../../../support/verdicts.ts';
import { reasonThrown } from '../../gate/fixture.ts';

/** A real worker, with tasks that misbehave. */
const PROGRAM = `
  const { parentPort, threadId } = require('node:worker_threads');
  parentPort.unref();
  parentPort.on('message', ({ task, policy }) => {
    if (task === 'spin') for (;;);
    if (task === 'grow') for (const kept = []; ; ) kept.push({ at: kept.length });
    const heapBytes = task === 'swell' ? 2 ** 27 : 0;
    const reason = { code: 'shell-syntax', message: 'bad', at: 'here' };
    parentPort.postMessage(task === 'refuse' ? { reason, heapBytes } : { output: { threadId, version: policy?.version }, heapBytes });
  });`;

const limited = (limits: object) => policyWith({}, { limits });
const PLAIN = limited({});

function setUp() {
  const thread = new Thread(PROGRAM);
  return (task: string, policy: Policy = PLAIN, cancelled?: AbortSignal) =>
    thread.run(task, undefined, { name: 'bot', policy, cancelled }) as Promise<{ threadId: number; version?: string }>;
}

test.each([
  ['spin', { judgeSeconds: 1 }, 'judging the text took longer than 1 seconds (limits.judgeSeconds)'],
  [
    'grow',
    { judgeBytes: 2 ** 24, judgeSeconds: 100 },
    'judging the text took more than 16777216 bytes of memory (limits.judgeBytes)',
  ],
])('a task that would %s for ever is refused by the limit, and the next is done', async (task, limits, message) => {
  const run = setUp();
  await run('tell');
  expect(await reasonThrown(() => run(task, limited(limits)))).toMatchObject({ code: 'limit-exceeded', message });
  expect(await run('tell')).toMatchObject({ version: PLAIN.version });
});

test.each([false, true])('a task is stopped when its session ends, having started: %s', async (started) => {
  const leaving = new AbortController();
  const reason = reasonThrown(() => setUp()('spin', limited({ judgeSeconds: 1000 }), leaving.signal));
  if (started) await new Promise((resolve) => setImmediate(resolve));
  leaving.abort();
  expect(await reason).toMatchObject({ code: 'session-ended' });
});

test("a task's own refusal comes back whole", async () => {
  expect(await reasonThrown(() => setUp()('refuse'))).toEqual({ code: 'shell-syntax', message: 'bad', at: 'here' });
});

test('the worker is kept, and gets a policy only when that has changed', async () => {
  const [run, other] = [setUp(), limited({ hops: 1 })];
  const { threadId } = await run('tell');
  expect(await run('tell')).toEqual({ threadId, version: undefined });
  expect(await run('tell', other)).toEqual({ threadId, version: other.version });
});

test('a worker whose heap has grown is replaced', async () => {
  const run = setUp();
  const { threadId } = await run('swell');
  expect((await run('tell')).threadId).not.toBe(threadId);
});
