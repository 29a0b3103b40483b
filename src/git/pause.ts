import { setImmediate } from 'node:timers/promises';

const SLICE_MS = 1;
let sliceEnds = 0;

/** Awaited in every loop whose length a push sets, so that other requests are served in between. */
export async function pause(): Promise<void> {
  if (performance.now() < sliceEnds) return;
  await setImmediate();
  sliceEnds = performance.now() + SLICE_MS;
}
