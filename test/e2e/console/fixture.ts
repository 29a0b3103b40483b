import { request as httpRequest } from 'node:http';
import { request as httpsRequest } from 'node:https';
import { text } from 'node:stream/consumers';
import type { Client } from '../../support/client.ts';

export const CONSOLE = { console: { port: 0 } };

export async function linkFor(approver: Client): Promise<string> {
  const { status, stdout, stderr } = await approver.ssh('console');
  if (status !== 0) throw new Error(`console exited ${String(status)}: ${stderr}`);
  return stdout.trim();
}

export interface Sent {
  readonly headers?: Record<string, string>;
  readonly form?: Record<string, string>;
  readonly ca?: Buffer;
}

/** One request with any headers, which a browser or fetch would not send. */
export function send(url: string, { headers, form, ca }: Sent = {}) {
  return new Promise<{ status?: number; headers: Record<string, unknown>; body: string }>((resolve, reject) => {
    const options = { method: form ? 'POST' : 'GET', headers, ca, agent: false };
    const request = (url.startsWith('https') ? httpsRequest : httpRequest)(url, options, (response) => {
      text(response).then((body) => {
        resolve({ status: response.statusCode, headers: response.headers, body });
      }, reject);
    });
    request.on('error', reject).end(form && String(new URLSearchParams(form)));
  });
}

export async function signIn(approver: Client) {
  const link = await linkFor(approver);
  const { headers } = await send(link);
  const cookie = String(headers['set-cookie']).split(';')[0] ?? '';
  const base = new URL(link).origin + String(headers.location).slice(0, -1);
  const get = (path: string, more: Record<string, string> = {}) => send(base + path, { headers: { cookie, ...more } });
  const csrf = /name="csrf" value="(.*?)"/.exec((await get('/try')).body)?.[1] ?? '';
  const post = (path: string, form: Record<string, string>, more: Record<string, string> = {}) =>
    send(base + path, { form: { csrf, ...form }, headers: { cookie, ...more } });
  const digestOf = async (id: string) =>
    /name="digest"\s+value="(.*?)"/.exec((await get(`/requests/${id}`)).body)?.[1] ?? '';
  return { link, base, cookie, csrf, get, post, digestOf, setCookie: String(headers['set-cookie']) };
}
