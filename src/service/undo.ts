import { mayAnswer, describeRequirements } from '../approvals/quorum.ts';
import type { UndoEntry } from '../approvals/store.ts';
import { describeUndo, oldContentOf, type OldContent } from '../approvals/undo.ts';
import type { ApprovalRecord } from '../audit/record.ts';
import { FilePermit } from '../gate/file-permit.ts';
import { newRequestId } from '../gate/request-id.ts';
import { accountName, type RemoteLocation } from '../judge/plan.ts';
import { Refusal, shorten } from '../model/reasons.ts';
import { messageOf, visible } from '../model/text.ts';
import { hostMatches } from '../policy/accounts.ts';
import { showPath } from '../policy/file-scope.ts';
import { EXITS, restoreScript, UNCHANGED, UNDONE } from '../run/restore-script.ts';
import { hideSecrets } from '../secrets/hide.ts';
import { fingerprintOf } from '../ssh/keys/public-key.ts';
import { failure, inTurn, recordFailure, recordFirst, type ApproverContext } from './approver-actions.ts';
import { APPROVERS } from './approver.ts';
import { approvalsOf, type Answer } from './commands/command.ts';
import type { Service } from './service.ts';

/* An approver puts back what an edit replaced. Each function may throw a Refusal. */

/** How long the target gets, and how much it may print. */
const BOUNDS = { seconds: 60, outputBytes: 1024 * 1024 };

/** Of what the target says about a failure, this much is passed on. */
const MAX_SAID = 8192;

async function whyNoEdit(service: Service, id: string): Promise<string> {
  const request = await approvalsOf(service).store.get(id);
  if (!request) return `there is no request ${id} that was approved, or that edited a file under a grant`;
  if (request.kind === 'grant')
    return `${id} is a grant: give the id of a request that ran under it, as changes lists it`;
  if (request.state !== 'spent') return `request ${id} never ran, so there is nothing to undo`;
  return `request ${id} is not an edit whose old content was kept: it is still running, edited no file, or has an edit record that says why`;
}

interface Undoable {
  readonly entry: UndoEntry & { readonly state: 'kept' | 'begun' };
  readonly old: OldContent;
}

/** The edit, if its old content is kept and this approver could have answered its request. */
async function undoable({ who, service }: ApproverContext, id: string): Promise<Undoable | Answer> {
  const approvals = approvalsOf(service);
  const entry = await approvals.store.undoEntry(id, await approvals.now());
  if (!entry) return failure(await whyNoEdit(service, id));
  const { state } = entry;
  if (state !== 'kept' && state !== 'begun') return failure(`the edit of request ${id} ${describeUndo(entry)}`);
  const old = await oldContentOf(approvals, entry.requestId);
  if (!old) return failure(`the old content of request ${id} is no longer stored`);
  if (mayAnswer(who.approver, old.requirements)) return { entry: { ...entry, state }, old };
  throw new Refusal('not-approver', `request ${id} needed ${describeRequirements(old.requirements)}`);
}

function recordOf<Action extends ApprovalRecord['action']>(
  { who }: ApproverContext,
  action: Action,
  { entry, old }: Undoable,
): ApprovalRecord & { action: Action } {
  const { agent, instance, target, files } = old;
  const about = { agent, instance, target, approvalId: entry.approvalId, undoes: entry.requestId };
  const paths = files.map(({ real }) => hideSecrets(showPath(real)));
  return { event: 'approval', action, requestId: newRequestId(new Date()), ...about, paths, ...who };
}

/** Where the edit was made, or why the service cannot go there. */
function placeOf({ policy, settings }: Service, old: OldContent): RemoteLocation | string {
  // Only a wrapper has said what `local` was and what its files held, and the service's own account is another.
  if (!old.login) return 'the edit was made on local, where the service cannot act as the account';
  const { host, user } = old.login;
  const target = policy.targets.get(old.target);
  if (!target) return `the policy no longer has the target ${old.target}`;
  const place = { kind: 'remote', target, host, user } as const;
  if (!hostMatches(target.host, host) || !target.users.includes(user) || accountName(place) !== old.account)
    return `the target ${old.target} no longer means ${old.account}`;
  if (target.identityFile === undefined) return `the service has no key for ${old.target}`;
  if (target.forceCommand) return `${old.target} has a forced command (forceCommand)`;
  const hostKeys = settings.upstream.hostKeysOf(target, host).map(fingerprintOf);
  return hostKeys.every((key) => old.hostKeys.includes(key))
    ? place
    : `the target ${old.target} now has another host key`;
}

interface Outcome {
  readonly result: 'undone' | 'undo-refused' | 'undo-incomplete';
  /** Sentences about each file that was put back, and about the failure. */
  readonly said: readonly string[];
}

async function restore(service: Service, place: RemoteLocation, { entry, old }: Undoable): Promise<Outcome> {
  const job = { kind: 'restore', files: old.files, resumes: entry.state === 'begun', ...BOUNDS } as const;
  const permit = new FilePermit({ job, place, agent: APPROVERS, env: {}, local: service.policy.local });
  // It goes on if the approver hangs up.
  const timeout = AbortSignal.timeout(BOUNDS.seconds * 1000);
  const unknown = (cause: string): Outcome => {
    const paths = old.files.map(({ real }) => showPath(real)).join(', ');
    return { result: 'undo-incomplete', said: [`${cause}, so any of these may be cut short: ${paths}.`] };
  };
  try {
    const { status, stdout, stderr } = await service.settings.upstream.runFileJob(permit, timeout);
    const lines = stdout.toString().split('\n');
    const done = lines.filter((line) => /^(?:Put back|Removed) /.test(line)).slice(0, old.files.length);
    if (status === EXITS.undone && lines.includes(UNDONE)) return { result: 'undone', said: done };
    // The account's start-up files may have printed before the script.
    const last = stderr.toString().trim().split('\n').slice(-2);
    if (status === EXITS.unchanged && last[1] === UNCHANGED) return { result: 'undo-refused', said: last };
    if (status === EXITS.incomplete) return { result: 'undo-incomplete', said: [...done, ...last.slice(-1)] };
    return unknown(`the session on ${old.target} ended early (${last.at(-1) || 'with no message'})`);
  } catch (error) {
    // A refusal comes before anything is sent.
    if (error instanceof Refusal) return { result: 'undo-refused', said: [`${error.message}.`, UNCHANGED] };
    return unknown(timeout.aborted ? `${old.target} took more than ${BOUNDS.seconds} seconds` : messageOf(error));
  }
}

async function undoNow(actor: ApproverContext, id: string): Promise<Answer> {
  const { service } = actor;
  const { store } = approvalsOf(service);
  const edit = await undoable(actor, id);
  if (!('old' in edit)) return edit;
  const { entry, old } = edit;
  const place = placeOf(service, old);
  if (typeof place === 'string')
    return failure(`${place}. ${UNCHANGED} Pipe the output of "undo ${id} --script" to sh as ${old.account}`);

  const { log } = service;
  const record = recordOf(actor, 'undo', edit);
  // From here on, whatever becomes of this gateway, the next undo may find a part done.
  await recordFirst(log, record, () => store.setUndoState(entry.requestId, 'begun'));
  const { result, said } = await restore(service, place, edit);
  const message = shorten(said.join(' '), MAX_SAID);
  if (result !== 'undone') recordFailure(log, record, { code: result, message: hideSecrets(message) });
  const state = ({ undone: 'undone', 'undo-refused': entry.state, 'undo-incomplete': 'begun' } as const)[result];
  // If the database fails now, the state stays `begun`, and a second undo finds its work done.
  await store.setUndoState(entry.requestId, state).catch(() => undefined);
  if (result === 'undone')
    return {
      stdout: [...said, `Undone: request ${id}, on ${old.target}.`].map((line) => `${visible(line)}\n`).join(''),
    };
  const next =
    state === 'begun' ? ` The undo is incomplete. The old content is still kept, and "undo ${id}" goes on.` : '';
  return failure(message + next);
}

/** `id` is that of the approval, or of the request that ran. */
export async function undo(actor: ApproverContext, id: string): Promise<Answer> {
  const { store, watch } = approvalsOf(actor.service);
  const entry = await store.undoEntry(id, watch.now());
  return inTurn(entry?.requestId ?? id, () => undoNow(actor, id));
}

/** For where the service cannot act. It never learns whether the script was run, so the old content stays kept. */
export async function undoScript(actor: ApproverContext, id: string): Promise<Answer> {
  const edit = await undoable(actor, id);
  if (!('old' in edit)) return edit;
  const { entry, old } = edit;
  const { log } = actor.service;
  log.write(recordOf(actor, 'undo-script', edit));
  await log.sync();
  const head = `# Undoes the edits of request ${id}. Pipe it to sh as ${visible(old.account)}.
# If it stops part of the way, mend the cause and pipe it to: sh -s resume\n`;
  return { pieces: [head, restoreScript(old.files, entry.state === 'begun')] };
}
