import { isUtf8 } from 'node:buffer';
import { hostname, userInfo } from 'node:os';
import type { AuditLog } from '../audit/log.ts';
import { FOR_AGENT, type DecisionRecord, type EndRecord } from '../audit/record.ts';
import { commandOf, type RunLocation } from '../judge/plan.ts';
import { moduleInCommand } from '../model/ansible.ts';
import { shorten, shortenReason, type Reason } from '../model/reasons.ts';
import { exitCodeOf, type RunResult } from '../model/run-result.ts';
import type { Verdict } from '../model/verdict.ts';
import { LOCAL, type Policy } from '../policy/policy.ts';
import { MASK } from '../secrets/hide.ts';
import { fingerprintOf } from '../ssh/keys/public-key.ts';
import { maskedAgentReason } from './agent-reason.ts';
import type { GateContext } from './context.ts';
import type { IncomingRequest } from './incoming-request.ts';
import { digestOf, HIDE_EACH, HIDE_IN_REASONS, withoutSecrets } from './masking.ts';
import type { RequestState } from './request-state.ts';
import { ownerOf } from './rule-on.ts';

const KINDS = { exec: 'exec', shell: 'shell', subsystem: 'transfer', forward: 'forward' } as const;

/** A denied script that is longer is recorded by its digest, its start and the reasons. */
export const DENIED_SCRIPT_KEPT = 4096;
/** Of each field of such a script's reasons, and of their number. */
const REASON_KEPT = 256;
const REASONS_KEPT = 8;

/** Resolves to the log that took the record. Rejects if that failed, or if a request that may run could not be masked. */
export async function recordDecision(state: RequestState, gate: GateContext, verdict: Verdict): Promise<AuditLog> {
  const { policy, runTask } = gate;
  const plain = { ...plainRecord(state, verdict, policy), agentReason: await maskedAgentReason(state, gate) };
  const record = await withoutFileSecrets(state, (known) => maskedDecision(state, { policy, runTask }, plain, known));
  const { log } = gate;
  log.write(record);
  return log;
}

type Known = RequestState['fileSecrets'];

/** `why` repeats a record's reasons. If they were masked by what a file holds, the agent could test a guess at it. */
async function withoutFileSecrets<Made extends DecisionRecord | EndRecord>(
  { fileSecrets }: RequestState,
  make: (known?: Known) => Promise<Made>,
): Promise<Made> {
  const record = await make();
  return fileSecrets?.length ? { ...(await make(fileSecrets)), [FOR_AGENT]: record.reasons } : record;
}

async function maskedDecision(
  state: RequestState,
  { policy, runTask }: Pick<GateContext, 'policy' | 'runTask'>,
  plain: DecisionRecord,
  known: Known,
): Promise<DecisionRecord> {
  const masked = (wasRead: boolean): Promise<DecisionRecord> =>
    withoutSecrets(runTask, plain, ownerOf(state, policy), wasRead, known);
  if (plain.decision !== 'deny') return masked(true);

  const isLong = (plain.script?.length ?? 0) > DENIED_SCRIPT_KEPT;
  const wasRead = state.ruling !== undefined && !plain.reasons.some(({ code }) => code === 'limit-exceeded');
  // The text is cut last, since half a secret may not look like one.
  const record = await masked(wasRead && !isLong).catch(() => withoutTexts(plain));
  return isLong ? shortened(record, state.script?.length) : record;
}

function withoutQuotes(reasons: readonly Reason[]): Reason[] {
  return reasons.map(({ code, rule }) => ({ code, rule, message: MASK }));
}

/** For texts that could not be searched for secrets. */
function withoutTexts(record: DecisionRecord): DecisionRecord {
  const { command, script, reasons } = record;
  const texts = { command: command && MASK, commandBase64: undefined, script: script && MASK };
  return { ...record, ...texts, reasons: withoutQuotes(reasons) };
}

/** The first few, and then the first of each other kind, so that padding hides no kind from a search or a detection rule. */
function firstOfEach<Item>(items: readonly Item[], kindOf: (item: Item) => string | undefined): Item[] {
  const seen = new Set<string | undefined>();
  return items.filter((item, at) => {
    const isNew = !seen.has(kindOf(item));
    seen.add(kindOf(item));
    return isNew || at < REASONS_KEPT;
  });
}

function shortened(record: DecisionRecord, scriptBytes: number | undefined): DecisionRecord {
  return {
    ...record,
    script: record.script && shorten(record.script, DENIED_SCRIPT_KEPT),
    scriptBytes,
    hops: firstOfEach(record.hops, ({ target }) => target).map((hop) => ({
      ...hop,
      host: shorten(hop.host, REASON_KEPT),
      user: hop.user && shorten(hop.user, REASON_KEPT),
    })),
    reasons: firstOfEach(record.reasons, ({ code }) => code).map((reason) => shortenReason(reason, REASON_KEPT)),
  };
}

function plainRecord(state: RequestState, verdict: Verdict, policy: Policy): DecisionRecord {
  const { incoming, caller, key, script, ruling } = state;
  const who = caller ?? state.refused;
  return {
    event: 'decision',
    requestId: state.requestId,
    agent: who?.agent ?? null,
    instance: who?.instance,
    operator: who?.operator,
    keyFingerprint: caller?.keyFingerprint ?? (key && fingerprintOf(key)),
    source: incoming.source,
    door: incoming.door,
    kind: ruling?.kind ?? KINDS[incoming.action.kind],
    addressed: incoming.destination,
    ...(ruling?.plan && placeFields(ruling.plan.place, incoming)),
    ...actionFields(incoming.action),
    ...(ruling?.withoutReason !== undefined && { command: ruling.withoutReason }),
    ansibleModule: moduleInCommand(commandOf(ruling?.plan)) ?? state.ansibleModule,
    updates: incoming.push?.updates,
    pty: incoming.pty,
    script: script?.toString(),
    stdinSha256: script?.length ? digestOf(script, policy) : state.stdinDigests?.keyed,
    hops: verdict.hops.map((hop, at) => ({ ...hop, target: verdict.hopTargets?.[at] })),
    decision: verdict.decision,
    observed: verdict.decision === 'deny' ? undefined : ruling?.verdict.observed,
    readOnly: ruling?.readOnly ? true : undefined,
    reasons: verdict.reasons,
    ...state.approvalRef,
    recording: state.recording,
    policyVersion: state.policyVersion,
  };
}

export function endRecord(
  state: RequestState,
  gate: GateContext,
  result: RunResult,
  durationMs: number,
): Promise<EndRecord> {
  const { requestId, caller } = state;
  return withoutFileSecrets(state, async (known) => ({
    event: 'end',
    requestId,
    agent: caller?.agent ?? null,
    instance: caller?.instance,
    exitCode: exitCodeOf(result),
    signal: result.kind === 'signal' ? result.signal : undefined,
    durationMs,
    ...result.bytes,
    redactions: result.redactions,
    ansibleModule: moduleInCommand(commandOf(state.ruling?.plan)) ?? result.ansibleModule,
    clientGone: result.clientGone ? true : undefined,
    stop: result.stop?.kind,
    stopDetail: result.stop?.kind === 'unconfirmed' ? result.stop.why : undefined,
    reasons: result.kind === 'failure' ? await maskedReasons([result.reason], state, gate, known) : undefined,
  }));
}

/** The command and the script, whose secrets are hidden wherever a record quotes them. */
export function sourceOf({ incoming: { action }, script }: RequestState): string {
  return `${action.kind === 'exec' ? action.command.toString() : ''}\n${script?.toString() ?? ''}`;
}

/** Texts for a record, without their own secrets and those of the request. */
export function maskedTexts(texts: readonly string[], state: RequestState, gate: GateContext): Promise<string[]> {
  return gate
    .runTask(HIDE_EACH, { texts, source: sourceOf(state) }, ownerOf(state, gate.policy))
    .catch(() => texts.map((text) => text && MASK));
}

/** A failure's reason may quote the command or the script. */
function maskedReasons(
  reasons: readonly Reason[],
  state: RequestState,
  gate: GateContext,
  known: Known,
): Promise<Reason[]> {
  return gate
    .runTask(HIDE_IN_REASONS, { reasons, sources: [sourceOf(state)], known }, ownerOf(state, gate.policy))
    .catch(() => withoutQuotes(reasons));
}

function placeFields(
  place: RunLocation,
  { account }: IncomingRequest,
): Pick<DecisionRecord, 'target' | 'host' | 'user' | 'port'> {
  return place.kind === 'local'
    ? { target: LOCAL, host: hostname(), user: account ?? userInfo().username }
    : { target: place.target.name, host: place.host, user: place.user, port: place.target.port };
}

function actionFields(
  action: IncomingRequest['action'],
): Pick<DecisionRecord, 'command' | 'commandBase64' | 'subsystem'> {
  if (action.kind === 'shell') return {};
  if (action.kind === 'forward') return { command: action.what };
  if (action.kind === 'subsystem') return { subsystem: action.name };
  const { command } = action;
  return { command: command.toString(), commandBase64: isUtf8(command) ? undefined : command.toString('base64') };
}
