/** Node fires a longer timer at once. */
const MAX_TIMER_MS = 2 ** 31 - 1;

/** A timer for a limit of the policy, which may be any size. It does not keep the process alive. */
export function afterSeconds(seconds: number, callback: () => void): NodeJS.Timeout {
  return setTimeout(callback, Math.min(seconds * 1000, MAX_TIMER_MS)).unref();
}
