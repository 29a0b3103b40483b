import type { ServerResponse } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { QUEUE_LIMITS, WebhookQueue, type QueueContext } from '../../../src/approvals/webhook-queue.ts';
import { NOTICE, receiver } from './webhook-receiver.ts';

async function queueFor(
  answer: (response: ServerResponse, call: number) => unknown,
  limits: Partial<typeof QUEUE_LIMITS> = {},
) {
  const { calls, webhook } = await receiver((response) => answer(response, calls.length));
  const said: string[] = [];
  const states = new Map<string, Awaited<ReturnType<QueueContext['stateOf']>>>();
  const queue = new WebhookQueue(
    {
      webhook: () => webhook,
      stateOf: ({ id }) => Promise.resolve(states.get(id) ?? 'waiting'),
      say: (text) => said.push(text),
    },
    { ...QUEUE_LIMITS, paceMs: 2, maxBackoffMs: 4, ...limits },
  );
  onTestFinished(() => queue.close());
  const add = (...ids: string[]) => {
    for (const id of ids) queue.add({ ...NOTICE, id, agent: id.charAt(0) });
  };
  const sent = () => calls.map(({ headers }) => headers['x-hopgate-id']).join(' ');
  const lost = () => said.filter((line) => line.includes('was not told'));
  return { queue, add, calls, sent, lost, states };
}

const POLL = { timeout: 20_000, interval: 5 };

test('a burst is sent whole, no faster than the pace, with the agents in turn', async () => {
  const { queue, add, sent, calls, lost, states } = await queueFor((response) => response.end(), { paceMs: 30 });
  add('a1', 'a2', 'a3', 'b1', 'b2', 'c1');
  states.set('a2', 'closed');
  await queue.close();
  expect([sent(), lost()]).toEqual(['a1 b1 c1 a2 b2 a3', []]);
  expect((calls[5]?.at ?? 0) - (calls[0]?.at ?? 0)).toBeGreaterThanOrEqual(150);
});

test('an outage loses nothing, and every attempt has the same id and body', async () => {
  const statuses = [503, 429, 408];
  const { add, sent, calls, lost } = await queueFor((response, call) =>
    call === 4 ? response.destroy() : response.writeHead(statuses.shift() ?? 200).end(),
  );
  add('a1');
  await expect.poll(sent, POLL).toBe('a1 a1 a1 a1 a1');
  expect([new Set(calls.map(({ body }) => body)).size, lost()]).toEqual([1, []]);
});

test('no notice is sent before Retry-After is over, also at a stop', async () => {
  const { queue, add, sent, calls } = await queueFor((response, call) =>
    response.writeHead(call === 1 ? 429 : 200, { 'retry-after': '0.3' }).end(),
  );
  add('a1', 'b1');
  await queue.close();
  expect(sent()).toBe('a1 b1 a1');
  expect((calls[1]?.at ?? 0) - (calls[0]?.at ?? 0)).toBeGreaterThanOrEqual(300);
});

test('what cannot succeed, or no longer waits, is not tried again', async () => {
  const { add, sent, lost, states } = await queueFor((response, call) =>
    response.writeHead([500, 404][call - 1] ?? 200).end(),
  );
  add('a1', 'a2', 'b1', 'a3');
  states.set('a1', 'closed').set('a2', 'expired');
  await expect.poll(sent, POLL).toBe('a1 b1 a3');
  expect(lost()).toEqual([
    'the webhook was not told of request b1: the webhook answered HTTP 404',
    'the webhook was not told of request a2: the request expired first',
  ]);
});

test('a notice that always fails does not hold up the next', async () => {
  const { add, sent } = await queueFor((response) => response.writeHead(500).end());
  add('a1', 'a2');
  await expect.poll(sent, POLL).toMatch(/^a1 a1 a1 a2/);
});

test('a full queue drops a notice of the agent that has the most, and a stop names what is left', async () => {
  const { queue, add, lost } = await queueFor(() => undefined, { notices: 3, flushMs: 10 });
  add('a1', 'a2', 'a3', 'b1');
  await queue.close();
  expect(lost()).toEqual([
    'the webhook was not told of request a3: 3 notices are waiting, and its agent has the most',
    ...['a1', 'a2', 'b1'].map((id) => `the webhook was not told of request ${id}: the gateway is stopping`),
  ]);
});
