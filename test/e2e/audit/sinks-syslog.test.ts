import { writeFileSync } from 'node:fs';
import { createServer, type Socket } from 'node:net';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { createServer as createTlsServer } from 'node:tls';
import { expect, it } from 'vitest';
import { waitUntil } from '../../support/process.ts';
import { rsyslogFor } from '../../support/rsyslog.ts';
import { tool } from '../../support/tools.ts';
import { certificateFor, linesIn, listen, SinkFixture, upTo } from '../../unit/audit/export/sinks-fixture.ts';

it('gets each of 10,000 records to an rsyslog that is stopped, and later frozen and killed', async () => {
  const fixture = new SinkFixture();
  const rsyslog = await rsyslogFor('tcp');
  let daemon = rsyslog.start();
  const feed = fixture.feed(rsyslog.sink, 1000);
  const has = (count: number) => waitUntil(`${count} arrived`, () => rsyslog.numbers().length >= count, 40_000);
  fixture.write(4000);
  await has(500);
  daemon.child.kill('SIGTERM');
  fixture.write(3000);
  await daemon.result;
  await waitUntil('the feed is behind', () => feed.lastError !== undefined && feed.lagSeconds > 0);
  daemon = rsyslog.start();
  await has(7000);

  // The kernel goes on taking bytes for it, for longer than two rounds.
  daemon.child.kill('SIGSTOP');
  fixture.write(100);
  await sleep(2500);
  daemon.child.kill('SIGKILL');
  await daemon.result;
  fixture.write(2900);
  rsyslog.start();
  await has(10_000);
  expect(rsyslog.numbers()).toEqual(upTo(10_000));
  expect(rsyslog.received()[0]).toMatch(/^authpriv.info hopgate decision {"time"/);
}, 120_000);

it.each(['tcp', 'udp'] as const)('lets no long command start a message of its own over %s', async (protocol) => {
  const fixture = new SinkFixture();
  const rsyslog = await rsyslogFor(protocol);
  fixture.write(1, '\n<86>1 - - forged - - - x '.repeat(600));
  fixture.write(1);
  fixture.feed(rsyslog.sink, 300);
  rsyslog.start();
  await waitUntil(
    'both arrived',
    () => rsyslog.numbers().includes(2) && rsyslog.received().join().includes('shortened'),
  );
  for (const line of rsyslog.received()) {
    expect(JSON.parse(line.replace('authpriv.info hopgate decision ', ''))).toHaveProperty('requestId');
  }
});

it('sends again what a receiver read and lost in a quick restart', async () => {
  const fixture = new SinkFixture();
  let [lost, kept] = [false, ''];
  const server = createServer((socket: Socket) => {
    const doomed = !lost;
    lost = true;
    socket.on('data', (data) => (doomed ? socket.end() : (kept += String(data))));
  });
  fixture.write(1);
  fixture.feed({ type: 'syslog', destination: `tcp://127.0.0.1:${await listen(server)}` }, 300);
  await waitUntil('it came again', () => kept.includes('"id-1"'));
  expect(fixture.said[0]).toContain('the receiver closed the connection');
});

it.each([
  ['a trusted certificate', 'IP:127.0.0.1', true, undefined],
  ['an unknown authority', 'IP:127.0.0.1', false, /self.signed/],
  ["another host's certificate", 'DNS:other.example', true, /does not match/],
])('meets %s over TLS', async (_, name, trusted, lastError) => {
  const [fixture, identity] = [new SinkFixture(), certificateFor(name)];
  let received = '';
  const port = await listen(
    createTlsServer(identity, (socket) => socket.on('data', (data) => (received += String(data)))),
  );
  fixture.write(1);
  const ca = trusted ? identity.cert : undefined;
  const feed = fixture.feed({ type: 'syslog', destination: `tls://127.0.0.1:${port}`, ca }, 100);
  await waitUntil(
    'it is settled',
    () => feed.lastError !== undefined || linesIn(fixture.log).every((line) => received.includes(line)),
  );
  await feed.stop(5000);
  expect(fixture.said).toEqual(lastError ? [expect.stringMatching(lastError)] : []);
  expect(received).toMatch(lastError ? /^$/ : /^\d+ <86>1 .*"id-1"}$/);
});

it('gets records to an rsyslog that demands a client certificate, and loses none without one', async () => {
  const fixture = new SinkFixture();
  const [server, client] = [certificateFor('IP:127.0.0.1'), certificateFor('DNS:gate')];
  const files = Object.entries({ CA: client.cert, Cert: server.cert, Key: server.key }).map(([name, text]) => {
    writeFileSync(join(fixture.folder, name), text);
    return `DefaultNetstreamDriver${name}File="${join(fixture.folder, name)}"`;
  });
  const rsyslog = await rsyslogFor('tcp', [
    `global(${files.join(' ')})`,
    `module(load="${tool('lmnsd_ossl.so')}")`,
    'module(load="imtcp" StreamDriver.Name="ossl" StreamDriver.Mode="1" StreamDriver.AuthMode="x509/certvalid")',
  ]);
  const sink = { ...rsyslog.sink, destination: rsyslog.sink.destination.replace('tcp', 'tls'), ca: server.cert };
  rsyslog.start();
  fixture.write(3);
  for (const identity of [{}, certificateFor('DNS:stranger')]) {
    const refused = fixture.feed({ ...sink, ...identity }, 100);
    await waitUntil('it is turned away', () => !(refused.lastError ?? 'ECONNREFUSED').includes('ECONNREFUSED'));
    await refused.stop(2000);
  }
  expect(rsyslog.numbers()).toEqual([]);
  fixture.feed({ ...sink, ...client }, 100);
  await waitUntil('all arrived', () => rsyslog.numbers().length === 3);
  expect(rsyslog.numbers()).toEqual([1, 2, 3]);
});
