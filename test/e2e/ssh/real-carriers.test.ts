import { execFileSync, spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { beforeAll, expect, test } from 'vitest';
import { textOf } from '../../../src/shell/word.ts';
import type { Invocation } from '../../../src/ssh/argv/invocation.ts';
import { RSYNC_SPEC } from '../../../src/ssh/argv/rsync-table.ts';
import { SUBCOMMANDS } from '../../../src/ssh/argv/git-table.ts';
import { tempFolder } from '../../support/paths.ts';
import { fuzz } from '../../fuzz/runs.ts';
import { readArgv } from '../../unit/ssh/argv/calls.ts';

const folder = tempFolder();
const standIn = join(folder, 'bin', 'ssh');
const record = join(folder, 'argv');
const env = {
  PATH: `${join(folder, 'bin')}:${process.env.PATH ?? ''}`,
  HOME: folder,
  GIT_CONFIG_NOSYSTEM: '1',
  GIT_ALLOW_PROTOCOL: 'ssh',
};

beforeAll(() => {
  mkdirSync(join(folder, 'bin'));
  writeFileSync(standIn, `#!/bin/sh\nprintf '%s\\0' "$@" >'${record}'\nexit 1\n`, { mode: 0o755 });
  writeFileSync(join(folder, 'f'), '');
  execFileSync('git', ['init', '-q'], { cwd: folder, env });
});

/** What the real program asks of ssh. scp and sftp have its path compiled in; rsync and git find it on PATH. */
function realInvocation([program = '', ...args]: readonly string[]): Invocation | undefined {
  rmSync(record, { force: true });
  const swap = program === 'scp' || program === 'sftp' ? ['-S', standIn] : [];
  const { error } = spawnSync(program, [...swap, ...args], { cwd: folder, env, stdio: 'ignore', timeout: 20_000 });
  if (error) throw error;
  if (!existsSync(record)) return undefined;
  const { invocations, refusals } = readArgv(['ssh', ...readFileSync(record, 'utf8').split('\0').slice(0, -1)]);
  expect(refusals).toEqual([]);
  return invocations[0];
}

const commandsOf = ({ remotes }: Invocation): string[] =>
  remotes.flatMap((remote) => (remote.kind === 'command' ? [remote.words.map(textOf).join(' ')] : []));
const whereOf = ({ host, users, ports }: Invocation): unknown => [host, users[0], ports[0]];

const pick = (text: string): fc.Arbitrary<string> => fc.constantFrom(...text.split('|'));
const words = (text: string): fc.Arbitrary<string[]> =>
  fc.array(pick(text), { maxLength: 2 }).map((list) => list.flatMap((entry) => entry.split(',')));

function address(schemes: string): fc.Arbitrary<string> {
  return fc
    .tuple(
      pick(schemes),
      pick('||||u@|u@|a@b@|%75@|x%2f@|a:b@|./'),
      pick('h|h|h|H.example|h.|192.0.2.1|[h]|[h:2]|[u@h:2]|[::1]'),
      pick(':|:|:|:/|:2/|/|:02/'),
      pick("r|r|d/r|~/r|a~b|it's!|a b|a%20b|a@b|a@[x]:y|a:b|"),
    )
    .map((parts) => parts.join(''));
}

const copyOptions = words('-P,3|-P4|-oPort=5|-o,User=o|-Cp|-l,100|-q');
const rsyncOptions = words(
  `-a|--exclude,-e|-ave,ssh -p 3|-e=ssh -l o|--rsh=ssh  "-p"4 -o 'User = q'|--port=9|-f,- a:b`,
);
const gitCommand = pick(
  'ls-remote|fetch,--depth,1|fetch,-j,2,-q|pull,-r|push,-o,a:b,--all|ls-remote,--upload-pack=a b|-c,core.sshCommand=ssh -p 3 -l o,fetch|archive,HEAD,--remote',
);

test.each<[string, fc.Arbitrary<string[]>]>([
  [
    'scp',
    fc
      .tuple(copyOptions, address('||scp://'), fc.boolean())
      .map(([o, a, up]) => [...o, ...(up ? ['f', a] : [a, 'bin'])]),
  ],
  ['sftp', fc.tuple(copyOptions, address('||sftp://')).map(([o, a]) => [...o, a])],
  ['rsync', fc.tuple(rsyncOptions, address(''), rsyncOptions).map(([o, a, late]) => ['-n', ...o, 'f', a, ...late])],
  ['git', fc.tuple(gitCommand, address('|||ssh://|ssh://|git+ssh://')).map(([c, a]) => [...c.split(','), a])],
])('whatever is accepted, real %s connects where we say', (program, generated) => {
  const settings = fuzz(300);
  let compared = 0;
  fc.assert(
    fc.property(generated, (args) => {
      const {
        invocations: [ours],
        refusals,
      } = readArgv([program, ...args]);
      const real = refusals.length === 0 ? realInvocation([program, ...args]) : undefined;
      if (!real) return;
      compared++;
      expect(ours && whereOf(ours)).toEqual(whereOf(real));
      if (program === 'git') expect(ours && commandsOf(ours)).toEqual(commandsOf(real));
    }),
    settings,
  );
  expect(compared).toBeGreaterThan(settings.numRuns / 10);
});

test.each([
  [['scp', '-O', 'f', 'h:/x; y']],
  [['scp', '-R', 'a:f;x', 'u@b:/d']],
  [['sftp', '-s', '/bin/x y', 'h']],
  [['rsync', '--rsync-path=a && b', 'f', 'h:/x y;$z']],
  [['rsync', '--old-args', 'h:a;b', '.']],
])('%j sends the far shell the text that we say', (argv) => {
  const real = realInvocation(argv);
  const [ours] = readArgv(argv).invocations;
  const withoutFlags = real && commandsOf(real).map((text) => text.replace(/ -e\.\w+/, ''));
  expect(withoutFlags).toHaveLength(1);
  expect(ours && commandsOf(ours)).toEqual(withoutFlags);
});

test('our table agrees with rsync on which options take a value', () => {
  const ours = new Set(RSYNC_SPEC.long?.split(' '));
  const listed = [...execFileSync('rsync', ['--help'], { encoding: 'utf8' }).matchAll(/^--([\w-]+)(=?)/gm)];
  expect(listed.length).toBeGreaterThan(100);
  const missing = listed.map(([, name = '', value]) => (value ? `${name}:` : name)).filter((name) => !ours.has(name));
  expect(missing).toEqual(['no-OPTION']);
});

test.each(['clone', 'fetch', 'pull', 'push', 'ls-remote'])(
  'our table agrees with git %s on which options take a value',
  (name) => {
    const ours = new Map(
      SUBCOMMANDS.get(name)
        ?.spec.long?.split(/\s+/)
        .map((entry) => [entry.replace(/:+$/, ''), /[^:]:$/.test(entry)]),
    );
    const listing = execFileSync('git', [name, '--git-completion-helper'], { cwd: folder, env, encoding: 'utf8' });
    const shared = [...listing.matchAll(/--([\w-]+)(=?)/g)].filter(([, option = '']) => ours.has(option));
    expect(shared.length).toBeGreaterThan(8);
    expect(
      shared.filter(([, option = '', value]) => ours.get(option) !== (value === '=')).map(([text]) => text),
    ).toEqual([]);
  },
);
