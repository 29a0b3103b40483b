import { expect, test } from 'vitest';
import { paceInput } from '../../../../src/doors/proxy/input-pace.ts';
import { withoutWaiting } from '../../gate/clock.ts';

const MIB = 1024 * 1024;

test('only the long inputs of an agent that has sent much are made to wait', async () => {
  const waited = async (agent: string, bytes: number) =>
    (await withoutWaiting(() => paceInput(agent, bytes, bytes, new AbortController().signal))).sleptMs;
  expect([await waited('ann', 32 * MIB), await waited('ann', 100), await waited('bob', MIB)]).toEqual([0, 0, 0]);
  expect(await waited('ann', MIB)).toBe(1000);
});
