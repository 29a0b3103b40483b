import { appendFileSync, copyFileSync, mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { decisionOf } from '../../../src/audit/denial.ts';
import { ensureDigestKey, keyedDigest } from '../../../src/audit/digest.ts';
import { summaryOf, type Fields } from '../../../src/audit/summary.ts';
import type { Filter } from '../../../src/audit/select/filter.ts';
import { logsOf, MAX_LOGS } from '../../../src/history/logs.ts';
import { APPROVALS_HELD, selected } from '../../../src/history/search.ts';
import { selectionOf } from '../../../src/audit/select/selection.ts';
import { TargetMatch } from '../../../src/audit/select/target-match.ts';
import { MAX_FOLLOWED, Trail } from '../../../src/audit/select/trail.ts';
import type { Target } from '../../../src/policy/policy.ts';
import { tempFolder } from '../../support/paths.ts';

const timeOf = (second: number): string => new Date(Date.UTC(2026, 0, 1, 0, 0, second)).toISOString();
const because = (code: string) => ({ reasons: [{ code, message: '' }] });

/** A record's `n` is the second of its time, and names it in the tests. */
function at(n: number, event: string, requestId: string, more: object = {}): Fields {
  return { time: timeOf(n), n, event, requestId, agent: 'bot', ...more };
}

function on(n: number, requestId: string, target: string, more: object = {}): Fields {
  const place = { addressed: { kind: 'target', name: target }, target, host: `${target}.example`, port: 22 };
  return at(n, 'decision', requestId, { ...place, hops: [], decision: 'allow', ...more });
}

const linesOf = (records: readonly Fields[]): string => records.map((each) => `${JSON.stringify(each)}\n`).join('');

function write(file: string, records: readonly Fields[]): string {
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, file.endsWith('.gz') ? gzipSync(linesOf(records)) : linesOf(records));
  return file;
}

const newLog = (records: readonly Fields[]): string => write(join(tempFolder(), 'audit.jsonl'), records);

function open(files: string[], filter: Filter, follow = false) {
  const warnings: string[] = [];
  const given = logsOf([], files);
  const selection = selectionOf(filter, given, (text) => warnings.push(text));
  const records = selected({ ...given, follow }, selection, (text, log) => warnings.push(`${log?.label}: ${text}`));
  const toEnd = async () => {
    const found = [];
    for (let next = await records.next(); next.value; next = await records.next())
      found.push((next.value.entry as unknown as Fields).n);
    return found;
  };
  return { warnings, toEnd };
}

async function search(files: string[], filter: Filter = {}) {
  const { warnings, toEnd } = open(files, filter);
  const found = await toEnd();
  expect(warnings).toEqual([]);
  return found;
}

describe('several logs', () => {
  const numbered = (...seconds: number[]) => seconds.map((n, seq) => at(n, 'query', `R${n}`, { seq: seq + 1 }));

  test('are merged by time, and each keeps its order where its clock went back', async () => {
    expect(await search([newLog(numbered(1, 5, 2, 7)), newLog(numbered(3, 6)), newLog([])])).toEqual([
      1, 3, 5, 2, 6, 7,
    ]);
  });

  test('give each record once, however its file is named', async () => {
    const records = numbered(1, 2, 3, 4);
    const file = newLog(records.slice(3));
    const [first, second] = [write(`${file}.2.gz`, records.slice(0, 2)), write(`${file}.1`, records.slice(2, 3))];
    const copy = join(tempFolder(), 'copy.jsonl');
    copyFileSync(second, copy);
    ensureDigestKey(file);
    const glob = [file, second, first, `${file}.hmac-key`];
    expect(logsOf([], [...glob, file]).logs).toEqual([{ file, label: 'audit.jsonl' }]);
    expect(await search([copy, ...glob])).toEqual([1, 2, 3, 4]);
    expect(await search([second, first])).toEqual([1, 2, 3]);
    expect(await search([first])).toEqual([1, 2]);
  });

  test('a gap or a broken file is named with its log, and hides no other', async () => {
    const folder = tempFolder();
    const broken = join(folder, 'c.gz');
    writeFileSync(broken, 'no gzip');
    const whole = write(join(folder, 'a/audit.jsonl'), numbered(1, 4));
    const holed = write(join(folder, 'b/audit.jsonl'), numbered(2, 3, 5).toSpliced(1, 1));
    const { warnings, toEnd } = open([whole, holed, broken], {});
    expect(await toEnd()).toEqual([1, 2, 4, 5]);
    expect(warnings).toEqual([expect.stringMatching(/^c\.gz: /), 'b/audit.jsonl: records 2 to 2 are missing']);
  });

  test('have a limit', () => {
    const files = Array.from({ length: MAX_LOGS + 1 }, (_, n) => `/gateway-${n}/log`);
    expect(() => logsOf([], files)).toThrow(`${MAX_LOGS} logs at most`);
  });

  test('each has its own key for digests', async () => {
    const files = [1, 2].map((n) => {
      const file = newLog([]);
      ensureDigestKey(file);
      return write(file, [on(n, `R${n}`, 'app', { commandHmac: keyedDigest(file, 'mysql -pword') })]);
    });
    expect(await search(files, { command: 'mysql -pword' })).toEqual([1, 2]);
  });

  test("are followed, and a grant's records come when a matching request uses it", async () => {
    const [a, b] = [newLog([]), newLog([at(1, 'approval', 'V', { action: 'approve', grantId: 'G' })])];
    const { toEnd } = open([a, b], { command: 'make' }, true);
    expect(await toEnd()).toEqual([]);
    appendFileSync(a, linesOf([on(2, 'R', 'app', { command: 'make', grantId: 'G' }), at(5, 'end', 'R')]));
    appendFileSync(b, linesOf([on(3, 'S', 'app', { command: 'make', grantId: 'G' }), on(4, 'T', 'app')]));
    expect(await toEnd()).toEqual([1, 2, 3, 5]);
  });

  test("are followed, with a warning if a matching request's grant is no longer kept", async () => {
    const grants = Array.from({ length: APPROVALS_HELD + 1 }, (_, n) => at(n, 'approval', 'V', { grantId: `G${n}` }));
    const file = newLog(grants);
    const { toEnd, warnings } = open([file], { command: 'make' }, true);
    const use = (n: number, more: object) => {
      appendFileSync(file, linesOf([on(n, `R${n}`, 'app', { command: 'make', ...more })]));
      return toEnd();
    };
    await toEnd();
    expect(await use(2000, { grantId: 'G1' })).toEqual([1, 2000]);
    expect([await use(2001, { grantId: 'G0', command: 'id' }), warnings]).toEqual([[], []]);
    expect(await use(2002, { grantId: 'G0' })).toEqual([2002]);
    expect(warnings).toEqual([expect.stringContaining('earlier records of G0 are left out')]);
  });
});

describe('filters follow the request', () => {
  const first = newLog([
    on(3, 'A', 'app', { decision: 'ask', command: 'reboot', approvalId: 'A' }),
    at(5, 'file', 'T', { decision: 'allow' }),
    at(6, 'file', 'T', { decision: 'deny' }),
    at(7, 'end', 'T', { exitCode: 0 }),
    at(8, 'file', 'T', { decision: 'allow' }),
    at(11, 'approval', 'G', { action: 'request', grantId: 'G', command: 'GRANT: "x, on web", on app,db' }),
    on(13, 'D', 'db', { command: 'vacuum', grantId: 'G' }),
    at(14, 'end', 'D', { exitCode: 77, ...because('agent-revoked') }),
    on(16, 'Z', 'app', { agent: 'other', decision: 'ask', approvalId: 'Z' }),
    at(30, 'end', 'Y', { exitCode: 69, recovered: true, occurredAt: timeOf(19) }),
  ]);
  write(`${first}.1.gz`, [on(1, 'T', 'app', { kind: 'transfer' })]);
  const second = newLog([
    // This gateway's clock is behind.
    at(2, 'approval', 'V1', { action: 'approve', approvalId: 'A' }),
    on(9, 'B', 'app', { command: 'reboot', approvalId: 'A' }),
    at(10, 'end', 'B', { exitCode: 69, ...because('target-unreachable') }),
    at(12, 'approval', 'V2', { action: 'approve', grantId: 'G' }),
    at(15, 'approval', 'V3', { action: 'revoke', agent: null, grantId: 'G' }),
    at(17, 'approval', 'V4', { action: 'deny', agent: 'other', approvalId: 'Z' }),
  ]);

  test.each<[Filter, number[]]>([
    [{ target: 'app' }, [1, 2, 3, 5, 6, 7, 8, 9, 10, 11, 12, 15, 16, 17]],
    [{ target: 'db' }, [11, 12, 13, 14, 15]],
    [{ target: 'db.example' }, [11, 12, 13, 14, 15]],
    [{ target: 'web' }, []],
    [{ target: 'app', event: 'end' }, [7, 10]],
    [{ target: 'app', decision: 'deny' }, [6, 17]],
    [{ target: 'app', since: timeOf(6), until: timeOf(9) }, [6, 7, 8]],
    [{ target: 'app', command: 'vacuum' }, []],
    [{ decision: 'deny' }, [6, 14, 17]],
    [{ decision: 'ask' }, [3, 16]],
    [{ command: 'reboot' }, [2, 3, 9, 10]],
    [{ command: 'vacuum' }, [11, 12, 13, 14, 15]],
    [{ request: 'A' }, [2, 3, 9, 10]],
    [{ request: 'b' }, [2, 3, 9, 10]],
    [{ request: 'G' }, [11, 12, 13, 14, 15]],
    [{ agent: 'bot', event: 'approval' }, [2, 11, 12, 15]],
    [{ agent: 'other' }, [16, 17]],
    [{ since: timeOf(18), until: timeOf(20) }, [30]],
    [{ since: timeOf(30) }, [30]],
    [{ since: timeOf(20), until: timeOf(30) }, []],
  ])('%j', async (filter, found) => {
    expect(await search([first, second], filter)).toEqual(found);
  });

  test('a hop that names no target is found by a host that the log shows later', async () => {
    const hop = on(1, 'A', 'db', { hops: [{ host: 'app.example' }] });
    expect(await search([newLog([hop, at(2, 'end', 'A'), on(3, 'B', 'app')])], { target: 'app' })).toEqual([1, 2, 3]);
  });

  test('a search says when it forgets an open request, and of ended ones keeps the transfers', () => {
    const warnings: string[] = [];
    const trail = new Trail(
      ({ event }) => event === 'decision',
      (text) => warnings.push(text),
    );
    const start = (requestId: string) => trail.follows({ event: 'decision', requestId });
    start('long');
    trail.follows({ event: 'decision', requestId: 'ended', kind: 'transfer' });
    trail.follows({ event: 'end', requestId: 'ended' });
    for (let n = 0; n < 2 * MAX_FOLLOWED; n++) {
      start(`${n}`);
      trail.follows({ event: 'end', requestId: `${n}` });
    }
    expect([trail.follows({ event: 'file', requestId: 'long' }), warnings]).toEqual([true, []]);
    expect(trail.follows({ event: 'file', requestId: 'ended' })).toBe(true);
    for (let n = 0; n < 2 * MAX_FOLLOWED; n++) start(`open ${n}`);
    expect(warnings).toEqual([expect.stringContaining('records may be missing')]);
  }, 60_000);
});

describe('a target', () => {
  const app = { name: 'app', host: 'app.example', aliases: ['*.app.example'], port: 22 } as unknown as Target;
  const matches = (record: object) =>
    new TargetMatch('app', [app], () => undefined).matches({ event: 'decision', ...record });
  const bastion = { addressed: { kind: 'bastion' }, hops: [] };
  const own = { host: 'app.example', port: 22 };

  test.each<[boolean, object]>([
    [true, { target: 'db', hops: [{ host: '10.0.0.1', target: 'app' }] }],
    [true, { target: 'db', hops: [{ host: 'one.app.example' }] }],
    [true, { target: 'db', hops: [{ host: 'app' }] }],
    [false, { target: 'db', hops: [{ host: 'app.example', port: 2222 }] }],
    [false, { target: 'db', hops: [{ host: 'app.example', target: 'admin' }] }],
    [false, { ...bastion, target: 'admin', ...own, hops: [own] }],
    [true, { addressed: { kind: 'target', name: 'root@APP' } }],
    [true, { addressed: { kind: 'target', name: 'app.example', port: 22 } }],
    [false, { addressed: { kind: 'target', name: 'app@db' } }],
    [true, { ...bastion, command: 'ssh -o ProxyCommand=nc -l root app id' }],
    [true, { ...bastion, command: 'ssh app a && b' }],
    [false, { ...bastion, command: 'ssh -l app db app' }],
    [true, { kind: 'forward', command: 'forwarding to app.example port 22' }],
    [true, { kind: 'forward', command: 'forwarding to app.example port 5432' }],
    [true, { addressed: { kind: 'git' }, command: "git-receive-pack '/app.git'" }],
    [false, { addressed: { kind: 'git' }, command: "git-receive-pack 'apple'" }],
  ])('is named: %s, by %j', (expected, record) => {
    expect(matches(record)).toBe(expected);
  });

  test('is not found in, and does not fail on, a record of any shape', () => {
    const value = fc.oneof(
      fc.jsonValue({ maxDepth: 2 }),
      fc
        .array(fc.constantFrom(...'ssh |-o|-J |x |\'|"|$(|`|{a,b}|@|;|\\|[|:'.split('|')))
        .map((parts) => `ssh ${parts.join('')}`),
    );
    const keys = ['target', 'addressed', 'hops', 'command', 'reasons', 'files', 'error'];
    const records = fc.record(Object.fromEntries(keys.map((key) => [key, value])), { requiredKeys: ['command'] });
    for (const record of fc.sample(records, { seed: 16, numRuns: 1000 })) {
      expect(matches(record)).toBe(false);
      expect(summaryOf({ ...record, event: 'retention' }).event).toBe('retention');
    }
  });
});

test.each<[boolean, string, object]>([
  [true, 'end', { exitCode: 77, ...because('input-late') }],
  [true, 'end', { exitCode: 69, ...because('limit-exceeded') }],
  [true, 'end', { exitCode: 77, ...because('session-ended') }],
  [false, 'end', { exitCode: 77, clientGone: true, ...because('session-ended') }],
  [false, 'end', { exitCode: 69, ...because('session-ended') }],
  [false, 'end', { exitCode: 77, recovered: true, ...because('session-ended') }],
  [false, 'end', { exitCode: 77, ...because('internal-error') }],
  [false, 'end', { exitCode: 77 }],
  [false, 'file', { decision: 'allow', error: 'Permission denied' }],
  [false, 'push', { result: 'rejected' }],
  [true, 'query', because('not-approver')],
  [false, 'query', {}],
  [true, 'login-failed', because('agent-revoked')],
  [false, 'login-failed', { agent: null, ...because('agent-unknown') }],
])('is a denial: %s, for %s with %j', (expected, event, more) => {
  expect(decisionOf(at(1, event, 'R', more)) === 'deny').toBe(expected);
});

test.each<[string, object, object]>([
  ['end', { exitCode: 69, recovered: true, occurredAt: 'T' }, { outcome: 'exit 69', remark: 'recovered occurred T' }],
  ['file', { decision: 'allow', path: '/a', error: 'No space' }, { remark: 'failed', what: '/a (No space)' }],
  [
    'gap',
    { omitted: 7, since: 'T', ...because('audit-failed') },
    { remark: 'audit-failed', what: '7 records left out since T' },
  ],
  [
    'retention',
    { firstSeq: 1, lastSeq: 9, files: ['a.gz', 'b.gz'] },
    { what: 'records 1 to 9 deleted with a.gz b.gz' },
  ],
])('the table shows %s with %j', (event, more, shown) => {
  expect(summaryOf(at(1, event, 'R', more))).toMatchObject(shown);
});

test('a request is found with the preview before its decision, and with the undo of its edit', async () => {
  const log = newLog([
    at(1, 'preview', 'B', { paths: ['/a'] }),
    at(2, 'preview', 'X', { paths: ['/a'] }),
    on(3, 'B', 'app', { approvalId: 'A' }),
    at(4, 'edit', 'B'),
    at(5, 'end', 'B'),
    at(6, 'approval', 'U', { action: 'undo', undoes: 'B' }),
  ]);
  expect(await search([log], { request: 'A' })).toEqual([1, 3, 4, 5, 6]);
});
