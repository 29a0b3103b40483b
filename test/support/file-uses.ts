import { judge } from '../../src/judge/judge.ts';
import { findingsOf } from '../../src/judge/ruling.ts';
import type { FileUse } from '../../src/model/file-use.ts';
import type { Request } from '../../src/model/request.ts';
import { policyWith, requestFor } from './verdicts.ts';

const ASKS = { ask: ['*'], otherwise: 'ask', unreadable: 'ask' };
const POLICY = policyWith([ASKS, { ...ASKS, targets: ['local'] }], { local: { shell: '/bin/bash' } });

/** The listing of a command that asks. On `local` the shell is bash, and on `app` it is not known. */
export function usesOf(command: string, on = 'app', rest: Partial<Request> = {}): readonly FileUse[] {
  const { verdict, asking } = findingsOf(judge(requestFor(on, command, rest), POLICY));
  if (verdict.decision !== 'ask') throw new Error(`${command} does not ask: ${JSON.stringify(verdict.reasons)}`);
  return asking.files;
}
