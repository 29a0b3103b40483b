import { setImmediate as nextTurn } from 'node:timers/promises';
import { describe, expect, test, vi } from 'vitest';
import type { DecisionRecord } from '../../../src/audit/record.ts';
import { handleRequest } from '../../../src/gate/gate.ts';
import { MASK } from '../../../src/gate/masking.ts';
import { DENIED_SCRIPT_KEPT } from '../../../src/gate/records.ts';
import { judgeAgain } from '../../../src/history/rejudge.ts';
import { JUDGE } from '../../../src/judge/ruling.ts';
import type { TaskOwner } from '../../../src/judge/task.ts';
import { runInThisThread, tookTooLong } from '../../../src/judge/time-limit.ts';
import { keyedDigest } from '../../../src/audit/digest.ts';
import { Scheduler, SMALL_SIZE } from '../../../src/service/tasks/scheduler.ts';
import { tempFolder } from '../../support/paths.ts';
import { setDate } from './clock.ts';
import { GateFixture } from './fixture.ts';
import { BOT, OTHER } from './policies.ts';

/** Calls `meanwhile` when a task is done, before the gate hears of that. Returns the names of the tasks. */
function duringTasks(fixture: GateFixture, meanwhile: (name: string) => unknown = () => undefined): string[] {
  const names: string[] = [];
  fixture.runTask = async (task, input, owner) => {
    const output = await runInThisThread(task, input, owner);
    names.push(task.name);
    await meanwhile(task.name);
    return output;
  };
  return names;
}

describe('nothing runs if, while the request waited for a thread,', () => {
  async function reasonFor(fixture: GateFixture, command = 'echo hi') {
    const execute = vi.fn();
    const outcome = await handleRequest(fixture.incoming(command), fixture, execute);
    expect(execute).not.toHaveBeenCalled();
    return outcome.kind === 'ended' && outcome.result.kind === 'failure' && outcome.result.reason.code;
  }

  test('its agent expired', async () => {
    const fixture = new GateFixture({}, { agents: { bot: { ...BOT, expires: '2100-01-01' }, other: OTHER } });
    duringTasks(fixture, () => {
      setDate(Date.parse('2101-01-01'));
    });
    expect(await reasonFor(fixture)).toBe('agent-expired');
  });

  test('its agent was revoked', async () => {
    const fixture = new GateFixture();
    duringTasks(fixture, (name) => name === 'mask' && fixture.revoke('bot'));
    expect(await reasonFor(fixture)).toBe('agent-revoked');
  });

  test('its grant was revoked', async () => {
    const fixture = new GateFixture();
    const id = await fixture.grant();
    duringTasks(fixture, async (name) => {
      if (name !== 'covers') return;
      await fixture.store.change(id, { from: 'granted', to: 'void' }, Date.now());
      await fixture.approvals?.watch.check();
    });
    expect(await reasonFor(fixture, 'touch x')).toBe('session-ended');
  });

  test('the policy was reloaded, and again while the request was judged anew', async () => {
    const fixture = new GateFixture();
    const reloads = [{ allow: ['echo **', 'id'] }, { deny: 'echo hi' }];
    duringTasks(fixture, (name) => {
      if (name === 'judge' && reloads.length > 0) fixture.reload(reloads.shift());
    });
    expect(await reasonFor(fixture)).toBe('session-ended');
  });
});

describe('after a reload', () => {
  test("a running request is judged again only if its agent's rules have changed, and once", async () => {
    const fixture = new GateFixture();
    const permit = await fixture.permit('echo hi');
    const tasks = duringTasks(fixture);
    fixture.reload([{}, { agents: 'other', deny: 'echo **' }]);
    expect([await permit.recheck(), tasks]).toEqual([undefined, []]);
    fixture.reload({ deny: 'id' });
    expect([await permit.recheck(), await permit.recheck(), tasks]).toEqual([undefined, undefined, ['judge']]);
  });

  test('an agent cannot put off the judging of its running request with a stream of refused ones', async () => {
    const fixture = new GateFixture();
    const permit = await fixture.permit(`echo ${'a'.repeat(SMALL_SIZE)}`);
    const done: string[] = [];
    const thread = {
      async run(name: string, input: unknown, { policy }: TaskOwner) {
        done.push(name);
        await nextTurn();
        return [JUDGE, MASK].find((task) => task.name === name)?.run(input as never, policy);
      },
    };
    fixture.runTask = new Scheduler([thread], () => fixture.policy.limits).run;
    const refusal = { code: 'limit-exceeded', message: 'too many sessions' } as const;
    const refused = () => handleRequest({ ...fixture.incoming('a'.repeat(SMALL_SIZE + 1)), refusal }, fixture, vi.fn());
    const first = refused();
    await nextTurn();
    fixture.reload({ deny: 'echo **' });
    const [reason] = await Promise.all([permit.recheck(), first, refused(), refused(), refused()]);
    expect(reason).toMatchObject({ code: 'session-ended' });
    expect(done).toEqual(['mask', 'judge', 'mask', 'mask', 'mask']);
  });

  test('a running request that cannot be judged again is stopped, with the cause', async () => {
    const fixture = new GateFixture();
    const permit = await fixture.permit('echo hi');
    fixture.runTask = () => Promise.reject(tookTooLong(7));
    fixture.reload({ deny: 'id' });
    expect(await permit.recheck()).toEqual({
      code: 'session-ended',
      message: `the policy was reloaded, and this could not be judged again: ${tookTooLong(7).message}`,
    });
  });
});

test('a request that cannot be masked is denied, and recorded without its text', async () => {
  const fixture = new GateFixture();
  duringTasks(fixture, (name) => name === 'mask' && Promise.reject(tookTooLong(7)));
  expect(await fixture.outcome('echo --password=swordfish')).toBe('77 limit-exceeded');
  expect(fixture.records).toMatchObject([
    { decision: 'deny', command: '%MASKED%', reasons: [{ code: 'limit-exceeded' }] },
  ]);
});

describe('the record of a denied script', () => {
  async function recordOf(script: string, rule: object = {}) {
    const file = `${tempFolder()}/audit.jsonl`;
    const fixture = new GateFixture({ deny: 'rm **', ...rule }, { audit: { file } });
    fixture.stdin = script;
    await fixture.present('bash');
    return { record: fixture.records[0] as DecisionRecord, digest: keyedDigest(file, script), policy: fixture.policy };
  }
  const ending = (last: string, length: number) =>
    `${'echo é'.padEnd(length, ' x').slice(0, length - last.length - 1)}\n${last}`;

  test('is whole up to a length', async () => {
    const script = ending('rm -r /srv', DENIED_SCRIPT_KEPT);
    const { record } = await recordOf(script);
    expect(record).toMatchObject({ decision: 'deny', script });
    expect(record).not.toHaveProperty('scriptBytes');
  });

  test('is then its digest, its start and the refused part, and is not replayed', async () => {
    const script = ending('rm -r /srv', 50_000);
    const { record, digest, policy } = await recordOf(script);
    expect(record).toMatchObject({
      script: `${script.slice(0, DENIED_SCRIPT_KEPT)}[... 50000 characters in all]`,
      scriptBytes: Buffer.byteLength(script),
      stdinSha256: digest,
      reasons: [{ code: 'command-denied', at: 'app: rm -r /srv' }],
    });
    expect(judgeAgain({ ...record, time: new Date().toISOString() }, policy)).toBeUndefined();
  });

  test('keeps a reason of each code and a hop to each target, whatever comes before them', async () => {
    const padding = Array.from({ length: 20 }, (_, n) => `rm ${n}; ssh host${n}.example ls\n`).join('');
    const { record } = await recordOf(ending(`${padding}ssh -F x db ls; ssh db.example ls`, 50_000));
    expect(record.reasons.slice(8).map(({ code }) => code)).toEqual([
      'host-denied',
      'ssh-option-denied',
      'command-unlisted',
    ]);
    expect(record.hops.map(({ target }) => target)).toContain('db');
  });

  test('is whole if the script may run', async () => {
    const script = ending('echo end', 50_000);
    expect((await recordOf(script)).record).toMatchObject({ decision: 'allow', script });
  });

  test('shows no part of a secret at the cut', async () => {
    const token = `ghp_${'a1'.repeat(18)}`;
    const { record } = await recordOf(`${ending('echo ', DENIED_SCRIPT_KEPT - 12)}${token}\nrm ${token}`);
    expect(JSON.stringify(record)).not.toContain('ghp_a1');
  });

  test.each([
    ['control bytes', '\x02'.repeat(200_000)],
    ['many refused commands', Array.from({ length: 40 }, (_, n) => `x${n}${'\x02'.repeat(3000)}\n`).join('')],
    ['many hops', Array.from({ length: 2000 }, (_, n) => `ssh host${n}.example ls\n`).join('')],
  ])('is small for %s', async (_, script) => {
    const { record } = await recordOf(script, { otherwise: 'deny' });
    expect(record.decision).toBe('deny');
    expect(JSON.stringify(record).length).toBeLessThan(64 * 1024);
  });
});
