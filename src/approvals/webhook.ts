import { createHmac } from 'node:crypto';
import { bodyOf, type Notice } from './webhook-body.ts';

export interface Webhook {
  readonly url: string;
  readonly secret: Buffer;
}

const TIMEOUT_SECONDS = 5;
const MAX_IN_FLIGHT = 32;

let inFlight = 0;

/** Resolves with the status. Node's own client follows no redirect. */
async function post({ url, secret }: Webhook, body: string, signal: AbortSignal): Promise<number> {
  const address = new URL(url);
  const { request } = await (address.protocol === 'http:' ? import('node:http') : import('node:https'));
  const timestamp = String(Math.floor(Date.now() / 1000));
  const headers = {
    'Content-Type': 'application/json',
    'X-Hopgate-Timestamp': timestamp,
    'X-Hopgate-Signature': `v1=${createHmac('sha256', secret).update(`${timestamp}.${body}`).digest('hex')}`,
  };
  return new Promise((resolve, reject) => {
    request(address, { method: 'POST', headers, signal, agent: false }, (response) => {
      resolve(response.statusCode ?? 0);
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

/** Tells the webhook of a new request, once. Resolves with what went wrong, if anything did, and never rejects. */
export async function notify(webhook: Webhook, notice: Notice): Promise<string | undefined> {
  if (inFlight >= MAX_IN_FLIGHT) return `the webhook was not called: ${MAX_IN_FLIGHT} calls still wait for an answer`;
  const signal = AbortSignal.timeout(TIMEOUT_SECONDS * 1000);
  inFlight++;
  try {
    const status = await post(webhook, bodyOf(notice), signal);
    if (status >= 200 && status < 300) return undefined;
    return `the webhook answered HTTP ${status}${status >= 300 && status < 400 ? '; redirects are not followed' : ''}`;
  } catch (error) {
    if (signal.aborted) return `the webhook did not answer within ${TIMEOUT_SECONDS} s`;
    return `the webhook could not be called (${codeOf(error)})`;
  } finally {
    inFlight--;
  }
}
