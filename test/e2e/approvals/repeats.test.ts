import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { driverOf } from '../../support/databases.ts';
import { tempFolder } from '../../support/paths.ts';
import { runHopgate } from '../../support/process.ts';
import { folder } from '../proxy/fixture.ts';
import { receiver } from '../../unit/approvals/webhook-receiver.ts';
import { approverOf, ASK, ben, containing, idOf, startAsking } from './fixture.ts';

const stateDir = tempFolder();
const ONLY_ANA = { id: 'ana', agents: '*', targets: '*', ask: ['echo ana'], approvers: ['ana'] };
const rules = [ASK, ONLY_ANA, { id: 'two', agents: '*', targets: '*', ask: ['echo two **'], quorum: 2 }];
const { proxy, policy, app, gateway, approver } = await startAsking({ stateDir, rules });
const second = approverOf(proxy.client(ben, 'hopgate'));
const database = () => driverOf({ kind: 'sqlite', file: join(stateDir, 'state.db') });
const sql = (text: string) => database().write((query) => query(text));
const expiry = async (id: string) =>
  (await database().read('SELECT expires_at FROM hopgate_requests WHERE id = $1', [id]))[0];
const recordsOf = (id: string) => proxy.records('approval').filter((each) => (each.approvalId ?? each.grantId) === id);
const actionsOf = (id: string) => recordsOf(id).map(({ action }) => action);
const statuses = async (...commands: string[]) =>
  (await Promise.all(commands.map((command) => approver.ssh(command)))).map(({ status }) => status).sort();

test('a yes to what is approved renews nothing, and is not recorded', async () => {
  const id = idOf(await app.ssh('echo one'));
  expect(await statuses(`approve ${id}`, `approve ${id}`, `approve ${id}`)).toEqual([0, 0, 0]);
  const before = await expiry(id);
  for (const who of [approver, second])
    expect(await who.ssh(`approve ${id}`)).toMatchObject({ status: 0, stdout: containing('already approved, by ana') });
  expect([await expiry(id), actionsOf(id)]).toEqual([before, ['approve']]);
});

test('one person is counted and recorded once toward a quorum', async () => {
  const id = idOf(await app.ssh('echo two x'));
  expect((await approver.ssh(`approve ${id}`)).stdout).toContain('Counted');
  expect(await approver.ssh(`approve ${id}`)).toMatchObject({ status: 0, stdout: containing('You have already') });
  expect((await second.ssh(`approve ${id}`)).stdout).toContain('Approved');
  expect(recordsOf(id).map((each) => each.approver)).toEqual(['ana', 'ben']);
});

test('a grant that is asked for, approved and revoked twice has one record of each', async () => {
  const ask = () => gateway.ssh('request --targets app --shell --for 5m');
  const id = idOf(await ask());
  expect((await ask()).stderr).toContain(`already asked for a grant (request ${id})`);
  await second.approve(id);
  for (const action of ['approve', 'revoke'])
    expect(await statuses(`${action} ${id}`, `${action} ${id}`)).toEqual([0, 1]);
  expect(actionsOf(id)).toEqual(['request', 'approve', 'approve', 'revoke']);
});

test.each([
  ['approve', "RAISE(ABORT, 'broken')", 69, 'database-unavailable'],
  ['deny', "RAISE(ABORT, 'broken')", 69, 'database-unavailable'],
  ['approve', 'RAISE(IGNORE)', 1, 'already-answered'],
  ['deny', 'RAISE(IGNORE)', 1, 'already-answered'],
])('%s is withdrawn if the database then does %s', async (action, raise, status, code) => {
  const id = idOf(await app.ssh(`echo ${action} ${status}`));
  await sql(`CREATE TRIGGER trouble BEFORE UPDATE OF state ON hopgate_requests BEGIN SELECT ${raise}; END`);
  const answer = await approver.ssh(`${action} ${id}`);
  await sql('DROP TRIGGER trouble');
  expect(answer.status).toBe(status);
  const [{ requestId } = { requestId: '' }] = recordsOf(id);
  expect(recordsOf(id)).toMatchObject([{ action }, { action: `${action}-failed`, requestId, reasons: [{ code }] }]);
  await statuses(`${action} ${id}`, `${action} ${id}`);
  expect(actionsOf(id).slice(2)).toEqual([action]);
});

test('a command that is refused while it is answered is found as a denial, without its secret', async () => {
  const id = idOf(await app.ssh('echo ana'));
  expect((await second.ssh(`approve ${id}`)).status).toBe(77);
  expect((await gateway.ssh("request --targets Zq7xA1b2 --allow 'x --password Zq7xA1b2' --for 5m")).status).toBe(77);
  const search = ['audit', '--file', proxy.auditFile, '--json', '--event', 'query', '--decision', 'deny'];
  const lines = (await runHopgate(search)).stdout.trimEnd().split('\n');
  const found = lines.slice(-2).map((line) => JSON.parse(line || '{}') as { requestId?: string });
  expect(found).toMatchObject([
    { approver: 'ben', command: `approve ${id}`, reasons: [{ code: 'not-approver' }] },
    { agent: 'bot', reasons: [{ code: 'host-denied', message: containing('%MASKED% is no target') }] },
  ]);
  const firsts = proxy.records('query').filter(({ reasons }) => !reasons);
  expect(firsts.slice(-2).map(({ requestId }) => requestId)).toEqual(found.map(({ requestId }) => requestId));
  expect(lines.join()).not.toContain('Zq7x');
});

const actionsSince = (from: number) =>
  proxy
    .records('approval')
    .slice(from)
    .map(({ action }) => action);

test('an agent that is revoked and lifted twice has one record of each, and its refused login names it', async () => {
  const from = proxy.records('approval').length;
  await approver.ssh('revoke bot');
  expect(await second.ssh('revoke bot')).toMatchObject({ status: 0, stdout: containing('already revoked, by ana') });
  expect((await app.ssh('true')).status).toBe(255);
  await expect
    .poll(() => proxy.last('login-failed'))
    .toMatchObject({ agent: 'bot', reasons: [{ code: 'agent-revoked' }] });
  expect(await statuses('lift bot', 'lift bot')).toEqual([0, 1]);
  expect(actionsSince(from)).toEqual(['revoke', 'lift']);
});

test('while another gateway lifts, a second revocation counts, and a second lift is withdrawn', async () => {
  const from = proxy.records('approval').length;
  await approver.ssh('revoke other');
  await sql(
    "INSERT INTO hopgate_lifts (revocation, lifted_by, lifted_at, recorded) SELECT id, 'ben', 1, 0 FROM hopgate_revocations WHERE agent = 'other'",
  );
  expect((await approver.ssh('revoke other')).stdout).toContain('Revoked other.');
  await sql(`CREATE TRIGGER rival AFTER INSERT ON hopgate_lifts
    BEGIN UPDATE hopgate_lifts SET lifted_by = 'ben', recorded = 1 WHERE revocation = NEW.revocation; END`);
  expect(await approver.ssh('lift other')).toMatchObject({ status: 1, stderr: containing('at another gateway') });
  await sql('DROP TRIGGER rival');
  expect(actionsSince(from)).toEqual(['revoke', 'revoke', 'lift', 'lift-failed']);
});

test('a notice that got 429 is sent again, unless its request has been answered', async () => {
  let isBusy = true;
  const taken: unknown[] = [];
  const { webhook } = await receiver((response) => {
    if (!isBusy) taken.push(response.req.headers['x-hopgate-id']);
    response.writeHead(isBusy ? 429 : 200, { 'retry-after': '1' }).end();
  });
  const secretFile = join(folder, 'webhook');
  writeFileSync(secretFile, webhook.secret, { mode: 0o600 });
  await proxy.reload({ ...policy, approvals: { waitSeconds: 0, webhook: { url: webhook.url, secretFile } } });
  const [answered, waiting] = [idOf(await app.ssh('echo answered')), idOf(await app.ssh('echo waiting'))];
  await approver.approve(answered);
  isBusy = false;
  expect(await proxy.stop('SIGTERM')).toBe(0);
  expect(taken).toEqual([waiting]);
});
