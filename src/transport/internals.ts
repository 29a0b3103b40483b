import type { utils as publicUtils } from 'ssh2';
import kexModule from 'ssh2/lib/protocol/kex.js';
import keyParserModule from 'ssh2/lib/protocol/keyParser.js';
import ProtocolClass from 'ssh2/lib/protocol/Protocol.js';
import utilsModule from 'ssh2/lib/protocol/utils.js';
import { hybridClient, hybridServer, type HybridClient } from './hybrid.ts';

/*
 * Everything that reaches into ssh2's private parts. hopgate uses ssh2 for the transport layer (RFC 4253): packets,
 * ciphers and key exchange. Its Server and Client classes are not used, because their channels ignore TCP
 * backpressure, lose data and exit statuses, and hide a command's bytes; channel.ts does that part.
 */

/** A private key, in the form in which ssh2's key exchange uses one. */
export interface Signer {
  readonly type: string;
  getPublicSSH(): Buffer;
  sign(data: Buffer, hash?: string): Buffer;
}

export interface Algorithms {
  readonly kex: readonly string[];
  readonly hostKey: readonly string[];
  readonly cipher: readonly string[];
  readonly mac: readonly string[];
}

export type Role =
  | { readonly kind: 'server'; readonly hostKey: Signer }
  | { readonly kind: 'client'; readonly trusts: (hostKey: Buffer) => boolean };

export interface EngineEvents {
  write(bytes: Buffer): void;
  /** After the first key exchange, and after each later one. */
  keyed(): void;
  /** Any decrypted message that is not part of a key exchange. */
  message(payload: Buffer): void;
  failed(why: string): void;
}

interface PacketWriter {
  readonly allocStart: number;
  readonly allocStartKEX: number;
  alloc(size: number, duringExchange?: boolean): Buffer;
}

interface Protocol {
  _offer: unknown;
  _onPayload: (payload: Buffer) => unknown;
  readonly _kexinit?: Buffer;
  readonly _kex?: { readonly sessionID?: Buffer };
  readonly _queue?: readonly Buffer[];
  readonly _server: boolean;
  readonly _packetRW: { readonly write: PacketWriter };
  hybridExchange?: typeof hybridExchange;
  start(): void;
  parse(chunk: Buffer, from: number, to: number): void;
  rekey(): void;
  cleanup(): void;
}

interface Exchange {
  readonly _protocol: Protocol;
  getPublicKey(): Buffer;
  convertPublicKey(key: Buffer): Buffer;
  computeSecret(peerKey: Buffer): Buffer | Error;
}

type ExchangeClass = new (...args: unknown[]) => Exchange;

const Protocol = ProtocolClass as new (config: object) => Protocol;
const { KexInit } = kexModule as { KexInit: new (lists: object) => unknown };
const { sendPacket, convertSignature } = utilsModule as {
  sendPacket: (protocol: Protocol, packet: Buffer, duringExchange: boolean) => void;
  convertSignature: (signature: Buffer, keyType: string) => Buffer;
};

export const { parseKey } = keyParserModule as Pick<typeof publicUtils, 'parseKey'>;

/** Converts a signature from OpenSSL's form to SSH's. The two differ for ECDSA. */
export const sshSignature = convertSignature;

const KEXINIT = 20;
const DISCONNECT = 1;

let HybridExchange: ExchangeClass | undefined;

/** The build makes ssh2 call this for mlkem768x25519-sha256, which has the messages and the hash of curve25519-sha256. */
function hybridExchange(Base: ExchangeClass): ExchangeClass {
  return (HybridExchange ??= class extends Base {
    #client?: HybridClient;
    #reply: Buffer = Buffer.alloc(0);

    override getPublicKey(): Buffer {
      return this._protocol._server ? this.#reply : (this.#client ??= hybridClient()).offer;
    }

    override convertPublicKey(key: Buffer): Buffer {
      return key;
    }

    override computeSecret(peerKey: Buffer): Buffer {
      if (this.#client) return this.#client.secretFrom(peerKey);
      const { reply, secret } = hybridServer(peerKey);
      this.#reply = reply;
      return secret;
    }
  });
}

function offerOf({ kex, hostKey, cipher, mac }: Algorithms, server: boolean): unknown {
  const markers = server ? ['kex-strict-s-v00@openssh.com'] : ['ext-info-c', 'kex-strict-c-v00@openssh.com'];
  // No compression: ssh2 would inflate without a bound, before anyone has logged in.
  const direction = { cipher, mac, compress: ['none'], lang: [] };
  return new KexInit({ kex: [...kex, ...markers], serverHostKey: hostKey, cs: direction, sc: direction });
}

/** The transport layer of one connection: bytes in, messages out, and the reverse. */
export class Engine {
  readonly #protocol: Protocol;

  constructor(role: Role, banner: string, algorithms: Algorithms, events: EngineEvents) {
    const protocol = new Protocol({
      server: role.kind === 'server',
      ident: banner,
      offer: offerOf(algorithms, role.kind === 'server'),
      hostKeys:
        role.kind === 'server' ? Object.fromEntries(algorithms.hostKey.map((name) => [name, role.hostKey])) : undefined,
      // ssh2 accepts any key unless this returns exactly false.
      hostVerifier: (key: Buffer) => role.kind === 'client' && (role.trusts(key) as unknown) === true,
      onWrite: (bytes: Buffer) => {
        events.write(bytes);
      },
      onHandshakeComplete: () => {
        events.keyed();
      },
      onError: (error: Error) => {
        events.failed(error.message);
      },
      // ssh2 calls this only for a DISCONNECT that arrives during a key exchange.
      messageHandlers: {
        DISCONNECT: (_: unknown, __: number, text: string) => {
          events.failed(`the other side said: ${text}`);
        },
      },
    });
    const startExchange = protocol._onPayload;
    protocol._onPayload = (payload) => {
      if (payload[0] === KEXINIT) return startExchange(payload);
      events.message(payload);
      return undefined;
    };
    protocol.hybridExchange = hybridExchange;
    this.#protocol = protocol;
  }

  /** Sends our banner. */
  start(): void {
    this.#protocol.start();
  }

  /** Replaces the algorithms on offer. This works until the other side's banner has been passed to `feed`. */
  offer(algorithms: Algorithms): void {
    this.#protocol._offer = offerOf(algorithms, this.#protocol._server);
  }

  /** Parses received bytes. Throws if they are not SSH, and passes on whatever a message handler throws. */
  feed(chunk: Buffer): void {
    this.#protocol.parse(chunk, 0, chunk.length);
  }

  /** Sends the parts as one message. During a key exchange, every message but DISCONNECT waits in a queue. */
  send(head: Buffer, body?: Buffer): void {
    const writer = this.#protocol._packetRW.write;
    const now = head[0] === DISCONNECT;
    const packet = writer.alloc(head.length + (body?.length ?? 0), now);
    const start = now ? writer.allocStartKEX : writer.allocStart;
    packet.set(head, start);
    if (body) packet.set(body, start + head.length);
    sendPacket(this.#protocol, packet, now);
  }

  get exchanging(): boolean {
    return this.#protocol._kexinit !== undefined;
  }

  /** How many messages wait for the key exchange to end. */
  get queued(): number {
    return this.#protocol._queue?.length ?? 0;
  }

  get sessionId(): Buffer {
    const id = this.#protocol._kex?.sessionID;
    if (!id) throw new Error('there has been no key exchange');
    return id;
  }

  rekey(): void {
    this.#protocol.rekey();
  }

  stop(): void {
    this.#protocol.cleanup();
  }
}
