import { isUtf8 } from 'node:buffer';
import { createHash } from 'node:crypto';
import { hostname, userInfo } from 'node:os';
import type { DecisionRecord, EndRecord } from '../audit/record.ts';
import type { Caller } from '../model/request.ts';
import { exitCodeOf, type RunResult } from '../model/run-result.ts';
import type { Verdict } from '../model/verdict.ts';
import type { Judgement, RunLocation } from '../judge/judgement.ts';
import { LOCAL, type Policy } from '../policy/policy.ts';
import { fingerprintOf } from '../ssh/keys/public-key.ts';
import type { IncomingRequest } from './incoming-request.ts';
import { withoutSecrets } from './masking.ts';

/** What the gate has learnt about a request. It is filled in step by step, so a refusal at any step is recorded. */
export interface RequestState {
  readonly requestId: string;
  readonly incoming: IncomingRequest;
  policyVersion: string;
  key?: Buffer;
  caller?: Caller;
  script?: Buffer;
  judgement?: Judgement;
  /** Stdin, where it was read to bind an approval to it. Empty and `open` if it had stayed silent. */
  input?: { readonly bytes: Buffer; readonly open: boolean };
  approvalRef?: ApprovalRef;
  grantEnds?: number;
  /** The file in which the session is to be recorded. */
  recording?: string;
}

/** The approval or grant that a request waits for, or runs under. */
export interface ApprovalRef {
  readonly approvalId?: string;
  readonly grantId?: string;
  readonly approvers?: readonly string[];
}

const KINDS = { exec: 'exec', shell: 'shell', subsystem: 'transfer', forward: 'forward' } as const;

export function decisionRecord(state: RequestState, verdict: Verdict, policy: Policy): DecisionRecord {
  return withoutSecrets(plainRecord(state, verdict), policy);
}

function plainRecord(state: RequestState, verdict: Verdict): DecisionRecord {
  const { incoming, caller, key, script, judgement } = state;
  const stdin = script ?? state.input?.bytes;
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
    stdinSha256: stdin && createHash('sha256').update(stdin).digest('hex'),
    hops: verdict.hops,
    decision: verdict.decision,
    observed: verdict.decision === 'deny' ? undefined : judgement?.verdict.observed,
    reasons: verdict.reasons,
    ...state.approvalRef,
    recording: state.recording,
    policyVersion: state.policyVersion,
  };
}

export function endRecord({ requestId, caller }: RequestState, ending: RunResult, durationMs: number): EndRecord {
  return {
    event: 'end',
    requestId,
    agent: caller?.agent ?? null,
    instance: caller?.instance,
    exitCode: exitCodeOf(ending),
    signal: ending.kind === 'signal' ? ending.signal : undefined,
    durationMs,
    ...ending.bytes,
    clientGone: ending.clientGone ? true : undefined,
    reasons: ending.kind === 'failure' ? [ending.reason] : undefined,
  };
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
