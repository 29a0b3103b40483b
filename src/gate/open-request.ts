/* Finds or makes the request that an approver answers, and binds it to the files that it names. */
import { setTimeout as sleep } from 'node:timers/promises';
import { describeAction, type ActionDetail } from '../approvals/action.ts';
import type { Approvals } from '../approvals/approvals.ts';
import type { FilePreview } from '../approvals/preview.ts';
import { isApproved } from '../approvals/quorum.ts';
import { repeatDigest } from '../approvals/repeats.ts';
import { keptPreviews } from '../approvals/shown-files.ts';
import { FILES_CHANGED, type ApprovalRequest } from '../approvals/store.ts';
import type { Ruling } from '../judge/ruling.ts';
import { DESTRUCTIVE_SCRIPT } from '../judge/script-marks.ts';
import { marksWhere, type Mark } from '../model/marks.ts';
import { Refusal } from '../model/reasons.ts';
import { maskedAgentReason } from './agent-reason.ts';
import type { GateContext } from './context.ts';
import { expectEdits } from './edit-results.ts';
import { digestsOf } from './held-input.ts';
import type { Waiting } from './incoming-request.ts';
import { SED_SECRETS } from './masking.ts';
import { previewsOf, textOf } from './preview.ts';
import { sourceOf } from './records.ts';
import { newRequestId } from './request-id.ts';
import type { RequestState } from './request-state.ts';
import { ownerOf } from './rule-on.ts';
import { boundDigest, byFile, editsIn, inFileTurn, takeSnapshot, type Snapshot } from './snapshot.ts';
import { targetFiles } from './target-files.ts';

/** How long a preview is kept if its request never appears. */
const ORPHAN_MS = 5 * 60 * 1000;

/** The time for storing the previews, after that for sed is up. */
const STORING_MS = 1000;

export interface Hold {
  readonly state: RequestState;
  readonly gate: GateContext;
  readonly approvals: Approvals;
  readonly waiting: Waiting;
}

export type Opened = { readonly request: ApprovalRequest } | { readonly repeatGrant: ApprovalRequest };

function stdinOf({ script, approvedStdin }: RequestState): Buffer {
  return script ?? approvedStdin?.bytes ?? Buffer.alloc(0);
}

function actionOf({ digest }: ApprovalRequest): string {
  return digest.split('.', 1).join();
}

async function noteFileSecrets(state: RequestState, gate: GateContext, snapshot: Snapshot): Promise<void> {
  const bySed = byFile(editsIn(snapshot).filter(({ use }) => use.edit.kind !== 'write'));
  const files = bySed.flatMap(([{ state: file }]) => (file.kind === 'read' ? textOf(file.bytes) : []));
  if (files.length === 0) return;
  // No refusal may depend on what a file holds.
  const found = await gate
    .runTask(SED_SECRETS, { source: sourceOf(state), files }, ownerOf(state, gate.policy))
    .catch(() => []);
  state.fileSecrets = [...new Set([...(state.fileSecrets ?? []), ...found])];
}

/** Reads the request's files, and gives them to `use` within the agent's turn. */
export function withFiles<Result>(
  { state, gate, waiting }: Hold,
  ruling: Ruling,
  use: (snapshot: Snapshot) => Promise<Result> | Result,
  uses = ruling.asking.files,
): Promise<Result> {
  const work = async (): Promise<Result> => {
    const snapshot = await takeSnapshot(targetFiles(state, gate, ruling), uses, 'read');
    await noteFileSecrets(state, gate, snapshot);
    return use(snapshot);
  };
  return uses.length === 0 ? work() : inFileTurn(state, ruling, work, waiting.cancelled);
}

/** A repeat that a grant covers needs no request. */
export async function openRequest(context: Hold, ruling: Ruling): Promise<Opened> {
  const { state, gate, approvals } = context;
  const { policy, asking } = ruling;
  const stdin = stdinOf(state);
  state.stdinDigests ??= await digestsOf(stdin, policy);
  const { digest: action, detail } = describeAction({
    ruling,
    stdin,
    stdinSha256: state.stdinDigests.plain,
    account: state.incoming.account,
    pinsOf: approvals.pinsOf,
  });
  const standing = asking.files.length > 0 ? await approvals.standing(ruling.request.caller.agent, action) : [];
  const whole = standing.filter(({ reopenedFrom }) => reopenedFrom === undefined);
  // Its files are compared when it is used.
  const approved = whole.find((each) => each.state === 'open' && isApproved(each, detail.requirements, policy));
  if (approved) return { request: approved };

  return withFiles(context, ruling, async (snapshot) => {
    const agentReason = await maskedAgentReason(state, gate);
    const digest = boundDigest(action, snapshot);
    const repeatGrant = await approvals.repeatGrantFor(ruling, digest);
    if (repeatGrant) {
      expectEdits(state, ruling, snapshot);
      return { repeatGrant };
    }
    const same = whole.find((each) => standsFor(each, digest, snapshot));
    if (same) return { request: await approvals.withAgentReason(same, agentReason) };
    for (const each of standing) if (each.digest !== digest) await voidAsChanged(context, each, snapshot);
    return { request: await ask(context, ruling, { digest, detail, agentReason }, snapshot) };
  });
}

/** A denial holds whatever an edited file comes to hold. A changed script is a new question. */
function standsFor(request: ApprovalRequest, digest: string, { failed }: Snapshot): boolean {
  if (failed || isOn(request, digest)) return true;
  return request.state === 'denied' && repeatDigest(request.digest) === repeatDigest(digest);
}

/** A request that was shown without its files is bound to no version of them. */
function isOn(request: ApprovalRequest, digest: string): boolean {
  return request.digest === digest || request.digest === actionOf(request);
}

/** If the target has not answered, no change is known, and the request is kept. */
async function voidAsChanged(
  { state, approvals }: Hold,
  { id, agent }: ApprovalRequest,
  { failed }: Snapshot,
): Promise<void> {
  if (failed) {
    const message = `the files that request ${id} shows could not be read again, so it was not used`;
    throw new Refusal('target-unreachable', message, { try: 'the same command again, when the target answers' });
  }
  const change = { from: 'open', to: 'void', reason: FILES_CHANGED } as const;
  if (await approvals.inTurn(agent, () => approvals.store.change(id, change, approvals.watch.now())))
    state.outdated = id;
}

async function ask(
  context: Hold,
  ruling: Ruling,
  { digest, detail, agentReason }: { digest: string; detail: ActionDetail; agentReason: string | undefined },
  snapshot: Snapshot,
): Promise<ApprovalRequest> {
  const { state, approvals } = context;
  const { request, policy } = ruling;
  // The first request of a session takes the session's own id, so that an agent sees only one.
  const id = state.hasAsked ? newRequestId(new Date()) : request.id;
  const previews = detail.isPush ? undefined : await keepPreviews(context, ruling, id, snapshot);
  const files = previews?.length;
  const marks = await marksWithScripts(context, detail, previews ?? []);
  const shown = { ...detail, files, marks, fileSecrets: state.fileSecrets };
  const [stdin, script] = [stdinOf(state), state.script?.toString()];
  const stored = await approvals.ask(
    { id, digest, caller: request.caller, detail: shown, stdin, script, agentReason },
    policy,
  );
  // The id may now name a preview, even if the request was there already.
  state.hasAsked ||= stored.id === id || Boolean(files);
  return stored;
}

/** A script that could not be surveyed may be destructive. */
async function marksWithScripts(
  { state, gate }: Hold,
  { marks }: ActionDetail,
  previews: readonly FilePreview[],
): Promise<readonly Mark[] | undefined> {
  const scripts = previews.filter((each) => each.kind === 'script');
  const destructive =
    scripts.length > 0 &&
    (await gate.runTask(DESTRUCTIVE_SCRIPT, scripts, ownerOf(state, gate.policy)).catch(() => true));
  return destructive ? marksWhere({ destructive, unreadable: marks?.includes('unreadable') ?? false }) : marks;
}

/**
 * A sed script can make its time depend on what the file holds, so with one this always takes the same time, and a
 * caller who leaves sooner makes no request.
 */
async function keepPreviews(context: Hold, ruling: Ruling, id: string, snapshot: Snapshot): Promise<FilePreview[]> {
  const { state, gate, approvals, waiting } = context;
  const { agent } = ruling.request.caller;
  const { previewSeconds, keptBytesPerAgent } = ruling.policy.limits;
  const triesSed = !snapshot.failed && editsIn(snapshot).some(({ use }) => use.edit.kind === 'sed');
  const timeUp = triesSed ? AbortSignal.timeout(previewSeconds * 1000) : new AbortController().signal;
  const fullMs = previewSeconds * 1000 + STORING_MS;
  const fullTime = triesSed && sleep(fullMs, undefined, { signal: waiting.cancelled }).catch(() => undefined);
  const files = targetFiles(state, gate, ruling);
  const previews = await previewsOf({ gate, ruling, files, stdin: stdinOf(state), timeUp }, snapshot);
  if (previews.length > 0) {
    const now = await approvals.now();
    const bytes = Buffer.from(JSON.stringify(previews));
    const content = { id, kind: 'preview', agent, bytes, until: now + fullMs + ORPHAN_MS } as const;
    await approvals.inTurn(agent, () => approvals.store.keep(content, keptBytesPerAgent, now));
  }
  await fullTime;
  if (triesSed) waiting.cancelled.throwIfAborted();
  return previews;
}

/** Reads the files again, just before an approval is spent. If they are not as they were shown, the request is made void. */
export async function isAsShown(context: Hold, ruling: Ruling, request: ApprovalRequest): Promise<boolean> {
  const { state, approvals } = context;
  return withFiles(context, ruling, async (snapshot) => {
    if (isOn(request, boundDigest(actionOf(request), snapshot))) {
      const kept =
        editsIn(snapshot).length > 0 &&
        (await approvals.inTurn(request.agent, () => keptPreviews(approvals.store, request, approvals.watch.now())));
      expectEdits(state, ruling, snapshot, kept ? (JSON.parse(kept.toString()) as FilePreview[]) : []);
      return true;
    }
    await voidAsChanged(context, request, snapshot);
    return false;
  });
}
