/* What the service and a judging thread say to each other. */
import type { Reason } from '../../model/reasons.ts';
import type { Policy } from '../../policy/policy.ts';

export interface ToThread {
  readonly task: string;
  readonly input: unknown;
  /** Absent if the thread already has this policy. */
  readonly policy?: Policy;
}

export type FromThread = { readonly heapBytes: number } & ({ readonly output: unknown } | { readonly reason: Reason });
