import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { bytesOf, driverOf } from '../../support/databases.ts';
import { makeKey } from '../../support/keys.ts';
import { tempFolder } from '../../support/paths.ts';
import { CONSOLE, signIn } from '../console/fixture.ts';
import { folder } from '../proxy/fixture.ts';
import { ana, approverOf, ASK, ben, containing, counter, idOf, startAsking } from './fixture.ts';

const stateDir = tempFolder();
const file = join(stateDir, 'state.db');
const anaAgain = makeKey(folder, 'ana-again');
const rules = [
  { ...ASK, allow: ['true', '@read-only'], deny: [], unreadable: 'ask' },
  { id: 'two', agents: '*', targets: '*', ask: ['echo two **'], quorum: 2 },
];
const approvers = { ana: { keys: [ana.line, anaAgain.line] }, ben: { keys: ben.line } };
const { proxy, policy, app, gateway, approver } = await startAsking({ stateDir, rules, approvers, ...CONSOLE });
const second = approverOf(proxy.client(ben, 'hopgate'));
const TOKEN = 'ghp_' + 'a1'.repeat(18);

const ask = async (command: string, input?: string) => idOf(await app.ssh(command, { input }));
const status = async (command: string, input?: string) => (await app.ssh(command, { input })).status;
const recordsOf = (id: string) => proxy.records('approval').filter(({ approvalId }) => approvalId === id);
const grantOf = async (id: string) =>
  (JSON.parse((await approver.ssh('grants --json')).stdout) as Record<string, string>[]).find(
    ({ repeatOf }) => repeatOf === id,
  );
let made = 0;
/** A command that asks, names no file, and differs from all before it. */
const fresh = () => `mkdir -p ${folder}/made-${made++}`;

describe('approve --for', () => {
  test('covers exact repeats as a labelled grant, until that is revoked', async () => {
    const command = `${fresh()} ${folder}/made-*`;
    const id = await ask(command, 'one');
    const answer = await approver.ssh(`approve ${id} --for 10m it is idempotent`);
    const { id: grantId = '', command: terms } = (await grantOf(id)) ?? {};
    expect([answer.stdout, terms]).toEqual([containing(`GRANT ${grantId}`), containing('exact repeats of request')]);
    expect([await status(command, 'one'), proxy.last('decision')?.approvalId]).toEqual([0, id]);
    expect(await status(command, 'one')).toBe(0);
    expect(proxy.last('decision')).toMatchObject({ grantId, approvers: ['ana'], decision: 'allow' });
    expect(recordsOf(id)).toMatchObject([
      { action: 'approve', grantId, repeatSeconds: 600, reason: 'it is idempotent' },
    ]);
    expect([await status(command, 'two'), await status(command.replace('*', '0'), 'one')]).toEqual([75, 75]);
    expect((await approver.ssh(`show ${grantId}`)).stdout).toContain('This is a grant for repeats');
    expect((await approver.ssh(`revoke ${id}`)).stdout).toContain(grantId);
    expect(await status(command, 'one')).toBe(75);
  });

  test('covers an append to the file that it has changed, but not a changed script', async () => {
    const { command: append, runs } = counter();
    const script = join(folder, 'deploy.sh');
    writeFileSync(script, 'true\n');
    const command = `bash ${script}; ${append}`;
    await approver.ssh(`approve ${await ask(command)} --for 10m`);
    expect([await status(command), await status(command)]).toEqual([0, 0]);
    writeFileSync(script, 'false\n');
    expect([await status(command), runs()]).toEqual([75, 2]);
  });

  test('shows a repeat the output that the approved run got', async () => {
    writeFileSync(join(folder, 'settings'), `token=${TOKEN}\n`);
    const command = `cat ${folder}/settings; ${fresh()}`;
    await approver.ssh(`approve ${await ask(command)} fine --for=1m`);
    for (const run of [1, 2]) expect((await app.ssh(command)).stdout, `run ${run}`).toContain(TOKEN);
  });

  test.each([
    [`rm -rf ${folder}/nothing`, '--for 10m', 1, 'DESTRUCTIVE'],
    ['echo true | base64 | sh', '--for 10m', 1, 'UNREADABLE'],
    ['mkdir -p /tmp', '--for 9999h', 77, 'limit-exceeded'],
    ['mkdir -p /tmp', '--for soon', 64, '--for takes'],
    ['mkdir -p /tmp', 'not --for 10m this time', 64, 'give --for once'],
  ])('of %s with %s changes nothing', async (command, words, status, text) => {
    const id = await ask(command);
    expect(await approver.ssh(`approve ${id} ${words}`)).toMatchObject({ status, stderr: containing(text) });
    expect(recordsOf(id)).toEqual([]);
  });

  test("is refused for a grant's request, and for a request of an earlier version", async () => {
    const grant = idOf(await gateway.ssh('request --targets app --shell --for 5m'));
    const old = await ask(fresh());
    const sql = 'UPDATE hopgate_requests SET repeat_votes = NULL WHERE id = $1';
    await driverOf({ kind: 'sqlite', file }).write((query) => query(sql, [old]));
    for (const id of [grant, old])
      expect(await approver.ssh(`approve ${id} --for 1m`)).toMatchObject({
        status: 1,
        stderr: containing(`"approve ${id}" approves it once`),
      });
  });

  test("widens nobody's plain yes, and lasts the shortest time", async () => {
    const id = await ask('echo two repeats');
    await approver.approve(id);
    expect((await second.ssh(`approve ${id} --for 2m`)).stdout).toMatch(/^Approved[^]*No grant for repeats was made/);
    expect(await grantOf(id)).toBeUndefined();
    await approver.ssh(`approve ${id} --for 1h`);
    const grant = await grantOf(id);
    expect(grant).toMatchObject({ approvers: ['ben', 'ana'], command: containing('for 2 min') });
    expect((await second.ssh(`revoke ${grant?.id ?? ''}`)).stdout).toContain(`"deny ${id}" stops it`);
    expect((await approver.ssh(`approve ${id} --for 1h`)).stdout).toContain('No grant');
  });

  test('of a used approval says what to do', async () => {
    const command = fresh();
    const id = await ask(command);
    await approver.approve(id);
    await app.ssh(command);
    const stderr = containing('answer that request with --for');
    expect(await approver.ssh(`approve ${id} --for 1m`)).toMatchObject({ status: 1, stderr });
    expect((await approver.ssh(`withdraw ${id}`)).stderr).toContain('has been used');
  });

  test.each(['withdraw', 'deny', 'revoke'])('ends with %s of its request', async (act) => {
    const id = await ask(fresh());
    await approver.ssh(`approve ${id} --for 10m`);
    expect((await approver.ssh(`${act} ${id}`)).status).toBe(0);
    expect(await grantOf(id)).toBeUndefined();
  });
});

describe('a change of mind', () => {
  test('a withdrawn approval waits again, and only its own approver can withdraw it', async () => {
    const command = fresh();
    const id = await ask(command);
    await approver.approve(id);
    expect(await second.ssh(`withdraw ${id}`)).toMatchObject({ status: 1, stderr: containing(`"deny ${id}"`) });
    expect((await approver.ssh(`withdraw ${id} too soon`)).stdout).toContain('waits again');
    expect(await ask(command)).toBe(id);
    expect(recordsOf(id)).toMatchObject([{ action: 'approve' }, { action: 'withdraw', reason: 'too soon' }]);
  });

  test('a reversed denial lets the identical retry run once, though its input was dropped', async () => {
    const { file: written, text } = counter();
    const [command, input] = [`cat >>${written}`, `dropped-${'x'.repeat(300_000)}\n`];
    const id = await ask(command, input);
    await approver.ssh(`deny ${id}`);
    expect((await approver.ssh(`show ${id}`)).stdout).toContain('(no longer kept)');
    expect((await approver.ssh(`approve ${id}`)).stdout).toMatch(/^Approved[^]*Your denial is lifted/);
    expect((await gateway.ssh(`wait ${id}`)).status).toBe(0);
    expect([await status(command, 'other'), await status(command, input), text()]).toEqual([75, 0, input]);
    expect(recordsOf(id)).toMatchObject([{ action: 'deny' }, { action: 'approve', deniedBy: 'ana' }]);
  });

  test('nobody approves what a denial has dropped unseen, until the agent sends it again', async () => {
    const id = await ask('echo two unseen', 'the input');
    await approver.ssh(`deny ${id}`);
    await approver.approve(id);
    expect(await second.ssh(`approve ${id}`)).toMatchObject({ status: 1, stderr: containing('cannot see') });
    await second.ssh(`deny ${id}`);
    expect((await second.ssh(`approve ${id}`)).stdout).toContain('without your yes');
    expect(await ask('echo two unseen', 'the input')).toBe(id);
    expect((await second.ssh(`show ${id}`)).stdout).toContain('| the input');
    await second.approve(id);
    expect(await status('echo two unseen', 'the input')).toBe(0);
  });

  test("to overrule another's denial says so, and needs every vote anew", async () => {
    const id = await ask('echo two overruled');
    await second.approve(id);
    await second.ssh(`deny ${id} not today`);
    expect((await approver.ssh(`withdraw ${id}`)).status).toBe(1);
    expect((await approver.ssh(`approve ${id}`)).stdout).toMatch(/^Counted[^]*OVERRULES the denial by ben: not today/);
    expect(recordsOf(id).at(-1)).toMatchObject({ action: 'approve', approver: 'ana', deniedBy: 'ben' });
    await second.approve(id);
    expect(await status('echo two overruled')).toBe(0);
  });

  test("a withdrawn denial does not bring back its approver's yes", async () => {
    const command = fresh();
    const id = await ask(command);
    for (const act of ['approve', 'deny', 'withdraw']) expect((await approver.ssh(`${act} ${id}`)).status).toBe(0);
    expect(await ask(command)).toBe(id);
  });

  test.each(['withdraw', 'deny'])("%s takes back a yes that lies under another's denial", async (act) => {
    const command = fresh();
    const id = await ask(command);
    await approver.approve(id);
    await second.ssh(`deny ${id}`);
    const stdout = containing('Withdrawn: your yes. Request ' + id + ' stays denied, by ben');
    expect(await approver.ssh(`${act} ${id}`)).toMatchObject({ status: 0, stdout });
    expect(recordsOf(id).at(-1)).toMatchObject({ action: 'withdraw', approver: 'ana' });
    expect([recordsOf(id).at(-1)?.deniedBy, await status(command)]).toEqual([undefined, 77]);
    await second.ssh(`withdraw ${id}`);
    expect(await ask(command)).toBe(id);
  });

  test('a second vote says so, also with another key of the same person', async () => {
    const again = proxy.client(anaAgain, 'hopgate');
    const id = await ask('echo two keys');
    await approver.approve(id);
    expect((await again.ssh(`approve ${id}`)).stdout).toContain('You have already approved');
    await approver.ssh(`deny ${id}`);
    expect((await again.ssh(`deny ${id}`)).stderr).toContain('you have already denied');
    expect(recordsOf(id)).toHaveLength(2);
  });
});

describe("the agent's reason", () => {
  test('is shown as its claim, masked, and is fixed by the first vote', async () => {
    const id = await ask('echo two why');
    expect((await gateway.ssh(`reason ${id} 'the <b>disk</b> is full, ${TOKEN}'`)).status).toBe(0);
    const agentReason = 'the <b>disk</b> is full, ghp_%MASKED%';
    for (const command of [`show ${id}`, 'approvals'])
      expect((await approver.ssh(command)).stdout).toContain(`(its own claim, unchecked): ${agentReason}\n`);
    for (const row of (await approver.ssh('approvals')).stdout.trimEnd().split('\n'))
      expect(row).toMatch(/^\w{17} {2}/);
    expect((await (await signIn(approver)).get(`/requests/${id}`)).body).not.toContain('<b>');
    expect(recordsOf(id)).toMatchObject([{ action: 'reason', agent: 'bot', agentReason }]);
    await approver.approve(id);
    expect(await gateway.ssh(`reason ${id} other`)).toMatchObject({
      status: 1,
      stderr: containing('cannot be changed'),
    });
    expect(await ask('HOPGATE_REASON=other echo two why')).toBe(id);
    expect((await approver.pending()).find((each) => each.id === id)).toMatchObject({ agentReason });
    expect(bytesOf(file) + JSON.stringify(proxy.records('query'))).not.toContain(TOKEN);
  });
});

test('the console grants repeats, withdraws, and reverses only a denial that it has shown', async () => {
  const { get, post, digestOf } = await signIn(approver);
  const id = await ask(fresh());
  const digest = await digestOf(id);
  const act = async (route: string, more = {}) => {
    await post(`/requests/${id}/${route}`, { digest, ...more });
    return (await get(`/requests/${id}`)).body;
  };
  expect(await act('repeats', { for: '5m' })).toMatch(/covers exact repeats[^]*Withdraw my answer/);
  expect(await act('approve')).toContain('You have already approved');
  expect(await act('withdraw')).toContain('waits again');
  await second.ssh(`deny ${id}`);
  expect(await act('approve')).toMatch(/denied already, by ben[^]*Reverse the denial/);
  expect(await act('approve', { deniedBy: 'ben' })).toContain('OVERRULES');
  await second.ssh(`deny ${id}`);
  expect((await get(`/requests/${id}`)).body).toContain('Withdraw my answer');
  await second.ssh(`withdraw ${id}`);
  await approver.ssh(`deny ${id}`);
  expect(await act('withdraw')).toContain('you have already denied it');
});

test('every session that waits for a request runs once its repeats are granted', async () => {
  await proxy.reload({ ...policy, approvals: { waitSeconds: 60 } });
  const command = fresh();
  const sessions = [app.ssh(command), app.ssh(command)];
  const id = await approver.find(command);
  await expect.poll(() => proxy.records('decision').filter(({ approvalId }) => approvalId === id)).toHaveLength(2);
  await approver.ssh(`approve ${id} --for 1m`);
  expect((await Promise.all(sessions)).map(({ status }) => status)).toEqual([0, 0]);
});
