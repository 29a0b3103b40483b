import { connect } from 'node:net';
import { Refusal } from '../model/reasons.ts';
import { fingerprintOf } from '../ssh/keys/public-key.ts';
import { WireReader } from '../ssh/keys/wire.ts';
import { algorithmsFor, KEY_TYPES, signatureAlgorithms } from './algorithms.ts';
import { Connection } from './connection.ts';
import { sshSignature } from './internals.ts';
import { Transport } from './transport.ts';
import { fields, message, MSG, ProtocolError } from './messages.ts';
import type { PrivateKey } from './private-key.ts';

const TIMEOUT_MS = 20_000;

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
    transport.close(`no answer in ${TIMEOUT_MS / 1000} seconds`);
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

/** Connects and logs in. A pinned host key is always required. Rejects with `target-unreachable`. */
export async function dial(account: Account): Promise<Connection> {
  const { host, port, hostKeys } = account;
  const types = KEY_TYPES.filter((type) => hostKeys.some((key) => typeOf(key) === type));
  if (types.length === 0) throw unreachable(account, 'no host key is pinned for it');
  let unpinnedKey: Buffer | undefined;
  const transport = openTransport(host, port, types, (key) => {
    if (!hostKeys.some((pinned) => pinned.equals(key))) unpinnedKey = key;
    return unpinnedKey === undefined;
  });
  const connection = await inTime(transport, Promise.race([logIn(transport, account), transport.closed]));
  if (typeof connection !== 'string') return connection;
  throw unreachable(
    account,
    unpinnedKey ? `its host key ${fingerprintOf(unpinnedKey)} is not a pinned one` : connection,
  );
}
