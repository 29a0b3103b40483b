import type { Request } from '../../../src/model/request.ts';
import type { Verdict } from '../../../src/model/verdict.ts';
import { judge } from '../../../src/judge/judge.ts';
import type { Policy } from '../../../src/policy/policy.ts';
import { requestFor } from '../../support/verdicts.ts';

/** What makes a target one that hopgate dials. */
export const DIALLED = { identityFile: 'key', knownHostsFile: 'known' };

/** All that a verdict says, with a line for each reason: `DECISION CODE [RULE]: MESSAGE | at ... | try ...`. */
export function linesOf({ decision, reasons }: Verdict): string {
  const lines = reasons.map(({ code, rule, message, at, try: instead }) =>
    [
      `${decision} ${code}${rule === undefined ? '' : ` [${rule}]`}: ${message}`,
      ...(at === undefined ? [] : [`at ${at}`]),
      ...(instead === undefined ? [] : [`try ${instead}`]),
    ].join(' | '),
  );
  return lines.join('\n') || decision;
}

export function said(policy: Policy, on: string | undefined, command: string, rest: Partial<Request> = {}): string {
  return linesOf(judge(requestFor(on, command, rest), policy).verdict);
}
