import { createHmac } from 'node:crypto';
import { once, setMaxListeners } from 'node:events';
import { createServer, type IncomingHttpHeaders, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished, test, vi } from 'vitest';
import { bodyOf, type Notice } from '../../../src/approvals/webhook-body.ts';
import { notify } from '../../../src/approvals/webhook.ts';

const secret = Buffer.from('a shared secret');
const NOTICE: Notice = { id: 'R1', kind: 'action', agent: 'bot', target: 'app', command: 'rm é', expiresAt: 0 };

interface Body {
  text: string;
  blocks: { text: { type: string; text: string } }[];
  hopgate: Record<string, string>;
}

const read = (changes: Partial<Notice>): Body => JSON.parse(bodyOf({ ...NOTICE, ...changes })) as Body;

async function receiver(answer: (response: ServerResponse) => unknown) {
  const calls: { method?: string; headers: IncomingHttpHeaders; body: string }[] = [];
  const server = createServer((request, response) => {
    void text(request).then((body) => {
      calls.push({ method: request.method, headers: request.headers, body });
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

test('posts the notice, signed together with the time', async () => {
  const { calls, webhook } = await receiver((response) => response.end('ok'));
  const before = Math.floor(Date.now() / 1000);
  expect(await notify(webhook, NOTICE)).toBeUndefined();
  expect(calls).toMatchObject([{ method: 'POST', headers: { connection: 'close' } }]);
  for (const { headers, body } of calls) {
    const timestamp = Number(headers['x-hopgate-timestamp']);
    expect(timestamp).toBeGreaterThanOrEqual(before);
    expect(timestamp).toBeLessThanOrEqual(Date.now() / 1000);
    const signature = createHmac('sha256', secret).update(`${timestamp}.${body}`).digest('hex');
    expect(headers).toMatchObject({ 'content-type': 'application/json', 'x-hopgate-signature': `v1=${signature}` });
    expect((JSON.parse(body) as Body).hopgate).toEqual({ ...NOTICE, expiresAt: '1970-01-01T00:00:00.000Z' });
  }
});

test.each([
  ['<!channel> <@U1> @here', '&lt;!channel&gt; &lt;[@]U1&gt; [@]here'],
  ['&lt;!here&gt;', '&amp;lt;!here&amp;gt;'],
  ['<https://a.example|ok>', '&lt;https[:]//a[.]example|ok&gt;'],
  ['www.a.example 192.0.2.1 a。example', 'www[.]a[.]example 192[.]0[.]2[.]1 a[。]example'],
  ['a\nTarget: b\x1b\u202e\ud800', 'a\\nTarget: b\\x1b\\u{202e}\\u{d800}'],
  ['ls -l ~/.ssh ../x *_`', 'ls -l ~/.ssh ../x *_`'],
])("an agent's %j appears only in plain text, as %j", (written, shown) => {
  for (const field of ['agent', 'instance', 'target', 'command']) {
    const body = read({ [field]: written });
    expect(body.text).toBe('hopgate: an action waits for approval (request R1)');
    expect(body.hopgate[field]).toBe(shown);
    expect(body.blocks.filter((block) => block.text.text.includes(`: ${shown}`))).toHaveLength(1);
    expect(new Set(body.blocks.map((block) => block.text.type))).toEqual(new Set(['plain_text']));
  }
});

test.each([
  ['x', 'x'],
  ['<', '&lt;'],
  ['😀', '😀'],
  ['\u202e', '\\u{202e}'],
])('a long run of %j fits a section and says how much is missing', (character, shown) => {
  const long = character.repeat(100_000);
  const body = read({ instance: long, target: long, command: long });
  for (const block of body.blocks) expect(block.text.text.length).toBeLessThanOrEqual(3000);
  const kept = (body.hopgate.command ?? '').split(shown).length - 1;
  const missing = (100_000 - kept) * Buffer.byteLength(character);
  expect(kept).toBeGreaterThan(100);
  expect(body.hopgate.command).toBe(`${shown.repeat(kept)} [shortened, ${missing} more bytes]`);
});

test('a command that just fits is not shortened', () => {
  for (const command of ['x'.repeat(2800), '😀'.repeat(1400)]) expect(read({ command }).hopgate.command).toBe(command);
});

test.each<[Partial<Notice>, string, string, string]>([
  [{}, 'an action', 'Agent: bot\nTarget: app', 'Command: rm é'],
  [{ kind: 'grant', instance: 'job' }, 'a timed grant', 'Agent: bot\nInstance: job\nTarget: app', 'Grant: rm é'],
])('the message for %j says what waits, and lets nothing unfurl', (changes, what, facts, command) => {
  const title = `hopgate: ${what} waits for approval (request R1)`;
  const advice = 'Read it whole with "show R1" before you answer. It expires at 1970-01-01T00:00:00.000Z.';
  expect(read(changes)).toMatchObject({
    text: title,
    blocks: [title, facts, command, advice].map((text) => ({
      type: 'section',
      text: { type: 'plain_text', text, emoji: false },
    })),
    unfurl_links: false,
    unfurl_media: false,
  });
});

test.each([
  [299, undefined],
  [300, 'the webhook answered HTTP 300; redirects are not followed'],
  [307, 'the webhook answered HTTP 307; redirects are not followed'],
  [400, 'the webhook answered HTTP 400'],
])('HTTP %i is reported as %j, and is not tried again', async (status, failure) => {
  const { calls, webhook } = await receiver((response) => response.writeHead(status, { location: '/other' }).end());
  expect([await notify(webhook, NOTICE), calls.length]).toEqual([failure, 1]);
});

test('a notice that cannot be written is a failure too', async () => {
  const { webhook } = await receiver((response) => response.end());
  expect(await notify(webhook, { ...NOTICE, expiresAt: NaN })).toBe('the webhook could not be called (internal error)');
});

test('names a failure without the URL, and does not wait for the end of an answer', async () => {
  const { server, webhook } = await receiver((response) => response.writeHead(500).write('/services/SECRET'));
  expect(await notify(webhook, NOTICE)).toBe('the webhook answered HTTP 500');
  const failure = (url: string) => notify({ url, secret }, NOTICE);
  expect(await failure(webhook.url.replace('http', 'https'))).toBe('the webhook could not be called (EPROTO)');
  expect(await failure('/services/SECRET')).toBe('the webhook could not be called (ERR_INVALID_URL)');
  await once(server.close(), 'close');
  expect(await failure(webhook.url)).toBe('the webhook could not be called (ECONNREFUSED)');
});

test('a silent receiver holds a bounded number of calls for a bounded time', async () => {
  const silent = await receiver(() => undefined);
  const late = new AbortController();
  setMaxListeners(0, late.signal);
  const timeout = vi.spyOn(AbortSignal, 'timeout').mockReturnValue(late.signal);
  onTestFinished(() => {
    timeout.mockRestore();
  });
  const calls = Array.from({ length: 33 }, () => notify(silent.webhook, NOTICE));
  expect(timeout).toHaveBeenCalledWith(5000);
  timeout.mockRestore();
  await once(silent.server, 'request');
  late.abort();
  const failures = await Promise.all(calls);
  expect(failures.pop()).toBe('the webhook was not called: 32 calls still wait for an answer');
  expect(new Set(failures)).toEqual(new Set(['the webhook did not answer within 5 s']));
  expect(await notify((await receiver((response) => response.end())).webhook, NOTICE)).toBeUndefined();
});
