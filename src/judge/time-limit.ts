/* The deadline in a process that serves one request, and so needs no other thread. */
import { Script } from 'node:vm';
import { Refusal } from '../model/reasons.ts';
import type { Request } from '../model/request.ts';
import type { Policy } from '../policy/policy.ts';
import { judge, sizeOf } from './judge.ts';
import type { Judgement } from './judgement.ts';
import type { RunTask } from './task.ts';

/** Shorter text takes a second at most, and is spared the thread that watches the clock. */
export const WATCHED_FROM = 4096;

export function tookTooLong(seconds: number): Refusal {
  return new Refusal('limit-exceeded', `judging the text took longer than ${seconds} seconds (limits.judgeSeconds)`);
}

/** Running a script is the only way that Node offers to interrupt code that never yields. */
export function within<Result>(seconds: number, work: () => Result): Result {
  try {
    return new Script('work()').runInNewContext({ work }, { timeout: seconds * 1000 }) as Result;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'ERR_SCRIPT_EXECUTION_TIMEOUT') throw error;
    throw tookTooLong(seconds);
  }
}

/** Judging is meant to take linear time. This is for the input, if there is one, on which the parser does not. */
function inTime<Result>(size: number, { limits }: Policy, work: () => Result): Result {
  return size < WATCHED_FROM ? work() : within(limits.judgeSeconds, work);
}

export function judgeInTime(request: Request, policy: Policy): Judgement {
  return inTime(sizeOf(request), policy, () => judge(request, policy));
}

export const runInThisThread: RunTask = (task, input, { policy }) =>
  new Promise((resolve) => {
    resolve(inTime(task.sizeOf(input), policy, () => task.run(input, policy)));
  });
