import { once } from 'node:events';
import { createServer, type IncomingHttpHeaders, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import type { Notice } from '../../../src/approvals/webhook-body.ts';

export const secret = Buffer.from('a shared secret');
export const NOTICE: Notice = { id: 'R1', kind: 'action', agent: 'bot', target: 'app', command: 'rm é', expiresAt: 0 };

/** A webhook on loopback, for one test. */
export async function receiver(answer: (response: ServerResponse) => unknown) {
  const calls: { method?: string; headers: IncomingHttpHeaders; body: string; at: number }[] = [];
  const server = createServer((request, response) => {
    void text(request).then((body) => {
      calls.push({ method: request.method, headers: request.headers, body, at: performance.now() });
      answer(response);
    });
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => {
    server.close().closeAllConnections();
  });
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/services/SECRET`;
  return { calls, server, webhook: { url, secret } };
}
