// Each load takes far more time to judge than the other agent's command and the approver's take to run.
import { expect, onTestFinished, test, vi } from 'vitest';
import { waitUntil } from '../../support/process.ts';
import type { Proxy } from '../../support/proxy.ts';
import { containing, idOf, startAsking } from '../approvals/fixture.ts';
import { libraryClient, libraryExec, other } from '../proxy/fixture.ts';
import { startDoor } from '../secrets/every-door.ts';

const RULE = { id: 'reads', agents: '*', targets: '*', allow: ['@read-only', 'cat', 'sleep *'], otherwise: 'deny' };
/** 237 bytes, after which `$a15` is 131,072 words. */
const DOUBLED = `a0='b b b b';${Array.from({ length: 15 }, (_, n) => `a${n + 1}="$a${n} $a${n}";`).join('')}`;
const EXPANDING = `${DOUBLED}cat $a15;nope`;
/** It runs until it is stopped, and never gets to its many lines. */
const longScript = (bytes: number) =>
  `echo started; sleep 600\nif false; then\n${'ls | wc\n'.repeat(bytes / 8 - 6)}fi`.padEnd(bytes);

async function start(changes: object = {}) {
  // A loaded machine must not turn a test of memory or of order into one of time.
  const limits = { judgeSeconds: 100, cpuSecondsPerMinute: 600 };
  const fixture = await startAsking({ rules: [RULE], limits, ...changes });
  const connect = async () => {
    const client = await libraryClient(fixture.proxy);
    onTestFinished(() => void client.end());
    return client;
  };
  return { ...fixture, connect, another: fixture.proxy.client(other, 'app') };
}

const decisionsOf = (proxy: Proxy, agent: string) => proxy.records('decision').filter((each) => each.agent === agent);

test.each([1, 4])(
  'a queue of expanding commands on %i connections delays no other agent and no revocation',
  async (n) => {
    const { proxy, approver, another, connect } = await start();
    const clients = await Promise.all(Array.from({ length: n }, connect));
    await Promise.all(
      clients.flatMap((client) => Array.from({ length: 60 / n }, () => libraryExec(client, EXPANDING))),
    );
    await waitUntil('one is judged', () => decisionsOf(proxy, 'bot').length > 0);
    expect(await another.ssh('true')).toMatchObject({ status: 0 });
    // This one needs a thread too.
    expect(await another.ssh('sh', { input: 'true\n'.repeat(1000) })).toMatchObject({ status: 0 });
    expect(await approver.ssh('revoke bot')).toMatchObject({ status: 0 });

    await waitUntil('each has its record', () => decisionsOf(proxy, 'bot').length === 60);
    const codes = new Set(decisionsOf(proxy, 'bot').map(({ reasons }) => reasons?.[0]?.code));
    expect(codes).toEqual(new Set(['command-unlisted', 'session-ended']));
  },
);

test('a reload judges running sessions again while the service answers, and stops those that it must', async () => {
  const { proxy, policy, another, connect } = await start();
  const client = await connect();
  const sessions = await Promise.all(
    ['600', '600', '600', '601'].map((seconds) =>
      libraryExec(client, `${DOUBLED}echo started; sleep ${seconds}; cat $a15`),
    ),
  );
  await expect
    .poll(() => sessions.map(({ output }) => output()).join(''), { timeout: 100_000 })
    .toBe('started\n'.repeat(4));

  await proxy.reload({ ...policy, rules: [{ ...RULE, deny: 'sleep 601' }] });
  expect(proxy.records('end')).toEqual([]);
  expect(await another.ssh('true')).toMatchObject({ status: 0 });
  expect((await sessions[3]?.ended)?.[0]).toBe(77);
  expect(proxy.records('end').filter(({ agent }) => agent === 'bot')).toMatchObject([
    { reasons: [{ code: 'session-ended' }] },
  ]);
});

test('a script of 1 MiB with 262,000 commands is judged while another agent works, and then runs', async () => {
  const { proxy, another, connect } = await start();
  const { channel, output } = await libraryExec(await connect(), 'sh');
  await new Promise((resolve) =>
    channel.end(longScript(1024 * 1024), () => {
      resolve(undefined);
    }),
  );
  expect(await another.ssh('true')).toMatchObject({ status: 0 });
  expect(decisionsOf(proxy, 'bot')).toEqual([]);
  await expect.poll(output, { timeout: 100_000 }).toBe('started\n');
});

test('running scripts do not keep their parse, so twelve fit in a small heap', async () => {
  vi.stubEnv('NODE_OPTIONS', '--max-old-space-size=56');
  const { another, connect } = await start().finally(() => vi.unstubAllEnvs());
  const client = await connect();
  const sessions = await Promise.all(Array.from({ length: 12 }, () => libraryExec(client, 'sh')));
  for (const { channel } of sessions) channel.end(longScript(64 * 1024));
  await expect
    .poll(() => sessions.map(({ output }) => output()).join(''), { timeout: 100_000 })
    .toBe('started\n'.repeat(12));
  expect(await another.ssh('true')).toMatchObject({ status: 0 });
});

test.each(['the proxy', 'force --socket'] as const)(
  'behind %s, a script that needs too much memory is refused alone',
  async (name) => {
    const door = await startDoor(name, [{ allow: RULE.allow }], {
      limits: { judgeBytes: 24 * 1024 * 1024, judgeSeconds: 100 },
    });
    expect(await door.ssh('sh', { input: longScript(512 * 1024) })).toMatchObject({
      status: 77,
      stdout: '',
      stderr: containing('(limits.judgeBytes)'),
    });
    expect(door.lastDecision()).toMatchObject({ reasons: [{ code: 'limit-exceeded' }], scriptBytes: 512 * 1024 });
    expect(await door.ssh('sh', { input: `${'true\n'.repeat(1000)}echo ran` })).toMatchObject({ stdout: 'ran\n' });
  },
);

test('a word that would take a thread far past its memory in one step does not abort the service', async () => {
  const { app, another } = await start({ limits: { judgeBytes: 128 * 1024 * 1024, judgeSeconds: 100 } });
  const doubled = Array.from({ length: 22 }, (_, n) => `a${n + 1}="$a${n}$a${n}";`).join('');
  // The comments buy the work that it takes.
  const input = `a0='*b';${doubled}cat $a22\n${'#x\n'.repeat(349_000)}`;
  expect(await app.ssh('sh', { input })).toMatchObject({ status: 77, stderr: containing('limit-exceeded') });
  expect(await another.ssh('true')).toMatchObject({ status: 0 });
});

test('an agent that has spent its time is refused, and no other', async () => {
  const { another, connect } = await start({ limits: { cpuSecondsPerMinute: 1, judgeSeconds: 100 } });
  const client = await connect();
  const sessions = await Promise.all(Array.from({ length: 30 }, () => libraryExec(client, EXPANDING)));
  await Promise.all(sessions.map(({ ended }) => ended));
  expect(sessions.at(-1)?.output()).toContain('(limits.cpuSecondsPerMinute)');
  expect(await another.ssh('true')).toMatchObject({ status: 0 });
});

test('a long script is approved, granted and masked like a short one', async () => {
  const { proxy, app, gateway, approver } = await start({ rules: [{ ...RULE, otherwise: 'ask' }] });
  const token = `ghp_${'a1'.repeat(18)}`;
  const input = `${'true\n'.repeat(1000)}sync -f / --token ${token} 2>/dev/null; echo ran`;
  const id = idOf(await app.ssh('sh', { input }));
  expect(await approver.ssh(`approve ${id} it has ${token}`)).toMatchObject({ status: 0 });
  expect(await app.ssh('sh', { input })).toMatchObject({ status: 0, stdout: 'ran\n' });
  await gateway.ssh("request --targets app --allow 'sync **' --for 10m");
  await approver.approve(await approver.find('GRANT'));
  expect(await app.ssh('sh', { input })).toMatchObject({ status: 0, stdout: 'ran\n' });
  expect(await app.ssh('sh', { input: `${input}; touch x` })).toMatchObject({ status: 75 });
  expect(JSON.stringify(proxy.records())).not.toContain(token);
});

test('denied scripts of 1 MB of control bytes leave small records', async () => {
  const { proxy, app } = await start();
  for (const byte of ['\x01', '\x02'])
    expect(await app.ssh('sh', { input: byte.repeat(1_000_000) })).toMatchObject({ status: 77 });
  const records = decisionsOf(proxy, 'bot');
  expect(records).toMatchObject(
    ['shell-syntax', 'command-unlisted'].map((code) => ({ scriptBytes: 1_000_000, reasons: [{ code }] })),
  );
  expect(JSON.stringify(records).length).toBeLessThan(64 * 1024);
});

test.each(['sh', 'bash'])('%s runs a script of more commands than its stack would hold in a group', async (shell) => {
  const { app } = await start({ rules: [{ ...RULE, allow: [...RULE.allow, ':'] }] });
  const input = `echo "it's" 'begun'\nhead -c 2\n# echo hidden\n${':\n'.repeat(shell === 'sh' ? 140_000 : 45_000)}exit 3`;
  expect(await app.ssh(shell, { input })).toMatchObject({ status: 3, stdout: "it's begun\n", stderr: '' });
});
