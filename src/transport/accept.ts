import type { Duplex } from 'node:stream';
import { FORCED_COMMAND_NOTICE } from '../ssh/key-options.ts';
import { verifySignature } from '../ssh/keys/signature.ts';
import { WireReader } from '../ssh/keys/wire.ts';
import { algorithmsFor } from './algorithms.ts';
import { Transport } from './transport.ts';
import { fields, message, MSG, ProtocolError } from './messages.ts';
import type { PrivateKey } from './private-key.ts';

export interface Login {
  readonly name: string;
  /** A key or a certificate. */
  readonly key: Buffer;
}

export interface AuthHandler {
  readonly maxAttempts: number;
  /** Whether the key is acceptable, so that the client should go on to sign with it. */
  knows(login: Login): boolean;
  /**
   * Called once the client has proven that it holds the key. Returns undefined to accept the login, or the message with
   * which to refuse it.
   */
  refuses(login: Login): string | undefined;
  /** Called when the client's signature does not verify. */
  forged(login: Login): void;
  /** Called after a successful login. It must replace the transport's `onMessage`. */
  admitted(transport: Transport, login: Login): void;
}

/** Whether the client's signature is valid. The algorithm `ssh-rsa` signs with SHA-1, which verifySignature refuses. */
function isProven(transport: Transport, login: Login, algorithm: string, body: WireReader): boolean {
  const signature = new WireReader(body.string());
  const [signedAs, raw] = [signature.text(), signature.string()];
  // A FIDO key's flags and counter follow the signature.
  const trailer = signedAs.startsWith('sk-') ? signature.take(5) : Buffer.alloc(0);
  const request = message(MSG.authRequest, login.name, 'ssh-connection', 'publickey', true, algorithm, login.key);
  const signed = Buffer.concat([fields(transport.sessionId), request]);
  return verifySignature(login.key, signed, signedAs, Buffer.concat([raw, trailer]));
}

/** The server's side of a new connection, up to a login by public key (RFC 4252). No other method is offered. */
export function accept(stream: Duplex, hostKey: PrivateKey, authHandler: AuthHandler): Transport {
  const transport = new Transport(stream, { kind: 'server', hostKey }, algorithmsFor([hostKey.type]));
  let [failures, messages] = [0, 0];

  const fail = (counts: boolean): void => {
    if (counts && ++failures >= authHandler.maxAttempts)
      transport.close(`no login in ${failures} attempts (limits.loginAttempts)`);
    else transport.send(message(MSG.authFailure, 'publickey', false));
  };

  const answer = (body: WireReader): void => {
    const [name, service, method] = [body.text(), body.text(), body.text()];
    if (service !== 'ssh-connection') throw new ProtocolError('the only service is ssh-connection');
    if (method !== 'publickey') {
      // A client starts with the method `none`, to ask which methods there are. That does not count as an attempt.
      fail(method !== 'none');
      return;
    }
    const [signed, algorithm, key] = [body.take(1)[0] !== 0, body.text(), Buffer.from(body.string())];
    const login = { name, key };
    if (!signed) {
      if (authHandler.knows(login)) transport.send(message(MSG.authKeyOk, algorithm, key));
      else fail(true);
      return;
    }
    if (!isProven(transport, login, algorithm, body)) {
      authHandler.forged(login);
      fail(true);
      return;
    }
    const refusal = authHandler.refuses(login);
    if (refusal === undefined) {
      transport.send(message(MSG.authSuccess));
      transport.send(message(MSG.debug, false, FORCED_COMMAND_NOTICE, ''));
      authHandler.admitted(transport, login);
      return;
    }
    transport.send(message(MSG.authBanner, refusal, ''));
    fail(true);
  };

  transport.onMessage = (type, body) => {
    // An attempt takes three messages at most: the service, the offer of a key, and the signature.
    if (++messages > 3 * authHandler.maxAttempts + 4)
      throw new ProtocolError('too many login messages (limits.loginAttempts)');
    if (type === MSG.authRequest) answer(body);
    else if (type === MSG.serviceRequest && body.text() === 'ssh-userauth')
      transport.send(message(MSG.serviceAccept, 'ssh-userauth'));
    else throw new ProtocolError(`message ${type} before logging in`);
  };
  return transport;
}
