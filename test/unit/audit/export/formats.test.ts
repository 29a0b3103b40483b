import { isIP } from 'node:net';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { shortFirst } from '../../../../src/audit/field-order.ts';
import { fieldsOf } from '../../../../src/audit/export/formats/facts.ts';
import { FORMATS, type Format } from '../../../../src/audit/export/formats/format.ts';
import { DIALECTS } from '../../../../src/audit/export/sinks/dialects.ts';
import { itemOf, linesOf, piecesOf, render } from '../../../../src/audit/export/sinks/truncate.ts';
import { framed, messagesOf } from '../../../../src/audit/export/sinks/rfc5424.ts';
import { padded } from '../records.ts';
import { ECS_FIELDS } from './ecs-fields.ts';
import { entryOf, FUZZ } from './sinks-fixture.ts';

const TIME = '2030-01-31T12:00:00.250Z';
const base = { time: TIME, id: 'a-7', seq: 7, requestId: 'R', agent: 'bot' };
const reasons = [{ code: 'command-denied', message: 'no', rule: 'r1' }];
const where = { source: '192.0.2.1', target: 'app', host: 'app.example', port: 22, user: 'deploy' };
const denial = { ...base, ...where, event: 'decision', decision: 'deny', command: 'rm -r /', reasons };
const ENTRIES = [
  denial,
  { ...denial, decision: 'allow' },
  { ...denial, decision: 'ask' },
  { ...base, event: 'decision', decision: 'deny', agent: null, reasons },
  { ...base, event: 'end', exitCode: 1, durationMs: 3 },
  { ...base, event: 'file', operation: 'write', path: '/srv/a', decision: 'allow' },
  { ...base, event: 'file', operation: 'request', path: '', decision: 'deny', reasons },
  { ...base, event: 'login-failed', agent: null, source: '2001:db8::1', reasons },
  { ...base, event: 'login', keyFingerprint: 'SHA256:a', instance: 'i', source: 'fe80::1%eth0' },
  { ...base, event: 'file', operation: 'rename', path: '/a', otherPath: '/b', size: 3, decision: 'allow', error: 'no' },
  { ...base, event: 'gap', omitted: 3, since: TIME, occurredAt: TIME, reasons },
  ...'preview edit retention part undeliverable login query push approval start reload reload-failed stop checkpoint constructor'
    .split(' ')
    .map((event) => ({ ...base, event })),
  { time: 'never', event: 'new', reasons: [null, 3], source: 7, port: 'x', approvers: {} },
];

const as = (entry: object, format: Format): unknown => JSON.parse(render(itemOf(entry), format));
const at = (value: unknown, path: string): unknown => path.split('.').reduce((one, key) => fieldsOf(one)[key], value);

/** The types that ECS expects with each category. */
const ECS_TYPES = new Map(
  Object.entries({
    api: 'access admin allowed change creation deletion denied end info start user',
    authentication: 'start end info',
    configuration: 'access change creation deletion info',
    file: 'access change creation deletion info',
    host: 'access change end info start',
    iam: 'admin change creation deletion group info user',
    intrusion_detection: 'allowed denied info',
    process: 'access change end info start',
  }),
);

const IS_OF_TYPE: Record<string, (value: unknown) => boolean> = {
  text: (value) => typeof value === 'string',
  texts: (value) => Array.isArray(value) && value.every((one) => typeof one === 'string'),
  long: Number.isSafeInteger,
  date: (value) => new Date(String(value)).toISOString() === value,
  ip: (value) => isIP(String(value)) !== 0 && !String(value).includes('%'),
};

function leavesOf(value: unknown, path: readonly string[] = []): [string, unknown][] {
  if (typeof value !== 'object' || Array.isArray(value)) return [[path.join('.'), value]];
  return Object.entries(value ?? {}).flatMap(([key, one]) => leavesOf(one, [...path, key]));
}

const OCSF_BASE = 'time activity_id category_uid class_uid type_uid severity_id metadata.version metadata.product.name';
/** With `|` where the schema asks for at least one. */
const OCSF_CLASSES = new Map([
  [0, ''],
  [1001, 'actor.user.name device.type_id device.name|device.ip file.name file.type_id'],
  [1007, 'actor.user.name device.type_id device.name|device.ip process.pid|process.uid'],
  [1008, 'log_name'],
  [3002, 'user.name service.name src_endpoint.ip|src_endpoint.name'],
  [6002, 'app.name'],
  [6003, 'actor.user.name api.operation src_endpoint.ip|src_endpoint.name'],
]);

/** Reads as a receiver does: a key is a word before an `=` that is not escaped. */
function parseCef(line: string): { header: string[]; pairs: [string, string][] } {
  const fields = line.split('|');
  const pieces = [''];
  for (const [token, escaped] of fields
    .slice(7)
    .join('|')
    .matchAll(/\\(.)|=|[^\\=]+|\\/g)) {
    if (escaped !== undefined && !'\\=nr'.includes(escaped)) throw new Error(`CEF has no escape ${token}`);
    if (token === '=') pieces.push('');
    else pieces.push(`${pieces.pop()}${escaped === 'n' ? '\n' : escaped === 'r' ? '\r' : (escaped ?? token)}`);
  }
  const pairs = pieces.slice(1).map((piece, index): [string, string] => {
    const value = index === pieces.length - 2 ? piece : piece.slice(0, piece.lastIndexOf(' '));
    return [pieces[index]?.split(' ').at(-1) ?? '', value];
  });
  return { header: fields.slice(0, 7), pairs };
}

describe.each(ENTRIES)('$event', (entry) => {
  it('has what ECS requires, with types that fit its categories', () => {
    const ecs = as(entry, 'ecs');
    expect(at(ecs, '@timestamp')).toMatch(/^\d{4}-.*Z$/);
    expect(at(ecs, 'ecs.version')).toMatch(/^9\./);
    expect(['success', 'failure', 'unknown']).toContain(at(ecs, 'event.outcome'));
    const types = (at(ecs, 'event.category') as string[]).flatMap((name) => ECS_TYPES.get(name)?.split(' '));
    expect(types).not.toContain(undefined);
    expect(types).toEqual(expect.arrayContaining(at(ecs, 'event.type') as string[]));
    expect(at(ecs, 'hopgate')).toEqual(entry);
  });

  it('has only fields that ECS publishes, with their types', () => {
    const wrong = leavesOf({ ...fieldsOf(as(entry, 'ecs')), hopgate: {} }).filter(
      ([name, value]) => !IS_OF_TYPE[ECS_FIELDS.get(name) ?? '']?.(value),
    );
    expect(wrong).toEqual([]);
  });

  it('has what its OCSF class requires', () => {
    const ocsf = as(entry, 'ocsf');
    const [classUid, activity] = [Number(at(ocsf, 'class_uid')), Number(at(ocsf, 'activity_id'))];
    const required = `${OCSF_BASE} ${OCSF_CLASSES.get(classUid)}`.trim().split(' ');
    expect(required.filter((any) => any.split('|').every((path) => (at(ocsf, path) ?? '') === ''))).toEqual([]);
    expect(at(ocsf, 'type_uid')).toBe(classUid * 100 + activity);
    expect(at(ocsf, 'unmapped')).toEqual(entry);
  });
});

it('says who was refused what and where, in each format', () => {
  expect(as(denial, 'ecs')).toMatchObject({
    '@timestamp': TIME,
    event: { id: 'a-7', type: ['denied'], outcome: 'failure', code: 'command-denied' },
    user: { name: 'bot', target: { name: 'deploy' } },
    source: { ip: '192.0.2.1' },
    destination: { address: 'app.example', port: 22 },
    process: { command_line: 'rm -r /' },
    rule: { id: 'r1' },
  });
  expect(as(denial, 'ocsf')).toMatchObject({
    time: Date.parse(TIME),
    type_uid: 100701,
    action_id: 2,
    actor: { user: { name: 'bot' } },
    device: { hostname: 'app.example' },
    process: { cmd_line: 'rm -r /' },
  });
  const { header, pairs } = parseCef(render(itemOf(denial), 'cef'));
  expect(header).toEqual(['CEF:0', 'hopgate', 'hopgate', '1', 'decision:deny', 'decision deny', '6']);
  expect(Object.fromEntries(pairs)).toMatchObject({ act: 'deny', suser: 'bot', dhost: 'app.example', cs5: 'rm -r /' });
});

describe("an agent's text", () => {
  const tricks = ['\n', '\r', '\0', '\x1b[2J', '\x85', '\u2028', '\u202e', '\ud800', '\\', '=', '|', '"', ']', '$&'];
  const forgeries = [' act=allow ', '","decision":"allow', '}\n{"create":{}}\n', '9 <86>1 - ', 'CEF:0|a|'];
  const unit = fc.oneof(fc.constantFrom(...tricks, ...forgeries), fc.string({ unit: 'binary', maxLength: 2 }));
  const hostile = fc.string({ unit, minLength: 1 }).map((text) => `x${text}`);
  const filled = (text: string): object => ({
    ...denial,
    ...Object.fromEntries('command script path host user login instance detail'.split(' ').map((key) => [key, text])),
    reasons: [{ code: 'command-denied', message: text, at: text }],
  });
  const keysOf = (value: unknown): unknown =>
    typeof value === 'object'
      ? Object.fromEntries(Object.entries(value ?? {}).map(([key, one]) => [key, keysOf(one)]))
      : typeof value;

  it.each(FORMATS)('stays in its fields and on its line in %s', (format) => {
    const plain = render(itemOf(filled('x')), format);
    fc.assert(
      fc.property(hostile, (text) => {
        const line = render(itemOf(filled(text)), format);
        expect(line).not.toMatch(/[\p{Cc}\p{Cs}\u2028\u2029\u202e]/u);
        if (format !== 'cef') {
          expect(keysOf(JSON.parse(line))).toEqual(keysOf(JSON.parse(plain)));
          const path = { json: 'command', ecs: 'process.command_line', ocsf: 'process.cmd_line' }[format];
          expect(at(JSON.parse(line), path)).toBe(text);
          return;
        }
        const [got, wanted] = [parseCef(line), parseCef(plain)];
        expect([got.header, got.pairs.map(([key]) => key)]).toEqual([wanted.header, wanted.pairs.map(([key]) => key)]);
        if (/^[ -~\n\r]*$/.test(text)) expect(new Map(got.pairs).get('cs5')).toBe(text);
      }),
      FUZZ,
    );
  });

  it.each(FORMATS)('adds no event to an HTTP batch in %s', (format) => {
    fc.assert(
      fc.property(hostile, (text) => {
        const read = (type: keyof typeof DIALECTS): string[] =>
          DIALECTS[type]
            .encode(itemOf(filled(text)), format)
            .slice(0, -1)
            .split('\n');
        const keys = (line: string): string[] => Object.keys(JSON.parse(line) as object);
        expect(read('splunk').map(keys)).toEqual([['time', 'host', 'source', 'sourcetype', 'event']]);
        expect(read('elasticsearch').map((line) => keys(line)[0])).toEqual(['create', '@timestamp']);
        expect(read('http')).toHaveLength(1);
      }),
      FUZZ,
    );
  });

  it.each(FORMATS)("never reaches past a syslog frame or the receiver's limit in %s", (format) => {
    const sink = { name: 's', type: 'syslog', format, destination: '', facility: 'local3', maxBytes: 4096 } as const;
    fc.assert(
      fc.property(hostile, fc.constantFrom(1, 40, 150), (text, times) => {
        const messages = [...messagesOf(itemOf(filled(text.repeat(times))), sink)];
        let stream = framed(messages);
        for (const message of messages) {
          const start = stream.indexOf(' ') + 1;
          const length = Number(String(stream.subarray(0, start)));
          expect(length).toBeLessThanOrEqual(4096);
          expect(stream.subarray(start, start + length).equals(message)).toBe(true);
          expect(String(message)).toMatch(/^<156>1 2030-01-31T12:00:00.250Z \S+ hopgate - decision - [{C]/);
          stream = stream.subarray(start + length);
        }
      }),
      { ...FUZZ, numRuns: Math.ceil(FUZZ.numRuns / 8) },
    );
  });
});

it('sends a long record shortened, and then whole in parts', () => {
  const entry = entryOf(1, `rm ${'é"\\'.repeat(9000)}`);
  const [first, ...parts] = linesOf(itemOf(entry), 'json', 4096).map((line) => fieldsOf(JSON.parse(line)));
  expect(first).toMatchObject({ id: 'id-1', decision: 'allow', shortenedFrom: Buffer.byteLength(itemOf(entry).line) });
  expect(first?.command).toMatch(/^rm é/);
  expect(JSON.parse(parts.map(({ data }) => String(data)).join(''))).toEqual(entry);
});

it("gives OCSF a key's fingerprint without the deprecated credential_uid", () => {
  expect(at(as({ ...denial, keyFingerprint: 'SHA256:a' }, 'ocsf'), 'actor.user')).toEqual({
    name: 'bot',
    programmatic_credentials: [{ type: 'SSH Key', uid: 'SHA256:a' }],
  });
});

const cefOf = (entry: object): Record<string, string> =>
  Object.fromEntries(parseCef(render(itemOf(entry), 'cef')).pairs);

it.each([
  ['unknown', { event: 'end', exitCode: 0, recovered: true }],
  ['success', { event: 'push', result: 'published', recovered: true }],
  ['failure', { event: 'push', result: 'rejected', recovered: true }],
  ['failure', { event: 'file', decision: 'allow', error: 'Permission denied' }],
  ['failure', { event: 'approval', action: 'lift-failed' }],
  ['failure', { event: 'approval', action: 'approve-failed' }],
  ['failure', { event: 'login-failed' }],
  ['failure', { event: 'gap' }],
  ['success', { event: 'retention' }],
  ['success', { event: 'preview', purpose: 'read', paths: ['/a'] }],
  ['failure', { event: 'preview', reasons: [{ code: 'audit-failed' }] }],
  ['unknown', { event: 'edit', result: 'unknown' }],
] as const)('gives the outcome %s to %j', (outcome, fields) => {
  const entry = { ...base, ...fields };
  expect(as(entry, 'ecs')).toMatchObject({ event: { outcome }, user: { name: 'bot' } });
  expect(at(as(entry, 'ecs'), 'process.exit_code')).toBeUndefined();
  expect(at(as(entry, 'ocsf'), 'status_id')).toBe({ unknown: 0, success: 1, failure: 2 }[outcome]);
  expect(cefOf(entry)).toMatchObject({ outcome, suser: 'bot' });
});

it.each([
  [47, { event: 'end', exitCode: 77, reasons: [{ code: 'agent-revoked' }] }],
  [47, { event: 'query', reasons: [{ code: 'not-approver' }] }],
  [0, { event: 'end', exitCode: 69, reasons: [{ code: 'target-unreachable' }] }],
  [0, { event: 'query' }],
])('gives the severity %i to %j', (severity, fields) => {
  expect(at(as({ ...base, ...fields }, 'ecs'), 'event.severity')).toBe(severity);
});

it('dates a late record by its event, and keeps the time of writing', () => {
  const occurredAt = '2030-01-31T11:00:00.000Z';
  const [entry, time, written] = [{ ...denial, occurredAt }, Date.parse(occurredAt), Date.parse(TIME)];
  expect(as(entry, 'ecs')).toMatchObject({ '@timestamp': occurredAt, event: { created: TIME } });
  expect(as(entry, 'ocsf')).toMatchObject({ time, metadata: { logged_time: written } });
  expect(cefOf(entry)).toMatchObject({ rt: `${time}`, deviceCustomDate1: `${written}` });
  expect(JSON.parse(DIALECTS.splunk.encode(itemOf(entry), 'json'))).toMatchObject({ time: time / 1000 });
});

describe('padding', () => {
  const own = ['"decision":"deny"', '"id":"a-7"', '"seq":7', '"agent":"bot"', '"event":"decision"', '"requestId":"R1"'];
  own.push('"target":"app"', '"no-rule"', '"limit-exceeded"');
  const WANTED: Record<Format, string[]> = {
    json: own,
    ecs: [...own, '"type":["denied"]', '"sequence":7', '"code":"no-rule"', '"user":{"name":"bot"', '{"id":"R1"}'],
    ocsf: [...own, '"action_id":2', '"uid":"a-7"', '"status_code":"no-rule"', '"user":{"name":"bot"', '"name":"app"'],
    cef: 'act=deny externalId=a-7 cn1=7 cs1=R1 cs2=bot cs3=app reason=no-rule,limit-exceeded'.split(' '),
  };
  const TEXTS = [20, 140, 500, 4900].flatMap((times) => ['x', '\u202e', '\\'].map((one) => one.repeat(times)));
  /** As an earlier version wrote it, with the short fields last. */
  const old = (text: string): object => ({ time: TIME, ...padded(text), seq: 7, id: 'a-7' });
  const missing = (line: string, format: Format): string[] =>
    WANTED[format].filter((text) => !Buffer.from(line).subarray(0, 5000).includes(text));

  it.each(FORMATS)('pushes no short field past 5,000 bytes in %s', (format) => {
    for (const text of TEXTS) {
      const [first = ''] = linesOf(itemOf(shortFirst(old(text))), format, 8000);
      expect(missing(first, format)).toEqual([]);
      expect(missing(DIALECTS.splunk.encode(itemOf(old(text)), format), format)).toEqual([]);
    }
  });

  it('takes no code from a shortened copy whose list of reasons is cut', () => {
    const many = [...Array<string>(20).fill('command-denied'), 'host-denied'].map((code) => ({ code, message: '' }));
    const [first = ''] = linesOf(itemOf({ ...denial, reasons: many, command: '\u202e'.repeat(9000) }), 'json', 4096);
    expect(JSON.parse(first)).toMatchObject({ reasonCodes: ['command-denied', 'host-denied'] });
  });

  it('leaves a short command before the record in ECS and OCSF', () => {
    const item = itemOf({ ...old('x'.repeat(9000)), command: 'rm -r /' });
    expect(render(item, 'ecs').slice(0, 5000)).toContain('"command_line":"rm -r /"');
    expect(render(item, 'ocsf').slice(0, 5000)).toContain('"cmd_line":"rm -r /"');
  });

  it("says in each part whose record it is, and does not repeat the record's number", () => {
    const [, part = ''] = linesOf(itemOf(old('x'.repeat(9000))), 'json', 8000);
    expect(part).toContain('"agent":"bot","of":"decision","ofSeq":7,"ofDecision":"deny","part":1,');
    expect(JSON.parse(part)).not.toHaveProperty('seq');
  });

  it.each(['x', '=', '\\', '"', '\n', '\u202e', '\u{1f600}'])(
    'of %j passes no length of CEF, and loses nothing',
    (one) => {
      const lengths: Record<string, number> = { cs5: 4000, cs6: 4000, externalId: 40, act: 63 };
      const entry = { ...old(one.repeat(1024)), command: one.repeat(4001), path: one.repeat(1024) };
      for (const maxBytes of [8000, Infinity]) {
        const lines = linesOf(itemOf(entry), 'cef', maxBytes);
        const pairs = lines.flatMap((line) => line.split(/ (?=\w+=)/).slice(1)).map((pair) => pair.split(/=(.*)/));
        expect(pairs.filter(([key = '', value = '']) => value.length > (lengths[key] ?? 1023))).toEqual([]);
        const [first, ...parts] = lines.map((line) => new Map(parseCef(line).pairs));
        expect(first?.get('cn3')).toBe(`${Buffer.byteLength(itemOf(entry).line)}`);
        const data = parts.map((part) => String(fieldsOf(JSON.parse(part.get('cs6') ?? '')).data));
        expect(JSON.parse(data.join(''))).toEqual(entry);
      }
    },
  );

  it('is cut in CEF only past the length of its key', () => {
    const pieces = (command: string) => [...piecesOf(itemOf({ ...denial, command }), 'cef')];
    expect(pieces('x'.repeat(4000))).toHaveLength(1);
    expect(pieces('x'.repeat(4001)).length).toBeGreaterThan(1);
    expect(cefOf({ ...denial, command: 'x'.repeat(12_007) }).cs5).toBe('x'.repeat(4000));
    expect(JSON.parse(cefOf(old('x'.repeat(9000))).cs6 ?? '')).toMatchObject({ door: 'proxy' });
  });
});
