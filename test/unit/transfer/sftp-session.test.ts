import { describe, expect, test } from 'vitest';
import { OPEN, packet, STATUS, TYPE } from '../../../src/transfer/sftp-wire.ts';
import { gist, openSftp, type Request } from './sftp-client.ts';
import { denied, FREE, outside, play } from './fixture.ts';
import { named, request, status, type Quirk } from './table-server.ts';

const ZERO = Buffer.alloc(8);
const CREATE = OPEN.write | OPEN.create;
const text = (bytes: Buffer): string => bytes.toString('latin1');
const on =
  (wanted: number | string, reply: () => ReturnType<Quirk>): Quirk =>
  (type) =>
    type === wanted ? reply() : undefined;

describe('the start', () => {
  const INIT = text(packet(TYPE.init, 3, []));

  test('only the extensions that are understood are announced', async () => {
    const known = ['hardlink', 'limits', 'fsync', 'fstatvfs'].flatMap((name) => [`${name}@openssh.com`, '1']);
    const quirk = on(TYPE.init, () => packet(TYPE.version, 3, ['home-directory', '1', ...known]));
    expect((await openSftp({ quirk })).version).toEqual(packet(TYPE.version, 3, known));
  });

  test('a newer client is answered in version 3, and one that says nothing is let go', async () => {
    const newer = await play('internal-sftp', text(packet(TYPE.init, 6, [])), []);
    expect(newer).toMatchObject({ outcome: 'exit 0', toClient: '\0\0\0\x05\x02\0\0\0\x03' });
    expect(await play('internal-sftp', '', [])).toMatchObject({ outcome: 'exit 0', toClient: '', records: [] });
  });

  test.each([
    [text(packet(TYPE.init, 2, [])), denied('the client does not start version 3 of SFTP')],
    [text(packet(TYPE.remove, 3, ['all/a'])), denied('the client does not start version 3 of SFTP')],
    [`${INIT}\0\0\0\x04`, denied('an SFTP packet cannot be 4 bytes long')],
    [`${INIT}\0\x04\0\x01`, denied('an SFTP packet cannot be 262145 bytes long')],
    [`${INIT}\0\x04\0\0`, 'an SFTP packet was cut short (input-incomplete)'],
  ])('the client that says %j is refused', async (client, reason) => {
    const ended = await play('internal-sftp', client, []);
    expect(ended).toMatchObject({ outcome: `77 after starting: ${reason}`, records: [`request : ${reason}`] });
  });

  const version = denied('the target does not answer in version 3 of SFTP');
  const homeless = denied('the target does not say where its home folder is');
  test.each<[string, Quirk]>([
    [`77 after starting: ${version}`, on(TYPE.init, () => packet(TYPE.version, 4, []))],
    [`77 after starting: ${version}`, on(TYPE.init, () => packet(TYPE.status, 3, []))],
    [`77 after starting: ${homeless}`, on(TYPE.realpath, () => status(STATUS.failure))],
    [`77 after starting: ${homeless}`, on(TYPE.realpath, () => named('C:/'))],
    [`77 after starting: ${homeless}`, on(TYPE.realpath, () => request(TYPE.name, 0))],
    [
      "69 after starting: the target's SFTP server ended without a word (target-unreachable)",
      on(TYPE.init, () => 'leave'),
    ],
    ['69 after starting: one end of the transfer went away (target-unreachable)', on(TYPE.realpath, () => 'leave')],
  ])('a target that cannot be used: %s', async (outcome, quirk) => {
    const ended = await play('internal-sftp', INIT, [], { quirk });
    expect(ended).toMatchObject({ outcome, toClient: '' });
    expect(ended.records).toHaveLength(outcome.startsWith('77') ? 1 : 0);
  });
});

test.for<[Request, number, string]>([
  [[99], 8, 'the SFTP packet type 99 is not known'],
  [['x'.repeat(101)], 8, `the SFTP extension ${'x'.repeat(100)} is not known`],
  [[TYPE.open, 'all/a'], 5, 'an SFTP request is truncated'],
  [[TYPE.remove, 'all/.env\0x'], 5, 'an SFTP request has a NUL byte in a path'],
  [[TYPE.setstat, 'all/a', 16], 5, 'an SFTP request has attributes of an unknown kind'],
])('%j gets a status and a record, and the session goes on', async ([asked, code, message]) => {
  const { ask, records, server } = await openSftp();
  expect(await ask(...asked)).toBe(`${code} ${denied(message)}`);
  expect([records, server.others]).toEqual([[`request : ${denied(message)}`], []]);
  expect(await ask(TYPE.remove, 'all/a')).toBe('ok');
});

describe('a handle', () => {
  test('gives only what it was opened for', async () => {
    const { ask, open, records, server } = await openSftp();
    const [reads, writes, lists] = [await open('ro/a', OPEN.read), await open('drop/a', OPEN.write), await open('all')];
    const notFor = (use: string, path: string): string[] => [
      `${use} ${path}`,
      denied(`${path} was not opened to ${use}`),
    ];
    const refused: [Request, string[]][] = [
      [[TYPE.write, reads, ZERO, 'x'], notFor('write', '/h/ro/a')],
      [[TYPE.read, writes, ZERO, 1], notFor('read', '/h/drop/a')],
      [[TYPE.read, lists, ZERO, 1], notFor('read', '/h/all')],
      [[TYPE.readdir, reads], notFor('list', '/h/ro/a')],
      [['copy-data', writes, ZERO, ZERO, writes, ZERO], notFor('read', '/h/drop/a')],
      [['copy-data', reads, ZERO, ZERO, reads, ZERO], notFor('write', '/h/ro/a')],
      [
        [TYPE.fsetstat, reads, 0],
        ['setstat /h/ro/a', outside('write', '/h/ro/a')],
      ],
      [
        [TYPE.fsetstat, writes, 4, 0o4755],
        ['setstat /h/drop/a', denied('/h/drop/a would get a setuid or setgid bit')],
      ],
    ];
    for (const [asked, record] of refused)
      expect([await ask(...asked), records.at(-1)]).toEqual([`3 ${record[1] ?? ''}`, record.join(': ')]);
    expect(await ask(TYPE.write, writes, ZERO, 'x', 0)).toBe(
      `5 ${denied('an SFTP request has extra bytes at its end')}`,
    );
    expect(server.others).toEqual([TYPE.open, TYPE.open]);
  });

  test('is passed on while it is open, and not after', async () => {
    const { ask, open, server, records } = await openSftp();
    const handle = await open('keep/a', OPEN.read | OPEN.write);
    const uses: Request[] = [
      [TYPE.fstat, handle],
      ['fsync@openssh.com', handle],
      ['fstatvfs@openssh.com', handle],
      [TYPE.fsetstat, handle, 1, 0, 2],
      ['copy-data', handle, 0, 1, 0, 2, handle, 0, 3],
      ['copy-data', handle, ZERO, ZERO, handle, ZERO],
      [TYPE.close, handle],
    ];
    for (const use of uses) expect([await ask(...use), server.last]).toEqual(['ok', request(...use)]);
    for (const use of uses) expect(await ask(...use)).toBe('4 no such handle');
    const copy = 'copy /h/keep/a /h/keep/a';
    expect(records).toEqual([
      'open-write /h/keep/a',
      'setstat /h/keep/a 2',
      `${copy} 2`,
      `${copy} 4`,
      'write /h/keep/a 0',
    ]);
    expect([await ask('limits@openssh.com'), server.last]).toEqual(['ok', request('limits@openssh.com')]);
  });

  test('counts only the bytes that moved, also if it is left open', async () => {
    const replies = [request(TYPE.data, 'abc'), status(0), status(1), status(0), status(4), status(0)];
    const quirk: Quirk = (type) => (type === TYPE.read || type === TYPE.write ? replies.shift() : undefined);
    const { ask, open, records, stdin, outcome } = await openSftp({ quirk });
    const handle = await open('keep/n', OPEN.read | CREATE);
    await open('ro/a', OPEN.read);
    await open('ro');
    for (const reply of ['abc', 'ok', '1']) expect(await ask(TYPE.read, handle, ZERO, 100)).toBe(reply);
    for (const reply of ['ok', '4', 'ok']) expect(await ask(TYPE.write, handle, ZERO, 'four')).toBe(reply);
    stdin.end();
    expect(await outcome()).toBe('exit 0');
    expect(records.slice(3)).toEqual(['write /h/keep/n 8 failed: Failure', 'read /h/keep/n 3', 'read /h/ro/a 0']);
  });

  test.each([TYPE.read, TYPE.close])('whose server leaves at request %i ends the session', async (type) => {
    const { open, stdin, outcome, records } = await openSftp({ quirk: on(type, () => 'leave') });
    stdin.write(request(type, await open('ro/a', OPEN.read), ZERO, 1));
    expect([await outcome(), records]).toEqual(['exit 0', ['open-read /h/ro/a 8', 'read /h/ro/a 0']]);
  });

  test('is not given beyond 1024', async () => {
    const { ask, stdin, stdout, next } = await openSftp();
    stdin.write(Buffer.concat(Array.from({ length: 1024 }, () => request(TYPE.opendir, '/'))));
    for (let left = 1023; left > 0; left--) await next();
    expect([gist(await next()), stdout.readableLength]).toEqual(['type 102', 0]);
    expect(await ask(TYPE.opendir, '/')).toBe('3 more than 1024 files are open (limit-exceeded)');
    expect(await ask(TYPE.remove, 'all/a')).toBe('ok');
  });
});

test.each([
  ['ro', ['.,..', 'a,.env', '1']],
  ['logs', ['.,..', 'a.log', '1']],
  ['.', ['.,..', 'all,keep', 'ro', 'logs', '1']],
])('a listing of %s shows what may be seen, and no empty batch', async (folder, batches) => {
  const files = { 'ro/.env': '', 'logs/b.txt': '', 'logs/d/': '', 'logs/a.log': '' };
  const { ask, open } = await openSftp({ files });
  const handle = await open(folder);
  for (const batch of batches) expect(await ask(TYPE.readdir, handle)).toBe(batch);
});

test('a listing does not show a file in the place of a folder on the way', async () => {
  const { ask, open } = await openSftp({ files: { logs: '' } });
  const handle = await open('.');
  for (const batch of ['.,..', 'all,keep', 'ro', '1']) expect(await ask(TYPE.readdir, handle)).toBe(batch);
});

test('a reply to no request is dropped', async () => {
  const { ask, server } = await openSftp();
  server.stdout.write(status(STATUS.failure));
  expect(await ask(TYPE.remove, 'all/a')).toBe('ok');
});

test('what cannot be recorded does not happen', async () => {
  const { stdin, outcome, server } = await openSftp({ room: 0, scope: FREE });
  stdin.write(request(TYPE.remove, 'all/a'));
  expect([await outcome(), server.others]).toEqual(['74 after starting: the log is full (audit-failed)', []]);
});

/* The table does not change, so `keep/a` is always a file that was there before, and `keep/n` always a free name. */
describe("without leave to delete, a session's own work", () => {
  const put = (path: string, flags = CREATE | OPEN.truncate): Request => [TYPE.open, `keep/${path}`, flags, 0];
  const move = (from: string, to: string): Request => [TYPE.rename, `keep/${from}`, `keep/${to}`];
  const mkdir = (path: string): Request => [TYPE.mkdir, `keep/${path}`, 0];

  // prettier-ignore
  test.for<[string, Request[], string, string]>([
    ['a new file', [put('n', CREATE)], 'n', 'moved removed'],
    ['a new folder', [mkdir('n')], 'n', 'moved removed'],
    ['a new link', [[TYPE.symlink, 'a', 'keep/n']], 'n', 'moved removed'],
    ['a new hard link', [['hardlink@openssh.com', 'keep/a', 'keep/n']], 'n', 'removed'],
    ['a file written afresh', [put('a')], 'a', 'moved'],
    ['a file written into', [put('a', CREATE)], 'a', ''],
    ['a folder opened as a file', [put('d')], 'd', ''],
    ['a name opened to read', [put('n', OPEN.read)], 'n', ''],
    ['a file whose mode was set', [[TYPE.setstat, 'keep/a', 0]], 'a', ''],
    ['a name that could not be made', [mkdir('fails')], 'fails', ''],
    ['a new file that has been looked at', [put('n'), [TYPE.stat, 'keep/n'], put('m')], 'n', 'moved removed'],
    ['a new file, renamed', [put('n'), move('n', 'm')], 'm', 'moved removed'],
    ['the name that it had', [put('n'), move('n', 'm')], 'n', ''],
    ['a name that was removed', [put('n'), [TYPE.remove, 'keep/n']], 'n', ''],
    ['an old name that a new file has taken', [put('n'), move('n', 'a')], 'a', 'moved'],
    ['a new name that a new file has taken', [mkdir('d'), put('n'), move('n', 'd')], 'd', 'moved removed'],
    ['a new name that an old file has taken', [put('n'), [TYPE.rename, 'all/a', 'keep/n']], 'n', ''],
    ['a name in a folder that has gone', [mkdir('d'), put('d/n'), move('d', 'e')], 'd/n', ''],
    ['a name beside that folder', [mkdir('d'), put('dn'), move('d', 'e')], 'dn', 'moved removed'],
  ])('%s', async ([, before, name, expected]) => {
    const quirk: Quirk = (type, path) => (type === TYPE.mkdir && path.endsWith('fails') ? status(4) : undefined);
    const may: string[] = [];
    for (const [verb, last] of [['moved', move(name, 'z')], ['removed', [TYPE.remove, `keep/${name}`]]] as [string, Request][]) {
      const { ask } = await openSftp({ files: { 'keep/d/': '' }, quirk });
      for (const step of before) expect(await ask(...step)).not.toMatch(/^3/);
      const reply = await ask(...last);
      if (reply === 'ok') may.push(verb);
      else expect(reply).toBe(`3 ${outside('delete', `/h/keep/${name}`)}`);
    }
    expect(may.join(' ')).toBe(expected);
  });
});
