import { describe, expect, test } from 'vitest';
import type { IncomingRequest } from '../../../src/gate/incoming-request.ts';
import { exitFor } from '../../../src/gate/context.ts';
import { newRequestId } from '../../../src/gate/request-id.ts';
import { setDate } from './clock.ts';
import { DISK_FULL, LOCALLY, GateFixture, SFTP, SHELL } from './fixture.ts';
import { BOT, OTHER, REPOS } from './policies.ts';

const SCRIPT = { action: { kind: 'shell' } } as const;

describe('the answer', () => {
  test('an allowed command gets a permit for what was judged, and its stdin is left unread', async () => {
    const fixture = new GateFixture();
    fixture.stdin = undefined;
    const permit = await fixture.permit('echo hi', { env: { LANG: 'C' } });
    const action = { kind: 'exec', command: 'echo hi' };
    expect(permit.request).toMatchObject({ action, env: { LANG: 'C' }, stdin: { kind: 'stream' } });
    expect(permit.plan).toMatchObject({ action, place: { host: 'app.example', user: 'deploy' } });
    expect(permit.policy).toBe(fixture.policy);
    expect([permit.approvedStdin, permit.grantId, permit.recording]).toEqual([undefined, undefined, undefined]);
    expect(fixture.records).toMatchObject([{ requestId: permit.request.id, decision: 'allow' }]);
  });

  test.each([
    ['rm x', 'command-denied'],
    ['echo a; rm x; touch y', 'command-denied'],
    ['id', 'command-unlisted'],
    ['echo "', 'shell-syntax'],
  ])('%s is refused as %s, recorded once, and nobody is asked', async (command, code) => {
    const fixture = new GateFixture();
    const { requestId, verdict, exitCode } = await fixture.refusal(command);
    expect([exitCode, verdict]).toMatchObject([77, { decision: 'deny', reasons: [{ code }] }]);
    expect(fixture.records).toMatchObject([{ requestId, command, decision: 'deny', reasons: [{ code }] }]);
    expect(fixture.announced).toEqual([]);
  });

  test.each<[string, Partial<IncomingRequest>, object]>([
    [
      'a forward',
      { action: { kind: 'forward', what: '-L to db.example:5432' } },
      { code: 'forwarding-denied', message: expect.stringMatching(/^-L to db.example:5432 is refused/) as string },
    ],
    [
      'a command that is not UTF-8',
      { action: { kind: 'exec', command: Buffer.from('echo \xe9', 'latin1') } },
      { code: 'bad-encoding', message: 'the command is not valid UTF-8' },
    ],
    [
      'a script that is not UTF-8',
      { ...SCRIPT, readInput: () => Promise.resolve(Buffer.from('echo \xe9', 'latin1')) },
      { code: 'bad-encoding', message: 'the script on stdin is not valid UTF-8' },
    ],
    [
      "the door's refusal",
      { refusal: { code: 'limit-exceeded', message: 'too many sessions', try: 'close one' } },
      { code: 'limit-exceeded', message: 'too many sessions', try: 'close one' },
    ],
    ["a command that names the door's own file", { ...LOCALLY, ownFiles: ['/run/auth'] }, { code: 'file-protected' }],
    [
      'an unexpected error',
      { ...SCRIPT, readInput: () => Promise.reject(new Error('stdin broke')) },
      { code: 'internal-error', message: 'stdin broke' },
    ],
  ])('%s is a recorded refusal', async (_, incoming, reason) => {
    const fixture = new GateFixture();
    expect(await fixture.refusal('echo /run/auth', incoming)).toMatchObject({
      exitCode: 77,
      verdict: { reasons: [reason] },
    });
    expect(fixture.records).toMatchObject([{ agent: 'bot', decision: 'deny', reasons: [reason] }]);
  });

  const SERVICE = 'approvals need the hopgate service, which this gateway does not use';
  test.each([
    ['a door that cannot hold', {}, { waiting: undefined }, true, SERVICE],
    ['no approver', { approvers: {} }, {}, true, 'the policy names no approver'],
    ['no desk', {}, {}, false, 'the policy names no approver'],
  ])('with %s, ask is a refusal that says so', async (_, rest, incoming, hasDesk, why) => {
    const fixture = new GateFixture({}, rest);
    if (!hasDesk) fixture.approvals = undefined;
    const { verdict, exitCode } = await fixture.refusal('touch x', incoming);
    expect(exitCode).toBe(77);
    expect(verdict.reasons).toMatchObject([
      {
        code: 'approval-unavailable',
        message: `this needs approval, and ${why}`,
        try: "ask this gateway's operator to run it, or to allow it",
      },
      { code: 'command-ask' },
    ]);
    expect(fixture.records).toMatchObject([{ decision: 'deny', reasons: verdict.reasons }]);
  });

  test.each([
    ['audit-failed', 74],
    ['database-unavailable', 69],
    ['agent-revoked', 77],
    [undefined, 77],
  ] as const)('the status for %s is %i', (code, status) => {
    expect(exitFor(code && { code, message: '' })).toBe(status);
  });
});

describe('a script on stdin', () => {
  test.each([
    ['echo 12345', 'permitted'],
    ['rm x', '77 command-denied'],
  ])('%j is judged: %s', async (script, outcome) => {
    const fixture = new GateFixture({}, { limits: { scriptBytes: 10 } });
    fixture.stdin = script;
    expect(await fixture.outcome('', SCRIPT)).toBe(outcome);
    expect(fixture.records).toMatchObject([{ script }]);
  });

  test('is read only as far as the limit, and refused beyond it', async () => {
    const fixture = new GateFixture({}, { limits: { scriptBytes: 10 } });
    const readInput = (limit: number) => Promise.resolve(Buffer.alloc(limit + 1, ':'));
    expect(await fixture.reason('', { ...SCRIPT, readInput })).toEqual({
      code: 'limit-exceeded',
      message: 'the script on stdin is longer than 10 bytes (limits.scriptBytes)',
    });
  });

  const EXPIRING = { agents: { bot: { ...BOT, expires: '2100-01-01' }, other: OTHER } };
  const SWAPPED = { agents: { bot: OTHER, other: BOT } };
  test.each<[string, (fixture: GateFixture) => unknown, string, string]>([
    [
      'its expiry',
      () => {
        setDate(Date.parse('2101-01-01'));
      },
      'agent-expired',
      'expired at 2100-01-01',
    ],
    ['a revocation', (fixture) => fixture.revoke('bot'), 'agent-revoked', 'bot was revoked by ana'],
    [
      'a new deny',
      (fixture) => {
        fixture.reload({ deny: 'echo late' });
      },
      'command-denied',
      'echo late',
    ],
    [
      'its key',
      (fixture) => {
        fixture.reload({}, SWAPPED);
      },
      'agent-unknown',
      "this key is no longer bot's",
    ],
  ])('an agent cannot outlast %s by holding it back', async (_, change, code, message) => {
    const fixture = new GateFixture({}, EXPIRING);
    const readInput = async () => {
      await change(fixture);
      return Buffer.from('echo late');
    };
    const reason = await fixture.reason('', { ...SCRIPT, readInput });
    expect(reason).toMatchObject({ code, message: expect.stringContaining(message) as string });
    expect(fixture.records).toMatchObject([{ agent: 'bot', policyVersion: fixture.policy.version }]);
  });
});

describe('the record comes first', () => {
  test('no permit is given until the decision is on disk', async () => {
    const fixture = new GateFixture();
    const steps: string[] = [];
    fixture.log = {
      write: () => steps.push('written'),
      sync: () => new Promise<void>((resolve) => setImmediate(resolve)).then(() => void steps.push('on disk')),
    };
    steps.push(await fixture.outcome('echo hi'));
    expect(steps).toEqual(['written', 'on disk', 'permitted']);
  });

  test.each([
    ['echo hi', '74 audit-failed'],
    ['rm x', '74 audit-failed command-denied'],
    ['touch x', '74 audit-failed audit-failed'],
  ])('if the decision on %s cannot be written: %s', async (command, outcome) => {
    const fixture = new GateFixture();
    fixture.log.write = () => {
      throw DISK_FULL;
    };
    expect(await fixture.outcome(command)).toBe(outcome);
  });

  test('a decision to allow that does not reach the disk is followed by an end', async () => {
    const fixture = new GateFixture();
    fixture.log.sync = () => Promise.reject(DISK_FULL);
    const { requestId, verdict } = await fixture.refusal('echo hi');
    expect(verdict).toEqual({ decision: 'deny', hops: [], reasons: [DISK_FULL.reason] });
    expect(fixture.records).toMatchObject([
      { event: 'decision', requestId, decision: 'allow' },
      { event: 'end', requestId, exitCode: 74, reasons: [DISK_FULL.reason] },
    ]);
  });
});

describe('recording', () => {
  const GIT = { destination: { kind: 'git' } } as const;
  const RECORDED = { record: true, repos: 'app.git', files: { read: '/**' } };
  test.each<[string, object | object[], string, Partial<IncomingRequest>, boolean]>([
    ['a shell', { shell: 'allow' }, '', SHELL, true],
    ['a command', {}, 'echo hi', {}, false],
    ['a command under a rule that records', RECORDED, 'echo hi', {}, true],
    ['a command where one of two rules records', [{}, RECORDED], 'echo hi', {}, true],
    ['a hop to a target that records', [{}, { ...RECORDED, targets: 'db' }], 'ssh db.example echo hi', {}, true],
    ['a shell at the force door', { shell: 'allow' }, '', { ...SHELL, ...LOCALLY }, false],
    ['a transfer', RECORDED, '', SFTP, false],
    ['a fetch', RECORDED, "git-upload-pack 'app.git'", GIT, false],
  ])('%s', async (_, rules, command, incoming, isRecorded) => {
    const fixture = new GateFixture(rules, { repos: REPOS });
    const { recording, request } = await fixture.permit(command, incoming);
    expect(recording).toBe(isRecorded ? `/var/lib/hopgate/recordings/${request.id}.cast` : undefined);
    expect(fixture.records.map((record) => ('recording' in record ? record.recording : undefined))).toEqual([
      recording,
    ]);
  });

  test('a refusal names no recording', async () => {
    const fixture = new GateFixture({ record: true });
    await fixture.refusal('rm x');
    expect(fixture.records[0]).not.toHaveProperty('recording');
  });
});

test('request ids sort by time, and differ within one millisecond', () => {
  const byTime = [0, 31, 32, 1e12, 1e12 + 1, 4e12].map((time) => newRequestId(new Date(time)));
  expect(byTime.toSorted()).toEqual(byTime);
  const atOnce = Array.from({ length: 200 }, () => newRequestId(new Date(0)));
  expect(new Set(atOnce).size).toBe(200);
  expect(atOnce.filter((id) => !/^0{9}[0-9A-HJKMNP-TV-Z]{8}$/.test(id))).toEqual([]);
});
