import { setImmediate } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { cleanEnvironment, git } from '../../../src/git/command.ts';
import { Lane } from '../../../src/model/lane.ts';
import { pause } from '../../../src/git/pause.ts';
import { needLargeTurn, Turns } from '../../../src/git/turns.ts';
import { newRepo } from '../../support/git-repo.ts';
import { MIB } from '../../support/packs.ts';

const { signal } = new AbortController();
const claim = { agent: 'bot', signal, large: false, memory: 224 * MIB };
const forever = () => new Promise<void>(() => undefined);

test('a lane takes the names in turn', async () => {
  const [lane, order] = [new Lane(1), [] as string[]];
  const job = (name: string) => lane.run(name, signal, () => setImmediate(order.push(name)));
  await Promise.all(['a', 'a', 'a', 'b', 'b', 'c'].map(job));
  expect(order.join('')).toBe('abcaba');
});

test('a lane runs no more than its width, and one job for each name', async () => {
  const [lane, started] = [new Lane(2), [] as string[]];
  for (const name of ['a', 'a', 'b', 'c']) void lane.run(name, signal, () => (started.push(name), forever()));
  await setImmediate();
  expect(started).toEqual(['a', 'b']);
});

test('a job whose client leaves while it waits is never run', async () => {
  const [lane, leaving, ran] = [new Lane(1), new AbortController(), [] as string[]];
  const first = lane.run('a', signal, () => setImmediate());
  const left = lane.run('b', leaving.signal, () => setImmediate(ran.push('b')));
  leaving.abort(new Error('gone'));
  await expect(left).rejects.toThrow('gone');
  await Promise.all([first, lane.run('c', signal, () => setImmediate(ran.push('c')))]);
  expect(ran).toEqual(['c']);
});

test('a small step waits for no large one, and for no upstream', async () => {
  const turns = new Turns();
  for (const agent of ['a', 'b', 'c', 'd']) {
    void turns.take('local', { ...claim, agent, large: true }, forever);
    void turns.take('fetch', { ...claim, agent }, forever);
    void turns.publish({ ...claim, agent }, forever);
  }
  expect(await turns.take('local', claim, ({ large }) => Promise.resolve(large))).toBe(false);
});

test('a step that outgrows a small turn starts again in a large one', async () => {
  const sizes: boolean[] = [];
  await new Turns().take('local', claim, async (turn) => {
    await setImmediate(sizes.push(turn.large));
    needLargeTurn(turn);
  });
  expect(sizes).toEqual([false, true]);
});

test('git is held to the memory of its turn', async () => {
  const repository = { dir: newRepo('--bare'), env: cleanEnvironment(process.env.PATH ?? '') };
  const hold = (size: number) =>
    new Turns().take('local', { ...claim, memory: 128 * MIB }, async (turn) => {
      await git({ ...repository, turn }, ['hash-object', '--stdin'], { input: Buffer.alloc(size * MIB) });
      return turn.large;
    });
  expect([await hold(1), await hold(70)]).toEqual([false, true]);
  await expect(hold(130)).rejects.toMatchObject({
    reason: { code: 'limit-exceeded', message: expect.stringContaining('(limits.gitMemoryBytes)') as string },
  });
}, 60_000);

test('a loop that pauses lets a timer fire', async () => {
  const timeout = AbortSignal.timeout(5);
  for (const end = performance.now() + 3000; !timeout.aborted && performance.now() < end;) await pause();
  expect(timeout.aborted).toBe(true);
});
