import { createHmac } from 'node:crypto';
import type { IncomingMessage } from 'node:http';

export interface Webhook {
  readonly url: string;
  readonly secret: Buffer;
}

/** A notice as it is posted. Every attempt has the same id and body. */
export interface Message {
  readonly id: string;
  readonly body: string;
}

export interface Failure {
  readonly text: string;
  /** The same call may succeed later. */
  readonly mayPass: boolean;
  /** Present if the receiver has said how long to wait. */
  readonly retryAfterMs?: number;
}

const TIMEOUT_SECONDS = 5;

/** Errors of the network and of DNS. Those of TLS, such as a certificate that does not verify, need an operator. */
const PASSING =
  /^E(?:CONN\w+|TIMEDOUT|PIPE|(?:HOST|NET)(?:UNREACH|DOWN)|AI_AGAIN|NOTFOUND|ADDRNOTAVAIL|[MN]FILE|NOBUFS)$/;

/** Node's own client follows no redirect. */
async function post({ url, secret }: Webhook, { id, body }: Message, signal: AbortSignal): Promise<IncomingMessage> {
  const address = new URL(url);
  const { request } = await (address.protocol === 'http:' ? import('node:http') : import('node:https'));
  const timestamp = String(Math.floor(Date.now() / 1000));
  const headers = {
    'Content-Type': 'application/json',
    'X-Hopgate-Id': id,
    'X-Hopgate-Timestamp': timestamp,
    'X-Hopgate-Signature': `v1=${createHmac('sha256', secret).update(`${timestamp}.${body}`).digest('hex')}`,
  };
  return new Promise((resolve, reject) => {
    request(address, { method: 'POST', headers, signal, agent: false }, (response) => {
      resolve(response);
      response.destroy();
    })
      .on('error', reject)
      .end(body);
  });
}

/** Only the code: a message may quote the URL, whose path is the secret of a Slack webhook. */
function codeOf(error: unknown): string {
  return error instanceof Error && 'code' in error ? String(error.code) : 'internal error';
}

/** `Retry-After` is a number of seconds or a date. */
function msIn(retryAfter = ''): number | undefined {
  const ms = /^\d+(?:\.\d+)?$/.test(retryAfter) ? Number(retryAfter) * 1000 : Date.parse(retryAfter) - Date.now();
  return Number.isNaN(ms) ? undefined : Math.max(ms, 0);
}

/** Calls the webhook once. Resolves with what went wrong, if anything did, and never rejects. */
export async function notify(webhook: Webhook, message: Message): Promise<Failure | undefined> {
  const signal = AbortSignal.timeout(TIMEOUT_SECONDS * 1000);
  try {
    const { statusCode: status = 0, headers } = await post(webhook, message, signal);
    if (status >= 200 && status < 300) return undefined;
    return {
      text: `the webhook answered HTTP ${status}${status >= 300 && status < 400 ? '; redirects are not followed' : ''}`,
      mayPass: status === 408 || status === 429 || status >= 500,
      retryAfterMs: msIn(headers['retry-after']),
    };
  } catch (error) {
    if (signal.aborted) return { text: `the webhook did not answer within ${TIMEOUT_SECONDS} s`, mayPass: true };
    return { text: `the webhook could not be called (${codeOf(error)})`, mayPass: PASSING.test(codeOf(error)) };
  }
}
