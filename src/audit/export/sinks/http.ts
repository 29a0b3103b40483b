import { Agent, request, type IncomingMessage } from 'node:http';
import { Agent as TlsAgent, request as requestTls } from 'node:https';
import type { Dialect } from './dialects.ts';
import { encodeAll, piecesOf } from './truncate.ts';
import { BusyError, RejectedError, TIMEOUT_MS, type SinkTransport, type Sink } from './transport.ts';

const MAX_REPLY_BYTES = 4 << 20;
const MAX_RETRY_MS = 600_000;
const TOO_LARGE = 413;
/** The statuses which mean that the request's body is at fault, unless the reply says otherwise. */
const REJECTIONS = new Set([400, 422]);

async function jsonOf(response: IncomingMessage): Promise<unknown> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of response as AsyncIterable<Buffer>) {
    size += chunk.length;
    if (size > MAX_REPLY_BYTES) return undefined;
    chunks.push(chunk);
  }
  try {
    return JSON.parse(String(Buffer.concat(chunks)));
  } catch {
    return undefined;
  }
}

/** The header holds seconds or a date. */
function retryMsOf(header = ''): number {
  const wait = /^\d+$/.test(header) ? Number(header) * 1000 : Date.parse(header) - Date.now();
  return Math.min(wait || 0, MAX_RETRY_MS);
}

/** Redirects are not followed, and errors never quote a reply's text: either could leak the token. */
export function httpTransport({ destination, format, token, ca, cert, key }: Sink, dialect: Dialect): SinkTransport {
  const secure = destination.startsWith('https:');
  const agent = secure
    ? new TlsAgent({ keepAlive: true, ca, cert, key, rejectUnauthorized: true })
    : new Agent({ keepAlive: true });
  const authorization = token && (token.includes(' ') ? token : `${dialect.scheme} ${token}`);
  const headers = { 'content-type': dialect.contentType(format), ...(authorization ? { authorization } : {}) };
  const post = (body: string): Promise<IncomingMessage> =>
    new Promise((resolve, reject) => {
      const options = { method: 'POST', agent, headers, signal: AbortSignal.timeout(TIMEOUT_MS) };
      (secure ? requestTls : request)(destination, options, resolve).on('error', reject).end(body);
    });
  return {
    async send(items) {
      const events = await encodeAll(items, function* (item) {
        for (const piece of piecesOf(item, format)) yield dialect.encode(piece, format);
      });
      const response = await post(events.join(''));
      const reply = await jsonOf(response);
      const { statusCode = 0 } = response;
      if (statusCode >= 200 && statusCode < 300) {
        dialect.check(reply, events.length);
        return;
      }
      const explained = dialect.explain?.(reply);
      const message = `HTTP ${statusCode}${explained ? `, ${explained.detail}` : ''}`;
      throw statusCode === TOO_LARGE || (REJECTIONS.has(statusCode) && !explained?.blamesSink)
        ? new RejectedError(message)
        : new BusyError(message, retryMsOf(response.headers['retry-after']));
    },
    close() {
      agent.destroy();
    },
  };
}
