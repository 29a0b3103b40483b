import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { createServer as createTcpServer } from 'node:net';
import { dirname, join } from 'node:path';
import { text } from 'node:stream/consumers';
import { gzipSync } from 'node:zlib';
import { expect, it } from 'vitest';
import { SendWindow } from '../../../../src/audit/export/sinks/send-window.ts';
import { loadCursor } from '../../../../src/audit/export/sinks/cursor.ts';
import { waitUntil } from '../../../support/process.ts';
import { countReads, numbers, records } from '../log-fixture.ts';
import { linesIn, listen, SinkFixture } from './sinks-fixture.ts';

function compressedLog(count: number): { fixture: SinkFixture; size: number } {
  const fixture = new SinkFixture();
  const compressed = gzipSync(records(1, count), { level: 1 });
  writeFileSync(`${fixture.log}.1.gz`, compressed);
  return { fixture, size: compressed.length };
}

it('reads a .gz once, although the receiver keeps halving the batch', async () => {
  const { fixture, size } = compressedLog(6000);
  const stored: number[] = [];
  const server = createServer((request, response) => {
    void text(request).then((body) => {
      const lines = body.trimEnd().split('\n');
      if (lines.length <= 150) stored.push(...lines.map((line) => (JSON.parse(line) as { seq: number }).seq));
      response.writeHead(lines.length <= 150 ? 200 : 413).end();
    });
  });
  const destination = `http://127.0.0.1:${await listen(server)}/`;
  const { bytes } = await countReads(() => fixture.feed({ type: 'http', destination }).stop(60_000));
  expect(stored).toEqual(numbers(1, 6000));
  expect(bytes / size).toBeLessThan(2);
});

it('sends again what was not stored, without reading it again', async () => {
  const { fixture, size } = compressedLog(6000);
  const window = new SendWindow({ log: fixture.log });
  const stored: unknown[] = [];
  const { bytes } = await countReads(async () => {
    for (let batch = await window.peek(200); batch.length > 0; batch = await window.peek(200)) {
      window.markSent(batch.length);
      window.markSent((await window.peek(200)).length);
      window.markStored(batch.at(-1)?.after);
      stored.push(...batch.map(({ entry }) => entry.seq));
      window.rewind();
    }
  });
  expect(stored).toEqual(numbers(1, 6000));
  expect(bytes / size).toBeLessThan(2);
});

it('reads again what was not stored, if that is too much to keep', async () => {
  const fixture = new SinkFixture();
  fixture.write(12, 'x'.repeat(1024 * 1024));
  const window = new SendWindow({ log: fixture.log });
  const [first] = await window.peek(1);
  for (let sent = 0; sent < 12; sent++) window.markSent((await window.peek(1)).length);
  window.markStored(first?.after);
  window.rewind();
  const { bytes } = await countReads(async () => {
    expect((await window.peek(2)).map(({ entry }) => entry.seq)).toEqual([2, 3]);
  });
  expect(bytes).toBeGreaterThan(2 * 1024 * 1024);
});

it('saves its position once it can, although no record has come since', async () => {
  const fixture = new SinkFixture();
  const destination = join(fixture.folder, 'copy');
  fixture.write(2);
  mkdirSync(`${fixture.cursorFile}.new`, { recursive: true });
  fixture.feed({ type: 'file', destination });
  await waitUntil('it cannot save', () => fixture.said.join().includes('cannot save its position'));
  rmSync(dirname(fixture.cursorFile), { recursive: true });
  await expect.poll(async () => (await loadCursor(fixture.cursorFile))?.position?.seq, { timeout: 10_000 }).toBe(2);
  expect(linesIn(destination)).toEqual(readFileSync(fixture.log, 'utf8').trimEnd().split('\n'));
});

it('reports a gap once, although its record is sent again', async () => {
  const fixture = new SinkFixture();
  writeFileSync(fixture.log, records(1, 1) + records(3, 3));
  let connections = 0;
  const server = createTcpServer((socket) => {
    if (++connections === 1) socket.once('data', () => socket.resetAndDestroy());
    else socket.resume();
  });
  const feed = fixture.feed(
    { type: 'syslog', destination: `tcp://127.0.0.1:${await listen(server)}`, maxBytes: 8000 },
    50,
  );
  await expect.poll(async () => (await loadCursor(fixture.cursorFile))?.position?.seq, { timeout: 10_000 }).toBe(3);
  expect(feed.counts).toMatchObject({ sent: 4, gaps: 1 });
});
