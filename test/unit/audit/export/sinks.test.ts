import { mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { parse } from 'yaml';
import { planFeeds } from '../../../../src/service/feeds.ts';
import { parsePolicy } from '../../../../src/config/load.ts';
import { ROOT } from '../../../support/paths.ts';
import { waitUntil } from '../../../support/process.ts';
import { linesIn, listen, SinkFixture, upTo } from './sinks-fixture.ts';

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
  ])('refuse %j', (s, message) => {
    expect(() => planFeeds(load({ file: 'audit.jsonl', sinks: { s } }))).toThrow(message);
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
