import { copyFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { ChangeCollector, HELD_LENGTH } from '../../../src/audit/changes/collector.ts';
import { changeText } from '../../../src/audit/changes/describe.ts';
import { latestChanges } from '../../../src/audit/changes/latest.ts';
import type { Filter } from '../../../src/audit/select/filter.ts';
import type { Fields } from '../../../src/audit/summary.ts';
import { ROOT, tempFolder } from '../../support/paths.ts';

const hour = (n: number): string => new Date(Date.UTC(2026, 0, 1, n)).toISOString();
const because = (code: string) => ({ reasons: [{ code, message: 'why' }] });
const at = (n: number, event: string, requestId: string, more: object = {}): Fields => ({
  time: hour(n),
  event,
  requestId,
  agent: 'bot',
  ...more,
});
const ran = (n: number, id: string, more: object = {}) =>
  at(n, 'decision', id, { kind: 'exec', target: 'app', decision: 'allow', command: `touch ${id}`, ...more });
const end = (n: number, id: string, more: object = {}) => at(n, 'end', id, { exitCode: 0, ...more });
const sftp = ran(0, 'T', { kind: 'transfer', command: undefined });
const file = (operation: string, path: string, more: object = {}) =>
  at(0, 'file', 'T', { operation, path, decision: 'allow', ...more });

function collect(records: readonly Fields[], filter: Filter = {}) {
  const warnings: string[] = [];
  const collector = new ChangeCollector(filter, { logs: [], targets: [] }, (text) => warnings.push(text));
  const early = records.flatMap((record) => (collector.selection.matches(record) ? [...collector.take(record)] : []));
  const rows = [...early, ...collector.flush('all')].map(({ change }) => change);
  const text = rows.map((row) => changeText(row, filter.request !== undefined)).join('');
  return { rows, text, warnings, early: early.length, results: rows.map(({ id, result }) => `${id} ${result}`) };
}

test('each way to end has its result, and rows come in the order of their decisions', () => {
  const records = [
    ...['A', 'B', 'C', 'D', 'E', 'F'].map((id) => ran(0, id)),
    ran(0, 'R', { readOnly: true }),
    end(1, 'R'),
    end(1, 'E', { exitCode: 77, stop: 'unconfirmed' }),
    end(1, 'D', { exitCode: 77, ...because('agent-revoked') }),
    end(1, 'C', { exitCode: 70, recovered: true }),
    end(1, 'B', { exitCode: 3 }),
    end(1, 'A'),
  ];
  expect(collect(records).results).toEqual(['A ok', 'B failed', 'C unknown', 'D stopped', 'E unknown', 'F unknown']);
});

const EDITED = [
  ran(0, 'A', { decision: 'ask', approvalId: 'A' }),
  at(1, 'approval', 'V', { action: 'approve', approvalId: 'A', approver: 'ana' }),
  ran(2, 'B', { approvalId: 'A', approvers: ['ana'] }),
  at(3, 'edit', 'B', { path: '/a', result: 'modified', added: 1, removed: 0, diff: '@@\n+x\n', undoUntil: hour(9) }),
  at(3, 'edit', 'B', { path: '/b', result: 'unknown', detail: 'too large' }),
  end(4, 'B'),
  at(5, 'approval', 'U', { action: 'undo', undoes: 'B', approver: 'ben', target: 'app', paths: ['/a'] }),
];

test("an edit has its approval's id and its diff, and an undo is a row", () => {
  const { rows, text } = collect(EDITED);
  expect(rows).toMatchObject([
    { id: 'A', requestId: 'B', approvers: ['ana'], result: 'ok' },
    { id: 'U', kind: 'undo', undoes: 'B', approvers: ['ben'], result: 'ok', files: [{ path: '/a' }] },
  ]);
  expect(text).toContain(`    modified /a (+1 -0; undo until ${hour(9)})\n    | @@\n    | +x\n`);
  expect(text).toContain('unknown /b (no diff: too large)');
  const failing = (code: string) => [...EDITED, at(5, 'approval', 'U', { action: 'undo-failed', ...because(code) })];
  expect(collect(failing('target-unreachable')).results).toEqual(['A ok', 'U failed']);
  expect(collect(failing('undo-incomplete')).results).toEqual(['A ok', 'U unknown']);
});

test.each<[Filter, string]>([
  [{ since: hour(4), until: hour(5) }, 'A'],
  [{ until: hour(3) }, 'A'],
  [{ until: hour(2) }, ''],
  [{ since: hour(5) }, 'U'],
  [{ request: 'a' }, 'AU'],
  [{ target: 'app' }, 'AU'],
  [{ target: 'db' }, ''],
  [{ agent: 'other' }, ''],
  [{ event: 'edit' }, 'A'],
  [{ decision: 'ask' }, 'A'],
  [{ decision: 'deny' }, ''],
])('%j picks whole rows', (filter, ids) => {
  expect(collect(EDITED, filter).rows).toEqual(collect(EDITED).rows.filter(({ id }) => ids.includes(id)));
});

test('what was refused is listed only on request', () => {
  const records = [
    ran(0, 'A', { decision: 'deny', ...because('command-denied') }),
    ran(0, 'R', { decision: 'deny', readOnly: true }),
    ran(0, 'B', { decision: 'ask', approvalId: 'B' }),
    ran(0, 'W', { decision: 'ask', approvalId: 'W' }),
    at(1, 'approval', 'V', { action: 'deny', approvalId: 'B', approver: 'ana' }),
    sftp,
    file('delete', '/no', { decision: 'deny', ...because('file-denied') }),
    file('delete', '/yes'),
    end(1, 'T'),
  ];
  expect(collect(records).rows).toMatchObject([{ id: 'T', result: 'ok', files: [{ path: '/yes' }] }]);
  expect(collect(records, { decision: 'deny' }).rows).toMatchObject([
    { id: 'A', result: 'denied', detail: 'command-denied: why' },
    { id: 'B', result: 'denied', approvers: ['ana'] },
    { id: 'T', result: 'denied', files: [{ path: '/no', error: 'file-denied: why' }] },
  ]);
});

const vote = (action: string, approver: string, more: object) => at(0, 'approval', 'V', { action, approver, ...more });

test('a denial that came too late, or was reversed, is not the result of what ran', () => {
  const [asked, denial] = [ran(0, 'A', { decision: 'ask', approvalId: 'A' }), vote('deny', 'ben', { approvalId: 'A' })];
  const [allowed, ended] = [ran(0, 'A', { approvalId: 'A', approvers: ['ana'] }), end(0, 'A')];
  for (const records of [
    [asked, denial, allowed, ended],
    [asked, allowed, denial, ended],
    [asked, allowed, ended, denial],
  ]) {
    expect(collect(records).rows).toMatchObject([{ result: 'ok', approvers: ['ana'] }]);
    expect(collect(records, { decision: 'deny' }).rows).toEqual([]);
  }
});

test.each([
  ['approve ana, withdraw ana, approve ben', ['ben']],
  ['approve ana, approve-failed ana, approve ben', ['ben']],
  ['approve ana, approve ben, withdraw ana, withdraw-failed ana', ['ben', 'ana']],
  ['approve ana, deny ben, approve eve ben', ['eve']],
  ['approve ana, deny ben, approve ben ben', ['ana', 'ben']],
  ['approve ana, deny ben, withdraw ben ben, withdraw-failed ben ben', ['ana']],
])('after %s, a transfer under the grant names %j', (acts, approvers) => {
  const votes = acts.split(', ').map((act) => {
    const [action = '', approver = '', deniedBy] = act.split(' ');
    return vote(action, approver, { grantId: 'G', deniedBy });
  });
  const records = [...votes, sftp, file('write', '/w', { grantId: 'G' })];
  expect(collect(records, { target: 'app' }).rows).toMatchObject([{ approvers }]);
});

test('a transfer has one entry for a written file, and none for a read', () => {
  const reads = [sftp, file('open-read', '/r'), file('read', '/r'), file('close', '/r', { error: 'Failure' })];
  expect(collect([...reads, end(1, 'T')]).rows).toEqual([]);
  const yes = vote('approve', 'ana', { grantId: 'G' });
  const writes = [file('open-write', '/w', { grantId: 'G' }), file('setstat', '/w'), end(1, 'T')];
  expect(collect([yes, ...reads, ...writes, file('write', '/w', { size: 3, error: 'Failure' })]).rows).toMatchObject([
    { result: 'failed', approvers: ['ana'], files: [{ operation: 'write', path: '/w', size: 3, error: 'Failure' }] },
  ]);
});

test('a transfer that was not followed, and files whose decision is gone, are listed', () => {
  expect(collect([ran(0, 'T', { kind: 'transfer' }), end(1, 'T')]).results).toEqual(['T ok']);
  expect(collect([file('delete', '/a'), end(1, 'T')]).rows).toMatchObject([{ kind: 'transfer', result: 'ok' }]);
});

test('a download that removes its sources is listed, though a target without SFTP records only its read', () => {
  const command = 'rsync --server --sender --remove-source-files . /a';
  const records = [ran(0, 'T', { kind: 'transfer', command }), file('read', '/a'), end(1, 'T')];
  expect(collect(records).rows).toMatchObject([{ command, result: 'ok' }]);
});

test('a large tree stays short, and counts what it leaves out', () => {
  const tree = (count: number) => [
    sftp,
    ...Array.from({ length: count }, (_, n) => file('write', `/srv/${n}`)),
    file('delete', '/srv/old'),
  ];
  const { text, rows } = collect(tree(3000));
  expect(text.split('\n').length).toBeLessThan(20);
  expect(text).toMatch(/3000 write, 1 delete\n[^]*and 2990 more of write; --request T shows all\n +delete \/srv\/old/);
  expect(rows[0]?.files).toHaveLength(3001);
  expect(collect(tree(3000), { request: 'T' }).text).toContain('write /srv/2999\n');
  const [huge] = collect(tree(70_000)).rows;
  expect(huge?.omitted).toBeGreaterThan(0);
  expect((huge?.files?.length ?? 0) + (huge?.omitted ?? 0)).toBe(70_001);
});

test('each ref has its latest result, and one without a record is unknown', () => {
  const updates = ['a', 'b', 'c'].map((ref) => ({ ref, old: '1', new: '2', change: 'force' }));
  const records = [
    ran(0, 'F', because('repo-allowed')),
    ran(0, 'P', { kind: 'push', updates }),
    at(0, 'push', 'P', { ...updates[0], result: 'rejected', detail: 'hook' }),
    at(0, 'push', 'P', { ...updates[1], result: 'unknown' }),
    end(1, 'P'),
    at(2, 'push', 'P', { ...updates[1], result: 'published' }),
  ];
  expect(collect(records).results).toEqual(['P rejected', 'P published', 'P unknown']);
});

test('no text reaches a terminal raw, or poses as a row', () => {
  const bad = 'x\n2026 \x1b[2J\u202e\r';
  const edit = at(0, 'edit', 'A', { path: bad, result: bad, diff: bad, detail: bad, target: bad, undoUntil: bad });
  const { text } = collect([ran(0, 'A', { command: bad, script: bad, agent: bad, approvers: [bad, 7] }), edit]);
  expect(text).toMatch(/^[ -~]+\n(?: {4}[ -~]+\n)+$/);
});

test('rows are let go as the log is read, and a long request is still whole', () => {
  const command = 'x'.repeat(HELD_LENGTH / 100);
  const many = Array.from({ length: 300 }, (_, n) => [ran(1, `R${n}`, { command }), end(1, `R${n}`)]);
  const { results, early, warnings } = collect([ran(0, 'LONG'), ...many.flat(), end(2, 'LONG')]);
  expect([results.length, results.filter((each) => !each.endsWith(' ok')), warnings]).toEqual([301, [], []]);
  expect(early).toBeGreaterThanOrEqual(200);
  const open = collect(many.flatMap((pair) => pair.slice(0, 1)));
  expect([open.rows.length, open.warnings[0]]).toEqual([300, expect.stringContaining('too many requests are open')]);
});

test('the service joins rotated files, skips old ones, and counts the rows beyond its limit', async () => {
  const log = join(tempFolder(), 'audit.jsonl');
  const text = (...records: Fields[]) => records.map((each) => `${JSON.stringify(each)}\n`).join('');
  writeFileSync(`${log}.2.gz`, gzipSync(`${text(ran(0, 'LONG'))}damaged\n`));
  writeFileSync(`${log}.1`, text(ran(10, 'A'), end(10, 'A'), end(100, 'LONG'), ran(101, 'B')));
  writeFileSync(log, text(end(102, 'B'), ran(103, 'C'), end(103, 'C')));
  const list = async (since: number, limit = 10) => {
    const filter = { since: hour(since) };
    const { changes, earlier, warnings } = await latestChanges({ file: log, targets: [], filter, limit });
    return [changes.map(({ id, result }) => `${id} ${result}`).join(), earlier, warnings.length];
  };
  expect(await list(102)).toEqual(['B ok,C ok', 0, 0]);
  expect(await list(99)).toEqual(['LONG ok,B ok,C ok', 0, 1]);
  expect(await list(0, 1)).toEqual(['C ok', 3, 1]);
});

test('every command that ran is listed from the log of an earlier version', async () => {
  const log = join(tempFolder(), 'audit.jsonl');
  copyFileSync(join(ROOT, 'test/e2e/upgrade/9ba9ace/audit.jsonl'), log);
  const { changes, warnings } = await latestChanges({ file: log, targets: [], filter: {}, limit: 10 });
  expect([changes.map(({ command }) => command), warnings]).toEqual([
    ['echo --password=%MASKED%', 'echo ran >>spent', 'mkdir release-1', 'echo hello'],
    [],
  ]);
});
