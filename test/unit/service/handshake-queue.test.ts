import { PassThrough } from 'node:stream';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { afterEach, expect, test, vi } from 'vitest';
import { HandshakeQueue } from '../../../src/service/handshake-queue.ts';

afterEach(() => vi.restoreAllMocks());

/** Each read takes 5 ms on a clock that only the reads move. */
function startQueue() {
  let now = 100;
  vi.spyOn(performance, 'now').mockImplementation(() => now);
  const queue = new HandshakeQueue(() => 1024);
  const read: string[] = [];
  const open = (source: string, text: string) => {
    const stream = new PassThrough();
    const queued = queue.add(stream, source);
    stream.on('data', (chunk: Buffer) => {
      now += 5;
      read.push(String(chunk));
    });
    stream.write(text);
    return { stream, queued };
  };
  const until = async (count: number): Promise<void> => {
    while (read.length < count) await nextTurn();
  };
  return { open, read, until };
}

test('sources take turns, and each costly read leaves the event loop a turn', async () => {
  const { open, read, until } = startQueue();
  for (const text of ['a1', 'a2', 'a3', 'a4']) open('a', text);
  open('b', 'b1');
  await until(1);
  expect(read).toEqual(['a1']);
  await until(5);
  expect(read).toEqual(['a1', 'b1', 'a2', 'a3', 'a4']);
});

test('a handshake that has begun goes before new ones, and is not dropped while it waits', async () => {
  const { open, read, until } = startQueue();
  const { stream, queued } = open('a', 'first');
  const [, , last] = ['x', 'y', 'z'].map((text) => open('a', text));
  await until(1);
  expect([queued.progress(), last?.queued.progress()]).toEqual([1, Infinity]);
  stream.write('second');
  await until(5);
  expect(read.indexOf('second')).toBeLessThan(read.indexOf('y'));
});

test('a stream that is released flows by itself, and loses nothing', async () => {
  const { open, read, until } = startQueue();
  const { stream, queued } = open('a', 'before');
  queued.release();
  await until(1);
  stream.write('after');
  await until(2);
  expect([read, stream.readableFlowing]).toEqual([['before', 'after'], true]);
});
