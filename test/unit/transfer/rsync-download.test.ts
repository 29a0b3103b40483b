import { expect, test } from 'vitest';
import { download, SERVER_HELLO } from './rsync-peer.ts';
import { denied, dotEnv, EVERYWHERE, FREE, noWay, outside, PINNED, type Setting } from './fixture.ts';

const files = {
  ...{ 'ro/d/f': '', 'ro/d/.env': '', 'ro/l': '-> a', 'ro/to-d': '-> d', 'ro/closed/': 'closed', 'all/d/g': '' },
  ...{ 'logs/a.log': '', 'logs/b.txt': '', 'all/l': '-> a', 'all/pub': '-> ../ro' },
};
const denying = (text: string): Setting => ({ scope: { ...EVERYWHERE, deny: [{ text, rule: 'files' }] } });

// prettier-ignore
test.for<[line: string, names: string[], command: string, records: string[], setting?: Setting]>([
  ['. ro/d', ['d/', 'd/f'], '. /h/ro/d', ['list /h/ro/d', 'read /h/ro/d/f 3']],
  ['. ro/to-d/', ['./', 'f'], '. /h/ro/d/', ['list /h/ro/d', 'read /h/ro/d/f 3']],
  ['. ro/d/..', ['a'], '. /h/ro/', ['read /h/ro/a 3']],
  ['. .', ['./'], '. /h/', ['list /h']],
  ['. /', ['./'], '. /', ['list /']],
  ['. ro/a.', [], '. /h/ro/a.', []],
  ['. logs', ['logs/', 'logs/a.log'], '. /h/logs', ['list /h/logs', 'read /h/logs/a.log 3']],
  ['-l . all/exit', ['exit -> /h/out'], '-l . /h/all/exit', ['read /h/all/exit 3']],
  ['. all/pub/d/', ['f'], '. /h/ro/d/', ['read /h/ro/d/f 3'], denying('/h/all/pub/f')],
  ['-R . /./h/ro/a', ['h/'], '-R . /./h/ro/a', ['list /h']],
  ['-R -r . ro/a', ['ro/a'], '-R -r . /h/./ro/a', ['read /h/ro/a 3']],
  ['-L . ro/l', ['l'], '-L . /h/ro/l', ['read /h/ro/a 3']],
  ['-k -l . all/', ['exit -> /h/out'], '-k -l . /h/all/', ['read /h/all/exit 3']],
  // A name is judged under each source that has it.
  ['. ro/a all/a keep/b', ['a'], '. /h/ro/a /h/all/a /h/keep/b', ['read /h/ro/a 3', 'read /h/all/a 3']],
  ['. ro/d all/', ['./', 'd/f', 'd/g', 'a'], '. /h/ro/d /h/all/', ['list /h/all', 'read /h/ro/d/f 3', 'read /h/all/d/g 3', 'read /h/all/a 3']],
  ['-R . ro/d/f ro//a', ['ro/', 'ro/a'], '-R . /h/./ro/d/f /h/./ro/a', ['list /h/ro', 'read /h/ro/a 3']],
  ['-R . /h/ro/a', ['h/', 'h/ro/a'], '-R . /./h/ro/a', ['list /h', 'read /h/ro/a 3']],
  ['-R . all/pub/./d/.', ['./', 'd/f'], '-R . /h/ro/./d/', ['list /h/ro', 'read /h/ro/d/f 3']],
  ['-R . ro/./d/', ['d/f'], '-R . /h/ro/./d/', ['read /h/ro/d/f 3']],
  ['-R . ro/./', ['a'], '-R . /h/ro/./', ['read /h/ro/a 3']],
  ['-R . ro/./d all/./d', ['d/'], '-R . /h/ro/./d /h/all/./d', ['list /h/ro/d', 'list /h/all/d']],
  ['-R . ro/./d all/./d all/./d/g', ['d/'], '-R . /h/ro/./d /h/all/./d /h/all/./d/g', ['list /h/ro/d', 'list /h/all/d']],
  ['-R . all/pub/a', ['all/pub/a'], '-R . /h/./all/pub/a', ['read /h/ro/a 3']],
  ['-R --no-relative . ro/a', ['a'], '-R --no-relative . /h/ro/a', ['read /h/ro/a 3']],
  ['--list-only . ro/d/', ['./', 'f', '.env'], '--list-only -n . /h/ro/d/', ['list /h/ro/d']],
  ['--remove-source-files . all/d', ['d/', 'd/g'], '--remove-source-files . /h/all/d', ['list /h/all/d', 'read /h/all/d/g 3', 'delete /h/all/d/g 3']],
  ['--remove-source-files -L . all/a', ['a'], '--remove-source-files -L . /h/all/a', ['read /h/all/a 3', 'delete /h/all/a 3'], { scope: FREE }],
])('%s sends %j', async ([line, names, command, records, setting]) => {
  const ended = await download(line, names, { files, ...setting });
  expect(ended).toMatchObject({ outcome: 'exit 0', commands: [`rsync --server --sender ${command}`], records });
});

const TRY = ' try: --exclude it, or add --list-only to list';
const named = (path: string, text: string): string =>
  `${path} matches the files.deny entry "${text}" (file-denied)${TRY}`;

// prettier-ignore
test.for<[line: string, names: string[], operation: string | undefined, reason: string, setting?: Setting]>([
  ['. ro/a drop/a', [], 'read /h/drop/a', outside('read', '/h/drop/a')],
  ['. all/exit/', [], 'read /h/out', outside('read', '/h/out')],
  ['-L . all/exit', [], 'read /h/out', outside('read', '/h/out')],
  ['. ro/closed/f', [], 'read /h/ro/closed/f', noWay('/h/ro/closed/f')],
  ['-R . ro/d/../a', [], undefined, denied('with -R, ro/d/../a may not have .. in it')],
  ['. ro/d', ['d/', 'd/.env'], 'read /h/ro/d/.env 3', dotEnv('/h/ro/d/.env') + TRY],
  ['. .', ['out/'], 'list /h/out', outside('read', '/h/out') + TRY],
  ['. .', ['logs'], 'read /h/logs 3', outside('read', '/h/logs') + TRY],
  ['-L . all/', ['exit/'], 'list /h/out', outside('read', '/h/out') + TRY],
  ['-k . all/', ['exit/'], 'list /h/out', outside('read', '/h/out') + TRY],
  ['--copy-unsafe-links . all/', ['exit/secret'], 'read /h/out/secret 3', outside('read', '/h/out/secret') + TRY],
  ['-L . ro/', ['closed/f'], 'read /h/ro/closed/f 3', noWay('/h/ro/closed/f')],
  ['. all/pub/', ['a'], 'read /h/ro/a 3', named('/h/all/pub/a', '/**/pub/a'), denying('/**/pub/a')],
  ['. all/pub/d', ['d/f'], 'read /h/ro/d/f 3', named('/h/all/pub/d/f', '/**/pub/d/f'), denying('/**/pub/d/f')],
  ['. logs', [], 'read /h/logs', outside('read', '/h/logs'), { files: { logs: '' } }],
  ['. ro/a', ['b'], undefined, denied('the target lists b, which cannot be found')],
  ['. ro/a', ['./'], undefined, denied('the target lists , which cannot be found')],
  ['-R . ro/./d', ['a'], undefined, denied('the target lists a, which cannot be found')],
  ['-L . ro/', ['none'], undefined, denied('the target lists none, which cannot be found')],
  ['--list-only . logs/', ['b.txt'], 'read /h/logs/b.txt 3', `${outside('read', '/h/logs/b.txt')} try: --exclude it`],
  ['--list-only -c . ro/d/', ['.env/'], 'list /h/ro/d/.env', `${dotEnv('/h/ro/d/.env')} try: --exclude it, or leave out -c`],
  ['--remove-source-files . ro/a', ['a'], 'delete /h/ro/a 3', outside('delete', '/h/ro/a')],
  ['--remove-source-files -L . all/l', ['l'], 'delete /h/all/a 3', denied('while links are followed, --remove-source-files deletes other files than it sends')],
  ['--remove-source-files -l . all/own', ['own -> ../out'], 'delete /h/all/own 3', PINNED, { scope: FREE, files: { 'all/own': '-> ../out' } }],
])('%s does not send %j', async ([line, names, operation, reason, setting]) => {
  const { outcome, records, toClient } = await download(line, names, { files, ...setting });
  expect([outcome, records]).toEqual([`77: ${reason}`, operation === undefined ? [] : [`${operation}: ${reason}`]]);
  expect(toClient).toBe(names.length > 0 ? SERVER_HELLO : '');
});
