import { mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { parse } from 'yaml';
import { planFeeds } from '../../../../src/service/feeds.ts';
import { stdoutTransport } from '../../../../src/audit/export/sinks/local.ts';
import { eachLineOf, encodeAll, itemOf } from '../../../../src/audit/export/sinks/truncate.ts';
import { parsePolicy } from '../../../../src/config/load.ts';
import { ROOT, tempFolder } from '../../../support/paths.ts';
import { waitUntil } from '../../../support/process.ts';
import { certificateFor, entryOf, linesIn, listen, SinkFixture, upTo } from './sinks-fixture.ts';

describe('a feed', () => {
  function toFile(fixture: SinkFixture, name = 'copy') {
    const destination = join(fixture.folder, name);
    const numbers = () => linesIn(destination).map((line) => (JSON.parse(line) as { seq: number }).seq);
    return { sink: { type: 'file', destination } as const, numbers };
  }

  it('goes on where it stopped, across a rotation and a change of log', async () => {
    const fixture = new SinkFixture();
    const { sink, numbers } = toFile(fixture);
    fixture.write(300);
    await fixture.feed(sink).stop(20_000);
    fixture.write(5);
    renameSync(fixture.log, `${fixture.log}.1`);
    fixture.write(5);
    fixture.log = join(fixture.folder, 'other.jsonl');
    fixture.write(5);
    await fixture.feed(sink).stop(20_000);
    expect(numbers()).toEqual(upTo(315));
    expect(fixture.said).toEqual([]);
  });

  it('starts over, and says so, if its position is damaged', async () => {
    const fixture = new SinkFixture();
    const { sink, numbers } = toFile(fixture);
    fixture.write(2);
    await fixture.feed(sink).stop(20_000);
    writeFileSync(fixture.cursorFile, '{"log":1}');
    await fixture.feed(sink).stop(20_000);
    expect(numbers()).toEqual([1, 2, 1, 2]);
    expect(fixture.said).toEqual([expect.stringContaining('starts from the oldest record')]);
  });

  it('waits for a folder that is missing', async () => {
    const fixture = new SinkFixture();
    const { sink, numbers } = toFile(fixture, 'later/copy');
    fixture.write(2);
    const feed = fixture.feed(sink);
    await waitUntil('it fails', () => feed.lastError !== undefined);
    mkdirSync(join(fixture.folder, 'later'));
    await waitUntil('it recovers', () => feed.lastError === undefined);
    await expect.poll(numbers).toEqual([1, 2]);
  });

  it('stops although its receiver never answers, and keeps the records for the next', async () => {
    const fixture = new SinkFixture();
    const { sink, numbers } = toFile(fixture);
    fixture.write(2);
    await fixture.feed({ type: 'http', destination: `http://127.0.0.1:${await listen(createServer())}/` }).stop(200);
    await fixture.feed(sink).stop(20_000);
    expect(numbers()).toEqual([1, 2]);
  });
});

it('lets other work run between the parts of one record', async () => {
  let ran = false;
  setImmediate(() => (ran = true));
  const seen = await encodeAll([itemOf(entryOf(1, 'x='.repeat(200_000)))], function* (item) {
    for (const line of eachLineOf(item, 'cef')) yield { line, ran };
  });
  expect(seen.at(-1)?.ran).toBe(true);
});

describe('stdout', () => {
  const sink = { name: 's', type: 'stdout', format: 'json', destination: '', facility: '', maxBytes: 4096 } as const;

  /** The time of each line. */
  function journal(): number[] {
    const times: number[] = [];
    const spy = vi.spyOn(process.stdout, 'write').mockImplementation((text, done: unknown) => {
      times.push(...Array.from(String(text).matchAll(/\n/g), () => performance.now()));
      (done as () => void)();
      return true;
    });
    onTestFinished(() => {
      spy.mockRestore();
    });
    return times;
  }

  it('keeps one pace for all sinks, and counts parts', async () => {
    const [times, began] = [journal(), performance.now()];
    const send = (command: string) =>
      stdoutTransport({ ...sink, linesPerSecond: 100 }).send([itemOf(entryOf(1, command))]);
    await Promise.all([send('x'.repeat(80_000)), send('y'.repeat(80_000))]);
    expect(times.length).toBeGreaterThan(20);
    expect(Number(times.at(-1)) - began).toBeGreaterThan(190);
  });

  it('writes no more than a second of lines at once, and none after it is closed', async () => {
    const times = journal();
    const transport = stdoutTransport({ ...sink, linesPerSecond: 3 });
    const sending = transport.send(upTo(7).map((seq) => itemOf(entryOf(seq))));
    await waitUntil('it has begun', () => times.length > 0);
    transport.close();
    await expect(sending).rejects.toThrow('aborted');
    expect(times.length).toBeLessThan(7);
  });
});

describe('the settings', () => {
  const load = (audit: object) => parsePolicy(JSON.stringify({ version: 1, audit }), '/nowhere/policy.yaml');

  it.each([
    [{ type: 'file' }, 'a file sink needs path'],
    [{ type: 'file', path: 'audit.jsonl' }, 'hopgate already uses this file'],
    [{ type: 'file', path: 'policy.yaml' }, 'hopgate already uses this file'],
    [{ type: 'file', path: 'audit.jsonl.1' }, 'taken for a rotated log'],
    [{ type: 'stdout', url: 'tcp://a.example' }, 'a stdout sink takes no url'],
    [{ type: 'stdout', fromat: 'ecs' }, 'unknown key "fromat"'],
    [{ type: 'syslog', url: 'a.example:514' }, 'starts with tls://'],
    [{ type: 'syslog', url: 'tcp://a.example', caFile: 'ca' }, 'does not use TLS'],
    [{ type: 'http', url: 'https://u:p@a.example' }, 'holds a credential'],
    [{ type: 'splunk', url: 'https://a.example' }, 'needs tokenFile'],
    [{ type: 'splunk', url: 'https://a.example', tokenFile: 'absent' }, 'the sink s cannot use /nowhere/absent'],
    [{ type: 'http', url: 'https://a.example', caFile: join(ROOT, 'package.json') }, 'no PEM certificate'],
    [{ type: 'elasticsearch', url: 'https://a.example/_bulk' }, 'names no index'],
    [{ type: 'splunk', url: 'http://a.example:8088', tokenFile: 't' }, 'in the clear; use https://'],
    [{ type: 'elasticsearch', url: 'http://192.0.2.1/i/_bulk', tokenFile: 't' }, 'in the clear'],
    [{ type: 'http', url: 'HTTP://127.0.0.1.example/', tokenFile: 't' }, 'in the clear'],
    [{ type: 'http', url: 'http://[2001:db8::1]/', tokenFile: 't' }, 'in the clear'],
    [{ type: 'http', url: 'http://a.example/?api_key=k' }, 'in the clear'],
    [{ type: 'http', url: 'https://a.example', certFile: 'c' }, 'add keyFile'],
    [{ type: 'syslog', url: 'tls://a.example', keyFile: 'k' }, 'add certFile'],
    [{ type: 'syslog', url: 'tcp://a.example', certFile: 'c', keyFile: 'k' }, 'or remove certFile'],
  ])('refuse %j', (s, message) => {
    expect(() => planFeeds(load({ file: 'audit.jsonl', sinks: { s } }))).toThrow(message);
  });

  it.each(['127.0.0.1', '127.1', 'LOCALHOST', '[::1]', '[::ffff:127.0.0.1]'])(
    'let a token go in the clear to %s',
    (host) => {
      const s = { type: 'splunk', url: `http://${host}:8088`, tokenFile: 't' };
      expect(load({ file: 'a', sinks: { s } }).sinks[0]?.tokenFile).toBe('/nowhere/t');
    },
  );

  it("pace stdout so that 30 seconds stay within journald's 10,000 lines", () => {
    const paceOf = (more: object) =>
      load({ file: 'a', sinks: { s: { type: 'stdout', ...more } } }).sinks[0]?.linesPerSecond;
    expect([paceOf({}), paceOf({ linesPerSecond: 5000 })]).toEqual([300, 5000]);
  });

  it("read a client's certificate anew each time, keep its key from agents, and refuse another key", () => {
    const [certFile, keyFile] = [join(tempFolder(), 'cert'), join(tempFolder(), 'key')];
    const policy = load({ file: 'a', sinks: { s: { type: 'syslog', url: 'tls://a.example', certFile, keyFile } } });
    const plan = ({ cert, key }: { cert: string; key: string }) => {
      writeFileSync(certFile, cert);
      writeFileSync(keyFile, key);
      return planFeeds(policy)[0]?.sink;
    };
    const [one, other] = [certificateFor('DNS:one'), certificateFor('DNS:other')];
    expect([plan(one)?.cert, plan(other)?.cert]).toEqual([one.cert.trim(), other.cert.trim()]);
    expect(() => plan({ ...one, key: other.key })).toThrow(`${keyFile}: it is not the key of the first certificate`);
    expect(() => plan({ ...one, key: one.cert })).toThrow('no PEM private key');
    expect(policy.ownFiles).toContain(keyFile);
  });

  it('need the local log, and a name that is safe in a path', () => {
    expect(() => load({ syslog: true, sinks: { s: { type: 'stdout' } } })).toThrow('add audit.file');
    expect(() => load({ file: 'a', sinks: { '../s': { type: 'stdout' } } })).toThrow('not a name for a sink');
  });

  it("take the manual's example, and keep its tokens from agents", () => {
    const example = /```yaml\n([^]*?)```/.exec(readFileSync(join(ROOT, 'docs/guide/siem.md'), 'utf8'))?.[1] ?? '';
    const policy = load((parse(example) as { audit: object }).audit);
    expect(policy.sinks.map(({ format }) => format)).toEqual(['json', 'cef', 'json', 'ecs']);
    expect(policy.sinks[2]?.destination).toBe('https://splunk.example:8088/services/collector/event');
    expect(policy.ownFiles).toContain('/nowhere/hec.token');
  });
});
