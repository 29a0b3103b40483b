import { isUtf8 } from 'node:buffer';
import { hostname, userInfo } from 'node:os';
import type { DecisionRecord, EndRecord } from '../audit/record.ts';
import type { RunLocation } from '../judge/plan.ts';
import { exitCodeOf, type RunResult } from '../model/run-result.ts';
import type { Verdict } from '../model/verdict.ts';
import { LOCAL, type Policy } from '../policy/policy.ts';
import { hideInReasons, hidingSecretsOf } from '../secrets/hide.ts';
import { fingerprintOf } from '../ssh/keys/public-key.ts';
import type { IncomingRequest } from './incoming-request.ts';
import { digestOf, withoutSecrets } from './masking.ts';
import type { RequestState } from './request-state.ts';

const KINDS = { exec: 'exec', shell: 'shell', subsystem: 'transfer', forward: 'forward' } as const;

export function decisionRecord(state: RequestState, verdict: Verdict, policy: Policy): DecisionRecord {
  return withoutSecrets(plainRecord(state, verdict, policy), policy);
}

function plainRecord(state: RequestState, verdict: Verdict, policy: Policy): DecisionRecord {
  const { incoming, caller, key, script, judgement } = state;
  return {
    event: 'decision',
    requestId: state.requestId,
    agent: caller?.agent ?? null,
    instance: caller?.instance,
    operator: caller?.operator,
    keyFingerprint: caller?.keyFingerprint ?? (key && fingerprintOf(key)),
    source: incoming.source,
    door: incoming.door,
    kind: judgement?.kind ?? KINDS[incoming.action.kind],
    addressed: incoming.destination,
    ...(judgement?.plan && placeFields(judgement.plan.place, incoming)),
    ...actionFields(incoming.action),
    updates: incoming.push?.updates,
    pty: incoming.pty,
    script: script?.toString(),
    stdinSha256: script?.length ? digestOf(script, policy) : state.stdinDigests?.keyed,
    hops: verdict.hops,
    decision: verdict.decision,
    observed: verdict.decision === 'deny' ? undefined : judgement?.verdict.observed,
    reasons: verdict.reasons,
    ...state.approvalRef,
    recording: state.recording,
    policyVersion: state.policyVersion,
  };
}

export function endRecord(state: RequestState, result: RunResult, durationMs: number): EndRecord {
  const { requestId, caller } = state;
  return {
    event: 'end',
    requestId,
    agent: caller?.agent ?? null,
    instance: caller?.instance,
    exitCode: exitCodeOf(result),
    signal: result.kind === 'signal' ? result.signal : undefined,
    durationMs,
    ...result.bytes,
    redactions: result.redactions,
    clientGone: result.clientGone ? true : undefined,
    reasons: result.kind === 'failure' ? hideInReasons([result.reason], hidingSecretsOf(textOf(state))) : undefined,
  };
}

/** A failure's reason may quote the command or the script. */
function textOf({ incoming: { action }, script }: RequestState): string {
  return `${action.kind === 'exec' ? action.command.toString() : ''}\n${script?.toString() ?? ''}`;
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
