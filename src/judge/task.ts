import type { Policy } from '../policy/policy.ts';

/**
 * Work on an agent's text, such as judging or masking it. The agent chooses how long that takes, so `serve` does it in
 * another thread. The input and the output are therefore plain data, and `run` is pure.
 */
export interface Task<Input, Output> {
  readonly name: string;
  /** The task finishes a request that has been judged. It goes first, and is done even if the budget is spent. */
  readonly isOwed?: true;
  /** In characters. */
  sizeOf(input: Input): number;
  run(input: Input, policy: Policy): Output;
}

/** For whom a task is done. */
export interface TaskOwner {
  /** The agent, or the approver, whose turn and budget the task uses. */
  readonly name: string;
  readonly policy: Policy;
  /** The task may not be put off by the agent's later ones, even by those that are owed. */
  readonly goesFirst?: boolean;
  /** Aborts when the result is no longer wanted. */
  readonly cancelled?: AbortSignal;
}

/** Rejects with a Refusal if a limit is passed. */
export type RunTask = <Input, Output>(task: Task<Input, Output>, input: Input, owner: TaskOwner) => Promise<Output>;

export function lengthOf(...texts: readonly (string | undefined)[]): number {
  return texts.reduce((sum, text) => sum + (text?.length ?? 0), 0);
}
