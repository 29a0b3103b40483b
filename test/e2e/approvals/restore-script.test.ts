import { execFileSync, spawnSync } from 'node:child_process';
import * as fs from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { sha256 } from '../../../src/approvals/action.ts';
import type { OldFile } from '../../../src/approvals/undo.ts';
import { restoreScript } from '../../../src/run/restore-script.ts';
import { CAN_MOUNT, smallDisk } from '../../support/disk.ts';
import { tempFolder } from '../../support/paths.ts';
import { tool } from '../../support/tools.ts';

const LEFT = 'tls = off\n';
const read = (file: string) => fs.readFileSync(file, 'utf8');

/** Only BusyBox's own programs are on this PATH. */
const applets = tempFolder();
for (const name of 'sha256sum cut ls head wc tee rm chmod tr dd'.split(' '))
  fs.writeFileSync(join(applets, name), `#!/bin/sh\nexec '${tool('busybox')}' ${name} "$@"\n`, { mode: 0o755 });

/** The tests have no privileges to gain. This sudo permits the command lines in the file `permitted`. */
const SUDO = `#!/bin/sh
/bin/grep -qxF -e "$*" "\${0%/*}/permitted" || { echo 'sudo: a password is required' >&2; exit 1; }
shift 3; exec "$@"`;

/** Writes a file as an edit left it. */
function edited(path: string, before: string | Buffer | undefined, elevation: string[] = [], at = path): OldFile {
  fs.writeFileSync(Buffer.from(at, 'latin1'), LEFT);
  const left = { leftSha256: sha256(LEFT), leftBytes: LEFT.length, hardLinks: 1 };
  return { path, real: path, before: before === undefined ? undefined : Buffer.from(before), elevation, ...left };
}

describe.each([
  ['dash', ['/bin/sh'], process.env.PATH],
  ['bash', ['/bin/bash'], process.env.PATH],
  ['BusyBox', [tool('busybox'), 'sh'], applets],
])('%s', (_, shell, PATH) => {
  const bin = tempFolder();
  function run(input: string, { prefix = [] as string[], args = [] as string[] } = {}) {
    const [program = '', ...rest] = [...prefix, 'env', `PATH=${bin}:${PATH}`, 'LC_ALL=C.UTF-8', ...shell, ...args];
    return spawnSync(program, rest, { input, encoding: 'utf8', timeout: 30_000 });
  }
  const undo = (...files: OldFile[]) => run(restoreScript(files, false));
  const fresh = () => fs.realpathSync(tempFolder());

  test('puts back any bytes under any name, keeps the file and its mode, and removes a new file', () => {
    const folder = fresh();
    const pairs = Buffer.from(Array.from({ length: 2 * 65_536 }, (_, n) => (n % 2 ? n >> 1 : n >> 9) & 255));
    const contents = [pairs, Buffer.from("-n %s \\c \\0 '$(x)' `x`\n}\n\n"), Buffer.alloc(0)];
    const names = ["-a b'$(touch x)*\n", '\xff\x1b%s\\', 'plain'];
    const files = names.map((name, n) => edited(join(folder, name), contents[n]));
    const plain = join(folder, 'plain');
    fs.chmodSync(plain, 0o440);
    const { ino, mode } = fs.statSync(plain);
    const script = restoreScript([...files, edited(join(folder, 'new'), undefined)], false);
    expect(script).toMatch(/^[\t\n -~]*$/);
    expect(run(script)).toMatchObject({ status: 0, stderr: '' });
    expect(files.map(({ real }) => sha256(fs.readFileSync(Buffer.from(real, 'latin1'))))).toEqual(contents.map(sha256));
    expect([fs.statSync(plain), fs.readdirSync(folder).length]).toMatchObject([{ ino, mode }, 3]);
    expect(run(script).stderr).toContain('is already as it was before the edit');
  });

  const moved = (path: string): string => {
    fs.renameSync(path, `${path}.moved`);
    return `${path}.moved`;
  };
  test.each<[string, (file: string, folder: string) => unknown]>([
    ['has changed since the edit', (file) => fs.promises.appendFile(file, '\n')],
    ['has changed since the edit', (file) => fs.promises.writeFile(file, 'tls')],
    ['has changed since the edit', (file) => fs.promises.truncate(file, 2 ** 40)],
    ['has been removed since the edit', (file) => moved(file)],
    ['is now a link', (file) => fs.promises.symlink(moved(file), file)],
    ['now has another hard link', (file) => fs.promises.link(moved(file), file)],
    ['now has a link on its path', (_, folder) => fs.promises.symlink(moved(folder), folder)],
    ['is in a folder that has gone or is closed', (_, folder) => moved(folder)],
    ['is no longer a regular file', (file) => moved(file) && execFileSync('mkfifo', [file])],
  ])('changes no file if one %s', async (cause, change) => {
    const [first, folder] = [join(fresh(), 'first'), join(fresh(), 'etc')];
    fs.mkdirSync(folder);
    const files = [edited(first, 'old'), edited(join(folder, 'app.conf'), 'tls = on\n')];
    await change(join(folder, 'app.conf'), folder);
    expect(undo(...files)).toMatchObject({ status: 1, stderr: `${folder}/app.conf ${cause}.\nNothing was changed.\n` });
    expect(read(first)).toBe(LEFT);
  });

  test('runs nothing of a text that is cut short', () => {
    const file = join(fresh(), 'file');
    const script = restoreScript([edited(file, 'old')], false);
    expect([run(script.slice(0, script.lastIndexOf('exit'))).status, read(file)]).toEqual([2, LEFT]);
  });

  /** A sudo that permits these commands, and runs `first` just before them. */
  function sudoFor(permitted: string[], first = ':'): string[] {
    fs.writeFileSync(join(bin, 'sudo'), SUDO.replace('shift 3', `${first}; shift 3`), { mode: 0o755 });
    fs.writeFileSync(join(bin, 'permitted'), permitted.map((command) => `-n -u www ${command}\n`).join(''));
    return ['sudo', '-u', 'www'];
  }
  const DD = 'dd of=./conf oflag=nofollow,nonblock conv=nocreat status=none';
  const hasNoFollow = PATH !== applets;

  test("uses the edit's sudo words, and changes nothing if sudo refuses", () => {
    const folder = fresh();
    const [own = '', conf = '', made = ''] = ['own', 'conf', 'made'].map((name) => join(folder, name));
    // No test can make a folder all of whose path is root's alone, so ls says that it is.
    const undoUnder = (words: string[], listing = 'drwxr-xr-x 2 0 0') => {
      const ls = `ls() { if [ "$1" = -ldn ]; then echo ${listing}; else command ls "$@"; fi; }\n`;
      return run(
        ls + restoreScript([edited(own, 'old'), edited(conf, 'old', words), edited(made, undefined, words)], false),
      );
    };
    const words = sudoFor([`tee ${conf}`]);
    const { status, stderr } = undoUnder(words);
    expect([status, read(own), read(conf)]).toEqual([1, LEFT, LEFT]);
    expect(stderr).toContain(
      `refused (sudo: a password is required). It must permit, with no password: ${words[0]} -n -u www rm ${made}`,
    );
    const both = sudoFor([`tee ${conf}`, `rm ${made}`]);
    for (const listing of ['drwxrwxr-x 2 0 0', 'drwxr-xrwt 2 0 0', 'drwxr-xr-x 2 33 0'])
      expect(undoUnder(both, listing).stderr).toContain('-u www rm ./made');
    expect([undoUnder(both).status, read(own), read(conf), fs.existsSync(made)]).toEqual([0, 'old', 'old', false]);
  });

  test('under sudo, in a folder that others can change, it needs a dd that follows no link', () => {
    const conf = join(fresh(), 'conf');
    expect(undo(edited(conf, 'old', sudoFor([`tee ${conf}`]))).stderr).toContain(`-n -u www ${DD}.`);
    const { status, stderr } = undo(edited(conf, 'old', [...sudoFor([DD]), '-i', '-D', '/', '-p', '-u']));
    expect([status, read(conf)], stderr).toEqual(hasNoFollow ? [0, 'old'] : [1, LEFT]);
    expect(stderr).not.toContain('It must permit');
  });

  test("runs no sudo but the system's", () => {
    const folder = fresh();
    fs.writeFileSync(join(folder, 'sudo'), '#!/bin/sh\necho >started\n', { mode: 0o755 });
    for (const words of [['./sudo'], [...sudoFor([`./sudo -n ${DD}`]), './sudo']]) {
      const { status, stderr } = undo(edited(join(folder, 'conf'), 'old', words));
      expect([status, stderr]).toEqual([1, expect.stringContaining("a sudo that is not the system's")]);
    }
    expect(fs.existsSync(join(folder, 'started'))).toBe(false);
  });

  test.each([
    ['the file', 'old', (folder: string, other: string) => `/bin/ln -sf ${other}/conf ${folder}/conf`],
    [
      'its folder',
      'old',
      (folder: string, other: string) => `/bin/mv ${folder} ${folder}.x; /bin/ln -s ${other} ${folder}`,
    ],
    [
      "a new file's folder",
      undefined,
      (folder: string, other: string) => `/bin/mv ${folder} ${folder}.x; /bin/ln -s ${other} ${folder}`,
    ],
  ])('sudo touches no other file if %s becomes a link after the last check', (_, before, swap) => {
    const [folder, other] = [join(fresh(), 'etc'), fresh()];
    fs.mkdirSync(folder);
    fs.writeFileSync(join(other, 'conf'), 'other');
    const conf = join(folder, 'conf');
    const words = sudoFor([DD, 'rm ./conf', `tee ${conf}`, `rm ${conf}`], swap(folder, other));
    expect(undo(edited(conf, before, words)).stderr).toMatch(/is now a link|now has a link on its path/);
    expect(read(join(other, 'conf'))).toBe('other');
  });

  test.runIf(CAN_MOUNT)('says which file a full disk has cut, and resumes only if told to', async () => {
    const folder = fresh();
    const { prefix, seen, fill } = await smallDisk(folder, 1);
    const [small, large, before] = [join(folder, 'small'), join(folder, 'large'), 'old\n'.repeat(20_000)];
    const script = restoreScript(
      [edited(small, 'old', [], seen(small)), edited(large, before, [], seen(large))],
      false,
    );
    const free = fill();
    const cut = run(script, { prefix });
    expect([cut.status, cut.stdout]).toEqual([3, `Put back ${small}.\n`]);
    expect(cut.stderr).toContain(`${large} IS CUT SHORT`);
    free();
    expect(run(script, { prefix }).status).toBe(1);
    const start = read(seen(large));
    fs.appendFileSync(seen(large), 'by another hand');
    expect(run(script, { prefix, args: ['-s', 'resume'] }).stderr).toContain('has changed since the edit');
    fs.writeFileSync(seen(large), start);
    expect([run(script, { prefix, args: ['-s', 'resume'] }).status, read(seen(large))]).toEqual([0, before]);
  });
});
