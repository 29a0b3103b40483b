import { EXIT } from '../model/exit.ts';
import type { ReasonCode } from '../model/reasons.ts';
import { codeOf, type Fields } from './summary.ts';

/** The reasons of an `end` that say that something broke or went away. Any other is hopgate's refusal. */
const FAULTS: ReadonlySet<string> = new Set<ReasonCode>([
  'target-unreachable',
  'service-unreachable',
  'input-incomplete',
  'internal-error',
  'policy-invalid',
]);

function isRefusedEnd(record: Fields): boolean {
  const code = codeOf(record);
  if (code === '' || FAULTS.has(code) || record.recovered === true) return false;
  // A reload and the end of a grant share this code with a client that left and a gateway that stops.
  return code !== 'session-ended' || (record.exitCode === EXIT.denied && record.clientGone !== true);
}

function isRefusal(record: Fields): boolean {
  switch (record.event) {
    case 'end':
      return isRefusedEnd(record);
    case 'approval':
      return record.action === 'deny';
    case 'query':
      return codeOf(record) !== '';
    case 'login-failed':
      // Any port scanner causes the others.
      return typeof record.agent === 'string';
    default:
      return false;
  }
}

/** The decision that a search finds a record by: its own, or `deny` for a refusal that has no such field. */
export function decisionOf(record: Fields): unknown {
  return isRefusal(record) ? 'deny' : record.decision;
}
