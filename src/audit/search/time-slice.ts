import { setImmediate } from 'node:timers/promises';

const SLICE_MS = 2;

/**
 * Cuts long work into time slices, since live sessions share the event loop: `if (timeSlice.expired) await timeSlice.next()`.
 */
export class TimeSlice {
  #began = performance.now();

  get expired(): boolean {
    return performance.now() - this.#began > SLICE_MS;
  }

  async next(): Promise<void> {
    await setImmediate();
    this.#began = performance.now();
  }
}
