import { buildSync } from 'esbuild';
import { createHash } from 'node:crypto';
import {
  appendFileSync,
  chmodSync,
  cpSync,
  existsSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { postgresDriver } from '../../../src/approvals/database/postgres.ts';
import { sqliteDriver } from '../../../src/approvals/database/sqlite.ts';
import { usePostgres } from '../../support/databases.ts';
import { hopgateBin, tempFolder } from '../../support/paths.ts';
import { runHopgate } from '../../support/process.ts';
import type { Sshd } from '../../support/sshd.ts';
import {
  APPROVED,
  idOf,
  REQUESTS,
  SECRET_COMMAND,
  startGateway,
  startTarget,
  writeSecrets,
  type Gateway,
} from './deployment.ts';

const FIXTURE = join(import.meta.dirname, '9ba9ace');
const STORED_FOLDER = '/srv/hopgate';
const STORED_PORT = 45779;

interface AuditRecord {
  readonly seq: number;
  readonly time: string;
  readonly event: string;
  readonly command?: string;
  readonly approvalId?: string;
  readonly grantId?: string;
}

const read = (...path: string[]): string => readFileSync(join(...path), 'utf8');
const linesOf = (text: string): string[] => text.split('\n').slice(0, -1);
const recordsOf = (text: string): AuditRecord[] => linesOf(text).map((line) => JSON.parse(line) as AuditRecord);

const OLD_LOG = read(FIXTURE, 'audit.jsonl');
const OLD = recordsOf(OLD_LOG);
const STOPPED_AT = Date.parse(OLD.at(-1)?.time ?? '');

/** The id that the old version gave to the request whose command has this text. */
function oldId(text: string): string {
  const { approvalId, grantId } = OLD.find(({ event, command }) => event !== 'query' && command?.includes(text)) ?? {};
  const id = approvalId ?? grantId;
  if (id === undefined) throw new Error(`the old log has no request for ${text}`);
  return id;
}

function headFile(folder: string, logFolder: string): string {
  const tag = createHash('sha256').update(join(logFolder, 'audit.jsonl')).digest('hex').slice(0, 8);
  return join(folder, 'state', `.audit.jsonl.${tag}.head`);
}

/** A copy of the fixture with its secrets. The head's name and the sink's position hold the log's path, and follow it. */
function restore(): string {
  const folder = tempFolder();
  cpSync(FIXTURE, folder, { recursive: true });
  // git keeps no modes.
  for (const name of ['.', ...readdirSync(folder, { recursive: true, encoding: 'utf8' })])
    chmodSync(join(folder, name), statSync(join(folder, name)).isDirectory() ? 0o700 : 0o600);
  writeSecrets(folder);
  renameSync(headFile(folder, STORED_FOLDER), headFile(folder, folder));
  const position = join(folder, 'state/sinks/siem.json');
  writeFileSync(position, read(position).replace(STORED_FOLDER, folder));
  return folder;
}

const configOf = (folder: string): string[] => ['--config', join(folder, 'policy.yaml')];
const verify = (folder: string) => runHopgate(['audit', 'verify', ...configOf(folder)]);

const preload = join(tempFolder(), 'preload.cjs');
let target: Sshd;

beforeAll(async () => {
  buildSync({ entryPoints: [join(import.meta.dirname, 'preload.ts')], outfile: preload, format: 'cjs' });
  target = await startTarget();
});
afterAll(() => target.close());

/** Starts today's build, by its own clock some minutes after the old one stopped. */
function serve(folder: string, minutesLater = 1): Promise<Gateway> {
  const past = { now: STOPPED_AT + minutesLater * 60_000, storedPort: STORED_PORT, targetPort: target.port };
  return startGateway(folder, ['--require', preload, hopgateBin()], { HOPGATE_TEST_PAST: JSON.stringify(past) });
}

async function serveForTest(...args: Parameters<typeof serve>): Promise<Gateway> {
  const gateway = await serve(...args);
  onTestFinished(async () => {
    await gateway.stop();
  });
  return gateway;
}

async function listed({ approver }: Gateway, what: 'approvals' | 'grants'): Promise<string[]> {
  return (JSON.parse((await approver.ssh(`${what} --json`)).stdout) as { id: string }[]).map(({ id }) => id);
}

const refusal = (status: number, code: string) => ({ status, stderr: expect.stringContaining(`(${code})`) as string });

async function expectRevoked({ revoked }: Gateway, folder: string): Promise<void> {
  expect(await revoked.ssh('echo hello')).toMatchObject({ status: 255, stdout: '' });
  // A failed login is recorded only when its connection has closed.
  await expect.poll(() => read(folder, 'audit.jsonl').slice(OLD_LOG.length)).toContain('"code":"agent-revoked"');
}

describe('the policy and the log of 9ba9ace', () => {
  test.each([
    ['uptime', 'allow'],
    ['mkdir release-2', 'ask'],
    ['rm -rf /srv/app', 'deny'],
  ])('the policy loads without a warning, and answers %s with %s', async (command, decision) => {
    const args = ['check', ...configOf(restore()), '--json', '--agent', 'build-bot', '--on', 'app', '--', command];
    const { stdout, stderr } = await runHopgate(args);
    expect(stderr).toBe('');
    expect(JSON.parse(stdout)).toMatchObject({ decision });
  });

  test('a search finds the old records, and a masked command by its original', async () => {
    const folder = restore();
    const search = async (...filters: string[]) =>
      (await runHopgate(['audit', ...configOf(folder), '--json', ...filters])).stdout;
    expect(await search()).toBe(OLD_LOG);
    expect(recordsOf(await search('--decision', 'deny'))).toMatchObject([
      { command: 'rm -rf /srv/app' },
      { event: 'approval', action: 'deny' },
    ]);
    expect(recordsOf(await search('--command', SECRET_COMMAND))).toMatchObject([
      { command: 'echo --password=%MASKED%' },
      { event: 'end', exitCode: 0 },
    ]);
  });

  test('the chain verifies before and after it is continued, and the sink gets only the new records', async () => {
    const folder = restore();
    const whole = (last: number) => ({
      status: 0,
      stdout: expect.stringContaining(`whole: records 1 to ${last}, signed up to record ${last} `) as string,
    });
    expect(await verify(folder)).toMatchObject(whole(OLD.length));

    const gateway = await serveForTest(folder);
    expect(await gateway.bot.ssh('echo hello')).toMatchObject({ status: 0, stdout: 'hello\n' });
    await expect.poll(() => read(folder, 'siem.jsonl')).toContain('"event":"end"');
    expect(await gateway.stop()).toMatchObject({ status: 0 });

    const log = read(folder, 'audit.jsonl');
    expect(log.slice(0, OLD_LOG.length)).toBe(OLD_LOG);
    expect(await verify(folder)).toMatchObject(whole(linesOf(log).length));
    const sent = read(folder, 'siem.jsonl');
    expect(sent).toBe(log.slice(OLD_LOG.length, OLD_LOG.length + sent.length));
  });

  test('the old head shows that the end of the log was cut off', async () => {
    const folder = restore();
    writeFileSync(join(folder, 'audit.jsonl'), `${linesOf(OLD_LOG).slice(0, 2).join('\n')}\n`);
    expect(await verify(folder)).toMatchObject({ status: 1, stdout: expect.stringContaining('end-missing') as string });
  });
});

/** Moves the rows from SQLite into the tables of schema version 1 on PostgreSQL, where they are spelt the same. */
async function moveToPostgres(folder: string, url: string): Promise<void> {
  const [from, to] = [sqliteDriver(join(folder, 'state/state.db')), postgresDriver(url)];
  const statements = read(import.meta.dirname, '../approvals/schema-1.sql').split(';\n');
  await to.write(async (query) => {
    for (const sql of statements.filter((statement) => /^CREATE/m.test(statement))) await query(sql);
    for (const table of ['migrations', 'requests', 'inputs', 'revocations']) {
      for (const row of await from.read(`SELECT * FROM hopgate_${table}`)) {
        const places = Object.keys(row).map((_, index) => `$${index + 1}`);
        await query(`INSERT INTO hopgate_${table} VALUES (${places.join(', ')})`, Object.values(row));
      }
    }
    // PostgreSQL's own clock times the rows, and the test cannot set that.
    const since = [Date.now() - STOPPED_AT];
    await query('UPDATE hopgate_requests SET created_at = created_at + $1, expires_at = expires_at + $1', since);
  });
  await Promise.all([from.close(), to.close()]);
  for (const ending of ['', '-wal', '-shm']) rmSync(join(folder, `state/state.db${ending}`), { force: true });
  appendFileSync(join(folder, 'policy.yaml'), `database: ${url}\n`);
}

const postgres = usePostgres();

describe.each(['SQLite', 'PostgreSQL'])('the rows of 9ba9ace in %s', (database) => {
  let folder: string;
  let gateway: Gateway;
  beforeAll(async () => {
    for (const name of readdirSync(target.home)) rmSync(join(target.home, name), { recursive: true });
    folder = restore();
    if (database === 'PostgreSQL') await moveToPostgres(folder, postgres().url);
    gateway = await serve(folder);
  });
  afterAll(() => gateway.stop());

  const lastDecision = () => recordsOf(read(folder, 'audit.jsonl')).findLast(({ event }) => event === 'decision');

  test('the pending request is listed, shown, found by a retry, approved and run', async () => {
    const id = oldId('pending');
    expect(await listed(gateway, 'approvals')).toContain(id);
    const { stdout } = await gateway.approver.ssh(`show ${id}`);
    for (const text of ['tee pending', `deploy@127.0.0.1:${STORED_PORT}`, 'held input, 100% é'])
      expect(stdout).toContain(text);
    expect(idOf(await REQUESTS.pending(gateway))).toBe(id);
    expect(await gateway.approver.ssh(`approve ${id}`)).toMatchObject({ status: 0 });
    expect(await REQUESTS.pending(gateway)).toMatchObject({ status: 0 });
    expect(read(target.home, 'pending')).toBe('held input, 100% é\n');
  });

  test.each(Object.entries(APPROVED))('an approval is spent by the same command, once: %s', async (name, request) => {
    expect(await request(gateway)).toMatchObject({ status: 0 });
    expect(lastDecision()).toMatchObject({ decision: 'allow', approvalId: oldId(name), approvers: ['ana'] });
    const again = await request(gateway);
    expect(again).toMatchObject(refusal(75, 'approval-pending'));
    expect(idOf(again)).not.toBe(oldId(name));
    expect(read(target.home, name)).toBe('ran\n');
  });

  test('a spent approval stays spent, and a denial holds', async () => {
    expect(await REQUESTS.spent(gateway)).toMatchObject(refusal(75, 'approval-pending'));
    expect(await REQUESTS.denied(gateway)).toMatchObject(refusal(77, 'approval-denied'));
    expect(['spent', 'denied'].filter((name) => existsSync(join(target.home, name)))).toEqual([]);
  });

  test('a closed request is still shown, without the digest of its input', async () => {
    const { stdout } = await gateway.approver.ssh(`show ${oldId('tee -a stdin')}`);
    expect(stdout).toMatch(/state: spent\n[^]*\| tee -a stdin\nstdin: 4 bytes\n/);
  });

  test('the grant lets its commands run and no others, and asking again finds it', async () => {
    const grantId = oldId('GRANT');
    expect(await listed(gateway, 'grants')).toEqual([grantId]);
    for (const name of ['release-2', 'release-3']) {
      expect(await gateway.bot.ssh(`mkdir ${name}`)).toMatchObject({ status: 0 });
      expect(lastDecision()).toMatchObject({ decision: 'allow', grantId });
      expect(existsSync(join(target.home, name))).toBe(true);
    }
    expect(await gateway.bot.ssh('mkdir other')).toMatchObject(refusal(75, 'approval-pending'));
    expect(idOf(await REQUESTS.grant(gateway))).toBe(grantId);
  });

  test('a new edit can be undone, and an old request says that nothing was kept', async () => {
    writeFileSync(join(target.home, 'conf'), 'old\n');
    const id = idOf(await gateway.bot.ssh('echo new >conf'));
    await gateway.approver.ssh(`approve ${id}`);
    expect([(await gateway.bot.ssh('echo new >conf')).status, read(target.home, 'conf')]).toEqual([0, 'new\n']);
    expect([(await gateway.approver.ssh(`undo ${id}`)).status, read(target.home, 'conf')]).toEqual([0, 'old\n']);
    const { stderr } = await gateway.approver.ssh(`undo ${oldId('spent')}`);
    expect(stderr).toContain('is not an edit whose old content was kept');
  });

  test('the revoked agent is refused until the revocation is lifted', async () => {
    await expectRevoked(gateway, folder);
    expect(await gateway.approver.ssh('lift old-bot')).toMatchObject({ status: 0 });
    expect(await gateway.revoked.ssh('echo hello')).toMatchObject({ status: 0, stdout: 'hello\n' });
  });
});

test('an old request takes a reason, an old answer can be changed, and `changes` lists old and new', async () => {
  const gateway = await serveForTest(restore());
  const { approver, botAtGateway } = gateway;
  const [pending, plain, denied] = [oldId('pending'), oldId('plain'), oldId('denied')];
  expect(await botAtGateway.ssh(`reason ${pending} it is due`)).toMatchObject({ status: 0 });
  expect((await approver.ssh(`approve ${pending} --for 1m`)).stderr).toContain('an earlier version stored it');
  expect((await approver.ssh(`withdraw ${plain}`)).stdout).toContain('waits again');
  expect(await APPROVED.plain(gateway)).toMatchObject(refusal(75, 'approval-pending'));
  expect((await approver.ssh(`approve ${denied}`)).stdout).toContain('Your denial is lifted');
  // It was shown without its file, so it is asked anew with a preview.
  const again = await REQUESTS.denied(gateway);
  expect(again).toMatchObject(refusal(75, 'approval-pending'));
  await approver.ssh(`approve ${/\(request (\w+)\)/.exec(again.stderr)?.[1] ?? ''}`);
  expect(await REQUESTS.denied(gateway)).toMatchObject({ status: 0 });
  expect(JSON.parse((await approver.ssh('changes --json --decision ask')).stdout)).toMatchObject([
    { id: oldId('spent'), approvers: ['ana'], result: 'ok' },
    { command: 'mkdir release-1', grantId: oldId('GRANT'), approvers: ['ana'] },
    { command: 'echo ran >>denied', approvers: ['ana'], edits: [{ added: 1 }] },
  ]);
});

test('three hours later the approvals and the grant have lapsed, and the database alone keeps the revocation', async () => {
  const folder = restore();
  rmSync(join(folder, 'state/revocations.json'));
  const gateway = await serveForTest(folder, 180);
  expect(await listed(gateway, 'approvals')).toEqual([]);
  expect(await APPROVED.plain(gateway)).toMatchObject(refusal(75, 'approval-pending'));
  expect(await gateway.bot.ssh('mkdir release-4')).toMatchObject(refusal(75, 'approval-pending'));
  await expectRevoked(gateway, folder);
});

test('the old copy puts its revocation back into a database that lost it, and cannot undo a lift', async () => {
  const folder = restore();
  rmSync(join(folder, 'state/state.db-wal'));
  const gateway = await serveForTest(folder);
  await expectRevoked(gateway, folder);
  expect(read(folder, 'audit.jsonl')).toContain('the database had lost the revocation of old-bot by ana');
  expect(await gateway.approver.ssh('lift old-bot')).toMatchObject({ status: 0 });
  await gateway.stop();
  for (const name of ['state/revocations.json.spare', '.audit.jsonl.revocations']) rmSync(join(folder, name));
  cpSync(join(FIXTURE, 'state/revocations.json'), join(folder, 'state/revocations.json'));
  expect(await (await serveForTest(folder)).revoked.ssh('echo hello')).toMatchObject({ status: 0 });
});

test('the old copy of the revocations holds while the database cannot be read', async () => {
  const folder = restore();
  rmSync(join(folder, 'state/state.db-wal'));
  writeFileSync(join(folder, 'state/state.db'), 'not a database'.repeat(100));
  const gateway = await serveForTest(folder);
  expect(await gateway.bot.ssh('mkdir release-5')).toMatchObject({
    stderr: expect.stringContaining('(database-unavailable)') as string,
  });
  await expectRevoked(gateway, folder);
});
