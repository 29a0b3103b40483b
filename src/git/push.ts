import { setTimeout as sleep } from 'node:timers/promises';
import { reasonOf, record, type GateContext } from '../gate/context.ts';
import { handleRequest, type Permit } from '../gate/gate.ts';
import type { IncomingRequest } from '../gate/incoming-request.ts';
import { EXIT } from '../model/exit.ts';
import { replyTo } from '../model/outcome.ts';
import type { ClientStreams } from '../model/program.ts';
import { Refusal } from '../model/reasons.ts';
import { formatReasons } from '../model/report.ts';
import { exitCodeOf, type RunResult } from '../model/run-result.ts';
import { Tally } from '../model/tally.ts';
import { visible } from '../model/text.ts';
import type { Policy } from '../policy/policy.ts';
import { hideSecrets } from '../secrets/hide.ts';
import { accessTo, type HostKeys } from './access.ts';
import { PushBudgets, type Account } from './budget.ts';
import { inspect } from './inspect.ts';
import { Mirrors, sweepMirrors, type Scratch } from './mirror.ts';
import { publish, type PublishResult } from './publish.ts';
import { Questions } from './questions.ts';
import { receive, type Rejections, type RequestedUpdate } from './receive.ts';
import { repack } from './repack.ts';
import { review } from './review.ts';
import { Turns, type Claim } from './turns.ts';

const SWEEP_MS = 2000;

export interface PushContext {
  readonly gate: GateContext;
  readonly upstream: HostKeys;
  readonly client: ClientStreams & { readonly cancelled: AbortSignal };
}

/** A push that has been received into a scratch repository. */
interface ReceivedPush extends PushContext {
  /** The first request, which goes through the gate again. Its `stopped` keeps a stopped push from being published. */
  readonly incoming: IncomingRequest;
  readonly agent: string;
  readonly repo: string;
  /** Runs a step on the scratch repository, in its turn. */
  inTurn<Result>(step: (scratch: Scratch) => Promise<Result>): Promise<Result>;
  readonly requested: readonly RequestedUpdate[];
  /** False if git itself refused some of the refs. */
  readonly complete: boolean;
}

/** Receives pushes, and publishes those that the gate permits. The mirrors are private, as they reach the upstream. */
export class PushGate {
  readonly #underWay = new Tally();
  readonly #budgets = new PushBudgets();
  readonly #turns = new Turns();
  readonly #mirrors = new Mirrors(this.#turns);
  readonly questions = new Questions(this.#turns, this.#mirrors);

  get idle(): boolean {
    return this.#underWay.empty;
  }

  /** Keeps removing what a crash left in stateDir, and the mirrors of repos that the policy no longer has. */
  async keepClean(service: { readonly policy: Policy; readonly stopping: boolean }): Promise<void> {
    // A service that is stopping may have an older policy than the one that has taken its place.
    while (!service.stopping) {
      const { state, repos } = service.policy;
      if (state) await sweepMirrors(`${state.folder}/git`, repos.values());
      await sleep(SWEEP_MS);
    }
  }

  /** Carries out a permit to receive a push. Publishing takes a second permit. Rejects only if the permit has been used. */
  async run(permit: Permit, context: PushContext): Promise<RunResult> {
    permit.start();
    const { agent } = permit.request.caller;
    const { pushesPerAgent } = context.gate.policy.limits;
    if (this.#underWay.of(agent) >= pushesPerAgent) {
      const message = `${agent} has ${pushesPerAgent} pushes under way (limits.pushesPerAgent)`;
      return { kind: 'failure', code: EXIT.denied, reason: { code: 'limit-exceeded', message }, started: false };
    }
    const release = this.#underWay.add(agent);
    const account = this.#budgets.open(agent, context.gate.policy.limits);
    return this.#receive(permit, context, account).finally(() => {
      account.close();
      release();
    });
  }

  async #receive(
    { incoming, request, policy, plan }: Permit,
    context: PushContext,
    account: Account,
  ): Promise<RunResult> {
    const { upstream, client } = context;
    const { agent } = request.caller;
    let exitCode: number | undefined;
    try {
      if (plan.kind !== 'receive') throw new Error('this permit is not for a push');
      const signal = client.cancelled;
      const { packBytes, gitMemoryBytes: memory } = policy.limits;
      const claim = (large: boolean): Claim => ({ agent, signal, large, memory });
      const access = accessTo(plan.repo, policy, upstream, { agent, signal });
      const { repo } = access;
      const status = await this.#mirrors.withScratch(access, (scratch, connected) =>
        receive(scratch, {
          client,
          signal,
          account,
          packBytes,
          memory,
          idBytes: repo.objectFormat === 'sha256' ? 32 : 20,
          inTurn: (large, step) => this.#turns.take('local', claim(large), step),
          decide: async (requested, complete, large) => {
            const inTurn: ReceivedPush['inTurn'] = (step) =>
              this.#turns.take('local', claim(large), (turn) => step({ ...scratch, turn }));
            const push = { ...context, incoming, agent, repo: repo.name, inTurn, requested, complete };
            const answer = await judgeAndPublish(push, (second) =>
              this.#turns.publish(claim(large), async (turn) => {
                // It may have waited for this turn.
                const reason = (await second.recheck()) ?? incoming.stopped?.()?.reason;
                if (reason) throw new Refusal(reason.code, reason.message);
                return publish(second, { ...connected, turn });
              }),
            );
            exitCode = answer.exitCode;
            return answer.rejections;
          },
        }),
      );
      return { kind: 'exit', code: exitCode ?? status };
    } catch (error) {
      const reason = reasonOf(error);
      const code = reason.code === 'target-unreachable' ? EXIT.unreachable : EXIT.denied;
      return { kind: 'failure', code, reason, started: exitCode !== undefined };
    }
  }
}

async function judgeAndPublish(
  push: ReceivedPush,
  publishWith: (permit: Permit) => Promise<PublishResult>,
): Promise<{ rejections: Rejections; exitCode: number }> {
  const rejectAll = (why: string): Rejections => new Map(push.requested.map(({ ref }) => [ref, `hopgate: ${why}`]));
  let rejections = rejectAll('not published');
  // Once publishing has begun it is never stopped, since its outcome would then be unknown.
  const outcome = await handleRequest(await secondRequest(push), push.gate, async (permit) => {
    rejections = reportPublished(permit, await publishWith(permit), push);
    return { kind: 'exit', code: rejections.size > 0 ? 1 : EXIT.ok };
  });
  const { result, stderr } = replyTo(outcome);
  push.client.stderr.write(stderr);
  if (outcome.kind === 'refused') {
    const { decision, reasons } = outcome.verdict;
    const why = decision === 'ask' ? 'waiting for approval' : `denied: ${reasons[0]?.code ?? ''}`;
    rejections = rejectAll(`${why}, request ${outcome.requestId}`);
  } else if (result.kind === 'failure') rejections = rejectAll(visible(result.reason.message));
  return { rejections, exitCode: exitCodeOf(result) };
}

/** The first request again, now with what the push would do, or with the reason why that is not known. */
async function secondRequest(push: ReceivedPush): Promise<IncomingRequest> {
  const { incoming, gate, client, requested, agent, repo } = push;
  try {
    if (!push.complete) throw new Refusal('push-invalid', 'git refused some refs of this push, so none is published');
    const inspected = await push.inTurn((scratch) => inspect(scratch, requested, gate.policy, agent, repo));
    return {
      ...incoming,
      push: inspected,
      // What an approver is shown takes the place of stdin, and so is part of what is approved.
      readInput: (limit) =>
        push.inTurn(async (scratch) => {
          const shown = await review(scratch, inspected.updates, limit);
          await repack(scratch, inspected.updates);
          return shown;
        }),
      waiting: { cancelled: client.cancelled, input: () => 'arrived', say: (text) => client.stderr.write(text) },
    };
  } catch (error) {
    return { ...incoming, refusal: reasonOf(error) };
  }
}

/** Records what became of each ref, and passes on what the upstream said. */
function reportPublished(
  permit: Permit,
  { results, messages }: PublishResult,
  { gate, client, repo }: ReceivedPush,
): Rejections {
  const { id: requestId, caller } = permit.request;
  const about = { event: 'push', requestId, agent: caller.agent, instance: caller.instance, target: repo } as const;
  const unrecorded = results.flatMap(
    (result) => record(gate.log, { ...about, ...result, detail: result.detail && hideSecrets(result.detail) }) ?? [],
  );
  client.stderr.write(messages.map((line) => `${visible(line.trimEnd())}\n`).join('') + formatReasons(unrecorded));
  return new Map(
    results.flatMap(({ ref, result, detail }) =>
      detail === undefined ? [] : [[ref, visible(`hopgate: ${result}: ${detail}`)] as const],
    ),
  );
}
