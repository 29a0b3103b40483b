import { once } from 'node:events';
import { Readable } from 'node:stream';
import { expect, onTestFinished, test, vi } from 'vitest';
import { paced } from '../../../src/run/paced.ts';

/** Paces each agent's chunks, with every piece taking 50 ms. Returns the pieces, with a dot where other work ran. */
async function takeSlowly(...streams: [agent: string, chunks: Iterable<string>][]): Promise<string[]> {
  let now = 0;
  const clock = vi.spyOn(performance, 'now').mockImplementation(() => now);
  onTestFinished(() => {
    clock.mockRestore();
  });
  const events: string[] = [];
  const outputs = streams.map(([agent, chunks]) =>
    paced(agent, Readable.from(Array.from(chunks, (chunk) => Buffer.from(chunk))), (piece) => {
      now += 50;
      events.push(String(piece));
      setImmediate(() => events.push('.'));
    }),
  );
  await Promise.all(outputs.map((output) => once(output.resume(), 'end')));
  return events;
}

const withoutDots = (events: string[]) => events.filter((event) => event !== '.');

test('slow streams take turns, and other work runs between their chunks', async () => {
  const events = await takeSlowly(['one', 'abc'], ['one', 'xyz']);
  expect(withoutDots(events).join('')).toBe('axbycz');
  expect(events.join('')).not.toMatch(/\w{3}/);
});

test("an agent's many streams get no more turns than another's one", async () => {
  const events = await takeSlowly(['one', 'a'], ['one', 'b'], ['one', 'c'], ['one', 'd'], ['two', 'xy']);
  expect(withoutDots(events).join('')).toBe('axbycd');
});

test('a slow stream is taken in ever smaller pieces, and whole', async () => {
  const chunk = 'abcdefghij'.repeat(3300);
  const pieces = withoutDots(await takeSlowly(['one', [chunk]]));
  expect(pieces.map(({ length }) => length)).toEqual([16_384, 8192, 4096, 2048, 2048, 232]);
  expect(pieces.join('')).toBe(chunk);
});
