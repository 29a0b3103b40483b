/* The program of a judging thread. It gets text and a policy, and has no private key, log or database. */
import { getHeapStatistics } from 'node:v8';
import { parentPort } from 'node:worker_threads';
import { DIFF, RECORDED_DIFF } from '../approvals/diff.ts';
import { COVERS, FUTILE } from '../approvals/grants.ts';
import { MASK_DETAIL } from '../approvals/masked-detail.ts';
import { EXPLAIN } from '../console/explain.ts';
import { reasonOf } from '../gate/context.ts';
import { HIDE, HIDE_EACH, HIDE_IN_REASONS, MASK, SED_SECRETS } from '../gate/masking.ts';
import { JUDGE } from '../judge/ruling.ts';
import { DESTRUCTIVE_SCRIPT } from '../judge/script-marks.ts';
import type { Task } from '../judge/task.ts';
import type { Reason } from '../model/reasons.ts';
import type { Policy } from '../policy/policy.ts';
import type { FromThread, ToThread } from '../service/tasks/messages.ts';

const TASKS: readonly Task<unknown, unknown>[] = [
  JUDGE,
  MASK,
  HIDE,
  HIDE_EACH,
  HIDE_IN_REASONS,
  SED_SECRETS,
  DESTRUCTIVE_SCRIPT,
  COVERS,
  FUTILE,
  MASK_DETAIL,
  EXPLAIN,
  DIFF,
  RECORDED_DIFF,
];

let policy: Policy | undefined;

function outcomeOf({ task: name, input }: ToThread): { output: unknown } | { reason: Reason } {
  try {
    const task = TASKS.find((each) => each.name === name);
    if (!task || !policy) throw new Error(`the thread cannot do the task ${name}`);
    return { output: task.run(input, policy) };
  } catch (error) {
    return { reason: reasonOf(error) };
  }
}

parentPort?.on('message', (message: ToThread) => {
  policy = message.policy ?? policy;
  const outcome = outcomeOf(message);
  parentPort?.postMessage({ ...outcome, heapBytes: getHeapStatistics().total_heap_size } satisfies FromThread);
});
