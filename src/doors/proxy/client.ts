import type { Duplex } from 'node:stream';
import type { IncomingRequest } from '../../gate/incoming-request.ts';
import { authorize } from '../../gate/gate.ts';
import { OWN_NAME } from '../../model/queries.ts';
import type { Reason } from '../../model/reasons.ts';
import type { Caller, Destination } from '../../model/request.ts';
import { visible } from '../../model/text.ts';
import { addressOf, resolve } from '../../policy/accounts.ts';
import type { WireReader } from '../../ssh/keys/wire.ts';
import type { Channel } from '../../transport/channel.ts';
import { Connection, type OpenAnswer } from '../../transport/connection.ts';
import type { Transport } from '../../transport/transport.ts';
import { streamOf } from '../../transport/tunnel.ts';
import type { ClientConnection } from '../../service/connection.ts';
import type { Service } from '../../service/service.ts';
import type { Settings } from '../../service/settings.ts';
import { logIn, lookUpKey, type Origin, type AuthenticatedPeer } from './login.ts';
import { Session } from './session.ts';

/** A session over the limit is opened only to be told so. Beyond this many more, it is not even opened. */
const SPARE_CHANNELS = 32;

/** ssh exits on a disconnect at once, without the message and status that it has just been sent. */
const CLOSE_GRACE_MS = 500;

const FORWARDS = new Map([
  ['tcpip-forward', 'remote port forwarding (-R)'],
  ['streamlocal-forward@openssh.com', 'remote socket forwarding (-R)'],
  ['direct-streamlocal@openssh.com', 'socket forwarding (-L)'],
  ['tun@openssh.com', 'a tunnel device (-w)'],
]);

/** An agent's name has no blank in it. */
function nameOf(who: AuthenticatedPeer['who']): string {
  return 'agent' in who ? who.agent : `approver ${who.approver}`;
}

/** Takes a connection from its first byte to its end. */
export function handleConnection(service: Service, stream: Duplex, origin: Origin): Transport {
  return logIn(service, stream, origin, (link, peer) => service.connections.add(new Client(service, link, peer)));
}

/** One connection that has logged in. */
export class Client implements ClientConnection {
  readonly service: Service;
  readonly peer: AuthenticatedPeer;
  readonly work = new Set<Session>();
  readonly #connection: Connection;
  #idleSince = performance.now();

  constructor(service: Service, link: Transport, peer: AuthenticatedPeer) {
    this.service = service;
    this.peer = peer;
    this.#connection = new Connection(link, {
      open: (type, body) => this.#open(type, body),
      refused: (name) => {
        const what = FORWARDS.get(name);
        if (what !== undefined) this.refuseForwarding(what);
      },
    });
    this.#connection.onRelease = () => (this.#idleSince = performance.now());
    void link.closed.then(() => {
      service.connections.delete(this);
      for (const session of this.work) session.clientLeft();
    });
  }

  get caller(): Caller | undefined {
    return 'agent' in this.peer.who ? this.peer.who : undefined;
  }

  get destination(): Destination {
    const { name, jump } = this.peer;
    if (jump) return { kind: 'target', name: `${name}@${jump.host}`, port: this.#statedPort(jump.host, jump.port) };
    if (name === 'git') return { kind: 'git' };
    return name === OWN_NAME ? { kind: 'bastion' } : { kind: 'target', name };
  }

  /** The parts of an arrival that are the same for every request on this connection. */
  get incoming(): Pick<IncomingRequest, 'door' | 'source' | 'destination' | 'ownFiles' | 'credentials'> {
    const { source, key } = this.peer;
    return { door: 'proxy', source, destination: this.destination, ownFiles: [], credentials: () => ({ keys: [key] }) };
  }

  /** Only for the record: the refusal itself is the protocol's. */
  refuseForwarding(what: string, objection?: Reason): void {
    const readInput = (): Promise<Buffer> => Promise.resolve(Buffer.alloc(0));
    void authorize(
      { ...this.incoming, action: { kind: 'forward', what }, objection, pty: false, env: {}, readInput },
      this.service,
    );
  }

  /** After a reload, drops what the new policy does not permit. */
  review(before: Settings): void {
    for (const session of this.work) session.review(before);
    const now = lookUpKey(this.service, this.peer.key, this.peer);
    if ('code' in now || nameOf(now) !== nameOf(this.peer.who))
      this.close('the policy was reloaded, and no longer lets this key in');
  }

  close(why: string): void {
    setTimeout(() => {
      this.#connection.link.close(why);
    }, CLOSE_GRACE_MS);
  }

  /** Called every second, for the limits on time. */
  checkTimeouts(now: number): void {
    const { limits } = this.service.policy;
    for (const session of this.work) session.checkTimeouts(now, limits);
    if (this.#connection.size > 0) return;
    if (now - this.#idleSince > limits.idleSeconds * 1000) {
      this.#connection.link.close(`no session for ${limits.idleSeconds} seconds (limits.idleSeconds)`);
    }
  }

  /** While the service stops: hangs up unless something is running. A client that is done hangs up by itself first. */
  closeIfIdle(now: number): void {
    if (this.#connection.size === 0 && now - this.#idleSince > 250)
      this.#connection.link.close('the gateway is stopping');
  }

  #open(type: string, body: WireReader): OpenAnswer {
    const { service } = this;
    const { channelsPerAgent } = service.policy.limits;
    const agent = nameOf(this.peer.who);
    const excess = service.channels.of(agent) - channelsPerAgent;
    const message = `${agent} has ${channelsPerAgent} sessions open (limits.channelsPerAgent)`;
    const objection = excess >= 0 ? ({ code: 'limit-exceeded', message } as const) : undefined;
    if (service.stopping) return 'the gateway is stopping';
    if (type === 'direct-tcpip') return this.#jump(body.text(), body.uint32(), objection);
    if (type !== 'session') {
      const what = FORWARDS.get(type) ?? `a channel of type ${type.slice(0, 64)}`;
      this.refuseForwarding(what);
      return `${visible(what)} is refused (forwarding-denied)`;
    }
    if (excess >= SPARE_CHANNELS) return message;
    return (channel) => {
      const session = new Session(this, channel, objection);
      this.work.add(session);
      void this.#count(channel, session.over);
      void session.over.then(() => this.work.delete(session));
    };
  }

  /** A channel counts against its agent until both sides are done with it. */
  async #count(channel: Channel, over: Promise<unknown>): Promise<void> {
    const release = this.service.channels.add(nameOf(this.peer.who));
    await Promise.all([channel.left, over]);
    release();
  }

  /** ssh always sends a port. With a target's name, 22 is taken for none. */
  #statedPort(host: string, port: number): number | undefined {
    return port === 22 && this.service.policy.targets.has(host) ? undefined : port;
  }

  /** No connection is made here. The client gets the gateway itself at the far end, so its commands are still judged. */
  #jump(host: string, port: number, objection: Reason | undefined): OpenAnswer {
    const { service, peer, caller } = this;
    if (!caller) return "an approver's key reaches no target";
    const found = resolve(service.policy, caller.agent, addressOf(host, this.#statedPort(host, port)), 'dialled');
    // The user is not known yet, and may settle an ambiguity.
    const noTarget = 'code' in found && (found.code === 'host-denied' || found.code === 'port-denied');
    const what = `forwarding to ${host.slice(0, 256)} port ${port}`;
    if (objection ?? (noTarget || peer.jump !== undefined || host.includes('@'))) {
      this.refuseForwarding(what, objection);
      return (
        objection?.message ??
        `${visible(what)} is refused; only ssh -J to one of your targets works (forwarding-denied)`
      );
    }
    return (channel) => {
      const link = handleConnection(service, streamOf(channel), {
        source: peer.source,
        jump: { host, port, caller },
      });
      void this.#count(channel, link.closed);
    };
  }
}
