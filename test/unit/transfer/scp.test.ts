import { describe, expect, test } from 'vitest';
import { begin, denied, dotEnv, EVERYWHERE, FREE, noWay, outcomeOf, outside, play, soon } from './fixture.ts';

/* `scp -O`. A zero byte is a yes, and a line after \x01 or \x02 is a no. */

const yes = (count: number): string => '\0'.repeat(count);
const no = (reason: string): string => `\x01hopgate: ${reason.replace(/ try: .*/, '')}\n`;
const TIMES = 'T1700000000 12 1700000001 34\n';
const files = { 'all/in': '-> ../keep', 'all/closed/': 'closed', 'all/odd': '-> ?', 'ro/l': '-> a', 'ro/d/f': 'x' };

describe('an upload', () => {
  test('of a tree passes unchanged, and each name is placed in its folder', async () => {
    const client = `${TIMES}D2755 0 d\n${TIMES}C0644 3 f\nabc\0E\nC0004 10 \xc3\xa9 \r\n0123456789\0`;
    expect(await play('scp -r -p -t all/in', client, yes(9), { files })).toMatchObject({
      outcome: 'exit 0',
      commands: ['scp -r -p -t /h/keep'],
      toTarget: client,
      toClient: yes(9),
      records: ['mkdir /h/keep/d', 'write /h/keep/d/f 3', 'write /h/keep/é \r 10'],
    });
  });

  test.each([
    ['drop/a', '/h/drop/a', '/h/drop/a'],
    ['drop/new/', '/h/drop/new/', '/h/drop/new'],
    ['drop/', '/h/drop/', '/h/drop/f'],
    ['/', '/', '/f'],
  ])('to %s', async (typed, sent, written) => {
    const { commands, records } = await play(`scp -t ${typed}`, 'C0644 1 f\nx\0', yes(3), { scope: EVERYWHERE });
    expect([commands, records]).toEqual([[`scp -t ${sent}`], [`write ${written} 1`]]);
  });

  test.each([
    ['all/exit', '/h/out', outside('read', '/h/out')],
    ['ro/a', '/h/ro/a', outside('write', '/h/ro/a')],
    ['all/closed/f', '/h/all/closed/f', noWay('/h/all/closed/f')],
  ])('to %s is refused before scp starts', async (typed, path, reason) => {
    const ended = await play(`scp -t ${typed}`, '', [], { files });
    expect(ended).toMatchObject({ outcome: `77: ${reason}`, records: [`write ${path}: ${reason}`] });
  });

  test.each([
    ['C0644 1 .env', 'write /h/all/.env 1', dotEnv('/h/all/.env')],
    ['D0755 0 exit', 'mkdir /h/out', outside('write', '/h/out')],
    ['C0644 1 odd', 'write /h/all/odd 1', noWay('/h/all/odd')],
    ['C4755 1 s', 'write /h/all/s 1', denied('/h/all/s would get a setuid or setgid bit')],
  ])('skips %s with its times, and goes on', async (header, operation, reason) => {
    expect(await play('scp -t all', `${TIMES}${header}\nC0644 1 f\nx\0`, yes(3), { files })).toMatchObject({
      outcome: `77 after starting: ${reason}`,
      toTarget: 'C0644 1 f\nx\0',
      toClient: `${yes(2)}${no(reason)}${yes(2)}`,
      records: [`${operation}: ${reason}`, 'write /h/all/f 1'],
    });
  });

  test('into the home folder is judged file by file', async () => {
    const { records } = await play('scp -r -t .', 'D0755 0 all\nE\nC0644 1 f\n', yes(3));
    expect(records).toEqual(['mkdir /h/all', `write /h/f 1: ${outside('write', '/h/f')}`]);
  });

  test('a denied name holds through a folder that is a link', async () => {
    const scope = { ...EVERYWHERE, deny: [{ text: '/**/in/k', rule: 'files' }] };
    const { outcome } = await play('scp -r -t all', 'D0755 0 in\nC0644 1 k\n', yes(2), { files, scope });
    expect(outcome).toBe('77 after starting: /h/all/in/k matches the files.deny entry "/**/in/k" (file-denied)');
  });

  // prettier-ignore
  test.each([
    ['a target that is not ready', 'C0644 1 f\nx\0', '\x01no\n', '', '\x01no\n'],
    ['a file that it will not take', 'C0644 1 f\nC0644 1 g\nx\0', `\0\x01no\n${yes(2)}`, 'C0644 1 f\nC0644 1 g\nx\0', `\0\x01no\n${yes(2)}`],
    ['times that it will not take', `${TIMES}C0644 1 f\n`, '\0\x02no\n', TIMES, '\0\0\x02no\n'],
    ['a write that fails', 'C0644 1 f\nx\0C0644 1 g\n', '\0\0\x01full\n\x01more\n', 'C0644 1 f\nx\0', '\0\0\x01full\n\x01more\n'],
    ['a complaint, which needs no answer', `${TIMES}\x01a\0b\n\x02c\nC0644 0 f\n\0`, yes(3), '\x01ab\n\x02c\nC0644 0 f\n\0', yes(4)],
    ['a long complaint', `\x01${'x'.repeat(8190)}\n`, yes(1), `\x01${'x'.repeat(1000)}\n`, yes(1)],
    ['a read that fails', 'C0644 1 f\nx\x01bad\n', yes(3), 'C0644 1 f\nx\x01bad\n', yes(3)],
    ['leaving the top folder', 'E\nC0644 1 f\n', yes(2), 'E\n', yes(2)],
    ['a client that leaves', 'C0644 5 f\nab', yes(2), 'C0644 5 f\nab', yes(2)],
  ])('keeps the ends in step after %s', async (_, client, target, toTarget, toClient) => {
    expect(await play('scp -t all', client, target)).toMatchObject({ outcome: 'exit 0', toTarget, toClient });
  });

  const line = (text: string): string[] => [`${text}\n`, `the line "${text}"`];
  const name = (text: string): string[] => [`C0644 1 ${text}\n`, `the name "${text}", which is not that of one file`];
  test.each([
    ...['', 'E ', 'xC0644 1 f', 'C644 1 f', 'C0648 1 f', 'C0644 1x f', `C0644 ${'1'.repeat(16)} f`].map(line),
    ...['xT1 0 1 0', 'T1 0 1 0x', 'T1 0 1', 'T1 1000000 1 0'].map(line),
    ...['', '.', '..', '../f', 'a/b', 'a\0b'].map(name),
    [`${'x'.repeat(300)}\n`, `the line "${'x'.repeat(190)}`],
    [`C0644 1 ${'x'.repeat(1025)}\n`, 'a name of more than 1024 bytes'],
    [`\x01${'x'.repeat(8191)}\n`, 'a line that does not end'],
  ])('ends at the broken record %#', async (client, what) => {
    const outcome = `77 after starting: ${denied(`scp's protocol was broken by ${what}`)}`;
    expect(await play('scp -t all', client, yes(3))).toMatchObject({ outcome, toTarget: '' });
  });

  test.each(['...', 'a.', 'x'.repeat(1024)])('takes the odd name %#', async (text) => {
    expect((await play('scp -t all', `C0644 0 ${text}\n\0`, yes(3))).records).toEqual([`write /h/all/${text} 0`]);
  });

  test('ends at an answer that is not one', async () => {
    const { outcome } = await play('scp -t all', '', '\x03\n');
    expect(outcome).toContain(denied("scp's protocol was broken by an answer that is neither yes nor no"));
  });

  test('does not wait for the client once the target has died', async () => {
    const { ending } = begin('scp -t all', {}, [{ says: '\0', ending: { kind: 'signal', signal: 'SIGKILL' } }]);
    expect(outcomeOf(await soon(ending))).toBe('SIGKILL');
  });
});

describe('a download', () => {
  test('of a tree passes unchanged, and a link keeps its name', async () => {
    const target = 'D0755 0 d\nC0644 1 f\nx\0E\nC0644 8 l\nreadable\0';
    expect(await play('scp -r -f ro/d ro/l', yes(7), target, { files })).toMatchObject({
      outcome: 'exit 0',
      commands: ['scp -r -f /h/ro/d /h/ro/l'],
      toClient: target,
      toTarget: yes(7),
      records: ['list /h/ro/d', 'read /h/ro/d/f 1', 'read /h/ro/a 8'],
    });
  });

  const broken = (path: string): string =>
    `${denied(`scp -O cannot name ${path}, which has a line break`)} try: scp without -O`;
  test.each([
    ['all/exit', '/h/out', outside('read', '/h/out')],
    ['drop/a', '/h/drop/a', outside('read', '/h/drop/a')],
    ['all/odd', '/h/all/odd', noWay('/h/all/odd')],
    ["'ro/a\nb'", '/h/ro/a\nb', broken('/h/ro/a\nb')],
  ])('of %j is refused before scp starts', async (typed, path, reason) => {
    const ended = await play(`scp -f ro/a ${typed}`, yes(1), [], { files });
    expect(ended).toMatchObject({ outcome: `77: ${reason}`, records: [`read ${path}: ${reason}`] });
  });

  test.each([
    ['C0644 1 b.txt', 'read /h/logs/b.txt 1', outside('read', '/h/logs/b.txt')],
    ['D0755 0 old', 'list /h/logs/old', outside('read', '/h/logs/old')],
    ['C0644 1 odd.log', 'read /h/logs/odd.log 1', noWay('/h/logs/odd.log')],
    ['D0755 0 odd.log', 'list /h/logs/odd.log', noWay('/h/logs/odd.log')],
  ])('tells both ends that %s is skipped', async (header, operation, reason) => {
    const setting = { files: { 'logs/odd.log': '-> ?' } };
    expect(await play('scp -r -f logs', yes(3), `D0755 0 logs\n${header}\nE\n`, setting)).toMatchObject({
      outcome: `77 after starting: ${reason}`,
      toClient: `D0755 0 logs\n${no(reason)}E\n`,
      toTarget: `${yes(2)}${no(reason)}\0`,
      records: ['list /h/logs', `${operation}: ${reason}`],
    });
  });

  test('of a folder with a line break in a name is refused only where files are stated', async () => {
    const setting = { files: { 'ro/a\nb': '' } };
    const held = await play('scp -r -f ro', yes(3), 'D0755 0 ro\n', setting);
    expect(held.records).toEqual([`list /h/ro: ${broken('/h/ro/a\nb')}`]);
    expect((await play('scp -r -f ro', yes(3), 'D0755 0 ro\n', { ...setting, scope: FREE })).outcome).toBe('exit 0');
  });

  test('of a file in the place of a folder on the way is refused', async () => {
    const { outcome } = await play('scp -f logs', yes(1), [], { files: { logs: '' } });
    expect(outcome).toBe(`77: ${outside('read', '/h/logs')}`);
  });

  test('goes on after a file that the client could not write', async () => {
    const { records } = await play('scp -f ro/a ro/b', '\0\0\x01full\n\0\0', 'C0644 1 a\nx\0C0644 1 b\ny\0');
    expect(records).toEqual(['read /h/ro/a 1', 'read /h/ro/b 1']);
  });

  test('ends at a file that was not asked for', async () => {
    const outcome = `77 after starting: ${denied('the target offers b unasked')}`;
    expect(await play('scp -f ro/a', yes(3), 'C0644 1 b\nx\0')).toMatchObject({ outcome, toClient: '' });
  });

  test('of two files with one name takes two runs, and keeps the status of the one that failed', async () => {
    const runs = [{ says: '\x01no\n', ending: { kind: 'exit', code: 1 } } as const, { says: 'C0644 1 a\nx\0' }];
    expect(await play('scp -f ro/a all/a all/b', yes(3), runs)).toMatchObject({
      outcome: 'exit 1',
      commands: ['scp -f /h/ro/a', 'scp -f /h/all/a /h/all/b'],
      toTarget: `\0|${yes(3)}`,
      records: ['read /h/ro/a failed: no', 'read /h/all/a 1'],
    });
  });

  test('starts no further run after one was killed', async () => {
    const runs = [{ says: '', ending: { kind: 'signal', signal: 'SIGTERM' } } as const, { says: '' }];
    expect(await play('scp -f ro/a all/a', yes(1), runs)).toMatchObject({
      outcome: 'SIGTERM',
      commands: ['scp -f /h/ro/a'],
    });
  });

  test('puts 16 KiB of paths in one command', async () => {
    const paths = Array.from({ length: 9 }, (_, at) => `/h/ro/${at}`.padEnd(4096, 'x'));
    const { commands } = await play(`scp -f ${paths.join(' ')}`, yes(1), [{ says: '' }, { says: '' }, { says: '' }]);
    expect(commands.map((command) => command.split(' ').length - 2)).toEqual([4, 4, 1]);
  });
});
