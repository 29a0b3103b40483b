import { setImmediate as nextTurn } from 'node:timers/promises';
import { reasonOf } from '../../gate/context.ts';
import type { Permit } from '../../gate/gate.ts';
import type { IncomingRequest } from '../../gate/incoming-request.ts';
import type { GatewayAddress } from '../../model/address.ts';
import { EXIT } from '../../model/exit.ts';
import { exitWith, replyTo, type Reply } from '../../model/outcome.ts';
import { isQuery } from '../../model/queries.ts';
import type { Reason } from '../../model/reasons.ts';
import { formatAnswer } from '../../model/report.ts';
import { exitCodeOf, type RunResult } from '../../model/run-result.ts';
import { ActiveRequest } from '../../service/active-request.ts';
import { answerQuery } from '../../service/commands/dispatch.ts';
import type { Service } from '../../service/service.ts';
import type { Channel } from '../../transport/channel.ts';
import { lookUpKey, type AuthenticatedPeer } from './login.ts';
import { startRecording, type Recording } from './recording.ts';
import { SessionChannel } from './session-channel.ts';
/** What a session needs from its connection. */
export interface SessionOwner {
  readonly service: Service;
  readonly peer: AuthenticatedPeer;
  /** The parts of a request that are the same for every session of the connection. */
  readonly incoming: Pick<IncomingRequest, 'door' | 'source' | 'destination' | 'ownFiles' | 'credentials'> & {
    readonly gateway: GatewayAddress;
  };
  refuseForwarding(what: string): void;
}

/** One session channel at the proxy: it becomes a request or a query, and the reply goes back. */
export class Session {
  readonly request: ActiveRequest;
  /** Resolves when the end is recorded and the channel closed. */
  readonly over: Promise<void>;
  readonly #owner: SessionOwner;
  readonly #channel: SessionChannel;

  /** With a `refusal`, the session is opened only to be refused for that reason. */
  constructor(owner: SessionOwner, channel: Channel, refusal: Reason | undefined) {
    this.#owner = owner;
    this.#channel = new SessionChannel(channel, {
      forwarding: (what) => {
        owner.refuseForwarding(what);
      },
      left: () => {
        this.clientLeft();
      },
    });
    this.request = new ActiveRequest({
      activity: () => Object.values(this.#channel.bytes).reduce((sum, count) => sum + count),
      counts: () => ({
        bytes: this.#channel.bytes,
        redactions: this.#channel.redacted?.count,
        ansibleModule: this.#channel.module?.name,
      }),
      stopCommand: (clientGone) => this.#channel.stopPrograms(clientGone),
      onStop: () => {
        this.#channel.cancel();
      },
    });
    this.over = this.#serve(refusal)
      .catch((error: unknown) => exitWith(EXIT.denied, this.#explain(reasonOf(error))))
      .then((reply) => this.#channel.finish(reply));
  }

  clientLeft(): void {
    this.request.stop({ code: 'session-ended', message: 'the client left' }, EXIT.unreachable, true);
  }

  async #serve(refusal: Reason | undefined): Promise<Reply> {
    const channel = this.#channel;
    const action = await Promise.race([channel.action, this.request.stopped]);
    if (action.kind === 'failure') return exitWith(action.code, this.#explain(action.reason));
    const { service, peer, incoming: common } = this.#owner;
    const command = action.kind === 'exec' ? action.command.toString() : '';
    const asksGateway = common.destination.kind === 'bastion' && action.kind !== 'subsystem' && !refusal;
    if (asksGateway && (isQuery(command) || !('agent' in peer.who))) return this.#answer(command);

    const incoming: IncomingRequest = {
      ...common,
      action,
      refusal,
      pty: channel.terminal !== undefined,
      env: channel.env,
      agentReason: channel.agentReason,
      waiting: channel,
      runFileJob: (permit, cancelled) => service.settings.upstream.runFileJob(permit, cancelled),
      readInput: (limit, onLength) => channel.readInput(limit, onLength, 'agent' in peer.who ? peer.who.agent : ''),
    };
    let recording: Recording | undefined;
    const outcome = await this.request.handle(incoming, service, async (permit) => {
      recording = startRecording(permit, channel, this.request, service.recordingBudget);
      const result = this.request.failure ?? (await this.#execute(permit));
      await channel.drained();
      return result;
    });
    const reply = replyTo(outcome);
    recording?.close(exitCodeOf(reply.result));
    return reply;
  }

  #explain(reason: Reason): string {
    return formatAnswer([reason], { gateway: this.#owner.incoming.gateway });
  }

  #execute(permit: Permit): Promise<RunResult> {
    const { service } = this.#owner;
    const { upstream } = service.settings;
    const client = this.#channel;
    if (permit.plan.kind !== 'receive') return upstream.run(permit, client);
    return service.pushGate.run(permit, { gate: service, upstream, client });
  }

  async #answer(command: string): Promise<Reply> {
    const { service, peer } = this.#owner;
    const { gateway } = this.#owner.incoming;
    const channel = this.#channel;
    const who = lookUpKey(service, peer.key, peer);
    if ('code' in who) return exitWith(EXIT.denied, this.#explain(who));
    const say = (text: string): void => {
      channel.say(text);
    };
    const answer = await answerQuery(command, { who, gateway, service, cancelled: channel.cancelled, say });
    if (answer.stdout !== undefined) channel.print(answer.stdout);
    for (const piece of answer.pieces ?? []) {
      channel.print(piece);
      await Promise.race([channel.drained(), this.request.stopped]);
      const { failure } = this.request;
      if (failure) return exitWith(failure.code, this.#explain(failure.reason));
      await nextTurn();
    }
    return exitWith(answer.status ?? EXIT.ok, answer.stderr);
  }
}
