import { setImmediate as nextTurn } from 'node:timers/promises';
import { expect, onTestFinished, test, vi } from 'vitest';
import { JUDGE } from '../../../../src/judge/ruling.ts';
import type { Task } from '../../../../src/judge/task.ts';
import { LARGE_SIZE, Scheduler, SMALL_SIZE } from '../../../../src/service/tasks/scheduler.ts';
import { policyWith, requestFor } from '../../../support/verdicts.ts';
import { reasonThrown } from '../../gate/fixture.ts';

const policy = policyWith({ allow: '@read-only' });

interface Input {
  id: string;
  size: number;
}
const WORK: Task<Input, string> = { name: 'work', sizeOf: ({ size }) => size, run: ({ id }) => `${id} on the loop` };
const OWED = { ...WORK, isOwed: true } as const;

/** Two threads that finish a task when the test says so, and a clock that moves only then. */
function setUp() {
  let now = 0;
  const clock = vi.spyOn(performance, 'now').mockImplementation(() => now);
  onTestFinished(() => {
    clock.mockRestore();
  });
  const running = new Map<string, () => void>();
  const thread = {
    run: (task: string, input: unknown) =>
      new Promise((resolve) => {
        const { id = task } = input as Partial<Input>;
        running.set(id, () => {
          resolve(`${id} in a thread`);
        });
      }),
  };
  const scheduler = new Scheduler([thread, thread], () => policy.limits);
  return {
    scheduler,
    running: () => [...running.keys()].join(' '),
    pass: (seconds: number) => (now += seconds * 1000),
    /** The agent is the first letter of the id. */
    submit: (id: string, size = SMALL_SIZE + 1, task = WORK, cancelled?: AbortSignal) =>
      scheduler.run(task, { id, size }, { name: id.charAt(0), policy, cancelled }),
    finish: async (id: string, seconds = 0) => {
      now += seconds * 1000;
      running.get(id)?.();
      running.delete(id);
      await nextTurn();
    },
  };
}

test('a small task is done on the event loop, even while both threads are busy', async () => {
  const { submit, running } = setUp();
  for (const id of ['a1', 'b1']) void submit(id);
  expect(await submit('c1', SMALL_SIZE)).toBe('c1 on the loop');
  expect(running()).toBe('a1 b1');
});

test.each([
  ['ls -l /var/log | tail -n 5', ''],
  [
    `a='b b';${Array.from('abcdefghijklmn', (name, at) => `${'bcdefghijklmno'.charAt(at)}="$${name} $${name}";`).join('')}ls $o`,
    'judge',
  ],
  [`ls ${`${'{a,b}'.repeat(8)} `.repeat(10)}`, 'judge'],
  [`for a in ${'x '.repeat(50)}; do for b in ${'x '.repeat(50)}; do ls; done; done`, 'judge'],
])('a short text goes to a thread only if it expands: %s', async (command, expected) => {
  const { scheduler, running } = setUp();
  void scheduler.run(JUDGE, { request: requestFor('app', command), ownFiles: [] }, { name: 'bot', policy });
  await nextTurn();
  expect(running()).toBe(expected);
});

test("an agent's flood of small tasks is spread over turns, and another's is done in the first", async () => {
  const { submit } = setUp();
  const done: string[] = [];
  const ids = [...Array.from({ length: 100 }, (_, n) => `a${n}`), 'b0'];
  await Promise.all(ids.map((id) => submit(id, 1).then(() => done.push(id))));
  expect(done.indexOf('b0')).toBe(4);
  expect(done.filter((id) => id !== 'b0')).toEqual(ids.slice(0, -1));
});

test('an agent has one thread at most, and agents take turns', async () => {
  const { submit, running, finish, scheduler } = setUp();
  for (const id of ['a1', 'a2', 'a3']) void submit(id);
  expect(running()).toBe('a1');
  for (const id of ['b1', 'b2', 'c1']) void submit(id);
  expect(running()).toBe('a1 b1');
  await finish('a1');
  expect(running()).toBe('b1 c1');
  await finish('b1');
  expect(running()).toBe('c1 a2');
  for (const id of ['c1', 'a2', 'b2']) await finish(id);
  expect([running(), scheduler.idle]).toEqual(['a3', false]);
  await finish('a3');
  expect(scheduler.idle).toBe(true);
});

test('one large task runs at a time, which leaves a thread for the rest', async () => {
  const { submit, running, finish } = setUp();
  for (const id of ['a1', 'b1']) void submit(id, LARGE_SIZE + 1);
  void submit('c1', LARGE_SIZE);
  expect(running()).toBe('a1 c1');
  await finish('a1');
  expect(running()).toBe('c1 b1');
});

test("a task that is owed goes before its agent's others", async () => {
  const { submit, running, finish } = setUp();
  for (const id of ['a1', 'a2']) void submit(id);
  void submit('a3', undefined, OWED);
  await finish('a1');
  expect(running()).toBe('a3');
});

test('an agent that has spent its time is refused, alone, until the time has come back', async () => {
  const { submit, finish, pass } = setUp();
  void submit('a1');
  const queued = reasonThrown(() => submit('a2'));
  await finish('a1', 32);
  const reason = {
    code: 'limit-exceeded',
    message: 'a has used its 30 seconds of judging a minute (limits.cpuSecondsPerMinute)',
    try: 'the same command in 4 seconds',
  };
  expect(await queued).toEqual(reason);
  expect(await reasonThrown(() => submit('a3', 1))).toEqual(reason);
  expect(await submit('a4', 1, OWED)).toBe('a4 on the loop');
  expect(await submit('b1', 1)).toBe('b1 on the loop');
  pass(4);
  expect(await submit('a5', 1)).toBe('a5 on the loop');
});

test('time on the event loop counts too', async () => {
  const { submit, pass } = setUp();
  await submit('a1', 1, { ...WORK, run: () => String(pass(31)) });
  expect(await reasonThrown(() => submit('a2', 1))).toMatchObject({ code: 'limit-exceeded' });
});

test('a task whose session has ended never starts', async () => {
  const { submit, running, finish } = setUp();
  const leaving = new AbortController();
  void submit('a1');
  const dropped = reasonThrown(() => submit('a2', undefined, WORK, leaving.signal));
  void submit('a3');
  leaving.abort();
  await finish('a1');
  expect(running()).toBe('a3');
  expect(await dropped).toMatchObject({ code: 'session-ended' });
});

test('small tasks go to a thread while their agent is over its share of the event loop', async () => {
  const { submit, running, pass } = setUp();
  await submit('a1', 1, { ...WORK, run: () => String(pass(0.06)) });
  void submit('a2', 1);
  expect([await submit('b1', 1), running()]).toEqual(['b1 on the loop', 'a2']);
  pass(0.2);
  expect(await submit('a3', 1)).toBe('a3 on the loop');
});
