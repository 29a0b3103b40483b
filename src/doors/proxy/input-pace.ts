import { setTimeout as sleep } from 'node:timers/promises';
import { RateBudget } from '../../model/rate-budget.ts';

/** Decrypting takes the event loop's time, and an agent whose input is refused can offer it again at once. */
const RATE = { amount: 32 * 1024 * 1024, seconds: 2 };

/** So much of each input never waits. */
const UNPACED_BYTES = 64 * 1024;

const read = new RateBudget(() => RATE);

/** Call it for each chunk of a script or of input to approve. While it waits, the channel's window holds the client back. */
export async function paceInput(agent: string, bytes: number, soFar: number, signal: AbortSignal): Promise<void> {
  read.spend(agent, bytes);
  const seconds = soFar > UNPACED_BYTES ? read.waitSeconds(agent) : 0;
  if (seconds > 0) await sleep(seconds * 1000, undefined, { signal }).catch(() => undefined);
}
