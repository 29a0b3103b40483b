import { createServer, type IncomingMessage, type RequestListener } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import { text } from 'node:stream/consumers';
import { expect, it } from 'vitest';
import { fieldsOf, type Fields } from '../../../src/audit/export/formats/facts.ts';
import { waitUntil } from '../../support/process.ts';
import { certificateFor, listen, SinkFixture, upTo } from '../../unit/audit/export/sinks-fixture.ts';

type Reply = readonly [status: number, body: unknown, headers?: Record<string, string>];

const token = 'not-for-messages';
const ids = (count: number): string[] => upTo(count).map((seq) => `id-${seq}`);

function answering(answer: (lines: Fields[], request: IncomingMessage, body: string) => Reply): RequestListener {
  return (request, response) => {
    void text(request).then((body) => {
      const lines = body.slice(0, -1).split('\n');
      const [status, reply, headers] = answer(
        lines.map((line) => fieldsOf(JSON.parse(line))),
        request,
        body,
      );
      response.writeHead(status, headers).end(JSON.stringify(reply));
    });
  };
}

async function receiver(answer: Parameters<typeof answering>[0]): Promise<string> {
  return `http://127.0.0.1:${await listen(createServer(answering(answer)))}/`;
}

it('waits as Retry-After says, and outlasts a busy Splunk', async () => {
  const fixture = new SinkFixture();
  const [stored, times]: [unknown[], number[]] = [[], []];
  const replies: Reply[] = [
    [429, { text: 'Queue at capacity', code: 26 }, { 'retry-after': '1' }],
    [503, { text: 'Server is busy', code: 9 }],
    [200, 'a login page'],
  ];
  const destination = await receiver((events, { headers }) => {
    times.push(Date.now());
    if (headers.authorization !== `Splunk ${token}`) return [403, { text: 'Invalid token', code: 4 }];
    if (replies.length === 0) stored.push(...events.map(({ event }) => fieldsOf(event).id));
    return replies.shift() ?? [200, { text: 'Success', code: 0 }];
  });
  fixture.write(450);
  const feed = fixture.feed({ type: 'splunk', destination, token });
  await waitUntil('all are sent', () => feed.counts.sent === 450);
  expect(stored).toEqual(ids(450));
  expect(Number(times[1]) - Number(times[0])).toBeGreaterThan(950);
  expect(feed.counts).toMatchObject({ errors: 3, rejected: 0 });
});

it('stores each record once through partial failures of Elasticsearch, and names the one that it rejects', async () => {
  const fixture = new SinkFixture();
  const index = new Map<unknown, Fields>();
  const busy = new Set<unknown>(['id-3']);
  const destination = await receiver((lines, { headers }) => {
    if (headers.authorization !== `ApiKey ${token}`) return [401, {}];
    const items = lines.flatMap(({ create }, at) => {
      if (at % 2 === 1) return [];
      const [{ _id }, document] = [fieldsOf(create), fieldsOf(lines[at + 1])];
      const failure = (status: number, type: string) => ({ create: { _id, status, error: { type, reason: token } } });
      if (busy.delete(_id)) return failure(429, 'es_rejected_execution_exception');
      if (JSON.stringify(document).includes('poison')) return failure(400, 'document_parsing_exception');
      if (index.has(_id)) return failure(409, 'version_conflict_engine_exception');
      index.set(_id, fieldsOf(document.hopgate));
      return { create: { _id, status: 201 } };
    });
    return [200, { took: 1, errors: items.some(({ create }) => create.status !== 201), items }];
  });
  fixture.write(9);
  fixture.write(1, 'poison');
  fixture.write(10);
  const feed = fixture.feed({ type: 'elasticsearch', format: 'ecs', destination, token });
  await waitUntil('all are sent', () => feed.counts.sent === 20);
  expect(new Set(index.keys())).toEqual(new Set(ids(20).with(9, 'id-10.undeliverable')));
  expect(index.get('id-10.undeliverable')).toMatchObject({ event: 'undeliverable', requestId: 'R10', ofSeq: 10 });
  expect(feed.counts.rejected).toBe(1);
  expect(fixture.said.join()).toContain(
    'rejected the decision record of R10 (status 400 for an item (document_parsing',
  );
  expect(fixture.said.join()).not.toContain(token);
});

it('finds a size that passes after 413, and shortens a record that never would', async () => {
  const fixture = new SinkFixture();
  const stored: Fields[] = [];
  const destination = await receiver((lines, _, body) => {
    if (body.length > 10_000) return [413, 'too large'];
    stored.push(...lines);
    return [200, ''];
  });
  fixture.write(150);
  fixture.write(1, `rm -r / ${' '.repeat(50_000)}`);
  fixture.write(9);
  const feed = fixture.feed({ type: 'http', destination });
  await waitUntil('all are sent', () => feed.counts.sent === 160);
  expect(stored.map(({ id }) => id)).toEqual(ids(160).toSpliced(150, 0, 'id-151.undeliverable'));
  expect(stored[151]?.command).toMatch(/^rm -r \/ /);
});

it.each<[number, unknown, Record<string, string>]>([
  [400, { text: `Incorrect index ${token}`, code: 7 }, {}],
  [403, { text: `Invalid token ${token}`, code: 4 }, {}],
  [307, '', { location: '/elsewhere' }],
])('passes over nothing while every request gets %i', async (status, body, headers) => {
  const fixture = new SinkFixture();
  const stored: unknown[] = [];
  let mended = false;
  const destination = await receiver((events, { url }) => {
    if (!mended && url === '/') return [status, body, headers];
    stored.push(...events.map(({ event }) => fieldsOf(event).id));
    return [200, { text: 'Success', code: 0 }];
  });
  fixture.write(5);
  const feed = fixture.feed({ type: 'splunk', destination, token });
  await waitUntil('it has failed twice', () => feed.counts.errors >= 2);
  expect(feed.lastError).toContain(`HTTP ${status}`);
  mended = true;
  await waitUntil('all are sent', () => feed.counts.sent === 5);
  expect(stored).toEqual(ids(5));
  expect(fixture.said.join()).not.toContain(token);
});

it.each([true, false])('posts over HTTPS only to a certificate that it trusts: %s', async (trusted) => {
  const [fixture, identity] = [new SinkFixture(), certificateFor('IP:127.0.0.1')];
  const seen: unknown[] = [];
  const server = createTlsServer(
    identity,
    answering((_, { headers }) => [200, seen.push(headers.authorization)]),
  );
  fixture.write(1);
  const destination = `https://127.0.0.1:${await listen(server)}/`;
  const { counts } = fixture.feed({ type: 'http', destination, token, ca: trusted ? identity.cert : undefined });
  await waitUntil('it has tried', () => counts.sent + counts.errors > 0);
  expect(seen).toEqual(trusted ? [`Bearer ${token}`] : []);
});

it.each([24, 25])("sends nothing again after Splunk's code %i, which says accepted and nearly full", async (code) => {
  const fixture = new SinkFixture();
  const stored: unknown[] = [];
  const destination = await receiver((events) => {
    stored.push(...events.map(({ event }) => fieldsOf(event).id));
    return [200, { code }];
  });
  fixture.write(3);
  const { counts } = fixture.feed({ type: 'splunk', destination, token });
  await waitUntil('it has tried', () => counts.sent + counts.errors > 0);
  expect([stored, counts.errors]).toEqual([ids(3), 0]);
});

it.each([
  [6, 1],
  [15, 1],
  [7, 0],
  [10, 0],
  [21, 0],
  [22, 0],
])("blames the record for Splunk's code %i: %i", async (code, rejected) => {
  const fixture = new SinkFixture();
  const replies: Reply[] = [[400, { code }]];
  const destination = await receiver(() => replies.shift() ?? [200, { code: 0 }]);
  fixture.write(1);
  const { counts } = fixture.feed({ type: 'splunk', destination, token });
  await waitUntil('it is sent', () => counts.sent === 1);
  expect(counts).toMatchObject({ rejected, errors: 1 - rejected });
});

it.each([
  [{ status: 201, failure_store: 'used' }, 'an item went to the failure store', 1],
  [{ status: 400, failure_store: 'failed' }, 'and the failure store failed', 1],
  [{ status: 500, failure_store: 'failed' }, 'and the failure store failed', 0],
  [{ status: 400, error: { type: 'index_closed_exception' } }, 'index_closed_exception', 0],
])('does not take %j from Elasticsearch for delivered', async (result, message, rejected) => {
  const fixture = new SinkFixture();
  const results: object[] = [result];
  const stored: unknown[] = [];
  const destination = await receiver(([action]) => {
    if (results.length === 0) stored.push(fieldsOf(action?.create)._id);
    return [200, { items: [{ create: results.shift() ?? { status: 201 } }] }];
  });
  fixture.write(1);
  const { counts } = fixture.feed({ type: 'elasticsearch', format: 'ecs', destination });
  await waitUntil('it is sent', () => counts.sent === 1);
  expect([stored, counts.rejected]).toEqual([rejected ? ['id-1.undeliverable', 'id-1'] : ['id-1'], rejected]);
  expect(fixture.said[0]).toContain(message);
});

it('posts the parts of a record that CEF cannot hold', async () => {
  const fixture = new SinkFixture();
  const stored: unknown[] = [];
  const destination = await receiver((events) => {
    stored.push(...events.map(({ event }) => /externalId=(\S+)/.exec(String(event))?.[1]));
    return [200, { code: 0 }];
  });
  fixture.write(1, 'x'.repeat(5000));
  const { counts } = fixture.feed({ type: 'splunk', format: 'cef', destination, token });
  await waitUntil('it is sent', () => counts.sent === 1);
  expect(stored).toEqual(['id-1', 'id-1.1', 'id-1.2']);
});

it.each([true, false])('posts to a receiver that demands a client certificate, given one: %s', async (given) => {
  const [fixture, identity, client] = [new SinkFixture(), certificateFor('IP:127.0.0.1'), certificateFor('DNS:gate')];
  const server = createTlsServer(
    { ...identity, ca: client.cert, requestCert: true },
    answering(() => [200, '']),
  );
  fixture.write(1);
  const destination = `https://127.0.0.1:${await listen(server)}/`;
  const { counts } = fixture.feed({ type: 'http', destination, ca: identity.cert, ...(given && client) });
  await waitUntil('it has tried', () => counts.sent + counts.errors > 0);
  expect(counts.sent).toBe(given ? 1 : 0);
});
