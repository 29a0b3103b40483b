import { idOf, nameOfScope, type Revocation } from '../approvals/revocation.ts';
import type { ApprovalRequest, Scope, Store } from '../approvals/store.ts';
import type { ApprovalRecord } from '../audit/record.ts';
import { reasonOf } from '../gate/context.ts';
import { isRequestId, newRequestId } from '../gate/request-id.ts';
import { Refusal } from '../model/reasons.ts';
import { within } from '../model/within.ts';
import {
  failure,
  idsOf,
  inTurn,
  repeatGrantOf,
  told,
  recordFailure,
  recordFirst,
  type ApproverContext,
} from './approver-actions.ts';
import { approvalsOf, type Answer } from './commands/command.ts';
import type { Service } from './service.ts';

/* `revoke` and `lift`, whether over SSH or in the console. */

/** How long `revoke` waits, in all, to be able to say that nothing is left to do. */
const ANSWER_MS = 500;
/** How much of that may go to asking the database about an id. */
const LOOKUP_MS = 250;

type Revoked = Pick<Revocation, 'agent' | 'instance' | 'request'>;

/** What a record says of the thing that is revoked. */
type Subject = Pick<ApprovalRecord, 'agent' | 'instance' | 'grantId' | 'approvalId'>;

function answerWith(...sentences: (string | false | undefined)[]): Answer {
  return { stdout: told(...sentences) };
}

function whatIsLeft(service: Service, revocation: Revocation): (string | false)[] {
  const { saved, stored, recorded } = approvalsOf(service).revocations.progressOf(revocation);
  const { saving, storing, recording } = service.revocationKeeper;
  const why = ({ failure: text }: typeof saving): string => text ?? 'no answer so far';
  return [
    !stored && `Not yet stored in the database, so no other gateway knows of it: ${why(storing)}`,
    !stored && !saved && `Not yet saved on this gateway's disk either, so a restart would lose it: ${why(saving)}`,
    !recorded && `Not yet recorded in the audit log: ${why(recording)}`,
    !(stored && recorded) && 'It is in force at this gateway, which does the rest as soon as it can.',
  ];
}

/** Stops what is revoked, and waits a little for what is owed. Resolves to the doubts about commands that may still run. */
async function settle(service: Service, what: Revoked, waitMs: number): Promise<string[]> {
  service.stopRevoked();
  const [doubts] = await Promise.all([
    service.stops.report(what, waitMs),
    within(waitMs, service.revocationKeeper.settle()),
  ]);
  return doubts;
}

/** The revocation is in force, and its sessions are stopped, before this function first waits. */
async function take(
  { who, service }: ApproverContext,
  what: Revoked,
  subject: Subject,
  waitMs: number,
): Promise<(string | false)[]> {
  const now = new Date();
  const id = newRequestId(now);
  const revocation = { id, ...what, by: who.approver, at: now.getTime() };
  approvalsOf(service).revocations.take(revocation, {
    event: 'approval',
    action: 'revoke',
    requestId: id,
    ...subject,
    ...who,
    revocationIds: [id],
    revokedAt: now.toISOString(),
  });
  const doubts = await settle(service, what, waitMs);
  return [`Revoked ${nameOfScope(what)}.`, ...whatIsLeft(service, revocation), ...doubts];
}

/** A grant that something runs under is known without the database. `late` if the database cannot say. */
async function lookUp(
  service: Service,
  id: string,
): Promise<Pick<ApprovalRequest, 'agent' | 'instance' | 'kind' | 'state' | 'repeatOf'> | 'late' | undefined> {
  const { store } = approvalsOf(service);
  const caller = service.requests.find(({ permit }) => permit?.grantId === id)?.permit?.request.caller;
  if (caller) return { ...caller, kind: 'grant', state: 'granted' };
  return within(LOOKUP_MS, store.get(id)).catch(() => 'late' as const);
}

async function revokeRequest(actor: ApproverContext, id: string): Promise<Answer> {
  const { service } = actor;
  const what = { agent: '', request: id };
  if (approvalsOf(service).revocations.ofRequest(id)) return failure(`${id} is not in force`);
  const found = await lookUp(service, id);
  if (found === undefined) return failure(`there is no agent or grant ${id}`);
  if (approvalsOf(service).revocations.ofRequest(id)) return failure(`${id} is not in force`);
  if (found === 'late') {
    const outcome = await take(actor, what, { agent: null, grantId: id }, ANSWER_MS - LOOKUP_MS);
    return answerWith(...outcome, 'The database did not say whether there is such a grant, so check the id.');
  }
  const { agent, instance, kind, state, repeatOf } = found;
  // An approver may well give the id that they approved with `--for`.
  const repeats = state === 'spent' ? await repeatGrantOf(service, { id, agent }) : undefined;
  if (repeats) return revokeRequest(actor, repeats.id);
  if (state !== 'open' && state !== 'granted') return failure(`${id} is not in force`);
  const subject = { agent, instance, ...idsOf({ id, kind }) };
  const [outcome, shown] = await Promise.all([
    take(actor, what, subject, ANSWER_MS),
    repeatOf === undefined ? undefined : lookUp(service, repeatOf),
  ]);
  const isUnused = typeof shown === 'object' && shown.state === 'open';
  return answerWith(...outcome, isUnused && `Request ${repeatOf} can still run once; "deny ${repeatOf}" stops it.`);
}

/** What the database has of each one's lift. Empty if it does not say in time. */
async function liftsOf(
  service: Service,
  revocations: readonly Revocation[],
): Promise<Awaited<ReturnType<Store['liftOf']>>[]> {
  const lifts = Promise.all(revocations.map((each) => approvalsOf(service).store.liftOf(each)));
  const found = await within(LOOKUP_MS, lifts).catch(() => 'late' as const);
  return found === 'late' ? [] : found;
}

/**
 * Another gateway may have lifted a stored revocation without this one knowing yet. So a repeat is told from a new
 * revocation only if the database has no lift, not even a prepared one. In doubt the agent is revoked anew.
 */
async function revokeAgent(actor: ApproverContext, scope: Scope): Promise<Answer> {
  const { service } = actor;
  const { revocations } = approvalsOf(service);
  const before = revocations.ofScope(scope)[0];
  if (!before) return answerWith(...(await take(actor, scope, scope, ANSWER_MS)));
  const waitMs = ANSWER_MS - LOOKUP_MS;
  const stands = !revocations.progressOf(before).stored || (await liftsOf(service, [before])).includes(undefined);
  if (!stands || revocations.ofScope(scope).length === 0)
    return answerWith(...(await take(actor, scope, scope, waitMs)));
  const doubts = await settle(service, scope, waitMs);
  const repeat = `${nameOfScope(scope)} is already revoked, by ${before.by}. Nothing has changed.`;
  return answerWith(repeat, ...whatIsLeft(service, before), ...doubts);
}

/** Any approver may revoke. It takes effect here whatever the database, the disk and the log do. */
export async function revoke(actor: ApproverContext, { agent, instance }: Scope): Promise<Answer> {
  if (actor.service.policy.agents.has(agent)) return revokeAgent(actor, { agent, instance });
  const id = agent.toUpperCase();
  return isRequestId(id) ? revokeRequest(actor, id) : failure(`there is no agent or grant ${agent}`);
}

/** The lift is stored as prepared, then recorded, and only then counts. */
async function liftNow({ who, service }: ApproverContext, scope: Scope): Promise<Answer> {
  const { revocations, store } = approvalsOf(service);
  const { saving, storing, recording } = service.revocationKeeper;
  await revocations.refresh(store);
  // A revocation must have made its agent's requests void before it is lifted.
  await revocations.reconcile(store);
  const ended = revocations.ofScope(scope).filter((each) => revocations.progressOf(each).stored);
  if (ended.length === 0) return failure(`${nameOfScope(scope)} is not revoked`);
  const lifted = { by: who.approver, at: Date.now() };
  await store.prepareLift(ended, lifted);
  // The revocation's own record comes first.
  await recording.run();

  const { log } = service;
  const requestId = newRequestId(new Date());
  const entry = {
    event: 'approval',
    action: 'lift',
    requestId,
    ...scope,
    ...who,
    revocationIds: ended.map(idOf),
  } as const;
  await recordFirst(log, entry, () => Promise.resolve());

  revocations.markLifted(ended, lifted);
  await Promise.all([storing.run(), saving.run()]);
  // Two gateways may both have got this far. The lift that the database took first is the one that counts.
  const first = storing.failure ? [] : await liftsOf(service, ended);
  if (first.length > 0 && first.every((each) => each?.counts && (each.by !== lifted.by || each.at !== lifted.at))) {
    const message = `${nameOfScope(scope)} has just been lifted at another gateway`;
    recordFailure(log, entry, { code: 'already-answered', message });
    return failure(message);
  }
  const still = revocations.covering(scope);
  return answerWith(
    `Lifted the revocation of ${nameOfScope(scope)}.`,
    storing.failure && `Other gateways will learn of it once the database is back: ${storing.failure}`,
    still && `${nameOfScope(still)} is still revoked, by ${still.by}.`,
  );
}

/** Lifts take turns, so that the second of two identical ones finds nothing to lift. */
const LIFTS = Symbol('lifts');

export function lift(actor: ApproverContext, scope: Scope): Promise<Answer> {
  return inTurn(LIFTS, () => liftNow(actor, scope)).catch((error: unknown) => {
    const { code, message, ...detail } = reasonOf(error);
    throw new Refusal(code, `nothing was lifted: ${message}`, detail);
  });
}
