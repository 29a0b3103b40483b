import { connect } from 'node:net';
import { Refusal } from '../model/reasons.ts';
import { afterSeconds } from '../model/timer.ts';
import { fingerprintOf } from '../ssh/keys/public-key.ts';
import { WireReader } from '../ssh/keys/wire.ts';
import { algorithmsFor, KEY_TYPES, signatureAlgorithms } from './algorithms.ts';
import type { Channel } from './channel.ts';
import { Connection } from './connection.ts';
import { sshSignature } from './internals.ts';
import { Transport } from './transport.ts';
import { fields, message, MSG, ProtocolError } from './messages.ts';
import type { PrivateKey } from './private-key.ts';

const TIMEOUT_MS = 20_000;
const TOO_SLOW = `no answer in ${TIMEOUT_MS / 1000} seconds`;
/** How the transport reports a peer that hung up and gave no reason. */
const HUNG_UP = /^the connection was closed$|^(?:read|write) (?:ECONNRESET|EPIPE)$/;

export interface Account {
  readonly host: string;
  readonly port: number;
  readonly user: string;
  readonly key: PrivateKey;
  /** The host must prove that it holds one of these. */
  readonly hostKeys: readonly Buffer[];
}

function typeOf(blob: Buffer): string {
  return new WireReader(blob).text();
}

export function unreachable({ host, port }: Pick<Account, 'host' | 'port'>, why: string): Refusal {
  return new Refusal('target-unreachable', `cannot reach ${host} port ${port}: ${why}`);
}

export function openTransport(
  host: string,
  port: number,
  keyTypes: readonly string[],
  trusts: (key: Buffer) => boolean,
): Transport {
  const socket = connect({ host, port, noDelay: true });
  return new Transport(socket, { kind: 'client', trusts }, algorithmsFor(keyTypes));
}

/** Closes the transport unless `step` resolves in time. The step must resolve when the transport closes. */
export async function inTime<Result>(transport: Transport, step: Promise<Result>): Promise<Result> {
  const timer = setTimeout(() => {
    transport.close(TOO_SLOW);
  }, TIMEOUT_MS);
  const result = await step;
  clearTimeout(timer);
  return result;
}

/** The signed requests to try, in order. */
function loginRequests(transport: Transport, { user, key }: Account): Buffer[] {
  const blobs = key.certificate ? [key.certificate, key.blob] : [key.blob];
  return blobs.flatMap((blob) =>
    signatureAlgorithms(key.type).map((algorithm) => {
      const name = blob === key.blob ? algorithm : `${algorithm}-cert-v01@openssh.com`;
      const request = message(MSG.authRequest, user, 'ssh-connection', 'publickey', true, name, blob);
      const hash = /^rsa-sha2-(\d+)$/.exec(algorithm)?.[1];
      const signature = key.sign(Buffer.concat([fields(transport.sessionId), request]), hash && `sha${hash}`);
      return Buffer.concat([request, fields(fields(algorithm, sshSignature(signature, key.type)))]);
    }),
  );
}

function logIn(transport: Transport, account: Account): Promise<Connection> {
  let requests: Buffer[] | undefined;
  void transport.keyed.then(() => {
    transport.send(message(MSG.serviceRequest, 'ssh-userauth'));
  });
  return new Promise((resolve) => {
    transport.onMessage = (type) => {
      if (type === MSG.serviceAccept || type === MSG.authFailure) {
        const request = (requests ??= loginRequests(transport, account)).shift();
        if (request) transport.send(request);
        else
          transport.close(
            `it does not accept the gateway's key ${fingerprintOf(account.key.blob)} for ${account.user}`,
          );
      } else if (type === MSG.authSuccess && requests) {
        resolve(
          new Connection(transport, {
            open: () => 'the gateway takes no channel from a target',
            refused: () => undefined,
          }),
        );
      } else if (type !== MSG.authBanner && type !== MSG.extInfo) {
        throw new ProtocolError(`unexpected message ${type}`);
      }
    };
  });
}

/** A connection that is being made. */
interface Attempt {
  readonly transport: Transport;
  /** Resolves with the connection, or with the reason why the login failed. */
  readonly login: Promise<Connection | string>;
}

/** A pinned host key is always required. Returns the reason if there is none. */
function attempt(account: Account): Attempt | string {
  const { host, port, hostKeys } = account;
  const types = KEY_TYPES.filter((type) => hostKeys.some((key) => typeOf(key) === type));
  if (types.length === 0) return 'no host key is pinned for it';
  let unpinnedKey: Buffer | undefined;
  const transport = openTransport(host, port, types, (key) => {
    if (!hostKeys.some((pinned) => pinned.equals(key))) unpinnedKey = key;
    return unpinnedKey === undefined;
  });
  const failed = transport.closed.then((why) =>
    unpinnedKey ? `its host key ${fingerprintOf(unpinnedKey)} is not a pinned one` : why,
  );
  return { transport, login: Promise.race([logIn(transport, account), failed]) };
}

/** Connects and logs in. Rejects with `target-unreachable`. */
export async function dial(account: Account): Promise<Connection> {
  const started = attempt(account);
  const connection = typeof started === 'string' ? started : await inTime(started.transport, started.login);
  if (typeof connection === 'string') throw unreachable(account, connection);
  return connection;
}

export interface FirstSession {
  readonly kind: 'session';
  readonly connection: Connection;
  readonly channel: Channel;
}

export interface DialFailure {
  /**
   * `silent`: the host did not finish the key exchange in time. `dropped`: it hung up before that, as sshd does past
   * MaxStartups. `stuck`: it answered, and did not finish the login in time. `refused`: any other failure.
   */
  readonly kind: 'silent' | 'dropped' | 'stuck' | 'refused';
  readonly why: string;
}

/** Connects, logs in and opens one session. `onAnswer` is called when the host has finished the key exchange. */
export async function dialSession(
  account: Account,
  connectSeconds: number,
  onAnswer: () => void,
): Promise<FirstSession | DialFailure> {
  const started = attempt(account);
  if (typeof started === 'string') return { kind: 'refused', why: started };
  const { transport, login } = started;
  const silence = `no answer in ${connectSeconds} seconds (limits.connectSeconds)`;
  const timer = afterSeconds(connectSeconds, () => {
    transport.close(silence);
  });
  const early = await Promise.race([transport.keyed, login]);
  clearTimeout(timer);
  if (typeof early === 'string')
    return { kind: early === silence ? 'silent' : HUNG_UP.test(early) ? 'dropped' : 'refused', why: early };

  onAnswer();
  const opened = login.then(async (connection): Promise<FirstSession | string> => {
    if (typeof connection === 'string') return connection;
    const channel = await connection.openSession();
    return typeof channel === 'string' ? channel : { kind: 'session', connection, channel };
  });
  const session = await inTime(transport, opened);
  if (typeof session !== 'string') return session;
  transport.close(session);
  return { kind: session === TOO_SLOW ? 'stuck' : 'refused', why: session };
}
