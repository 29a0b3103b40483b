import { awaitsAnswer, detailOf } from '../approvals/approvals.ts';
import { secretSourcesOf } from '../approvals/masked-detail.ts';
import type { ApprovalRequest } from '../approvals/store.ts';
import type { AuditLog } from '../audit/log.ts';
import type { ApprovalRecord } from '../audit/record.ts';
import { reasonOf, record } from '../gate/context.ts';
import { HIDE } from '../gate/masking.ts';
import { newRequestId } from '../gate/request-id.ts';
import type { Reason } from '../model/reasons.ts';
import { visible } from '../model/text.ts';
import { within } from '../model/within.ts';
import { APPROVERS, type Approver } from './approver.ts';
import { approvalsOf, type Answer, type Query } from './commands/command.ts';
import type { Service } from './service.ts';

/* What the acts of approvers share, whether over SSH or in the console. */

export type ApproverContext = Pick<Query<Approver>, 'who' | 'service'>;

/** How long a database that has just failed gets to say whether it took an answer. */
const SECOND_LOOK_MS = 1000;

type FallibleRecord = ApprovalRecord & { action: 'approve' | 'deny' | 'withdraw' | 'reason' | 'lift' | 'undo' };

export function failure(text: string): Answer {
  return { status: 1, stderr: `hopgate: ${visible(text)}\n` };
}

export function told(...sentences: (string | false | undefined)[]): string {
  return sentences.map((sentence) => (sentence ? `${visible(sentence)}\n` : '')).join('');
}

/** A reason may quote the request's secrets, also those of its script, or have one of its own. */
export async function withoutSecrets(
  service: Service,
  reason: string,
  about: ApprovalRequest,
  name = APPROVERS,
): Promise<string> {
  const approvals = approvalsOf(service);
  const { policy } = service;
  // In turn, or an agent's sessions could each have a copy of its longest input in memory.
  const script = await approvals.inTurn(name, async () =>
    (await approvals.store.stdinOf(about.id))?.toString('utf8', 0, policy.limits.scriptBytes),
  );
  const detail = detailOf(about);
  const known = detail.kind === 'action' ? detail.fileSecrets : undefined;
  return service.runTask(HIDE, { text: reason, sources: secretSourcesOf(detail, script), known }, { name, policy });
}

/** Follows the record of an answer or a lift that then did not take effect, under the same `requestId`. */
export function recordFailure(log: AuditLog, entry: FallibleRecord, reason: Reason): void {
  record(log, { ...entry, action: `${entry.action}-failed`, reasons: [reason] });
}

/** Acts only once the record is on disk. If either fails, a record says so: the first may have reached one destination. */
export async function recordFirst<Result>(
  log: AuditLog,
  entry: FallibleRecord,
  act: () => Promise<Result>,
): Promise<Result> {
  try {
    log.write(entry);
    await log.sync();
    return await act();
  } catch (error) {
    recordFailure(log, entry, reasonOf(error));
    throw error;
  }
}

export function idsOf({
  id,
  kind,
}: Pick<ApprovalRequest, 'id' | 'kind'>): Pick<ApprovalRecord, 'approvalId' | 'grantId'> {
  return kind === 'grant' ? { grantId: id } : { approvalId: id };
}

interface Step {
  readonly action: 'approve' | 'deny' | 'withdraw';
  readonly about: ApprovalRequest;
  /** The approver's, masked. */
  readonly reason: string | undefined;
  readonly more?: Pick<ApprovalRecord, 'grantId' | 'repeatSeconds' | 'deniedBy'>;
  /** Resolves to false if it changed nothing. */
  readonly change: (now: number) => Promise<boolean>;
  /** Whether the request has this answer. */
  readonly isIn: (request: ApprovalRequest) => boolean;
}

/** The record comes first: an answer that cannot be recorded is not given. False if the request has closed meanwhile. */
export async function answer(
  { who, service }: ApproverContext,
  { action, about, reason, more, change, isIn }: Step,
): Promise<boolean> {
  const { id, agent, instance } = about;
  const approvals = approvalsOf(service);
  const { log } = service;
  const ids = { ...idsOf(about), ...more };
  const requestId = newRequestId(new Date());
  const entry = { event: 'approval', action, requestId, agent, instance, ...ids, ...who, reason } as const;
  const changeOrFind = (now: number): Promise<boolean> =>
    change(now).catch(async (error: unknown) => {
      // A commit that seemed to fail may have counted.
      const found = await within(SECOND_LOOK_MS, approvals.store.get(id)).catch(() => undefined);
      if (typeof found === 'object' && isIn(found)) return true;
      throw error;
    });
  if (await recordFirst(log, entry, async () => changeOrFind(await approvals.now()))) return true;
  recordFailure(log, entry, { code: 'already-answered', message: `request ${id} was answered or closed meanwhile` });
  return false;
}

/** The answers that are being given, by request, and the lifts. */
const turns = new Map<string | symbol, Promise<unknown>>();

/** Acts with one id take turns, so that the second of two identical ones is seen to be a repeat. */
export function inTurn(id: string | symbol, work: () => Promise<Answer>): Promise<Answer> {
  const turn = (turns.get(id) ?? Promise.resolve()).then(work, work).finally(() => {
    if (turns.get(id) === turn) turns.delete(id);
  });
  turns.set(id, turn);
  return turn;
}

export async function waitingRequests(service: Service): Promise<ApprovalRequest[]> {
  const approvals = approvalsOf(service);
  const open = await approvals.store.list('open', await approvals.now());
  return open.filter((each) => awaitsAnswer(each, service.policy));
}

/** The grant in force for repeats of this request. */
export async function repeatGrantOf(
  service: Service,
  { id, agent }: Pick<ApprovalRequest, 'id' | 'agent'>,
): Promise<ApprovalRequest | undefined> {
  const { store, watch } = approvalsOf(service);
  return (await store.list('granted', watch.now(), agent)).find(({ repeatOf }) => repeatOf === id);
}
