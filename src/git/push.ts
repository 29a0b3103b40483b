import type { IncomingRequest } from '../gate/incoming-request.ts';
import { reasonOf, record, type GateContext } from '../gate/context.ts';
import { authorize, type Permit } from '../gate/gate.ts';
import type { RunResult } from '../model/run-result.ts';
import { EXIT } from '../model/exit.ts';
import { Refusal } from '../model/reasons.ts';
import { formatReasons, formatRefusal } from '../model/report.ts';
import { visible } from '../model/text.ts';
import type { Keyring } from '../run/keyring.ts';
import type { ClientStreams } from '../model/program.ts';
import { inspect } from './inspect.ts';
import type { Mirrors, Scratch } from './mirror.ts';
import { publish } from './publish.ts';
import { receive, type Rejections, type RequestedUpdate } from './receive.ts';
import { repack } from './repack.ts';
import { review } from './review.ts';

export interface PushContext {
  /** How the push arrived. It goes through the gate a second time, once it is known what it would do. */
  readonly incoming: IncomingRequest;
  readonly gate: GateContext;
  readonly keyring: Keyring;
  readonly mirrors: Mirrors;
  readonly client: ClientStreams & { readonly cancelled: AbortSignal };
}

interface Decision {
  readonly rejections: Rejections;
  readonly exitCode: number;
}

function rejectAll(requested: readonly RequestedUpdate[], why: string, exitCode: number): Decision {
  return { rejections: new Map(requested.map(({ ref }) => [ref, `hopgate: ${why}`])), exitCode };
}

/** The same arrival, now with what the push would do, or with why that could not be told. */
async function secondRequest(
  context: PushContext,
  first: Permit,
  scratch: Scratch,
  requested: RequestedUpdate[],
  complete: boolean,
): Promise<IncomingRequest> {
  const { incoming, gate, client } = context;
  const repo = first.plan.git?.repo ?? '';
  try {
    if (!complete) throw new Refusal('push-invalid', 'git refused some refs of this push, so none is published');
    const push = await inspect(scratch, requested, gate.policy, first.request.caller.agent, repo);
    return {
      ...incoming,
      push,
      // What an approver is shown takes the place of stdin, and so is part of what is approved.
      async readInput(limit) {
        const shown = await review(scratch, push.updates, limit);
        await repack(scratch, push.updates);
        return shown;
      },
      waiting: { cancelled: client.cancelled, input: () => 'arrived', say: (text) => client.stderr.write(text) },
    };
  } catch (error) {
    return { ...incoming, objection: reasonOf(error) };
  }
}

async function decide(
  context: PushContext,
  incoming: IncomingRequest,
  scratch: Scratch,
  requested: RequestedUpdate[],
): Promise<Decision> {
  const { gate, client } = context;
  const authorization = await authorize(incoming, gate);
  if (authorization.kind === 'refused') {
    const { verdict, requestId, exitCode } = authorization;
    client.stderr.write(formatRefusal(verdict, requestId));
    const outcome = verdict.decision === 'ask' ? 'waiting for approval' : `denied: ${verdict.reasons[0]?.code ?? ''}`;
    return rejectAll(requested, `${outcome}, request ${requestId}`, exitCode);
  }

  const { permit } = authorization;
  const reason = client.cancelled.aborted
    ? ({ code: 'session-ended', message: 'the client left' } as const)
    : permit.objection();
  if (reason) {
    permit.finish({ kind: 'failure', code: EXIT.denied, reason, started: false });
    return rejectAll(requested, reason.message, EXIT.denied);
  }
  // From here on it is seen through, whatever the client does: stopping halfway would leave the outcome unknown.
  const { results, remarks } = await publish(permit, scratch);
  const { id: requestId, caller } = permit.request;
  const about = {
    event: 'push',
    requestId,
    agent: caller.agent,
    instance: caller.instance,
    target: permit.plan.git?.repo ?? '',
  } as const;
  const unrecorded = results.flatMap((result) => record(gate.log, { ...about, ...result }) ?? []);
  const rejections = new Map(
    results.flatMap(({ ref, result, detail }) =>
      detail === undefined ? [] : [[ref, visible(`hopgate: ${result}: ${detail}`)] as const],
    ),
  );
  const exitCode = rejections.size > 0 ? 1 : EXIT.ok;
  permit.finish({ kind: 'exit', code: exitCode });
  client.stderr.write(remarks.map((line) => `${visible(line.trimEnd())}\n`).join('') + formatReasons(unrecorded));
  return { rejections, exitCode };
}

/** Carries out a permit to receive a push. Publishing it takes a second permit. It never rejects. */
export async function carryPush(permit: Permit, context: PushContext): Promise<RunResult> {
  const { keyring, mirrors, client } = context;
  const { policy, plan } = permit;
  let exitCode: number | undefined;
  try {
    const repo = policy.repos.get(plan.git?.repo ?? '');
    if (!repo) throw new Error('this permit is not for a push');
    const signal = client.cancelled;
    const access = {
      repo,
      hostKeys: keyring.hostKeysOf(repo.target, repo.target.host),
      path: policy.local.path,
      signal,
    };
    const status = await mirrors.withScratch(access, (scratch) =>
      receive(scratch, {
        client,
        signal,
        packBytes: policy.limits.packBytes,
        async decide(requested, complete) {
          const decision = await decide(
            context,
            await secondRequest(context, permit, scratch, requested, complete),
            scratch,
            requested,
          );
          exitCode = decision.exitCode;
          return decision.rejections;
        },
      }),
    );
    return { kind: 'exit', code: exitCode ?? status };
  } catch (error) {
    const reason = reasonOf(error);
    return {
      kind: 'failure',
      code: reason.code === 'target-unreachable' ? EXIT.unreachable : EXIT.denied,
      reason,
      started: exitCode !== undefined,
    };
  }
}
