import type { Reason } from './reasons.ts';
import { formatFailure, formatReasons, formatRefusal } from './report.ts';
import type { RunResult } from './run-result.ts';
import type { Verdict } from './verdict.ts';

/** What became of a request at the gate. */
export type Outcome =
  /** It was denied, or waits for approval. */
  | { readonly kind: 'refused'; readonly requestId: string; readonly verdict: Verdict; readonly exitCode: number }
  /** It ran, or was stopped. `unrecorded` says why the end record could not be written. */
  | { readonly kind: 'ended'; readonly requestId: string; readonly result: RunResult; readonly unrecorded?: Reason };

/** What a door tells its client at the end. */
export interface Reply {
  readonly result: RunResult;
  readonly stderr: string;
}

export function exitWith(code: number, stderr = ''): Reply {
  return { result: { kind: 'exit', code }, stderr };
}

export function replyTo(outcome: Outcome): Reply {
  switch (outcome.kind) {
    case 'refused':
      return exitWith(outcome.exitCode, formatRefusal(outcome.verdict, outcome.requestId));
    case 'ended': {
      const { requestId, result, unrecorded } = outcome;
      const failure = result.kind === 'failure' ? formatFailure(result, requestId) : '';
      // Without an end record the command's own status still stands, since 74 would invite a retry.
      return { result, stderr: formatReasons(unrecorded ? [unrecorded] : []) + failure };
    }
  }
}
