import { setTimeout as sleep } from 'node:timers/promises';

/** A timer fires at once if it is set for longer. */
const MAX_SLEEP_MS = 2 ** 31 - 1;

/** Lets a loop sleep until something happens. A ring that comes while the loop is awake ends its next sleep at once. */
export class Alarm {
  #rung = new AbortController();

  readonly ring = (): void => {
    this.#rung.abort();
  };

  async sleep(ms: number, cancelled: AbortSignal): Promise<void> {
    const { signal } = this.#rung;
    cancelled.addEventListener('abort', this.ring);
    if (!signal.aborted && !cancelled.aborted)
      await sleep(Math.max(1, Math.min(Math.ceil(ms), MAX_SLEEP_MS)), undefined, { signal }).catch(() => undefined);
    cancelled.removeEventListener('abort', this.ring);
    if (signal.aborted) this.#rung = new AbortController();
  }
}
