import { once } from 'node:events';
import { cpSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, truncateSync } from 'node:fs';
import { connect, createServer, type AddressInfo, type Socket } from 'node:net';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { driverOf, newPostgres, usePostgres } from '../../support/databases.ts';
import { tempFolder } from '../../support/paths.ts';
import { run, waitUntil, type Running } from '../../support/process.ts';
import { CAN_MOUNT, smallDisk } from '../../support/disk.ts';
import { Proxy } from '../../support/proxy.ts';
import { ana, ASK, containing, idOf, startAsking } from '../approvals/fixture.ts';
import { CONSOLE, signIn } from '../console/fixture.ts';
import { bot, other } from '../proxy/fixture.ts';
import { startDoor } from '../secrets/every-door.ts';

const LONG = 'echo up; cat';

const postgres = usePostgres();
const first = await startAsking({ rules: [{ ...ASK, allow: ['true', 'echo up', 'cat'] }] });
await first.proxy.stop();

const eventually = <T>(read: () => T) => expect.poll(read, { timeout: 30_000 });

class Gateway extends Proxy {
  readonly state = join(this.folder, 'state');
  prefix: readonly string[] = [];

  approver = (command: string) => this.client(ana, 'hopgate').ssh(command);
  agent = (command: string) => this.client(bot, 'app').ssh(command);
  copy = () => readFileSync(join(this.state, 'revocations.json'), 'utf8').trim();
  answers = (action: string) => this.records('approval').filter((record) => record.action === action);

  /** `admitted`, or the reason code that a login gets. */
  async login(key = bot): Promise<string | undefined> {
    const { status, stderr } = await this.client(key, 'hopgate').ssh('whoami', { flags: ['-o', 'LogLevel=INFO'] });
    return status === 0 ? 'admitted' : /\(([a-z-]+)\)/.exec(stderr)?.[1];
  }

  async restart(signal: NodeJS.Signals, meanwhile?: () => unknown): Promise<void> {
    await this.stop(signal);
    await meanwhile?.();
    await this.start(this.prefix);
  }

  /** Returns what mends it. */
  breakLog(): () => void {
    renameSync(this.auditFile, `${this.auditFile}.away`);
    mkdirSync(this.auditFile);
    return () => {
      rmSync(this.auditFile, { recursive: true });
      renameSync(`${this.auditFile}.away`, this.auditFile);
    };
  }
}

async function startGateway(changes: object = {}, prefix: string[] = []): Promise<Gateway> {
  const gateway = new Gateway({ ...first.policy, ...changes });
  gateway.prefix = prefix;
  await gateway.start(prefix);
  onTestFinished(async () => {
    await gateway.stop();
  });
  return gateway;
}

async function running(client: { start(command: string): Running }, command = LONG) {
  const session = client.start(command);
  await waitUntil('the command runs', () => session.stdout().includes('up'));
  return session;
}

/** A new database on the real server, behind a relay that can be cut or stalled. */
async function database() {
  const direct = await newPostgres(postgres());
  const url = new URL(direct.url);
  const port = Number(url.port);
  const sockets = new Set<Socket>();
  let mode: 'up' | 'down' | 'hangs' = 'up';
  const relay = createServer((client) => {
    const server = connect(port, '127.0.0.1');
    for (const [from, to] of [
      [client, server],
      [server, client],
    ] as const) {
      sockets.add(from.on('error', () => undefined).on('close', () => to.destroy()));
      from.on('data', (bytes: Buffer) => mode === 'up' && to.write(bytes));
    }
    if (mode === 'down') client.destroy();
  });
  await once(relay.listen(0, '127.0.0.1'), 'listening');
  const set = (next: typeof mode): void => {
    mode = next;
    if (next !== 'hangs') for (const socket of sockets) socket.destroy();
  };
  onTestFinished(() => {
    set('down');
    relay.close();
  });
  url.port = String((relay.address() as AddressInfo).port);
  return { policy: { database: url.href }, direct: { database: direct.url }, set, read: driverOf(direct).read };
}

describe('state that is missing or older', () => {
  test('a clean stop leaves state.db alone, and that file alone keeps the agent out', async () => {
    const gateway = await startGateway();
    await gateway.approver('revoke bot');
    expect(await gateway.stop('SIGTERM')).toBe(0);
    expect(readdirSync(gateway.state).filter((name) => name.startsWith('state.db'))).toEqual(['state.db']);
    const stateDir = tempFolder();
    cpSync(join(gateway.state, 'state.db'), join(stateDir, 'state.db'));
    expect(await (await startGateway({ stateDir })).login()).toBe('agent-revoked');
  });

  test('a cut -wal file or an older state folder ends no revocation, and the gateway says and records so', async () => {
    const gateway = await startGateway();
    const older = join(tempFolder(), 'state');
    await gateway.restart('SIGTERM', () => {
      cpSync(gateway.state, older, { recursive: true });
    });
    expect(await gateway.approver('revoke bot')).toMatchObject({ status: 0, stdout: containing('Revoked bot.\n') });
    await eventually(() => gateway.copy()).toContain('"stored"');

    await gateway.restart('SIGKILL', () => {
      // A checkpoint may have come in between.
      cpSync(join(older, 'state.db'), join(gateway.state, 'state.db'));
      truncateSync(join(gateway.state, 'state.db-wal'));
    });
    expect(await gateway.login()).toBe('agent-revoked');
    expect(gateway.stderr).toContain('the database had lost the revocation of bot by ana, which was put back');
    const { revocationIds } = gateway.answers('revoke')[0] ?? { revocationIds: 'none' };
    expect(gateway.answers('restore')).toMatchObject([{ agent: 'bot', revocationIds }]);

    await gateway.restart('SIGTERM', () => {
      rmSync(gateway.state, { recursive: true });
      renameSync(older, gateway.state);
    });
    expect(await gateway.login()).toBe('agent-revoked');
    expect(gateway.stderr).toContain('revocations.json had lost the revocation of bot');

    const lifts = await Promise.all([gateway.approver('lift bot'), gateway.approver('lift bot')]);
    expect([lifts.map(({ status }) => status).sort(), gateway.answers('lift').length]).toEqual([[0, 1], 1]);
    expect(await gateway.login()).toBe('admitted');
  });

  test('a deleted row is put back, and a lift reaches a gateway that was off', async () => {
    const { policy, read } = await database();
    const [one, two] = await Promise.all([startGateway(policy), startGateway(policy)]);
    await one.approver('revoke bot');
    await eventually(() => two.copy()).toContain('"bot"');
    await two.restart('SIGKILL', async () => {
      await read('DELETE FROM hopgate_revocations');
      await eventually(() => one.answers('restore')).toHaveLength(1);
      expect(await one.login()).toBe('agent-revoked');
      expect(await one.approver('lift bot')).toMatchObject({ status: 0 });
    });
    await eventually(() => two.login()).toBe('admitted');
    expect(await read('SELECT * FROM hopgate_revocations')).toEqual([]);
  });
});

describe('without the database', () => {
  test.each(['down', 'hangs'] as const)('PostgreSQL %s: revoke works, and is stored later', async (mode) => {
    const { policy, set, read } = await database();
    const gateway = await startGateway(policy);
    const id = idOf(await gateway.agent('id'));
    const session = await running(gateway.client(bot, 'app'));
    set(mode);
    const answer = await gateway.approver('revoke bot');
    expect(answer).toMatchObject({ status: 0, stdout: containing('Not yet stored in the database') });
    expect(await session.result).toMatchObject({ status: 77, stderr: containing('(agent-revoked)') });
    expect(gateway.answers('revoke')).toMatchObject([{ agent: 'bot', approver: 'ana' }]);
    if (mode === 'down') {
      expect(await gateway.approver('lift bot')).toMatchObject({
        status: 69,
        stderr: containing('nothing was lifted'),
      });
      await gateway.restart('SIGKILL');
    }
    expect([await gateway.login(), await gateway.login(other)]).toEqual(['agent-revoked', 'admitted']);
    set('up');
    await eventually(() => read('SELECT id, state FROM hopgate_requests')).toEqual([{ id, state: 'void' }]);
    expect([gateway.answers('lift'), gateway.answers('restore')]).toEqual([[], []]);
  });

  test('PostgreSQL hangs: a restart listens without waiting for its timeout, and keeps the agent out', async () => {
    const { policy, set } = await database();
    const gateway = await startGateway(policy);
    await gateway.approver('revoke bot');
    set('hangs');
    await gateway.restart('SIGKILL');
    expect([await gateway.login(), await gateway.login(other)]).toEqual(['agent-revoked', 'admitted']);
    await eventually(() => gateway.stderr).toContain('database is unavailable');
    expect(gateway.stderr).toMatch(/listening on[^]*database is unavailable/);
  });

  test('a clean stop names a revocation that the database still lacks', async () => {
    const { policy, set } = await database();
    const gateway = await startGateway(policy);
    await gateway.approver('revoke other');
    await eventually(() => gateway.copy()).toContain('"stored"');
    set('down');
    await gateway.approver('revoke bot');
    expect(await gateway.stop('SIGTERM')).toBe(0);
    expect(gateway.stderr.match(/the revocation of \w+ is not in the database/g)).toEqual([containing('of bot')]);
  });

  test('a gateway with a new stateDir admits no agent, and is unhealthy, until it has learnt who is revoked', async () => {
    const { policy, direct, set } = await database();
    await (await startGateway(direct)).approver('revoke bot');
    set('down');
    const gateway = await startGateway({ ...policy, metrics: { port: 0 } });
    const health = async () => (await fetch(new URL('/healthz', /metrics at (\S+)/.exec(gateway.stderr)?.[1]))).status;
    expect([await gateway.login(), await gateway.login(other)]).toEqual(Array(2).fill('database-unavailable'));
    expect(await gateway.approver('revocations')).toMatchObject({
      status: 0,
      stdout: containing('no agent is admitted'),
    });
    expect(await health()).toBe(503);
    set('up');
    await eventually(health).toBe(200);
    expect([await gateway.login(), await gateway.login(other)]).toEqual(['agent-revoked', 'admitted']);
  });

  test('the console ends a grant, and revokes an agent', async () => {
    const { policy, set, read } = await database();
    const gateway = await startGateway({ ...policy, ...CONSOLE });
    const asked = await gateway.client(bot, 'hopgate').ssh("request --targets app --allow 'head **' --for 1h");
    const id = /[\dA-Z]{17}/.exec(asked.stderr)?.[0] ?? '';
    await gateway.approver(`approve ${id}`);
    const session = await running(gateway.client(bot, 'app'), 'echo up; head -c 9');
    set('down');
    const { get, post } = await signIn(gateway.client(ana, 'hopgate'));
    expect(await get('/')).toMatchObject({ status: 503, body: containing('/connections') });
    expect((await get('/connections')).body).toContain(`value="${id}"`);
    await post('/revoke', { agent: id });
    expect(await session.result).toMatchObject({ status: 77, stderr: containing(`the grant ${id} has ended`) });
    await post('/revoke', { agent: 'other' });
    expect((await get('/connections')).body).toMatch(/Revoked other\.[^]*Not yet stored/);
    expect(await gateway.login(other)).toBe('agent-revoked');
    const unknown = await gateway.approver(`revoke ${'0'.repeat(17)}`);
    expect(unknown).toMatchObject({ status: 0, stdout: containing('check the id') });
    set('up');
    await eventually(() => read('SELECT id, state FROM hopgate_requests')).toEqual([{ id, state: 'void' }]);
    expect(gateway.answers('revoke')[0]).toMatchObject({ agent: 'bot', grantId: id });
  });

  test('a revocation stops the sessions of another process on the same state folder', async () => {
    const { policy, set } = await database();
    const old = await startGateway(policy);
    const successor = await startGateway({ ...policy, stateDir: old.state });
    const session = await running(old.client(bot, 'app'));
    set('down');
    old.process.child.kill('SIGTERM');
    await waitUntil('the old one drains', () => old.stderr.includes('stopping'));
    await successor.approver('revoke bot');
    expect(await session.result).toMatchObject({ status: 77, stderr: containing('(agent-revoked)') });
    expect(await old.process.result).toMatchObject({ status: 0 });
    await successor.restart('SIGKILL');
    expect([await successor.login(), old.answers('revoke')]).toEqual(['agent-revoked', []]);
  });

  test('SQLite is closed while another process goes on using it', async () => {
    const old = await startGateway();
    const successor = await startGateway({ stateDir: old.state });
    expect(await old.stop('SIGTERM')).toBe(0);
    const id = idOf(await successor.agent('id'));
    await successor.restart('SIGKILL');
    expect((await successor.approver('approvals')).stdout).toContain(id);
  });

  test('SQLite is locked: revoke stops a command behind force --socket', async () => {
    const door = await startDoor('force --socket', [{ allow: ['echo up', 'cat'] }]);
    const session = await running(door);
    const driver = driverOf({ kind: 'sqlite', file: join(door.service?.folder ?? '', 'state/state.db') });
    await driver.write(async () => {
      expect(await door.approver?.ssh('revoke bot')).toMatchObject({ status: 0, stdout: containing('Not yet stored') });
      expect(await session.result).toMatchObject({ status: 77, stderr: containing('(agent-revoked)') });
    });
    await eventually(() => driver.read('SELECT agent FROM hopgate_revocations')).toEqual([{ agent: 'bot' }]);
  });
});

describe('without room on a disk', () => {
  test('the log cannot be written: revoke is recorded after a restart, and lift lifts nothing', async () => {
    const gateway = await startGateway();
    const mend = gateway.breakLog();
    expect(await gateway.approver('revoke bot')).toMatchObject({ status: 0, stdout: containing('Not yet recorded') });
    expect(await gateway.approver('lift bot')).toMatchObject({ status: 74, stderr: containing('(audit-failed)') });
    await gateway.restart('SIGKILL', mend);
    expect(await gateway.login()).toBe('agent-revoked');
    expect(gateway.records('approval')).toMatchObject([
      { action: 'lift-failed' },
      { action: 'revoke', agent: 'bot', approver: 'ana' },
    ]);
  });

  test('no file can be written: revoke says so, and catches up by itself', async () => {
    const gateway = await startGateway();
    const limit = (bytes: string) => run('prlimit', ['--pid', String(gateway.pid), `--fsize=${bytes}:`]);
    await limit('0');
    const { status, stdout } = await gateway.approver('revoke bot');
    expect([status, stdout]).toEqual([0, expect.stringMatching(/Not yet stored[^]*restart would lose it[^]*recorded/)]);
    expect(await gateway.login()).toBe('agent-revoked');
    await limit('unlimited');
    await eventually(() => gateway.answers('revoke')).toHaveLength(1);
    await eventually(() => gateway.copy()).toContain('"stored"');
  });

  test.runIf(CAN_MOUNT)('the state disk is full: revoke outlasts a crash, and lift is not recorded', async () => {
    const stateDir = tempFolder();
    const disk = await smallDisk(stateDir, 2);
    const gateway = await startGateway({ stateDir }, disk.prefix);
    await gateway.approver('revoke other');
    const free = disk.fill();

    // More than fits in the last page of a file, which is there without any reserve.
    await gateway.approver(`revoke other/${'x'.repeat(5000)}`);
    expect(await gateway.approver('lift other')).toMatchObject({
      status: 69,
      stderr: containing('nothing was lifted'),
    });
    expect(await gateway.approver('revoke bot')).toMatchObject({ status: 0, stdout: containing('Not yet stored') });
    await eventually(() => readFileSync(disk.seen(join(stateDir, 'revocations.json')), 'utf8').trim()).toContain(
      '"bot"',
    );
    await gateway.restart('SIGKILL', () => {
      rmSync(join(gateway.folder, '.audit.jsonl.revocations'));
    });
    expect([await gateway.login(), await gateway.login(other)]).toEqual(Array(2).fill('agent-revoked'));
    free();
    await eventually(async () => (await gateway.approver('revocations')).stdout).not.toContain('not yet stored');
    expect(gateway.answers('lift')).toEqual([]);
  });
});
