import { expect, test } from 'vitest';
import { OPEN, TYPE } from '../../../src/transfer/sftp-wire.ts';
import { openSftp, type Request } from './sftp-client.ts';
import { denied, dotEnv, EVERYWHERE, FREE, noWay, outside, OWN, PINNED, scopeAt, type Setting } from './fixture.ts';
import { request } from './table-server.ts';

/* Each SFTP request that names a path: what the server gets, what the client is told, and what is recorded. */

const files = {
  ...{ 'all/.env': '-> a', 'all/link': '-> a', 'all/abs': '-> /h/all/a', 'all/loop': '-> loop', 'all/odd': '-> ?' },
  ...{ 'all/app/secret/key': 'key', 'all/own/policy': '', 'all/closed/': 'closed', 'all/dark/': 'unlistable' },
  ...{ 'all/x/y/up': '-> ../../a', 'all/in/s/near': '-> ../f', 'all/in/s/far': '-> /h/out', 'all/top/l': '-> ../a' },
  ...{ 'all/e/sub/.env': '', 'all/pub': '-> ../ro', 'all/k/secret/f': '', 'logs/a.log': '', 'logs/b.txt': '' },
  ...{ 'all/o/l': '-> ../../out', 'all/n/odd': '-> ?', 'all/m/s/l': '-> ../.env', 'all/w/link': '-> ../a' },
};
const { read, write, create, truncate, exclusive } = OPEN;
const mode = (bits: number): number[] => [4, bits];
const [RENAME, HARDLINK, LSETSTAT, STATVFS, EXPAND] = [
  'posix-rename@openssh.com',
  'hardlink@openssh.com',
  'lsetstat@openssh.com',
  'statvfs@openssh.com',
  'expand-path@openssh.com',
];

type Passed = [asked: Request, sent: Request, record?: string];

async function expectPassed([asked, sent, record]: Passed, setting?: Setting): Promise<void> {
  const { ask, server, records } = await openSftp({ files, ...setting });
  await ask(...asked);
  expect([records, server.last.toString('latin1')]).toEqual([
    record ? [record] : [],
    request(...sent).toString('latin1'),
  ]);
}

// prettier-ignore
test.for<Passed>([
  [[TYPE.open, 'all/link', read, 0], [TYPE.open, '/h/all/a', read, 0], 'open-read /h/all/a 1'],
  [[TYPE.open, 'ro/a', 0, 0], [TYPE.open, '/h/ro/a', 0, 0], 'open-read /h/ro/a 8'],
  [[TYPE.open, 'ro/a', read, ...mode(0o4755)], [TYPE.open, '/h/ro/a', read, ...mode(0o4755)], 'open-read /h/ro/a 8'],
  [[TYPE.open, 'drop/a', write, 0], [TYPE.open, '/h/drop/a', write, 0], 'open-write /h/drop/a'],
  [[TYPE.open, 'all/link', write | create, 0], [TYPE.open, '/h/all/a', write | create, 0], 'open-write /h/all/a'],
  [[TYPE.open, 'all/link', write | exclusive, 0], [TYPE.open, '/h/all/a', 34, 0], 'open-write /h/all/a'],
  [[TYPE.open, 'all/link', 63, ...mode(0o1777)], [TYPE.open, '/h/all/link', 63, ...mode(0o1777)], 'open-write /h/all/link'],
  [[TYPE.open, 'all/new/', write, 0], [TYPE.open, '/h/all/new/', write, 0], 'open-write /h/all/new'],
  [[TYPE.opendir, 'all/pub'], [TYPE.opendir, '/h/ro'], 'list /h/ro'],
  [[TYPE.opendir, 'logs'], [TYPE.opendir, '/h/logs'], 'list /h/logs'],
  [[TYPE.stat, 'all/link'], [TYPE.stat, '/h/all/a']],
  [[TYPE.stat, 'drop/a'], [TYPE.stat, '/h/drop/a']],
  [[TYPE.stat, 'logs'], [TYPE.stat, '/h/logs']],
  [[TYPE.stat, '/'], [TYPE.stat, '/']],
  [[TYPE.lstat, 'all/exit'], [TYPE.lstat, '/h/all/exit']],
  [[TYPE.lstat, 'all/pub/'], [TYPE.lstat, '/h/ro/']],
  [[TYPE.realpath, 'all/pub'], [TYPE.realpath, '/h/ro']],
  [[TYPE.readlink, 'all/exit'], [TYPE.readlink, '/h/all/exit']],
  [[STATVFS, 'all/pub'], [STATVFS, '/h/ro']],
  [[EXPAND, '~/all/pub'], [TYPE.realpath, '/h/ro']],
  [[EXPAND, '~ann/a'], [TYPE.realpath, '/h/ro/a']],
  [[EXPAND, 'all/~'], [TYPE.realpath, '/h/all/~']],
  [[TYPE.setstat, 'all/link', 1, 0, 9], [TYPE.setstat, '/h/all/a', 1, 0, 9], 'setstat /h/all/a 9'],
  [[TYPE.setstat, 'all/x', ...mode(0o2775)], [TYPE.setstat, '/h/all/x', ...mode(0o2775)], 'setstat /h/all/x'],
  [[TYPE.setstat, 'all/a', 15, 0, 9, 1, 2, 0o600, 3, 4], [TYPE.setstat, '/h/all/a', 15, 0, 9, 1, 2, 0o600, 3, 4], 'setstat /h/all/a 9'],
  [[LSETSTAT, 'all/exit', 0], [LSETSTAT, '/h/all/exit', 0], 'setstat /h/all/exit'],
  [[TYPE.mkdir, 'all/new', 5, 0, 9, 0o2775], [TYPE.mkdir, '/h/all/new', 5, 0, 9, 0o2775], 'mkdir /h/all/new'],
  [[TYPE.mkdir, 'all/exit/', 0], [TYPE.mkdir, '/h/all/exit/', 0], 'mkdir /h/all/exit'],
  [[TYPE.remove, 'drop/a'], [TYPE.remove, '/h/drop/a'], 'delete /h/drop/a 7'],
  [[TYPE.remove, 'all/exit'], [TYPE.remove, '/h/all/exit'], 'delete /h/all/exit 6'],
  [[TYPE.rmdir, 'all/own/'], [TYPE.rmdir, '/h/all/own/'], 'delete /h/all/own 0'],
  [[TYPE.rename, 'all/a', 'all/exit'], [TYPE.rename, '/h/all/a', '/h/all/exit'], 'rename /h/all/a /h/all/exit 1'],
  [[RENAME, 'drop/a', 'drop/b'], [RENAME, '/h/drop/a', '/h/drop/b'], 'rename /h/drop/a /h/drop/b 7'],
  [[RENAME, 'all/a', 'keep/b'], [RENAME, '/h/all/a', '/h/keep/b'], 'rename /h/all/a /h/keep/b 1'],
  // Each of these links leads where it did, or to what may be written.
  [[RENAME, 'all/pub', 'all/p'], [RENAME, '/h/all/pub', '/h/all/p'], 'rename /h/all/pub /h/all/p 5'],
  [[RENAME, 'all/exit', 'all/x/e'], [RENAME, '/h/all/exit', '/h/all/x/e'], 'rename /h/all/exit /h/all/x/e 6'],
  [[RENAME, 'all/in/', 'keep/in/'], [RENAME, '/h/all/in/', '/h/keep/in/'], 'rename /h/all/in /h/keep/in 0'],
  [[RENAME, 'all/m', 'keep/m'], [RENAME, '/h/all/m', '/h/keep/m'], 'rename /h/all/m /h/keep/m 0'],
  [[RENAME, 'all/top', 'keep/top'], [RENAME, '/h/all/top', '/h/keep/top'], 'rename /h/all/top /h/keep/top 0'],
  [[HARDLINK, 'all/a', 'all/exit'], [HARDLINK, '/h/all/a', '/h/all/exit'], 'hardlink /h/all/exit /h/all/a 1'],
  [[HARDLINK, 'all/link', 'all/b'], [HARDLINK, '/h/all/link', '/h/all/b'], 'hardlink /h/all/b /h/all/link 1'],
  [[HARDLINK, 'drop/a', 'drop/b'], [HARDLINK, '/h/drop/a', '/h/drop/b'], 'hardlink /h/drop/b /h/drop/a 7'],
  [[TYPE.symlink, 'a', 'all/exit'], [TYPE.symlink, 'a', '/h/all/exit'], 'symlink /h/all/exit a'],
  [[TYPE.symlink, './/../.././keep/a', 'all/x/l'], [TYPE.symlink, './/../.././keep/a', '/h/all/x/l'], 'symlink /h/all/x/l .//../.././keep/a'],
  [[TYPE.symlink, '..', 'all/x/l'], [TYPE.symlink, '..', '/h/all/x/l'], 'symlink /h/all/x/l ..'],
])('passes %j', (row) => expectPassed(row));

// prettier-ignore
test.for<Passed>([
  [[TYPE.setstat, 'all/a', ...mode(0o4755)], [TYPE.setstat, '/h/all/a', ...mode(0o4755)], 'setstat /h/all/a'],
  [[TYPE.symlink, 'x/../a', 'all/l'], [TYPE.symlink, 'x/../a', '/h/all/l'], 'symlink /h/all/l x/../a'],
  [[TYPE.symlink, 'loop', 'all/l'], [TYPE.symlink, 'loop', '/h/all/l'], 'symlink /h/all/l loop'],
  [[RENAME, 'all/dark', 'd'], [RENAME, '/h/all/dark', '/h/d'], 'rename /h/all/dark /h/d 10'],
])('with no files stated, passes %j', (row) => expectPassed(row, { scope: FREE }));

type Refused = [asked: Request, operation: string, reason: string];

async function expectRefused([asked, operation, reason]: Refused, setting?: Setting): Promise<void> {
  const { ask, server, records } = await openSftp({ files, ...setting });
  expect([await ask(...asked), records, server.others]).toEqual([`3 ${reason}`, [`${operation}: ${reason}`], []]);
}

const setId = (path: string): string => denied(`${path} would get a setuid or setgid bit`);
const leads = (link: string, reason: string): string => `the link ${link} would lead outside: ${reason}`;
const secret = (path: string): string => `${path} matches the files.deny entry "/h/all/app/secret/**" (file-denied)`;

// prettier-ignore
test.for<Refused>([
  [[TYPE.open, 'ro/a', write, 0], 'open-write /h/ro/a', outside('write', '/h/ro/a')],
  [[TYPE.open, 'ro/a', read | truncate, 0], 'open-write /h/ro/a', outside('write', '/h/ro/a')],
  [[TYPE.open, 'drop/a', read | write, 0], 'open-write /h/drop/a', outside('read', '/h/drop/a')],
  [[TYPE.open, 'drop/a', create, 0], 'open-write /h/drop/a', outside('read', '/h/drop/a')],
  [[TYPE.open, 'all/a', 64, 0], 'open-write /h/all/a', denied('the open flags 64 are not known')],
  [[TYPE.open, 'all/exit/secret', read, 0], 'open-read /h/out/secret 6', outside('read', '/h/out/secret')],
  [[TYPE.open, 'all/.env', read, 0], 'open-read /h/all/a 1', dotEnv('/h/all/.env')],
  [[TYPE.open, 'out/\xc3\xa9', read, 0], 'open-read /h/out/é', outside('read', '/h/out/é')],
  [[TYPE.open, 'all/own/policy', read, 0], 'open-read /h/all/own/policy 0', OWN],
  [[TYPE.open, 'all/new', write | create, ...mode(0o4755)], 'open-write /h/all/new', setId('/h/all/new')],
  [[TYPE.opendir, 'drop'], 'list /h/drop', outside('read', '/h/drop')],
  [[TYPE.opendir, 'all/app/secret'], 'list /h/all/app/secret', secret('/h/all/app/secret')],
  [[TYPE.stat, 'all/exit'], 'stat /h/out', outside('read', '/h/out')],
  [[TYPE.stat, 'all/.env'], 'stat /h/all/a', dotEnv('/h/all/.env')],
  [[TYPE.stat, '~/all/a'], 'stat /h/~/all/a', outside('read', '/h/~/all/a')],
  [[TYPE.lstat, 'logs/b.txt'], 'stat /h/logs/b.txt', outside('read', '/h/logs/b.txt')],
  [[TYPE.realpath, 'out/none'], 'realpath /h/out/none', outside('read', '/h/out/none')],
  [[TYPE.readlink, 'all/.env'], 'readlink /h/all/.env', dotEnv('/h/all/.env')],
  [[STATVFS, 'out'], 'stat /h/out', outside('read', '/h/out')],
  [[EXPAND, '~bob/a'], 'realpath /h/~bob/a', outside('read', '/h/~bob/a')],
  [[TYPE.setstat, 'all/exit', 0], 'setstat /h/out', outside('write', '/h/out')],
  [[TYPE.setstat, 'all/a', 6, 0, 0, 0o4755], 'setstat /h/all/a', setId('/h/all/a')],
  [[TYPE.setstat, 'all/a', ...mode(0o2755)], 'setstat /h/all/a', setId('/h/all/a')],
  [[LSETSTAT, 'all/exit/', 0], 'setstat /h/out', outside('write', '/h/out')],
  [[TYPE.mkdir, 'ro/new', 0], 'mkdir /h/ro/new', outside('write', '/h/ro/new')],
  [[TYPE.remove, 'keep/a'], 'delete /h/keep/a 4', outside('delete', '/h/keep/a')],
  [[RENAME, 'keep/a', 'keep/b'], 'rename /h/keep/a /h/keep/b 4', outside('delete', '/h/keep/a')],
  [[RENAME, 'all/a', 'ro/b'], 'rename /h/all/a /h/ro/b 1', outside('write', '/h/ro/b')],
  [[RENAME, 'drop/a', 'all/b'], 'rename /h/drop/a /h/all/b 7', outside('read', '/h/drop/a')],
  [[RENAME, 'all/e', 'all/f'], 'rename /h/all/e /h/all/f 0', dotEnv('/h/all/e/sub/.env')],
  [[RENAME, 'all/k', 'all/app'], 'rename /h/all/k /h/all/app 0', secret('/h/all/app/secret')],
  [[RENAME, 'all/own', 'all/b'], 'rename /h/all/own /h/all/b 0', PINNED],
  [[RENAME, 'all/x', 'all/own'], 'rename /h/all/x /h/all/own 0', PINNED],
  [[RENAME, 'all/x', 'ro/x'], 'rename /h/all/x /h/ro/x 0', outside('write', '/h/ro/x')],
  [[RENAME, 'all/x/y/up', 'all/up'], 'rename /h/all/x/y/up /h/all/up 7', leads('/h/all/up', outside('write', '/a'))],
  [[RENAME, 'all/x/y', 'all/y'], 'rename /h/all/x/y /h/all/y 0', leads('/h/all/y/up', outside('write', '/h/a'))],
  [[RENAME, 'all/top', 'keep'], 'rename /h/all/top /h/keep 0', leads('/h/keep/l', outside('write', '/h/a'))],
  [[RENAME, 'all/w', 'keep'], 'rename /h/all/w /h/keep 0', leads('/h/keep/link', outside('write', '/h/a'))],
  [[RENAME, 'all/n', 'keep/n'], 'rename /h/all/n /h/keep/n 0', denied('the link /h/all/n/odd cannot be read')],
  [[RENAME, 'all/dark', 'all/b'], 'request ', denied('/h/all/dark cannot be listed, so what is in it cannot be judged')],
  [[HARDLINK, 'all/a', 'ro/b'], 'hardlink /h/ro/b /h/all/a 1', outside('write', '/h/ro/b')],
  [[HARDLINK, 'ro/a', 'all/b'], 'hardlink /h/all/b /h/ro/a 8', outside('write', '/h/ro/a')],
  [[HARDLINK, 'drop/a', 'all/b'], 'hardlink /h/all/b /h/drop/a 7', outside('read', '/h/drop/a')],
  [[HARDLINK, 'all/x/y/up', 'all/b'], 'hardlink /h/all/b /h/all/x/y/up 7', leads('/h/all/b', outside('write', '/a'))],
  [[TYPE.symlink, '../all/a', 'ro/l'], 'symlink /h/ro/l ../all/a', outside('write', '/h/ro/l')],
  [[TYPE.symlink, 'exit', 'all/l'], 'symlink /h/all/l exit', leads('/h/all/l', outside('write', '/h/out'))],
  [[TYPE.symlink, '../drop/a', 'all/l'], 'symlink /h/all/l ../drop/a', leads('/h/all/l', outside('read', '/h/drop/a'))],
  [[TYPE.symlink, 'closed/f', 'all/l'], 'symlink /h/all/l closed/f', leads('/h/all/l', noWay('/h/all/closed/f'))],
  ...['x/../a', '../all/x/..'].map((text): Refused => [
    [TYPE.symlink, text, 'all/l'],
    `symlink /h/all/l ${text}`,
    denied('the link /h/all/l has .. after a name, so another link could change where it leads'),
  ]),
])('refuses %j', (row) => expectRefused(row));

test("a link on the way to the gateway's own files stays", async () => {
  const setting = { scope: FREE, files: { 'all/own': '-> ../out' } };
  await expectRefused([[TYPE.remove, 'all/own'], 'delete /h/all/own 6', PINNED], setting);
});

test('a deny entry that names a link holds where it leads', async () => {
  const scope = { ...EVERYWHERE, deny: [{ text: '/h/all/pub/a*', rule: 'files' }] };
  const reason = '/h/ro/a matches the files.deny entry "/h/all/pub/a*" (file-denied)';
  await expectRefused([[TYPE.open, 'ro/a', read, 0], 'open-read /h/ro/a 8', reason], { scope });
});

test('the home folder can be looked at, and so can folders on the way to a permitted path, but not files', async () => {
  const scope = { ...scopeAt('/h'), within: [{ read: [], write: ['/srv/*/in/**'], delete: [] }] };
  const setting = { scope, files: { '/srv/d/': '', '/srv/f': '' } };
  for (const path of ['/h', '/srv/d', '/srv/none'])
    await expectPassed(
      [
        [TYPE.stat, path],
        [TYPE.stat, path],
      ],
      setting,
    );
  await expectRefused([[TYPE.stat, '/srv/f'], 'stat /srv/f', outside('read', '/srv/f')], setting);
});

test.for<[Request, number]>([
  [[TYPE.stat, 'all/loop'], 2],
  [[TYPE.open, 'all/closed/f', write, 0], 3],
  [[TYPE.opendir, 'all/closed/d'], 3],
  [[TYPE.setstat, 'all/none/../a', 0], 2],
  [[TYPE.remove, 'all/a/f'], 2],
  [[TYPE.symlink, '/h/all/a', 'all/closed/l'], 3],
  [[RENAME, 'all/a', 'all/closed/f'], 3],
  [[HARDLINK, 'all/closed/f', 'all/b'], 3],
])('a path that is only a guess is not used: %j', async ([asked, status]) => {
  const { ask, server, records } = await openSftp({ files });
  const failed = asked[0] === TYPE.stat ? [] : [expect.stringContaining(' failed: the path cannot be followed: ')];
  expect([await ask(...asked), records, server.others]).toEqual([`${status} the path cannot be followed`, failed, []]);
});
