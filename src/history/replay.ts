import type { Entry, FileRecord } from '../audit/record.ts';
import type { Reason } from '../model/reasons.ts';
import type { Decision } from '../model/verdict.ts';
import type { Policy } from '../policy/policy.ts';
import { pathRules, toBytes, type Access, type PathRules } from '../policy/file-scope.ts';
import { answerOf, firstRecords, judgeAgain, type PastRecord } from './rejudge.ts';

/** A past request, or one file of a past transfer, that a policy answers differently. */
export interface Change {
  readonly time: string;
  readonly requestId: string;
  readonly agent: string | null;
  readonly target?: string;
  readonly command: string;
  /** The command was judged with masks in place of its secrets. */
  readonly masked?: true;
  readonly was: Decision;
  readonly now: Decision;
  readonly reasons: readonly Reason[];
}

/** The operations that one entry of `files` decides. */
const ACCESS = new Map<string, Access>([
  ['read', 'read'],
  ['open-read', 'read'],
  ['write', 'write'],
  ['open-write', 'write'],
  ['delete', 'delete'],
]);

function commandOf({ command, subsystem, script, updates = [] }: PastRecord): string {
  const refs = updates.map(({ change, ref }) => ` [${change} ${ref}]`).join('');
  return `${command ?? subsystem ?? '(a login shell)'}${refs}${script === undefined ? '' : ` <<< ${script}`}`;
}

/** Takes the records of a log in order, and judges each request under a policy. */
export class Replay {
  readonly counts = { replayed: 0, changed: 0, skipped: 0 };
  readonly #policy: Policy;
  readonly #isFirst = firstRecords();
  readonly #transfers = new Map<string, { readonly rules: PathRules; readonly target?: string }>();

  constructor(policy: Policy) {
    this.#policy = policy;
  }

  take(entry: Entry): Change | undefined {
    if (entry.event === 'end') this.#transfers.delete(entry.requestId);
    const change =
      entry.event === 'decision' ? this.#request(entry) : entry.event === 'file' ? this.#file(entry) : undefined;
    if (!change || change.was === change.now) return undefined;
    this.counts.changed++;
    return change;
  }

  #request(record: PastRecord): Change | undefined {
    if (!this.#isFirst(record)) return undefined;
    const judgement = judgeAgain(record, this.#policy);
    this.counts[judgement ? 'replayed' : 'skipped']++;
    if (!judgement) return undefined;
    const { time, requestId, agent, target } = record;
    const { decision: now, reasons } = judgement.verdict;
    const scope = judgement.plan?.kind === 'transfer' ? judgement.plan.scope : undefined;
    if (scope && record.decision === 'allow' && now !== 'deny')
      this.#transfers.set(requestId, { rules: pathRules(scope), target });
    const masked = record.commandHmac === undefined ? undefined : true;
    return { time, requestId, agent, target, command: commandOf(record), masked, was: answerOf(record), now, reasons };
  }

  #file(record: FileRecord & { readonly time: string }): Change | undefined {
    const { time, requestId, agent, operation, path, decision: was } = record;
    const [transfer, access] = [this.#transfers.get(requestId), ACCESS.get(operation)];
    // A failure repeats an operation that has its own record.
    if (record.error !== undefined) return undefined;
    if (!transfer || !access || record.reasons?.some(({ code }) => code !== 'file-denied')) return undefined;
    const reason = transfer.rules.refuses(access, toBytes(path));
    const [now, reasons] = reason ? (['deny', [reason]] as const) : (['allow', []] as const);
    return { time, requestId, agent, target: transfer.target, command: `${access} ${path}`, was, now, reasons };
  }
}
