import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { LOGIN_SHELLS, programOf } from '../shell/scratch.ts';
import { tempFolder } from '../../support/paths.ts';
import { run } from '../../support/process.ts';
import { startTarget } from './fixture.ts';

const STARTUP = {
  bash: ['.profile', 'PATH=/own:$PATH'],
  dash: ['.profile', 'PATH=/own:$PATH'],
  zsh: ['.zshenv', 'PATH=/own:$PATH'],
  fish: ['.config/fish/config.fish', 'set -x PATH /own $PATH'],
  tcsh: ['.cshrc', 'setenv PATH /own:$PATH'],
} as const;

describe.each(LOGIN_SHELLS)('a target whose login shell is %s, behind the proxy and the bastion', (shell) => {
  let target: Awaited<ReturnType<typeof startTarget>>;
  const inHome = (file: string) => join(target.sshd.home, file);

  beforeAll(async () => {
    const rule = { allow: ['@read-only'], files: { read: ['/**'], write: ['/**/copies/**'] } };
    target = await startTarget({ shell: programOf(shell) }, rule);
    for (const name of ['own', 'copies']) mkdirSync(inHome(name));
    writeFileSync(inHome('own/ls'), '#!/bin/sh\n: >m\n', { mode: 0o755 });
  });

  test('runs what was judged, and no more', async () => {
    const hostile = [
      'path=own; ls',
      "x='.(e:touch m:)'; echo $~x",
      "printf %d 'path[$(touch m)]'",
      "echo '\\' '; touch m; #'",
    ];
    for (const ssh of target.doors) {
      for (const command of hostile) expect((await ssh(command)).status).toBeLessThan(2);
      expect((await ssh(undefined, { input: `${hostile.join('\n')}\n` })).stdout).toContain('; touch m; #');
    }
    expect(existsSync(inHome('m'))).toBe(false);
  });

  test('runs ordinary commands as bash would', async () => {
    const script = `set -o pipefail\nfor n in {1..2}; do echo "$n!" 100%; done\nls nope* 2>/dev/null || cat - <<'E'\na\\\\b 'c' é\nE\ncat; exit 3`;
    for (const ssh of target.doors) {
      expect(await ssh(script, { input: 'fed' })).toMatchObject({
        status: 3,
        stdout: "1! 100%\n2! 100%\na\\\\b 'c' é\nfed",
        stderr: '',
      });
      expect(await ssh('cd own && ls | wc -l')).toMatchObject({ status: 0, stdout: '1\n' });
      expect((await ssh('tty 2>&1', { flags: ['-tt'] })).stdout).toMatch(/^(?:\/dev\/pts\/\d+|not a tty)\r\n$/);
    }
  });

  test("keeps the PATH of the account's start-up files for a script", async () => {
    const [file, line] = STARTUP[shell];
    mkdirSync(dirname(inHome(file)), { recursive: true });
    writeFileSync(inHome(file), `${line}\n`);
    for (const ssh of target.doors)
      expect((await ssh(undefined, { input: 'echo "$PATH"\n' })).stdout).toMatch(/^\/own:/);
  });

  test('copies a file whose path needs quoting', async () => {
    const name = `a b!\\'; touch m; '`;
    mkdirSync(inHome(`copies/${name}`));
    const source = join(tempFolder(), 'f');
    writeFileSync(source, 'content');
    const { sshCommand, alias } = target.client;
    expect(await run('rsync', ['-e', sshCommand, source, `${alias}:${inHome(`copies/${name}`)}/`])).toMatchObject({
      status: 0,
    });
    expect([readFileSync(inHome(`copies/${name}/f`), 'utf8'), existsSync(inHome('m'))]).toEqual(['content', false]);
  });
});
