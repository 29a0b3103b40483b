import {
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmdirSync,
  statSync,
  truncateSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { CAN_MOUNT } from '../../support/disk.ts';
import { hopgateBin, tempFolder } from '../../support/paths.ts';
import { run, runHopgate, start, waitUntil } from '../../support/process.ts';
import { startSyslog } from '../../support/syslog.ts';
import { schemaErrors } from '../audit/chain-schema.ts';
import { OPEN } from '../proxy/fixture.ts';
import { MIB, startGateway } from './budget-fixture.ts';

type Gateway = Awaited<ReturnType<typeof startGateway>>;

const eventually = <T>(read: () => T) => expect.poll(read, { timeout: 30_000 });
const of = (gateway: Gateway, event: string) => gateway.records().filter((record) => record.event === event);

async function running(gateway: Gateway, command = 'echo up; cat; exit 3') {
  const session = gateway.app().start(command);
  await waitUntil('it has started', () => session.stdout() !== '');
  return session;
}

/** Opens an SFTP session. Returns a function that makes that many operations fail on the target, and ends it. */
async function failingSftp(gateway: Gateway) {
  const file = join(tempFolder(), 'file');
  writeFileSync(file, '');
  const { configFile, alias } = gateway.otherApp();
  const sftp = start('sftp', ['-F', configFile, '-b', '-', alias]);
  sftp.child.stdin.write('pwd\n');
  await waitUntil('the transfer runs', () => sftp.stdout().includes('Remote working directory'));
  return (count: number) => {
    sftp.child.stdin.end(`-mkdir ${file}/x\n`.repeat(count));
    return sftp.result;
  };
}

/** Puts a folder in the log's place. Returns the function that puts the log back. */
function breakLog(gateway: Gateway): () => void {
  const file = gateway.seen('log', 'audit.jsonl');
  renameSync(file, `${file}.1`);
  mkdirSync(file);
  return () => {
    rmdirSync(file);
    renameSync(`${file}.1`, file);
  };
}

async function expectWhole(gateway: Gateway): Promise<void> {
  const [program, ...args] = [...gateway.prefix, 'env'];
  const verify = ['audit', 'verify', '--config', gateway.proxy.policyFile];
  const { status, stdout } = await run(program, [...args, process.execPath, hopgateBin(), ...verify]);
  expect([status, stdout]).toEqual([0, expect.stringMatching(/^whole: /m)]);
  expect(gateway.records().flatMap(schemaErrors)).toEqual([]);
}

describe('a log that cannot be written', () => {
  test.runIf(CAN_MOUNT)('on a full disk, a revocation and the end of its session are recorded late', async () => {
    const gateway = await startGateway({}, { for: 'log', mib: 8 });
    const sessions = await Promise.all([1, 2, 3, 4, 5, 6, 7, 8].map(() => running(gateway)));
    const free = gateway.fill();
    expect((await gateway.approver().ssh('revoke bot')).status).toBe(0);
    for (const { result } of sessions) expect((await result).status).toBe(77);
    await eventually(() => gateway.metric('audit_backlog_records')).toBeGreaterThan(0);
    const freedAt = new Date().toISOString();
    free();
    await eventually(() => of(gateway, 'end')).toHaveLength(8);
    expect(of(gateway, 'approval')).toMatchObject([{ action: 'revoke', agent: 'bot' }]);
    expect(of(gateway, 'login').at(-1)).toMatchObject({ approver: 'ana' });
    const late = gateway.records().filter(({ occurredAt }) => occurredAt !== undefined);
    expect(late.length).toBeGreaterThan(0);
    expect(late.filter(({ time, occurredAt }) => String(time) < freedAt || String(occurredAt) > freedAt)).toEqual([]);
    await expectWhole(gateway);
  });

  test('a refused request is recorded as refused, and health fails until then', async () => {
    const gateway = await startGateway();
    const limitFiles = (bytes: number | string) =>
      run('prlimit', ['--pid', String(gateway.proxy.pid), `--fsize=${bytes}:`]);
    await limitFiles(1);
    expect((await gateway.app().ssh('true')).status).toBe(74);
    expect(await gateway.health()).toBe('503 the audit log cannot be written: the last write failed\n');
    await limitFiles('unlimited');
    await eventually(gateway.health).toBe('200 ok\n');
    expect(gateway.records().filter(({ agent }) => agent === 'bot')).toMatchObject([
      { event: 'login' },
      { event: 'decision', command: 'true', decision: 'deny', reasons: [{ code: 'audit-failed' }] },
    ]);
  });

  test('past the bound a signed gap counts what is lost, and refused requests do not push out an end', async () => {
    const gateway = await startGateway({ limits: { backlogBytes: 3000 } });
    const session = await running(gateway);
    const mend = breakLog(gateway);
    for (let count = 0; count < 6; count++) expect((await gateway.otherApp().ssh('true')).status).toBe(74);
    session.child.stdin.end();
    expect(await session.result).toMatchObject({ status: 3 });
    mend();
    await eventually(() => of(gateway, 'gap')).toMatchObject([{ reasons: [{ code: 'limit-exceeded' }] }]);
    const records = gateway.records();
    const gap = records.findIndex(({ event }) => event === 'gap');
    await eventually(() => gateway.records()[gap + 1]).toMatchObject({ event: 'checkpoint' });
    // Each request had a login and a decision.
    expect(records.filter(({ agent }) => agent === 'other').length + Number(records[gap]?.omitted)).toBe(12);
    expect(of(gateway, 'end')).toMatchObject([{ agent: 'bot', exitCode: 3 }]);
    await expectWhole(gateway);
  });

  test("one agent's failing file operations do not push out another's end", async () => {
    const gateway = await startGateway({ limits: { backlogBytes: 20_000 } });
    const [sessions, fail] = [[await running(gateway), await running(gateway)], await failingSftp(gateway)];
    const mend = breakLog(gateway);
    await fail(200);
    for (const { child } of sessions) child.stdin.end();
    for (const { result } of sessions) await result;
    mend();
    await eventually(() => of(gateway, 'gap')).toMatchObject([{ reasons: [{ code: 'limit-exceeded' }] }]);
    expect(of(gateway, 'end').filter(({ exitCode }) => exitCode === 3)).toHaveLength(2);
  });

  test.runIf(CAN_MOUNT)("failing file operations do not use up the disk's reserve", async () => {
    const gateway = await startGateway({}, { for: 'log', mib: 8 });
    const fail = await failingSftp(gateway);
    gateway.fill();
    truncateSync(gateway.seen('log', 'filler'), 7.5 * MIB);
    await fail(300);
    expect(of(gateway, 'file').filter(({ error }) => error !== undefined).length).toBeLessThan(210);
    await eventually(() => of(gateway, 'gap')[0]).toMatchObject({
      agent: 'other',
      reasons: [{ code: 'audit-failed' }],
    });
  });

  test.runIf(CAN_MOUNT)("a service that started on a full disk reserves the backlog's room later", async () => {
    const gateway = await startGateway({}, { for: 'state', mib: 8 });
    await gateway.proxy.stop('SIGTERM');
    const free = gateway.fill();
    await gateway.proxy.start(gateway.prefix);
    free();
    const sizes = () =>
      readdirSync(gateway.seen('state'))
        .filter((name) => name.endsWith('.backlog'))
        .map((name) => statSync(gateway.seen('state', name)).size);
    await eventually(sizes).toEqual([128 * 1024]);
  });

  test.each(['SIGKILL', 'SIGTERM'] as const)('the next start writes what waited at a %s', async (signal) => {
    const gateway = await startGateway();
    const session = await running(gateway);
    const mend = breakLog(gateway);
    session.child.stdin.end();
    await session.result;
    await gateway.approver().ssh('revoke other');
    await gateway.proxy.stop(signal);
    mend();
    await gateway.proxy.start();
    await eventually(() => of(gateway, 'query')).toHaveLength(1);
    await gateway.proxy.stop('SIGTERM');
    expect(of(gateway, 'end').map(({ exitCode, recovered }) => [exitCode, recovered])).toEqual([[3, undefined]]);
    expect(of(gateway, 'approval')).toMatchObject([{ action: 'revoke', agent: 'other' }]);
    expect(readdirSync(gateway.seen('state')).filter((name) => name.endsWith('.backlog'))).toEqual([]);
    await expectWhole(gateway);
  });

  test('the next start marks a gap for what was only in memory, and signs no forged record', async () => {
    const gateway = await startGateway();
    const crash = async (meanwhile: () => Promise<unknown>, afterwards = (): void => undefined): Promise<void> => {
      const mend = breakLog(gateway);
      await meanwhile();
      await gateway.proxy.stop();
      mend();
      afterwards();
      await gateway.proxy.start();
    };
    await crash(async () => {
      for (let count = 0; count < 7; count++) await gateway.app().ssh(`true ${'x'.repeat(12_000)}`);
    });
    await eventually(() => of(gateway, 'gap')).toMatchObject([{ reasons: [{ code: 'audit-failed' }] }]);
    const kept = gateway.records().filter(({ agent }) => agent === 'bot').length;
    expect(kept + Number(of(gateway, 'gap')[0]?.omitted)).toBe(14);

    await crash(
      () => gateway.app().ssh('echo genuine'),
      () => {
        const [name] = readdirSync(gateway.seen('state')).filter((each) => each.endsWith('.backlog'));
        const file = gateway.seen('state', name);
        writeFileSync(file, readFileSync(file, 'utf8').replace('echo genuine', 'echo forgery'));
      },
    );
    await eventually(() => of(gateway, 'gap')).toHaveLength(2);
    expect(JSON.stringify(gateway.records())).not.toContain('forgery');
  });

  test('a reload to a log that fails is not recorded as done', async () => {
    const gateway = await startGateway();
    const said = await gateway.proxy.reload({ ...gateway.policy, audit: { file: join(tempFolder(), 'no', 'log') } });
    expect(said).toContain('not reloaded');
    await gateway.proxy.stop('SIGTERM');
    expect(gateway.records().filter(({ event }) => event.startsWith('reload'))).toMatchObject([
      { event: 'reload-failed', reasons: [{ code: 'audit-failed' }] },
    ]);
  });
});

describe('a syslog that does not read', () => {
  async function withSyslog(more: object = {}) {
    const syslog = await startSyslog();
    const folder = tempFolder();
    const file = join(folder, 'audit.jsonl');
    const gateway = await startGateway({ audit: { file, syslog: { socket: syslog.socket } }, ...more });
    /** Stops the daemon, and fills its socket. */
    const freeze = async (): Promise<void> => {
      syslog.receiver.child.kill('SIGSTOP');
      const fill =
        'use Socket; socket(S, AF_UNIX, SOCK_DGRAM, 0); 1 while send(S, "{}", MSG_DONTWAIT, sockaddr_un($ARGV[0]))';
      // One socket's own buffer can run out before the daemon's queue does.
      for (let round = 0; round < 4; round++) await run('perl', ['-e', fill, syslog.socket]);
    };
    const received = () => syslog.records().filter(({ seq }) => seq !== undefined);
    return { gateway, syslog, file, freeze, received };
  }

  test('holds up no revocation, lets nothing new run, and then gets every record once', async () => {
    const { gateway, syslog, file, freeze, received } = await withSyslog();
    const session = await running(gateway);
    await freeze();
    const mark = join(tempFolder(), 'mark');
    const refused = gateway.otherApp().ssh(`touch ${mark}`);
    expect((await gateway.approver().ssh('revoke bot')).stdout).toContain('Not yet recorded');
    expect((await session.result).stderr).toContain('(agent-revoked)');
    expect(await refused).toMatchObject({ status: 74, stderr: expect.stringContaining('(audit-failed)') as string });
    expect(existsSync(mark)).toBe(false);
    await eventually(gateway.health).toMatch(/^503 the audit log cannot be written: syslog/);

    syslog.receiver.child.kill('SIGCONT');
    await eventually(gateway.health).toBe('200 ok\n');
    expect((await gateway.otherApp().ssh('true')).status).toBe(0);
    await gateway.proxy.stop('SIGTERM');
    const stored = readFileSync(file, 'utf8').trimEnd().split('\n');
    await eventually(received).toEqual(stored.map((line): unknown => JSON.parse(line)));
    expect(received().filter(({ action }) => action === 'revoke')).toHaveLength(1);
  });

  test('past the bound, a gap counts what syslog was not sent', async () => {
    const { gateway, syslog, file, freeze, received } = await withSyslog({ limits: { backlogBytes: 4000 } });
    await freeze();
    for (let count = 0; count < 5; count++) await gateway.approver().ssh('help');
    for (let count = 0; count < 3; count++) expect((await gateway.app().ssh('true')).status).toBe(74);
    syslog.receiver.child.kill('SIGCONT');
    await eventually(() => received().filter(({ event }) => event === 'gap')).toHaveLength(1);
    const gap = received().find(({ event }) => event === 'gap');
    const sent = new Set(received().map(({ seq }) => seq));
    const before = readFileSync(file, 'utf8').split('\n', Number(gap?.seq));
    const unsent = before.filter((line, index) => !sent.has(index + 1) && !line.includes('"event":"checkpoint"'));
    expect(gap).toMatchObject({ omitted: unsent.length, reasons: [{ code: 'audit-failed' }] });
  });

  test('a daemon that is gone stops a transfer, and gets the records when it is back', async () => {
    const to = tempFolder();
    const rules = [{ ...OPEN, files: { read: `${to}/**`, write: `${to}/**` } }];
    const { gateway, syslog } = await withSyslog({ rules });
    const { configFile, alias } = gateway.app();
    const sftp = start('sftp', ['-F', configFile, '-b', '-', alias]);
    sftp.child.stdin.write(`mkdir ${to}/first\n`);
    await waitUntil('the transfer runs', () => existsSync(join(to, 'first')));
    syslog.receiver.child.kill('SIGKILL');
    await syslog.receiver.result;
    expect((await gateway.app().ssh('true')).status).toBe(74);
    sftp.child.stdin.end(`mkdir ${to}/second\n`);
    expect((await sftp.result).status).not.toBe(0);
    expect(readdirSync(to)).toEqual(['first']);
    const again = await startSyslog({ socket: syslog.socket });
    await eventually(() => again.records().filter(({ path }) => path === `${to}/second`)).toMatchObject([
      { decision: 'deny', reasons: [{ code: 'audit-failed' }] },
    ]);
  });

  test('a reload to another socket marks a gap for what the old one never took', async () => {
    const [gone, next] = [await startSyslog(), await startSyslog()];
    const gateway = await startGateway({ audit: { syslog: { socket: gone.socket } } });
    const session = await running(gateway);
    gone.receiver.child.kill('SIGKILL');
    await gone.receiver.result;
    session.child.stdin.end();
    await session.result;
    await gateway.proxy.reload({ ...gateway.policy, audit: { syslog: { socket: next.socket } } });
    await eventually(next.records).toMatchObject([
      { event: 'reload' },
      { event: 'gap', omitted: 1, reasons: [{ code: 'audit-failed' }] },
    ]);
  });

  test('a start or a reload with a socket that is not there is refused', async () => {
    const gateway = await startGateway();
    const audit = { syslog: { socket: join(tempFolder(), 'absent') } };
    expect(await gateway.proxy.reload({ ...gateway.policy, audit })).toMatch(/\(audit-failed\)[^]*not reloaded/);
    await gateway.proxy.stop();
    expect((await runHopgate(['serve', '--config', gateway.proxy.policyFile])).status).toBe(74);
  });
});
