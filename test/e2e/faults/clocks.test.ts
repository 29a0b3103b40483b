import { existsSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { driverOf, newPostgres, usePostgres } from '../../support/databases.ts';
import { makeCertificate } from '../../support/keys.ts';
import { tempFolder } from '../../support/paths.ts';
import { waitUntil } from '../../support/process.ts';
import { Proxy } from '../../support/proxy.ts';
import { ana, approverOf, containing, counter, idOf, startAsking } from '../approvals/fixture.ts';
import { CONSOLE, signIn } from '../console/fixture.ts';
import { bot, ca, other } from '../proxy/fixture.ts';

const [MINUTE, HOUR] = [60_000, 3_600_000];
const postgres = usePostgres();

/** A gateway whose date is off by what `shift` was last given. */
async function startShifted(policy: object, ms = 0) {
  const folder = tempFolder();
  const [preload, file] = [join(folder, 'clock.cjs'), join(folder, 'offset')];
  writeFileSync(
    preload,
    `const realNow = Date.now;
    Date.now = () => realNow() + Number(require('node:fs').readFileSync(${JSON.stringify(file)}));
    globalThis.Date = new Proxy(Date, { construct: (Real, args) => new Real(...(args.length ? args : [Date.now()])) });`,
  );
  const shift = (to: number): void => {
    writeFileSync(`${file}.new`, String(to));
    renameSync(`${file}.new`, file);
  };
  const proxy = new Proxy(policy);
  const start = async (): Promise<void> => {
    vi.stubEnv('NODE_OPTIONS', `--require ${preload}`);
    await proxy.start().finally(() => vi.unstubAllEnvs());
  };
  shift(ms);
  await start();
  onTestFinished(async () => {
    await proxy.stop();
  });
  const approver = () => approverOf(proxy.client(ana, 'hopgate'));
  const run = (command: string, key = bot, input = '') => proxy.client(key, 'app').ssh(command, { input });
  const grant = async (allow: string, length: string): Promise<void> => {
    const asked = await proxy.client(bot, 'hopgate').ssh(`request --targets app --allow '${allow}' --for ${length}`);
    await approver().approve(idOf(asked));
  };
  return { proxy, shift, start, approver, run, grant };
}

const { policy, proxy: unused } = await startAsking();
await unused.stop();
const certificate = (validity: string) => makeCertificate(ca, other, { id: 'job-1', principals: ['job'], validity });

test('what has lapsed stays lapsed when the clock goes back an hour, also after a crash', async () => {
  const expires = new Date(Date.now() + 10 * MINUTE).toISOString();
  const agents = { ...policy.agents, other: { keys: other.line, expires } };
  const { proxy, shift, start, approver, run, grant } = await startShifted({ ...policy, agents });
  const job = certificate('-2h:+10m');
  const [approved, asked] = [counter(), counter()];
  await grant('id', '5m');
  await approver().approve(idOf(await run(approved.command)));
  const id = idOf(await run(asked.command));
  const statuses = async () =>
    (await Promise.all([run('id'), run('true', other), run('true', job)])).map((r) => r.status);
  expect(await statuses()).toEqual([0, 0, 0]);

  const expectLapsed = async (): Promise<void> => {
    const before = proxy.records('login-failed').length;
    expect(await statuses()).toEqual([75, 255, 255]);
    // A failed login is recorded when its connection closes. The client with the certificate tries its plain key too.
    const codes = () => proxy.records('login-failed').map(({ reasons }) => reasons?.[0]?.code);
    await expect
      .poll(() => codes().slice(before).sort(), { timeout: 20_000 })
      .toEqual(['agent-expired', 'agent-expired', 'certificate-invalid']);
  };

  shift(20 * MINUTE);
  await expectLapsed();
  for (const restarts of [false, true]) {
    shift(-40 * MINUTE);
    if (restarts) await proxy.stop().then(start);
    await expectLapsed();
    expect([(await run(approved.command)).status, approved.runs()]).toEqual([75, 0]);
    expect(await approver().ssh(`approve ${id}`)).toMatchObject({ status: 1, stderr: containing('has expired') });
  }
});

test('a session under a grant ends with it, although the clock goes back meanwhile', async () => {
  const { proxy, shift, run, grant } = await startShifted(policy);
  const { file, command } = counter();
  await grant('**', '4s');
  const running = run(`${command}; sleep 50`);
  await waitUntil('it runs', () => existsSync(file));
  shift(-HOUR);
  expect(await running).toMatchObject({ status: 77, stderr: containing('has ended') });
  expect(proxy.last('end')?.reasons).toMatchObject([{ code: 'session-ended' }]);
});

test('a gateway works again once a clock that was a year ahead is corrected', async () => {
  const agents = { ...policy.agents, other: { keys: other.line, expires: new Date(Date.now() + HOUR).toISOString() } };
  const { shift, approver, run } = await startShifted({ ...policy, agents }, 365 * 24 * HOUR);
  const { command, runs } = counter();
  const id = idOf(await run(command));
  expect((await run('true', other)).status).toBe(255);
  shift(0);
  await approver().approve(id);
  const results = await Promise.all([run(command), run('true', other), run('true', certificate('-1m:+5m'))]);
  expect([...results.map(({ status }) => status), runs()]).toEqual([0, 0, 0, 1]);
});

test('gateways that are 20 minutes ahead and behind share requests, and one whose input is gone is not approved', async () => {
  const where = await newPostgres(postgres());
  const shared = { ...policy, database: where.url, ...CONSOLE };
  const [ahead, behind] = [await startShifted(shared, 20 * MINUTE), await startShifted(shared, -20 * MINUTE)];
  const job = certificate('-1m:+5m');
  for (const [here, there] of [
    [behind, ahead],
    [ahead, behind],
  ] as const) {
    const id = idOf(await here.run('cat', job, 'the input'));
    expect((await there.approver().ssh(`show ${id}`)).stdout).toMatch(/state: waiting[^]*\| the input/);
    await there.approver().approve(id);
    expect(await here.run('cat', job, 'the input')).toMatchObject({ status: 0, stdout: 'the input' });
  }

  const [first, second] = [idOf(await behind.run('cat', bot, 'one')), idOf(await behind.run('cat', bot, 'two'))];
  await driverOf(where).read('DELETE FROM hopgate_inputs');
  const gone = 'cannot be approved: its input is no longer stored';
  expect(await ahead.approver().ssh(`approve ${first}`)).toMatchObject({ status: 1, stderr: containing(gone) });
  const web = await signIn(ahead.approver());
  const page = (await web.get(`/requests/${second}`)).body;
  expect([page.includes(gone), />\s*Approve\s*</.test(page)]).toEqual([true, false]);
  await web.post(`/requests/${second}/approve`, { digest: await web.digestOf(second) });
  expect((await web.get('/')).body).toContain(gone);
  expect(idOf(await behind.run('cat', bot, 'two'))).not.toBe(second);
});
