import { setImmediate } from 'node:timers/promises';

const TURN_MS = 2;

/**
 * Cuts long work into time slices, since live sessions share the event loop: `if (slice.expired) await slice.next()`.
 */
export class Pace {
  #began = performance.now();

  get due(): boolean {
    return performance.now() - this.#began > TURN_MS;
  }

  async rest(): Promise<void> {
    await setImmediate();
    this.#began = performance.now();
  }
}
