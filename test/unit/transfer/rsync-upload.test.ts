import { describe, expect, test } from 'vitest';
import {
  byte,
  CLIENT_HELLO,
  DEVICE,
  entry,
  FIFO,
  FILE,
  FIRST_OF_HARD_LINKS,
  FOLDER,
  IMPLIED,
  upload,
} from './rsync-peer.ts';
import { denied, dotEnv, EVERYWHERE, FREE, noWay, outside, OWN, PINNED, type Setting } from './fixture.ts';

const files = {
  ...{ 'all/in': '-> ../keep', 'all/l': '-> a', 'all/leak': '-> ../out/secret', 'all/closed/': 'closed' },
  ...{ 'all/d/leak': '-> ../../out/secret', 'all/dark/': 'unlistable', 'all/dark/leak': '-> ../../out/secret' },
};
const within = (write: string[], read = write): Setting => ({
  scope: { ...FREE, within: [{ read, write, delete: [] }] },
});
const through = (path: string): string =>
  `${denied(`${path} is a link, and rsync could write through it`)} try: name where it leads`;

type Refused = [line: string, names: string[], operation: string, reason: string, setting?: Setting];

async function expectRefused([line, names, operation, reason, setting]: Refused, filters?: string[]): Promise<void> {
  const { outcome, records, toTarget } = await upload(line, names, { files, ...setting }, filters);
  expect([outcome, records]).toEqual([`77: ${reason}`, [`${operation}: ${reason}`]]);
  expect(['', CLIENT_HELLO]).toContain(toTarget);
}

// prettier-ignore
test.for<[line: string, names: string[], command: string, records: string[], setting?: Setting]>([
  ['-l . all/in', ['./', 'd/', 'd/f', 'l -> d/f'], '-l . /h/keep/', ['mkdir /h/keep', 'mkdir /h/keep/d', 'write /h/keep/d/f 3', 'symlink /h/keep/l d/f']],
  ['. all', ['f'], '. /h/all/', ['write /h/all/f 3']],
  ['. all/new', ['f'], '. /h/all/new', ['write /h/all/new 3']],
  ['. all/new', ['f', 'g'], '. /h/all/new', ['write /h/all/new/f 3', 'write /h/all/new/g 3']],
  ['. all/new/', ['f'], '. /h/all/new/', ['write /h/all/new/f 3']],
  ['. all/new/.', ['f'], '. /h/all/new/', ['write /h/all/new/f 3']],
  ['. all/l', ['f'], '. /h/all/l', ['write /h/all/l 3']],
  ['. all', ['l', 'f'], '. /h/all/', ['write /h/all/l 3', 'write /h/all/f 3']],
  ['-l . all', ['leak -> a', 'f'], '-l . /h/all/', ['symlink /h/all/leak a', 'write /h/all/f 3']],
  ['. /', ['f'], '. /', ['write /f 3'], { scope: EVERYWHERE }],
  ['. all/in/d', ['k', 'f'], '. /h/keep/d', ['write /h/keep/d/k 3', 'write /h/keep/d/f 3'], { scope: { ...EVERYWHERE, deny: [{ text: '/h/all/in/k', rule: 'files' }] } }],
  ['-n . all', ['f'], '-n . /h/all/', []],
  // Nobody may learn what is in a file from the checksums of its blocks.
  ['. drop', ['a'], '-W . /h/drop/', ['write /h/drop/a 3']],
  ['. drop/a', ['a'], '-W . /h/drop/a', ['write /h/drop/a 3']],
  ['--append . drop', ['a'], '--append . /h/drop/', ['write /h/drop/a 3']],
  ['. all', ['f'], '-W . /h/all/', ['write /h/all/f 3'], within(['/h/all/**'], ['/h/all'])],
  ['. all/a', ['f'], '. /h/all/a', ['write /h/all/a 3'], within(['/h/all/a'])],
  ['. all/new', ['f'], '. /h/all/new', ['write /h/all/new 3'], within(['/h/all/new'])],
  ['. .', ['keep/', 'keep/f'], '-W . /h/', ['mkdir /h/keep', 'write /h/keep/f 3']],
  ['. all', [entry('d', FOLDER | 0o2000)], '. /h/all/', ['mkdir /h/all/d']],
  ['-H . all', [entry('f', FILE, FIRST_OF_HARD_LINKS)], '-H . /h/all/', ['write /h/all/f 3']],
  // Without -D the target skips these.
  ['. all', [entry('p', FIFO), entry('c', DEVICE)], '. /h/all/', ['mknod /h/all/p', 'mknod /h/all/c']],
  ['-D . all', [entry('p', FIFO)], '-D . /h/all/', ['mknod /h/all/p'], { scope: FREE }],
  ['-K . all', ['exit/', 'exit/f'], '-K . /h/all/', ['mkdir /h/all/exit', 'write /h/all/exit/f 3'], { scope: FREE }],
  ['--delete . all', ['exit/'], '--delete . /h/all/', ['mkdir /h/all/exit'], { scope: FREE }],
  ['. all', ['closed/d/'], '. /h/all/', ['mkdir /h/all/closed/d'], { scope: FREE }],
])('%s takes %j', async ([line, names, command, records, setting]) => {
  const ended = await upload(line, names, { files, ...setting });
  expect(ended).toMatchObject({ outcome: 'exit 0', commands: [`rsync --server ${command}`], records });
});

const special = (path: string): string => `${denied(`${path} would be a device, FIFO or socket`)} try: --no-D`;
const many = Array.from({ length: 32 }, (_, at) => `n${at}/`);

// prettier-ignore
test.for<Refused>([
  ['. all/exit', ['f'], 'write /h/out', outside('read', '/h/out')],
  ['. ro/a', ['f'], 'write /h/ro/a', outside('write', '/h/ro/a')],
  ['. all/closed/f', ['f'], 'write /h/all/closed/f', noWay('/h/all/closed/f')],
  ['. all/p/q/r/', ['f'], 'mkdir /h/all/p', outside('write', '/h/all/p'), within(['/h/all/p/q/**'])],
  ['. all/leak/', ['f'], 'write /h/all/leak', through('/h/all/leak'), { scope: FREE }],
  ['. ro', ['f'], 'write /h/ro/f 3', outside('write', '/h/ro/f')],
  ['. all', ['f', 'd/.env'], 'write /h/all/d/.env 3', dotEnv('/h/all/d/.env')],
  ['. all/in', ['k'], 'write /h/keep/k 3', '/h/all/in/k matches the files.deny entry "/**/in/k" (file-denied)', { scope: { ...EVERYWHERE, deny: [{ text: '/**/in/k', rule: 'files' }] } }],
  ['. all', [entry('s', FILE | 0o4000)], 'write /h/all/s 3', denied('/h/all/s would get a setuid or setgid bit')],
  ['-l . all', ['n -> ../out'], 'symlink /h/all/n ../out', `the link /h/all/n would lead outside: ${outside('write', '/h/out')} try: --exclude it, or send what it leads to with -L`],
  ['-D . all', [entry('p', FIFO)], 'mknod /h/all/p', special('/h/all/p')],
  ['-D . all', [entry('c', DEVICE) + byte(1, 3)], 'mknod /h/all/c', special('/h/all/c')],
  ['-H . drop', [entry('f', FILE, FIRST_OF_HARD_LINKS)], 'write /h/drop/f 3', outside('read', '/h/drop/f')],
  ['. all', ['p/q/f'], 'mkdir /h/all/p', outside('write', '/h/all/p'), within(['/h/all/p/q/**'])],
  ['-l . all', ['n -> d', 'n/f'], 'write /h/all/n', denied('/h/all/n is listed as a folder and as not one')],
  ['. all', ['n', 'n/'], 'write /h/all/n', denied('/h/all/n is listed as a folder and as not one')],
  ['. all', ['exit/'], 'write /h/all/exit', through('/h/all/exit')],
  ['. all', ['in/f'], 'write /h/all/in', through('/h/all/in')],
  ['. all', [...many, 'exit/'], 'write /h/all/exit', through('/h/all/exit')],
  ['. all', ['closed/d/'], 'write /h/all/closed/d', noWay('/h/all/closed/d')],
  ['. all/leak', ['f'], 'write /h/all/leak', outside('write', '/h/out/secret')],
  ['. all', ['leak'], 'write /h/all/leak', outside('write', '/h/out/secret')],
  ['. all', ['f', 'leak', 'g'], 'write /h/all/leak', outside('write', '/h/out/secret')],
  ['. all', ['d/f', 'd/leak'], 'write /h/all/d/leak', outside('write', '/h/out/secret')],
  ['. all', ['dark/f', 'dark/leak'], 'write /h/all/dark/leak', outside('write', '/h/out/secret')],
])('%s refuses %j', (row) => expectRefused(row));

describe("with no files stated, the gateway's own files", () => {
  const own = (more: Setting['files']): Setting => ({ scope: FREE, files: more });
  const inside = "/h/all/own/policy/d is one of the gateway's own files (file-protected)";
  const linked = own({ 'all/own': '-> ../out' });
  const INSTEAD = ' try: --exclude it, or leave out --delete';

  // prettier-ignore
  test.for<Refused>([
    ['. all', ['own/policy'], 'write /h/all/own/policy 3', OWN, own({})],
    ['-K . keep', ['l/', 'l/policy'], 'write /h/keep/l', PINNED, own({ 'keep/l': '-> ../all/own', 'all/own/policy': '' })],
    ['-K . keep', ['l/', 'l/f'], 'write /h/keep/l', inside, own({ 'keep/l': '-> ../all/own/policy/d', 'all/own/policy/d/': '' })],
    ['-K . keep', ['l/', 'l/f'], 'write /h/keep/l/f', OWN, own({ 'keep/l': '-> ../out', 'out/f': '-> ../all/own/policy' })],
    ['-l . all', ['own -> ../keep'], 'symlink /h/all/own ../keep', PINNED, linked],
    ['. all', ['own/'], 'write /h/all/own', PINNED, linked],
    ['--delete . all', ['./', 'a', 'exit'], 'delete /h/all/own 6', PINNED + INSTEAD, linked],
  ])('are out of reach of %s with %j', (row) => expectRefused(row));

  test('do not keep anything out of a folder that holds them', async () => {
    const { records } = await upload('. all', ['./', 'own/', 'own/f'], own({ 'all/own/policy': '' }));
    expect(records).toEqual(['mkdir /h/all', 'mkdir /h/all/own', 'write /h/all/own/f 3']);
  });
});

describe('deleting', () => {
  const site = { 'all/s/old': 'x', 'all/s/d/f': 'xy', 'all/s/d/e/g': '', 'all/s/l': '-> d' };
  const [TOP, D] = [
    ['old 1', 'l 1'],
    ['d', 'd/f 2', 'd/e', 'd/e/g 0'],
  ];

  // prettier-ignore
  test.for<[options: string, names: string[], filters: string[], deleted: string[]]>([
    ['-r', ['./', 'd'], [], []],
    ['--delete', ['./'], [], [...TOP, ...D]],
    ['--delete', ['./', 'old', 'l', 'd/', 'd/e/'], [], ['d/f 2', 'd/e/g 0']],
    ['--delete', ['./', 'new/', 'old/', 'd/', 'd/f', 'd/e/', 'd/e/g'], [], ['l 1']],
    ['--delete', ['d/'], [], ['d/f 2', 'd/e', 'd/e/g 0']],
    ['--delete', ['./', entry('d', FOLDER, IMPLIED)], [], TOP],
    ['--delete -m', [entry('d', FOLDER, IMPLIED)], [], ['d/f 2', 'd/e', 'd/e/g 0']],
    ['--delete', ['./'], ['- d/'], TOP],
    ['--delete', ['./'], ['- old/', '- l/', '- /d/e/'], [...TOP, 'd/f 2']],
    ['--delete', ['./'], ['- f/', '- g'], [...TOP, 'd', 'd/f 2']],
    ['--delete-excluded', ['./'], ['- *'], [...TOP, ...D]],
    ['--force', ['./', 'd/'], [], []],
    ['--force', ['./', 'd'], [], D],
  ])('%s with %j and %j', async ([options, names, filters, deleted]) => {
    const { outcome, records } = await upload(`${options} . all/s`, names, { files: site }, filters);
    const found = records.filter((record) => record.startsWith('delete'));
    expect([outcome, found.sort()]).toEqual(['exit 0', deleted.map((name) => `delete /h/all/s/${name}`).sort()]);
  });

  test.each([
    [['- b'], '--exclude it, or leave out --delete'],
    [['- b', ':- .gitignore'], '--exclude it (only --exclude counts, not an ignore file), or leave out --delete'],
  ])('needs leave to delete, under %j', (filters, instead) =>
    expectRefused(
      ['--delete . keep', ['./'], 'delete /h/keep/a 4', `${outside('delete', '/h/keep/a')} try: ${instead}`],
      filters,
    ),
  );

  test('in a folder that cannot be listed is refused only where files are stated', async () => {
    const reason = denied('/h/all/dark cannot be listed, so what is in it cannot be judged');
    await expectRefused(['--delete . all/dark', ['./'], 'request ', reason]);
    const free = await upload('--delete . all/s', ['./'], { files: { 'all/s/dark/': 'unlistable' }, scope: FREE });
    expect(free.records).toEqual(['mkdir /h/all/s', 'delete /h/all/s/dark']);
  });

  test('is not looked into without --delete or --force', async () => {
    expect((await upload('. all/dark', ['./'], { files })).outcome).toBe('exit 0');
  });
});
