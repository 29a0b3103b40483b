import { setImmediate as nextTurn } from 'node:timers/promises';
import type { IncomingRequest } from '../../gate/incoming-request.ts';
import { reasonOf } from '../../gate/context.ts';
import { authorize, type Permit } from '../../gate/gate.ts';
import { exitCodeOf, type RunResult } from '../../model/run-result.ts';
import { carryPush } from '../../git/push.ts';
import { EXIT } from '../../model/exit.ts';
import type { Limits } from '../../model/limits.ts';
import type { Reason } from '../../model/reasons.ts';
import { formatFailure, formatReasons, formatRefusal } from '../../model/report.ts';
import { relay } from '../../run/relay.ts';
import type { Channel } from '../../transport/channel.ts';
import { answerQuery, isQuery } from '../../service/commands/dispatch.ts';
import type { ActiveRequest } from '../../service/connection.ts';
import { withdrawnPin } from '../../service/reload.ts';
import type { Settings } from '../../service/settings.ts';
import type { Client } from './client.ts';
import { lookUpKey } from './login.ts';
import { startRecording } from './recording.ts';
import { SessionChannel } from './session-channel.ts';

/** How a session ends, and what the gateway has to say about it. */
interface Outcome {
  readonly ending: RunResult;
  readonly note?: string;
}

type Interruption = RunResult & { readonly kind: 'failure' };

function exit(code: number, note?: string): Outcome {
  return { ending: { kind: 'exit', code }, note };
}

/** One session channel: a request, its way through the gate, and its end. */
export class Session implements ActiveRequest {
  /** Resolves when the end is recorded and the channel closed. */
  readonly over: Promise<void>;
  permit: Permit | undefined;
  readonly #client: Client;
  readonly #end: SessionChannel;
  readonly #objection: Reason | undefined;
  readonly #interrupted: Promise<Interruption>;
  #interrupt: (ending: Interruption) => void = () => undefined;
  #stopped: Interruption | undefined;
  readonly #openedAt = performance.now();
  #activity = { at: this.#openedAt, bytes: 0 };

  constructor(client: Client, channel: Channel, objection: Reason | undefined) {
    this.#client = client;
    this.#objection = objection;
    this.#interrupted = new Promise((resolve) => (this.#interrupt = resolve));
    this.#end = new SessionChannel(channel, {
      forwarding: (what) => {
        client.refuseForwarding(what);
      },
      left: () => {
        this.clientLeft();
      },
    });
    this.over = this.#serve()
      .catch((error: unknown) => exit(EXIT.denied, formatReasons([reasonOf(error)])))
      .then(({ ending, note }) => this.#end.finish(ending, note));
  }

  clientLeft(): void {
    this.stop({ code: 'session-ended', message: 'the client left' }, EXIT.unreachable, true);
  }

  /** Ends it now, whatever it is doing. */
  stop(reason: Reason, code: number, clientGone = false): void {
    this.#stopped ??= { kind: 'failure', code, reason, started: this.permit !== undefined, clientGone };
    this.#interrupt(this.#stopped);
    this.#end.cancel();
  }

  review(before: Settings): void {
    const objection = this.permit && withdrawnPin(this.permit, before, this.#client.service.settings);
    if (objection) this.stop(objection, EXIT.denied);
  }

  checkTimeouts(now: number, { idleSeconds, sessionSeconds }: Limits): void {
    const bytes = Object.values(this.#end.bytes).reduce((sum, count) => sum + count);
    if (bytes !== this.#activity.bytes) this.#activity = { at: now, bytes };
    const stop = (message: string): void => {
      this.stop({ code: 'limit-exceeded', message }, EXIT.denied);
    };
    if (now - this.#openedAt > sessionSeconds * 1000)
      stop(`the session has lasted ${sessionSeconds} seconds (limits.sessionSeconds)`);
    else if (now - this.#activity.at > idleSeconds * 1000)
      stop(`no byte has moved for ${idleSeconds} seconds (limits.idleSeconds)`);
  }

  async #serve(): Promise<Outcome> {
    const action = await Promise.race([this.#end.action, this.#interrupted]);
    if (action.kind === 'failure') return exit(action.code, formatReasons([action.reason]));
    const client = this.#client;
    const command = action.kind === 'exec' ? action.command.toString() : '';
    const asksGateway = client.destination.kind === 'bastion' && action.kind !== 'subsystem' && !this.#objection;
    if (asksGateway && (isQuery(command) || !client.caller)) return this.#answer(command);

    const end = this.#end;
    const incoming: IncomingRequest = {
      ...client.incoming,
      action,
      objection: this.#objection,
      pty: end.terminal !== undefined,
      env: end.env,
      waiting: end,
      readInput: (limit) => end.readInput(limit),
    };
    const authorization = await authorize(incoming, client.service);
    if (authorization.kind === 'permitted') return this.#run(authorization.permit, incoming);
    if (this.#stopped) return exit(this.#stopped.code, formatFailure(this.#stopped, authorization.requestId));
    return exit(authorization.exitCode, formatRefusal(authorization.verdict, authorization.requestId));
  }

  async #carryOut(permit: Permit, incoming: IncomingRequest): Promise<RunResult> {
    const { service } = this.#client;
    const { upstream } = service.settings;
    if (!permit.plan.git?.pushes) return relay(permit, this.#end, upstream);
    const { agent } = permit.request.caller;
    const { pushesPerAgent } = service.policy.limits;
    if (service.pushes.of(agent) >= pushesPerAgent) {
      const message = `${agent} has ${pushesPerAgent} pushes under way (limits.pushesPerAgent)`;
      return { kind: 'failure', code: EXIT.denied, reason: { code: 'limit-exceeded', message }, started: false };
    }
    const context = {
      incoming,
      gate: service,
      keyring: upstream.keyring,
      mirrors: service.mirrors,
      client: this.#end,
    };
    return carryPush(permit, context).finally(service.pushes.add(agent));
  }

  async #run(permit: Permit, incoming: IncomingRequest): Promise<Outcome> {
    // A reload may have come while the decision was on its way to the disk.
    const objection = permit.objection();
    if (objection) this.stop(objection, EXIT.denied);
    const cast = startRecording(permit, this.#end, this);
    this.permit = permit;
    const running = this.#end.cancelled.aborted
      ? []
      : [this.#carryOut(permit, incoming).then((ending) => this.#end.drained().then(() => ending))];
    const ending = await Promise.race([this.#interrupted, ...running]);
    this.permit = undefined;
    cast?.close(exitCodeOf(ending));
    const unrecorded = permit.finish({ ...ending, bytes: this.#end.bytes });
    // The command has run, so its own status stands: 74 would invite a retry.
    const notes = [
      unrecorded && formatReasons([unrecorded]),
      ending.kind === 'failure' && formatFailure(ending, permit.request.id),
    ];
    return { ending, note: notes.filter(Boolean).join('') };
  }

  async #answer(command: string): Promise<Outcome> {
    const { service, peer } = this.#client;
    const end = this.#end;
    const who = lookUpKey(service, peer.key, peer);
    if ('code' in who) return exit(EXIT.denied, formatReasons([who]));
    const say = (text: string): void => {
      end.say(text);
    };
    const {
      stdout,
      pieces = [],
      stderr,
      status = EXIT.ok,
    } = await answerQuery(command, { who, service, cancelled: end.cancelled, say });
    if (stdout !== undefined) end.print(stdout);
    for (const piece of pieces) {
      end.print(piece);
      await Promise.race([end.drained(), this.#interrupted]);
      if (this.#stopped) return exit(this.#stopped.code, formatReasons([this.#stopped.reason]));
      await nextTurn();
    }
    return exit(status, stderr);
  }
}
