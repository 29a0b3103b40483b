import { syncBuiltinESMExports } from 'node:module';
import timers from 'node:timers/promises';
import { onTestFinished, vi } from 'vitest';

/** What happens while the code under test sleeps. With `pass` it lets more time go by. */
export type Meanwhile = (pass: (ms: number) => void) => unknown;

const MAX_SLEEPS = 500;

/** Stops the date at this time until the test ends. The monotonic clock stops too, or the date would seem to go back. */
export function setDate(time: number): void {
  if (!vi.getMockedSystemTime()) {
    const stopped = vi.spyOn(performance, 'now').mockReturnValue(Math.ceil(performance.now()));
    onTestFinished(() => {
      stopped.mockRestore();
      vi.useRealTimers();
    });
  }
  vi.setSystemTime(time);
}

/** Does the work with clocks that move only when it sleeps, and sleeps that take no time. What happens meanwhile can end one. */
export async function withoutWaiting<Result>(
  work: () => Promise<Result>,
  meanwhile?: Meanwhile,
): Promise<{ result: Result; sleptMs: number }> {
  const realSleep = timers.setTimeout;
  const install = (setTimeout: unknown): void => {
    Object.assign(timers, { setTimeout });
    syncBuiltinESMExports();
  };
  let [sleptMs, sleeps] = [0, 0];
  const pass = (ms: number): void => {
    sleptMs += ms;
    vi.setSystemTime(Date.now() + ms);
    vi.spyOn(performance, 'now').mockReturnValue(performance.now() + ms);
  };
  const sleep = async (ms: number, _: unknown, { signal }: { signal?: AbortSignal } = {}): Promise<void> => {
    if (++sleeps > MAX_SLEEPS) throw new Error('it would wait for ever');
    await meanwhile?.(pass);
    if (!signal?.aborted) pass(ms);
  };
  setDate(Date.now());
  install(sleep);
  try {
    return { result: await work(), sleptMs };
  } finally {
    install(realSleep);
  }
}

/** For a `Meanwhile` that happens during the first sleep only. */
export function once(event: Meanwhile): Meanwhile {
  let happened = false;
  return (pass) => {
    if (happened) return undefined;
    happened = true;
    return event(pass);
  };
}
