import { syncBuiltinESMExports } from 'node:module';
import timers from 'node:timers/promises';
import { onTestFinished, vi } from 'vitest';

/** What happens while the code under test sleeps. With `pass` it lets more time go by. */
export type Meanwhile = (pass: (ms: number) => void) => unknown;

const MAX_SLEEPS = 500;

/** Stops the date at this time, until the test ends. */
export function setDate(time: number): void {
  onTestFinished(() => void vi.useRealTimers());
  vi.setSystemTime(time);
}

/** Does the work with clocks that move only when it sleeps, and sleeps that take no time. */
export async function withoutWaiting<Result>(
  work: () => Promise<Result>,
  meanwhile?: Meanwhile,
): Promise<{ result: Result; sleptMs: number }> {
  const [realSleep, realNow] = [timers.setTimeout, performance.now.bind(performance)];
  const install = (setTimeout: unknown, now: () => number): void => {
    Object.assign(timers, { setTimeout });
    Object.assign(performance, { now });
    syncBuiltinESMExports();
  };
  const start = Math.ceil(realNow());
  let [sleptMs, sleeps] = [0, 0];
  const pass = (ms: number): void => {
    sleptMs += ms;
    vi.setSystemTime(Date.now() + ms);
  };
  const sleep = async (ms: number): Promise<void> => {
    if (++sleeps > MAX_SLEEPS) throw new Error('it would wait for ever');
    pass(ms);
    await meanwhile?.(pass);
  };
  setDate(Date.now());
  install(sleep, () => start + sleptMs);
  try {
    return { result: await work(), sleptMs };
  } finally {
    install(realSleep, realNow);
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
