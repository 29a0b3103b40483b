import type { Reason } from './reasons.ts';

/** From the most lenient to the strictest. */
export const DECISIONS = ['allow', 'ask', 'deny'] as const;

export type Decision = (typeof DECISIONS)[number];

export function stricter(a: Decision, b: Decision): Decision {
  return DECISIONS.indexOf(b) > DECISIONS.indexOf(a) ? b : a;
}

/** One ssh connection that a request would make. User and port are present where stated, or where hopgate dials. */
export interface Hop {
  readonly host: string;
  readonly user?: string;
  readonly port?: number;
}

export interface Verdict {
  readonly decision: Decision;
  /** The stricter decision that it would be if no rule observed. */
  readonly observed?: Decision;
  readonly hops: readonly Hop[];
  /** By a nested hop's index in `hops`: the name of its target, where it fits exactly one. */
  readonly hopTargets?: Readonly<Record<number, string>>;
  /** The reasons for this decision; milder findings are left out. */
  readonly reasons: readonly Reason[];
}

export function denial(reason: Reason): Verdict {
  return { decision: 'deny', hops: [], reasons: [reason] };
}
