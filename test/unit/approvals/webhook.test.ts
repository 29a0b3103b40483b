import { createHmac } from 'node:crypto';
import { once } from 'node:events';
import { expect, onTestFinished, test, vi } from 'vitest';
import { bodyOf, type Notice } from '../../../src/approvals/webhook-body.ts';
import { notify } from '../../../src/approvals/webhook.ts';
import { NOTICE, receiver, secret } from './webhook-receiver.ts';

const MESSAGE = { id: NOTICE.id, body: bodyOf(NOTICE) };

interface Body {
  text: string;
  blocks: { text: { type: string; text: string } }[];
  hopgate: Record<string, string>;
}

const read = (changes: Partial<Notice>): Body => JSON.parse(bodyOf({ ...NOTICE, ...changes })) as Body;

test('posts the notice, signed together with the time', async () => {
  const { calls, webhook } = await receiver((response) => response.end('ok'));
  const before = Math.floor(Date.now() / 1000);
  expect(await notify(webhook, MESSAGE)).toBeUndefined();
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
])('HTTP %i is reported as %j, and is final', async (status, text) => {
  const { calls, webhook } = await receiver((response) => response.writeHead(status, { location: '/other' }).end());
  expect([await notify(webhook, MESSAGE), calls.length]).toEqual([text && { text, mayPass: false }, 1]);
});

test.each([
  ['7', 7000],
  ['Wed, 21 Oct 2015 07:28:00 GMT', 0],
  ['soon', undefined],
])('Retry-After: %s', async (header, ms) => {
  const { webhook } = await receiver((response) => response.writeHead(429, { 'retry-after': header }).end());
  expect((await notify(webhook, MESSAGE))?.retryAfterMs).toBe(ms);
});

test('names a failure without the URL, and does not wait for the end of an answer', async () => {
  const { server, webhook } = await receiver((response) => response.writeHead(500).write('/services/SECRET'));
  const failure = (url: string) => notify({ url, secret }, MESSAGE);
  const uncalled = (code: string, mayPass: boolean) => ({ text: `the webhook could not be called (${code})`, mayPass });
  expect(await failure(webhook.url)).toEqual({ text: 'the webhook answered HTTP 500', mayPass: true });
  expect(await failure(webhook.url.replace('http', 'https'))).toEqual(uncalled('EPROTO', false));
  expect(await failure('/services/SECRET')).toEqual(uncalled('ERR_INVALID_URL', false));
  await once(server.close(), 'close');
  expect(await failure(webhook.url)).toEqual(uncalled('ECONNREFUSED', true));
});

test('a silent receiver holds a call for a bounded time', async () => {
  const silent = await receiver(() => undefined);
  const late = new AbortController();
  const timeout = vi.spyOn(AbortSignal, 'timeout').mockReturnValue(late.signal);
  onTestFinished(() => {
    timeout.mockRestore();
  });
  const call = notify(silent.webhook, MESSAGE);
  expect(timeout).toHaveBeenCalledWith(5000);
  timeout.mockRestore();
  await once(silent.server, 'request');
  late.abort();
  expect(await call).toEqual({ text: 'the webhook did not answer within 5 s', mayPass: true });
});
