import { mkdirSync, readFileSync, renameSync, rmdirSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { fieldsOf } from '../../../src/audit/export/formats/facts.ts';
import { makeKey } from '../../support/keys.ts';
import { ROOT, tempFolder } from '../../support/paths.ts';
import { waitUntil } from '../../support/process.ts';
import { startProxy, targetFor, type Entry, type Proxy } from '../../support/proxy.ts';
import { startSshd, type Sshd } from '../../support/sshd.ts';
import { linesIn, listen } from '../../unit/audit/export/sinks-fixture.ts';

interface SigmaRule {
  readonly name?: string;
  readonly detection?: Record<string, unknown> & { condition: string };
  readonly correlation?: { rules: string[]; 'group-by': [string]; condition: { gte: number } };
}

const folder = tempFolder();
const [bot, stranger, upstream] = [makeKey(folder, 'bot'), makeKey(folder, 'stranger'), makeKey(folder, 'upstream')];
const copy = { type: 'file', path: join(folder, 'ecs.jsonl'), format: 'ecs' };
let sshd: Sshd;
let proxy: Proxy;

const policy = (sinks: object): object => ({
  agents: { bot: { keys: bot.line } },
  targets: { app: targetFor(sshd, upstream) },
  rules: [{ id: 'r', agents: 'bot', targets: 'app', allow: ['true', 'ssh **'] }],
  audit: { file: 'audit.jsonl', sinks },
  stateDir: 'state',
  metrics: { port: 0 },
});

const get = (path: string) => fetch(new URL(path, /metrics at (\S+)/.exec(proxy.stderr)?.[1]));

async function metrics(): Promise<Record<string, number>> {
  const lines = (await (await get('/metrics')).text()).trimEnd().split('\n');
  for (const line of lines) expect(line).toMatch(/^(?:# (?:HELP|TYPE) \w+ .+|\w+(?:{\S+})? [\d.]+)$/);
  return Object.fromEntries(lines.map((line) => [line.split(' ')[0] ?? '', Number(line.split(' ')[1])]));
}

function valuesAt(value: unknown, [key, ...rest]: string[]): unknown[] {
  if (Array.isArray(value)) return value.flatMap((one) => valuesAt(one, key === undefined ? [] : [key, ...rest]));
  return key === undefined ? [value] : valuesAt(fieldsOf(value)[key], rest);
}

/** As much of Sigma as the rules use. All records here fall within one timespan. */
function fires(file: string, records: readonly Entry[]): boolean {
  const documents = parseAllDocuments(readFileSync(join(ROOT, 'config', 'sigma', `${file}.yml`), 'utf8'));
  const [{ name, detection }, { correlation } = {}] = documents.map((one) => one.toJS() as SigmaRule) as [
    SigmaRule,
    SigmaRule?,
  ];
  // All fields of a map must match, and any map of a list.
  const selections = (detection?.condition.split(' and ') ?? []).map((key) => [detection?.[key]].flat());
  const fits = (record: Entry, map: unknown): boolean =>
    Object.entries(map as object).every(([path, wanted]) =>
      valuesAt(record, path.split('.')).some((one) => [wanted].flat().includes(one)),
    );
  const hits = records.filter((record) => selections.every((maps) => maps.some((map) => fits(record, map))));
  if (!correlation) return hits.length > 0;
  expect(correlation.rules).toEqual([name]);
  const groups = hits.map((hit) => hit[correlation['group-by'][0]]);
  return groups.some((group) => groups.filter((other) => other === group).length >= correlation.condition.gte);
}

const alerts = (): string[] =>
  ['redirect-attempt', 'unknown-key', 'denial-burst'].filter((file) => fires(file, proxy.records()));

beforeAll(async () => {
  sshd = await startSshd({ authorizedKeys: [upstream] });
  proxy = await startProxy(policy({ copy, journal: { type: 'stdout', format: 'cef' } }));
});

afterAll(() => Promise.all([proxy.stop(), sshd.close()]));

it('raises each Sigma rule on real records, and none on ordinary ones', async () => {
  const client = proxy.client(bot, 'app');
  expect((await client.ssh('true')).status).toBe(0);
  await client.ssh('date');
  expect(alerts()).toEqual([]);
  await client.ssh('ssh elsewhere.invalid true');
  expect(alerts()).toEqual(['redirect-attempt']);
  await proxy.client(stranger, 'app').ssh('true');
  await waitUntil('the failure is recorded', () => proxy.last('login-failed') !== undefined);
  for (let denials = 2; denials < 9; denials++) await client.ssh('date');
  expect(alerts()).toEqual(['redirect-attempt', 'unknown-key']);
  await client.ssh('date');
  expect(alerts()).toContain('denial-burst');
}, 60_000);

it('counts those, on loopback', async () => {
  expect(proxy.stderr).toContain('metrics at http://127.0.0.1:');
  expect(await metrics()).toMatchObject({
    'hopgate_decisions_total{agent="bot",decision="allow"}': 1,
    'hopgate_decisions_total{agent="bot",decision="deny"}': 10,
    'hopgate_sink_up{sink="copy"}': 1,
    hopgate_failed_logins_total: 1,
    hopgate_database_up: 1,
  });
  expect([(await get('/healthz')).status, (await get('/other')).status]).toEqual([200, 404]);
  await waitUntil('stdout has a denial', () => /^CEF:0\|.*\|decision:deny\|/m.test(proxy.process.stdout()));
});

it('raises the rule for a redirect on the 5,000 bytes that Splunk reads of a padded one', async () => {
  const padding = ['a', 'b', 'c'].map((name) => `${name} ${'x'.repeat(3000)}; `).join('');
  await proxy.client(bot, 'app').ssh(`${padding}ssh elsewhere.invalid true`);
  const fields = Object.entries(proxy.last('decision') ?? {});
  const read = fields.filter((_, at) => JSON.stringify(fields.slice(0, at + 1)).length <= 5000);
  expect(read.map(([key]) => key)).not.toContain('reasons');
  expect(fires('redirect-attempt', [Object.fromEntries(read) as Entry])).toBe(true);
});

it('takes a new sink on reload, and shows its lag while requests go on', async () => {
  const port = await listen(createServer((_, response) => response.writeHead(503).end()));
  const down = { type: 'http', url: `http://127.0.0.1:${port}/` };
  expect(await proxy.reload(policy({ copy, down: { ...down, tokenFile: 'absent' } }))).toContain('not reloaded');
  await proxy.reload(policy({ copy, down }));
  await waitUntil('it has failed', () => proxy.stderr.includes('the sink down failed'));
  expect((await proxy.client(bot, 'app').ssh('true')).status).toBe(0);
  const now = await metrics();
  expect(now['hopgate_sink_up{sink="down"}']).toBe(0);
  expect(now['hopgate_sink_lag_seconds{sink="down"}']).toBeGreaterThan(0);
  expect(now).not.toHaveProperty(['hopgate_sink_up{sink="journal"}']);
  expect((await get('/healthz')).status).toBe(200);
});

it('is unhealthy while the log cannot be written', async () => {
  renameSync(proxy.auditFile, `${proxy.auditFile}.1`);
  mkdirSync(proxy.auditFile);
  expect((await proxy.client(bot, 'app').ssh('true')).status).toBe(74);
  expect((await get('/healthz')).status).toBe(503);
  expect((await metrics()).hopgate_audit_write_failures_total).toBeGreaterThan(0);
  rmdirSync(proxy.auditFile);
  renameSync(`${proxy.auditFile}.1`, proxy.auditFile);
  await proxy.client(bot, 'app').ssh('true');
  expect((await get('/healthz')).status).toBe(200);
});

it('has delivered each record once when it stops, across a restart', async () => {
  expect(await proxy.stop('SIGTERM')).toBe(0);
  await proxy.start();
  expect(await proxy.stop('SIGTERM')).toBe(0);
  expect(linesIn(copy.path).map((line) => fieldsOf(JSON.parse(line)).hopgate)).toEqual(proxy.records());
});
