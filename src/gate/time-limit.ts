import { Script } from 'node:vm';
import { judge } from '../judge/judge.ts';
import type { Judgement } from '../judge/judgement.ts';
import { Refusal } from '../model/reasons.ts';
import type { Request } from '../model/request.ts';
import type { Policy } from '../policy/policy.ts';

/** Shorter text cannot take long, and is spared the thread that watches the clock. */
export const WATCHED_FROM = 4096;

/** Judging is meant to take linear time. This is for the input, if there is one, on which the parser does not. */
export function judgeInTime(request: Request, policy: Policy, ownFiles: readonly string[]): Judgement {
  const { action, stdin } = request;
  const length =
    (action.kind === 'exec' ? action.command.length : 0) + (stdin.kind === 'script' ? stdin.text.length : 0);
  const work = (): Judgement => judge(request, policy, ownFiles);
  return length < WATCHED_FROM ? work() : within(policy.limits.judgeSeconds, work);
}

/** Running a script is the only way that Node offers to interrupt code that never yields. */
export function within<Result>(seconds: number, work: () => Result): Result {
  try {
    return new Script('work()').runInNewContext({ work }, { timeout: seconds * 1000 }) as Result;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'ERR_SCRIPT_EXECUTION_TIMEOUT') throw error;
    throw new Refusal('limit-exceeded', `judging the text took longer than ${seconds} seconds (limits.judgeSeconds)`);
  }
}
