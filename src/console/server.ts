import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import { createServer as createSecureServer, Server as SecureServer } from 'node:https';
import { isIPv6, type AddressInfo } from 'node:net';
import { pipeline } from 'node:stream/promises';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { Refusal } from '../model/reasons.ts';
import { messageOf } from '../model/text.ts';
import type { ConsoleSettings } from '../policy/policy.ts';
import type { Listener } from '../service/connection.ts';
import { limitHttpConnections } from '../service/http-connections.ts';
import { say, type Service } from '../service/service.ts';
import type { Reply } from './exchange.ts';
import { HEADERS } from './guard.ts';
import { ConsoleApp } from './app.ts';

const TIMEOUT_MS = 30_000;

function readTls({ certFile, keyFile }: NonNullable<ConsoleSettings['tls']>): { cert: Buffer; key: Buffer } {
  return { cert: readFileSync(certFile), key: readFileSync(keyFile) };
}

/** Yields to the event loop after each piece, since SSH sessions share this thread. */
async function* paced(pieces: Iterable<string | Buffer> | AsyncIterable<Buffer>): AsyncGenerator<string | Buffer> {
  for await (const piece of pieces) {
    yield piece;
    await nextTurn();
  }
}

async function send(response: ServerResponse, { status = 200, headers, body = [] }: Reply): Promise<void> {
  const type = `text/${'source' in body ? 'html' : 'plain'}; charset=utf-8`;
  response.writeHead(status, { ...HEADERS, 'content-type': type, ...headers });
  await pipeline(paced('source' in body ? [body.source] : body), response);
}

/** Starts serving the console. The address is its origin. Rejects with a Refusal. */
export async function openConsole(service: Service, { host, port, origin, tls }: ConsoleSettings): Promise<Listener> {
  try {
    const options = { requestTimeout: TIMEOUT_MS, headersTimeout: TIMEOUT_MS };
    const server = tls ? createSecureServer({ ...options, ...readTls(tls) }) : createServer(options);
    const exempt = limitHttpConnections(server, service.shed);
    server.setTimeout(TIMEOUT_MS).on('error', () => undefined);
    await once(server.listen(port, host), 'listening');
    const { port: taken } = server.address() as AddressInfo;
    const app = new ConsoleApp(
      service,
      origin ?? new URL(`http${tls ? 's' : ''}://${isIPv6(host) ? `[${host}]` : host}:${taken}`).origin,
    );
    server.on('request', (request: IncomingMessage, response: ServerResponse) => {
      if (app.isSignedIn(request)) exempt(request.socket);
      app
        .answer(request)
        .then((reply) => send(response, reply))
        .catch(() => response.destroy());
    });
    service.console = {
      linkFor: (who) => app.linkFor(who),
      review: () => {
        app.review();
        try {
          if (tls && server instanceof SecureServer) server.setSecureContext(readTls(tls));
        } catch (error) {
          say(`warning: the console keeps its old certificate: ${messageOf(error)}`);
        }
      },
    };
    return {
      address: app.origin,
      close: () => {
        server.close().closeAllConnections();
      },
    };
  } catch (error) {
    throw new Refusal('policy-invalid', `cannot serve the console on ${host} port ${port}: ${messageOf(error)}`);
  }
}
