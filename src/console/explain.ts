import { judge, sizeOf } from '../judge/judge.ts';
import type { StepResult } from '../judge/judgement.ts';
import type { Task } from '../judge/task.ts';
import { groupBy } from '../model/group.ts';
import type { Request } from '../model/request.ts';
import type { Verdict } from '../model/verdict.ts';

export const MAX_STEPS = 200;

export interface Explanation {
  readonly verdict: Verdict;
  /** The first steps by account, in the order in which the judge reached each. The ssh guard's have no account. */
  readonly places: readonly { readonly account?: string; readonly steps: readonly StepResult[] }[];
  readonly stepCount: number;
}

/** Judges a command for the page "Try a command". */
export const EXPLAIN: Task<Request, Explanation> = {
  name: 'explain',
  sizeOf,
  run(request, policy) {
    const { verdict, steps } = judge(request, policy);
    const places = [...groupBy(steps.slice(0, MAX_STEPS), ({ account }) => [account])].map(([account, own]) => ({
      account: account?.name,
      steps: own.map(({ decision, reason }) => ({ decision, reason })),
    }));
    return { verdict, places, stepCount: steps.length };
  },
};
