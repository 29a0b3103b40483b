import { spawn } from 'node:child_process';
import { existsSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { PassThrough } from 'node:stream';
import { beforeEach, describe, expect, onTestFinished, test } from 'vitest';
import { runInThisThread } from '../../../src/judge/time-limit.ts';
import type { AuditRecord } from '../../../src/audit/record.ts';
import { Refusal } from '../../../src/model/reasons.ts';
import { loadPolicy } from '../../../src/config/load.ts';
import { ByteReader } from '../../../src/transfer/bytes.ts';
import { MemoryReservation } from '../../../src/transfer/memory.ts';
import {
  Fields,
  idOf,
  OPEN,
  packet,
  readPacket,
  STATUS,
  statusOf,
  TYPE,
  type Field,
} from '../../../src/transfer/sftp-wire.ts';
import { actionFor } from '../../../src/transfer/programs.ts';
import { runTransfer } from '../../../src/transfer/transfer.ts';
import { ForceFixture } from '../force/fixture.ts';
import { tempFolder } from '../../support/paths.ts';
import { permitFor } from '../../support/permit.ts';
import { tool } from '../../support/tools.ts';
import { filesUnder, newCaseFolder, plant } from './files.ts';

/* What stock clients do not send, against a real sftp-server and scp. */

const root = tempFolder();
const NO_ATTRIBUTES = 0;
const CREATE = OPEN.write | OPEN.create;
let count = 0;
let caseFolder: string;
let records: AuditRecord[];
let logIsFull: boolean;

beforeEach(() => {
  [caseFolder, records, logIsFull] = [newCaseFolder(root, String(++count)), [], false];
});

const has = (name: string): boolean => existsSync(join(caseFolder, name));
const lastReason = (): unknown => records.findLast((record) => record.event === 'file')?.reasons?.[0]?.code;

async function connect(command: string, files: object = filesUnder(root), hasSftp = true) {
  const rules = [
    {
      id: 'files',
      agents: 'bot',
      targets: 'local',
      otherwise: 'allow',
      ...(Object.keys(files).length > 0 && { files }),
    },
  ];
  const fixture = new ForceFixture({ agents: { bot: { keys: [] } }, rules });
  const log = {
    write(record: AuditRecord): void {
      if (logIsFull) throw new Refusal('audit-failed', 'the log is full');
      records.push(record);
    },
    sync: () => Promise.resolve(),
    close: () => undefined,
  };
  const permit = await permitFor(
    {
      door: 'force',
      destination: { kind: 'local', holdsKeys: false },
      action: { kind: 'exec', command: Buffer.from(command) },
      pty: false,
      env: {},
      ownFiles: [],
      credentials: () => ({ keys: [], name: 'bot' }),
      readInput: () => Promise.resolve(Buffer.alloc(0)),
    },
    { policy: loadPolicy(fixture.policyFile), log, runTask: runInThisThread },
  );
  const [stdin, stdout, stderr] = [new PassThrough(), new PassThrough(), new PassThrough().resume()];
  const ending = runTransfer(permit, { stdin, stdout, stderr }, (choice) => {
    const action = actionFor(permit.plan, choice);
    if (action.kind !== 'exec' && !hasSftp) return Promise.reject(new Refusal('target-unreachable', 'no subsystem'));
    const child =
      action.kind === 'exec'
        ? spawn('sh', ['-c', `exec ${action.command}`], { cwd: caseFolder })
        : spawn(tool('sftp-server'), { cwd: caseFolder });
    child.stdin.on('error', () => undefined);
    return Promise.resolve({
      stdin: child.stdin,
      stdout: child.stdout,
      stderr: child.stderr,
      ended: new Promise((resolve) =>
        child.once('exit', (code) => {
          resolve({ kind: 'exit', code: code ?? 1 });
        }),
      ),
      stop: () => void child.kill(),
    });
  });
  onTestFinished(async () => {
    stdin.end();
    await ending;
  });
  return { stdin, replies: new ByteReader(stdout), ending, fixture };
}

function request(id: number, type: number | string, ...fields: Field[]): Buffer {
  return typeof type === 'string' ? packet(TYPE.extended, id, [type, ...fields]) : packet(type, id, fields);
}

async function openSftp(files?: object) {
  const session = await connect('internal-sftp', files);
  const next = async (): Promise<Buffer> => (await readPacket(session.replies)) ?? Buffer.alloc(0);
  const ask = (type: number | string, ...fields: Field[]): Promise<Buffer> => {
    session.stdin.write(request(7, type, ...fields));
    return next();
  };
  session.stdin.write(packet(TYPE.init, 3, []));
  const version = await next();
  const open = async (path: string, flags: number): Promise<string> =>
    new Fields(await ask(TYPE.open, path, flags, NO_ATTRIBUTES)).bytes();
  return { ...session, version, next, ask, open };
}

describe('SFTP', () => {
  const mode = (bits: number): Field[] => [4, bits];
  const REFUSED: [string, string, number | string, ...Field[]][] = [
    ['a write to a readable file', 'file-denied', TYPE.open, 'ro/a', OPEN.write, 0],
    ['truncation under the read flag', 'file-denied', TYPE.open, 'ro/a', OPEN.read | OPEN.truncate, 0],
    ['a read of a write-only file', 'file-denied', TYPE.open, 'drop/a', OPEN.read | OPEN.write, 0],
    ['a read that names no access', 'file-denied', TYPE.open, 'drop/a', OPEN.create, 0],
    ['unknown open flags', 'transfer-denied', TYPE.open, 'all/a', 65, 0],
    ['.. out of an area', 'file-denied', TYPE.open, 'all/../out/secret', OPEN.read, 0],
    ['.. after a link', 'file-denied', TYPE.open, 'all/exit/../out/secret', OPEN.read, 0],
    ['a denied name that is a link', 'file-denied', TYPE.open, 'all/.env', OPEN.read, 0],
    ['a denied name that is not UTF-8', 'file-denied', TYPE.open, 'all/\xff\xc3.cl\xc3\xa9', CREATE, 0],
    ['a new setuid file', 'transfer-denied', TYPE.open, 'all/new', CREATE, ...mode(0o4755)],
    ['a setgid bit', 'transfer-denied', TYPE.setstat, 'all/a', ...mode(0o2755)],
    ['setstat through a link', 'file-denied', TYPE.setstat, 'all/exit', ...mode(0o777)],
    ['lsetstat through a slash', 'file-denied', 'lsetstat@openssh.com', 'all/exit/', ...mode(0o777)],
    ['stat outside', 'file-denied', TYPE.stat, 'out/secret'],
    ['stat of what is missing outside', 'file-denied', TYPE.stat, 'out/no/such'],
    ['a listing of a write-only folder', 'file-denied', TYPE.opendir, 'drop'],
    ['mkdir outside', 'file-denied', TYPE.mkdir, 'ro/new', 0],
    ['remove without delete', 'file-denied', TYPE.remove, 'keep/a'],
    ['rename without delete', 'file-denied', TYPE.rename, 'keep/a', 'keep/b'],
    ['rename to outside', 'file-denied', 'posix-rename@openssh.com', 'all/a', 'out/a'],
    ['a rename that makes a file readable', 'file-denied', TYPE.rename, 'drop/a', 'all/b'],
    ['a rename that carries a denied folder away', 'file-denied', TYPE.rename, 'all/app', 'all/other'],
    ['a rename that makes a link lead outside', 'file-denied', TYPE.rename, 'all/x/y/up', 'all/up'],
    ['the same by its folder', 'file-denied', TYPE.rename, 'all/x/y', 'all/y'],
    ['a link to outside', 'file-denied', TYPE.symlink, '../out', 'all/new'],
    ['a link whose meaning could change', 'transfer-denied', TYPE.symlink, 'x/../a', 'all/new'],
    ['a hard link to a read-only file', 'file-denied', 'hardlink@openssh.com', 'ro/a', 'all/new'],
    ['a hard link that makes a file readable', 'file-denied', 'hardlink@openssh.com', 'drop/a', 'all/new'],
  ];

  test.each(REFUSED)('refuses %s', async (_, code, type, ...fields) => {
    plant(caseFolder, { 'all/.env': '-> a', 'all/app/secret/key': 'key', 'all/x/y/up': '-> ../../a' });
    const { ask } = await openSftp();
    expect([statusOf(await ask(type, ...fields)), lastReason()]).toEqual([STATUS.denied, code]);
    expect([readFileSync(join(caseFolder, 'ro/a'), 'utf8'), has('all/new')]).toEqual(['readable', false]);
  });

  test('a deny entry that names a link holds where it leads', async () => {
    plant(caseFolder, { 'all/current': '-> v1', 'all/v1/key': 'key' });
    const { ask } = await openSftp({ read: [`${caseFolder}/**`], deny: [`${caseFolder}/all/current/k*`] });
    expect([statusOf(await ask(TYPE.open, 'all/v1/key', OPEN.read, 0)), lastReason()]).toEqual([3, 'file-denied']);
  });

  test('a handle gives only what it was opened for', async () => {
    const { ask, open } = await openSftp();
    const [readable, writable] = [await open('ro/a', OPEN.read), await open('drop/a', OPEN.write)];
    const zero = Buffer.alloc(8);
    expect([statusOf(await ask(TYPE.fsetstat, readable, ...mode(0o777))), lastReason()]).toEqual([3, 'file-denied']);
    expect(statusOf(await ask(TYPE.write, readable, zero, 'x'))).toBe(STATUS.denied);
    expect(statusOf(await ask('copy-data', writable, zero, zero, readable, zero))).toBe(STATUS.denied);
    expect(statusOf(await ask(TYPE.read, '\0\0\0\x09', zero, 1))).toBe(STATUS.failure);
    expect(statSync(join(caseFolder, 'ro/a')).mode & 0o111).toBe(0);
  });

  test('requests sent together cannot swap a path between check and use', async () => {
    const { stdin, next } = await openSftp();
    const together = [request(1, TYPE.rename, 'all/exit', 'all/d'), request(2, TYPE.open, 'all/d/new', CREATE, 0)];
    for (const byte of Buffer.concat(together)) stdin.write(Buffer.of(byte));
    const replies = [await next(), await next()];
    expect(replies.flatMap((reply) => [idOf(reply), statusOf(reply)])).toEqual([1, STATUS.ok, 2, STATUS.denied]);
    expect(has('out/new')).toBe(false);
  });

  test('what is unknown or malformed gets a status, and the session goes on', async () => {
    const { ask, version } = await openSftp();
    expect(String(version)).toContain('posix-rename@openssh.com');
    expect(String(version)).not.toContain('users-groups-by-id');
    expect(statusOf(await ask('users-groups-by-id@openssh.com', '', ''))).toBe(STATUS.unsupported);
    expect([statusOf(await ask(99)), lastReason()]).toEqual([STATUS.unsupported, 'transfer-denied']);
    expect(statusOf(await ask(TYPE.open, 'all/a'))).toBe(STATUS.badMessage);
    expect(statusOf(await ask(TYPE.open, 'all/.env\0x', CREATE, 0))).toBe(STATUS.badMessage);
    plant(caseFolder, { 'all/loop': '-> loop' });
    expect(statusOf(await ask(TYPE.stat, 'all/loop'))).toBe(STATUS.missing);
    expect(statusOf(await ask(TYPE.remove, 'all/exit'))).toBe(STATUS.ok);
    expect(has('out/secret')).toBe(true);
  });

  test.each(['ffffffff03', '0000000003'])('the framing %s ends the transfer', async (hex) => {
    const { stdin, ending } = await openSftp();
    stdin.write(Buffer.from(hex, 'hex'));
    expect(await ending).toMatchObject({ kind: 'failure', code: 77, reason: { code: 'transfer-denied' } });
  });

  test('an operation that cannot be recorded does not happen', async () => {
    const { stdin, ending } = await openSftp();
    logIsFull = true;
    stdin.write(request(1, TYPE.remove, 'all/a'));
    expect(await ending).toMatchObject({ code: 74, reason: { code: 'audit-failed' } });
    expect(has('all/a')).toBe(true);
  });

  test('a file left open is recorded, and every reply arrives', async () => {
    const { stdin, open, next, ending } = await openSftp();
    stdin.end(request(9, TYPE.write, await open('all/new', CREATE), Buffer.alloc(8), 'four'));
    expect([statusOf(await next()), await ending]).toMatchObject([STATUS.ok, { kind: 'exit', code: 0 }]);
    expect(records.at(-1)).toMatchObject({ operation: 'write', path: join(caseFolder, 'all/new'), size: 4 });
  });

  test("with no files stated, the folder of the gateway's own files stays where it is", async () => {
    const { ask, fixture } = await openSftp({});
    const reply = await ask(TYPE.rename, fixture.folder, join(caseFolder, 'moved'));
    expect([statusOf(reply), lastReason()]).toEqual([STATUS.denied, 'file-protected']);
  });
});

describe('scp -O', () => {
  test.each(['C0644 1 ../out/new\nx\0', 'D0755 0 ..\n', 'C0644 1x new\n'])('refuses the record %j', async (record) => {
    const { stdin, ending } = await connect('scp -r -t all');
    stdin.write(record);
    expect(await ending).toMatchObject({ code: 77, reason: { code: 'transfer-denied' } });
    expect(readdirSync(join(caseFolder, 'out'))).toEqual(['secret']);
  });

  test('does not take the data of a refused file for one that was accepted', async () => {
    const { stdin, ending } = await connect('scp -t all');
    stdin.end('C4755 13 s\nC0644 1 .env\nC0644 1 fine\nx\0');
    expect(await ending).toMatchObject({ code: 77, reason: { code: 'transfer-denied' } });
    expect([has('all/s'), has('all/.env'), has('all/fine')]).toEqual([false, false, true]);
  });

  test.each([
    ['complaint', `\x01${'x'.repeat(2046)}C0644 4 .env\nC0644 1 fine\nx\0`],
    ['answer', `C0644 1 f\nx\x01${'x'.repeat(2047)}C0644 4 .env\n`],
    ['name', `C0644 1 ${'x'.repeat(2039)}C0644 4 .env\n`],
  ])('the end of a long %s is not taken for a record', async (what, bytes) => {
    const { stdin, ending } = await connect('scp -t all');
    stdin.end(bytes);
    const ended = await ending;
    expect([has('all/.env'), has('all/fine')]).toEqual([false, what === 'complaint']);
    if (what === 'name')
      expect(ended).toMatchObject({
        reason: { code: 'transfer-denied', message: expect.stringContaining('1024 bytes') as string },
      });
  });

  test('does not send a folder in which a name has a line break', async () => {
    writeFileSync(join(caseFolder, 'ro/x\ny'), '');
    const { stdin, ending } = await connect('scp -r -f ro');
    stdin.write(Buffer.alloc(16));
    expect(await ending).toMatchObject({ code: 77, reason: { code: 'transfer-denied' } });
  });

  test('without SFTP on the target, runs only where no files are stated', async () => {
    const held = await connect('scp -t all', undefined, false);
    expect(await held.ending).toMatchObject({ code: 69, started: false, reason: { code: 'target-unreachable' } });
    const free = await connect('scp -t out', {}, false);
    free.stdin.end('C0644 1 new\nx\0');
    expect([await free.ending, has('out/new')]).toMatchObject([{ code: 0 }, true]);
  });
});

describe('rsync', () => {
  const int = (value: number): Buffer => Buffer.from(new Int32Array([value]).buffer);
  /** In version 29, where the client's stream has no frames. */
  const entry = (name: string, mode: number, link?: string): Buffer[] => [
    ...[Buffer.of(0x18, name.length), Buffer.from(name), int(0), int(0), int(mode)],
    ...(link === undefined ? [] : [int(link.length), Buffer.from(link)]),
  ];

  test.each([
    ['..', entry('../out/new', 0o100644)],
    ['is a link', entry('exit/new', 0o100644)],
    ['as not one', [...entry('d', 0o120777, 'app'), ...entry('d/secret', 0o40755)]],
  ])('refuses a made-up list: %s', async (about, entries) => {
    const { stdin, ending } = await connect('rsync --server -lr . all/');
    stdin.write(Buffer.concat([int(29), ...entries, Buffer.of(0), int(0)]));
    const message = expect.stringContaining(about) as string;
    expect(await ending).toMatchObject({ code: 77, reason: { code: 'transfer-denied', message } });
  });

  const MIB = 1024 * 1024;
  function occupy(agent: string, bytes: number): void {
    const memory = new MemoryReservation(agent);
    onTestFinished(() => {
      memory.release();
    });
    memory.add(bytes);
  }
  const upload = async (names: number, options = '-r') => {
    const { stdin, ending } = await connect(`rsync --server ${options} . all/`);
    const entries = Array.from({ length: names }, (_, index) => entry(`f${index}`, 0o100644)).flat();
    stdin.end(Buffer.concat([int(29), ...entries, Buffer.of(0), int(0)]));
    return ending;
  };

  test.each([
    ['this agent', ['bot']],
    ['all agents', ['one', 'two']],
  ])('the lists of %s share a budget, and give it back', async (whose, agents) => {
    for (const agent of agents) occupy(agent, 256 * MIB - 10_000);
    const reason = { code: 'limit-exceeded', message: expect.stringContaining(whose) as string };
    expect(await upload(100)).toMatchObject({ reason, started: false });
    plant(caseFolder, Object.fromEntries(Array.from({ length: 100 }, (_, index) => [`ro/${index}`, ''])));
    const listing = await connect('scp -f ro/*');
    listing.stdin.end();
    expect(await listing.ending).toMatchObject({ reason });
    expect(await upload(2)).toMatchObject({ kind: 'exit' });
    occupy('bot', 10_000);
  });

  test('other work gets a turn while a long list is recorded', async () => {
    const seen = new Set<number>();
    const look = (): void => {
      seen.add(records.filter(({ event }) => event === 'file').length);
      timer = setImmediate(look);
    };
    let timer = setImmediate(look);
    await upload(1001);
    clearImmediate(timer);
    expect(seen).toContain(1000);
  });

  test('a client cannot have a file removed before the list is judged', async () => {
    const { stdin, ending } = await connect('rsync --server --sender -r --remove-source-files . all/');
    stdin.write(Buffer.concat([int(31), Buffer.of(4, 0, 0, 107), int(1)]));
    const message = expect.stringContaining('kind 100') as string;
    expect(await ending).toMatchObject({ code: 77, reason: { code: 'transfer-denied', message } });
  });
});
