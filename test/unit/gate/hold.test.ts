import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { POLL_MS } from '../../../src/approvals/approvals.ts';
import { once, setDate, type Meanwhile } from './clock.ts';
import { GateFixture } from './fixture.ts';
import { APPROVERS, BOT, OTHER } from './policies.ts';

const WAIT = { approvals: { waitSeconds: 3, expireSeconds: 60 } };
const PENDING = '75 approval-pending command-ask';
const ANEW = 'the same command again, to ask anew';

const stateOf = async (office: GateFixture) => (await office.store.get(office.asked))?.state;

/** Lets something happen once, between the gate's look at a request and its attempt to spend it. */
function beforeSpending(office: GateFixture, event: () => unknown): void {
  const { store } = office;
  const change = store.change.bind(store);
  store.change = async (...args) => {
    store.change = change;
    await event();
    return change(...args);
  };
}

describe('an answer', () => {
  test('that does not come gives 75 after waitSeconds, with one id throughout', async () => {
    const office = new GateFixture({}, WAIT);
    const { requestId: id, exitCode, verdict } = await office.refusal('touch x');
    expect([exitCode, office.heldMs, office.asked]).toEqual([75, 3000, id]);
    expect(verdict).toMatchObject({ decision: 'ask', hops: [] });
    expect(verdict.reasons[0]).toEqual({
      code: 'approval-pending',
      message: `request ${id} has no answer yet`,
      try: `ssh hopgate@GATEWAY wait ${id}, then the same command again`,
    });
    expect(office.stderr).toBe(`hopgate: this needs approval; waiting up to 3 seconds (request ${id})\n`);
    expect(office.records).toMatchObject([{ requestId: id, approvalId: id, decision: 'ask' }]);
  });

  test('of yes lets the held command run, and the record says whose it was', async () => {
    const office = new GateFixture({}, WAIT);
    await office.permit('touch x', {}, () => office.approve());
    const id = office.asked;
    expect([office.heldMs, await stateOf(office)]).toEqual([POLL_MS, 'spent']);
    const reasons = [{ code: 'approved', message: `ana approved request ${id}` }, { code: 'command-ask' }];
    expect(office.records).toMatchObject([
      { decision: 'ask' },
      { decision: 'allow', requestId: id, approvalId: id, approvers: ['ana'], reasons },
    ]);
  });

  test('is found by an identical retry, and is good for one', async () => {
    const office = new GateFixture();
    const { requestId } = await office.refusal('touch x');
    expect((await office.refusal('touch x')).requestId).toBe(requestId);
    expect([office.announced.length, office.stderr, office.heldMs]).toEqual([1, '', 0]);
    await office.approve();
    expect(await office.outcome('touch x')).toBe('permitted');
    expect(office.records).toMatchObject(
      ['ask', 'ask', 'allow'].map((decision) => ({ decision, approvalId: requestId })),
    );
    expect((await office.refusal('touch x')).requestId).not.toBe(requestId);
  });

  test('is not for another command', async () => {
    const office = new GateFixture();
    await office.refusal('touch x');
    await office.approve();
    expect(await office.outcome('touch y')).toBe(PENDING);
  });

  test.each([
    [{ closedBy: 'ben', reason: 'not today' }, 'ben denied request ID: not today'],
    [{ closedBy: 'ben' }, 'ben denied request ID'],
    [{}, 'an approver denied request ID'],
  ])('of no, as %j, beats a yes and holds for a retry', async (denial, text) => {
    const office = new GateFixture({}, WAIT);
    const deny = async () => {
      await office.approve();
      await office.store.change(office.asked, { from: 'open', to: 'denied', ...denial }, Date.now());
    };
    const [held, retried] = [await office.refusal('touch x', {}, deny), await office.refusal('touch x')];
    const reasons = [{ code: 'approval-denied', message: text.replace('ID', office.asked) }, { code: 'command-ask' }];
    expect([held, retried]).toMatchObject(Array(2).fill({ exitCode: 77, verdict: { reasons } }));
    expect(office.records).toMatchObject([{ decision: 'ask' }, { decision: 'deny' }, { decision: 'deny' }]);
  });

  test('of no holds for a retry also where nobody had said yes', async () => {
    const office = new GateFixture();
    await office.refusal('touch x');
    await office.store.change(office.asked, { from: 'open', to: 'denied' }, Date.now());
    expect(await office.outcome('touch x')).toBe('77 approval-denied command-ask');
    expect(office.records).toMatchObject([{ decision: 'ask' }, { decision: 'deny', approvalId: office.asked }]);
  });

  test('needs its quorum, of those who are still approvers', async () => {
    const office = new GateFixture({ quorum: 2 });
    await office.refusal('touch x');
    for (const approver of ['gone', 'ana']) await office.approve(approver);
    expect(await office.outcome('touch x')).toBe(PENDING);
    await office.approve('ben');
    await office.permit('touch x');
    expect(office.records.at(-1)).toMatchObject({
      approvers: ['ana', 'ben'],
      reasons: [{ message: `ana and ben approved request ${office.asked}` }, {}],
    });
  });
});

describe('a request that ends while it is held', () => {
  test.each<[string, (office: GateFixture) => Meanwhile]>([
    [
      'expires, though approved',
      (office) => async (pass) => {
        await office.approve();
        pass(60_000 - POLL_MS);
      },
    ],
    ['is made void', (office) => () => office.store.change(office.asked, { from: 'open', to: 'void' }, Date.now())],
    ['is gone from the database', (office) => () => office.store.tidy(Number.MAX_SAFE_INTEGER)],
  ])('has lapsed if it %s', async (_, event) => {
    const office = new GateFixture({}, WAIT);
    const { exitCode, verdict } = await office.refusal('touch x', {}, event(office));
    const reason = { code: 'approval-pending', message: `request ${office.asked} has lapsed`, try: ANEW };
    expect([exitCode, verdict.reasons[0], office.records.length]).toEqual([75, reason, 1]);
  });

  test('a retry that loses the race for an approval runs nothing, and is recorded too', async () => {
    const office = new GateFixture();
    await office.refusal('touch x');
    await office.approve();
    beforeSpending(office, () => office.permit('touch x'));
    const message = `request ${office.asked} was approved once, and an identical request has used that`;
    expect(await office.reason('touch x')).toEqual({ code: 'approval-pending', message, try: ANEW });
    expect(office.records).toMatchObject([
      { decision: 'ask' },
      { decision: 'allow' },
      { decision: 'ask', approvalId: office.asked, reasons: [{ message }, { code: 'command-ask' }] },
    ]);
  });

  test('an approval that a revocation at another gateway blocks is refused once this one hears of it', async () => {
    const office = new GateFixture();
    await office.store.revoke({ agent: 'bot', by: 'ben', at: 0 });
    await office.refusal('touch x');
    await office.approve();
    const hear = () => office.approvals?.revocations.refresh(office.store);
    expect(await office.outcome('touch x', {}, hear)).toBe('77 agent-revoked');
  });
});

describe('the caller', () => {
  const EXPIRING = { ...WAIT, agents: { bot: { ...BOT, expires: '2100-01-01' }, other: OTHER } };
  const GONE = { code: 'session-ended', message: 'the session ended while it was being held' };
  const EVENTS: [string, (office: GateFixture) => unknown, object][] = [
    [
      'leaves',
      ({ leaving }) => {
        leaving.abort();
      },
      GONE,
    ],
    [
      'expires',
      () => {
        setDate(Date.parse('2100-01-01'));
      },
      { code: 'agent-expired' },
    ],
  ];

  test.each(EVENTS)('who %s during the hold spends nothing', async (_, event, reason) => {
    const office = new GateFixture({}, EXPIRING);
    const meanwhile = () => office.approve().then(() => event(office));
    expect(await office.reason('touch x', {}, meanwhile)).toMatchObject(reason);
    expect(await stateOf(office)).toBe('open');
    expect(office.records.at(-1)).toMatchObject({ decision: 'deny', approvalId: office.asked });
  });

  test.each(EVENTS)('who %s before it is asked about troubles nobody', async (_, event, reason) => {
    const office = new GateFixture({}, EXPIRING);
    office.stdin = undefined;
    expect(await office.reason('touch x', {}, () => event(office))).toMatchObject(reason);
    expect(office.announced).toEqual([]);
  });

  test.each(EVENTS)('who %s as the approval is spent gets no permit', async (_, event, reason) => {
    const office = new GateFixture({}, EXPIRING);
    beforeSpending(office, () => event(office));
    expect(await office.reason('touch x', {}, () => office.approve())).toMatchObject(reason);
  });

  test('who is revoked during the hold is refused', async () => {
    const office = new GateFixture({}, WAIT);
    expect(await office.outcome('touch x', {}, () => office.revoke('bot'))).toBe('77 agent-revoked');
  });
});

describe('a reload during the hold', () => {
  test.each([
    ['denies it', { deny: 'touch x' }, {}, '77 command-denied', undefined],
    ['allows it', { ask: [], allow: 'touch x' }, {}, 'permitted', undefined],
    ['changes nothing for it', {}, { limits: { hops: 3 } }, 'permitted', ['ana']],
    ['removes its approver', {}, { approvers: { ben: APPROVERS.ben } }, PENDING, undefined],
  ])('that %s counts before a yes', async (_, rule, rest, outcome, approvers) => {
    const office = new GateFixture({}, WAIT);
    const meanwhile = once(async () => {
      await office.approve();
      office.reload(rule, { ...WAIT, ...rest });
    });
    expect(await office.outcome('touch x', {}, meanwhile)).toBe(outcome);
    const last: Record<string, unknown> = { ...office.records.at(-1) };
    expect([last.policyVersion, last.approvers]).toEqual([office.policy.version, approvers]);
    expect(last.approvalId).toBe((approvers ?? outcome === PENDING) ? office.asked : undefined);
  });

  test('that changes its rule asks anew under another id, and does not wait any longer', async () => {
    const office = new GateFixture({}, WAIT);
    const meanwhile = once(async () => {
      await office.approve();
      office.reload({ ask: ['touch *'] }, WAIT);
    });
    const { requestId, exitCode } = await office.refusal('touch x', {}, meanwhile);
    expect([exitCode, office.heldMs, requestId]).toEqual([75, 3000, office.asked]);
    expect(new Set(office.announced.map(({ id }) => id)).size).toBe(2);
  });

  test('that comes while stdin is awaited counts before anybody is asked', async () => {
    const office = new GateFixture();
    office.stdin = undefined;
    const reload = once(() => {
      office.reload({ deny: 'touch x' });
    });
    expect([await office.outcome('touch x', {}, reload), office.announced]).toEqual(['77 command-denied', []]);
  });
});

describe('limits', () => {
  test('on held sessions', async () => {
    const office = new GateFixture({}, { ...WAIT, limits: { holdsPerAgent: 1 } });
    const outcomes: string[] = [];
    const meanwhile = once(async () => {
      outcomes.push(await office.outcome('touch y'), await office.outcome('echo hi'));
      await office.approve();
    });
    outcomes.push(await office.outcome('touch x', {}, meanwhile));
    expect(outcomes).toEqual(['77 limit-exceeded', 'permitted', 'permitted']);
  });

  test('without its database, what needs approval gives 69 and the rest goes on', async () => {
    const office = new GateFixture();
    mkdirSync(join(office.folder, 'state.db'));
    expect(await office.outcome('touch x')).toBe('69 database-unavailable');
    expect(await office.outcome('echo hi')).toBe('permitted');
  });
});
