import { expect, test } from 'vitest';
import { orphansOf } from '../../../src/daemon/sweep.ts';

test("after a crash, a draining service keeps its descendants, and the dead one's are orphans", () => {
  const processes = [
    { pid: 12, parent: 11, isService: false },
    { pid: 11, parent: 10, isService: false },
    { pid: 10, parent: 1, isService: true },
    { pid: 21, parent: 1, isService: false },
    { pid: 22, parent: 21, isService: false },
  ];
  expect(orphansOf(processes).map(({ pid }) => pid)).toEqual([21, 22]);
});
