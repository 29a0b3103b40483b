import fc from 'fast-check';
import { spawnSync } from 'node:child_process';
import { existsSync, mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { afterAll, describe, expect, it } from 'vitest';
import { unprovenAwkPart } from '../../../src/shell/awk.ts';
import { readOnlyMismatch } from '../../../src/policy/presets/prove.ts';
import { READ_ONLY } from '../../../src/policy/presets/read-only/table.ts';
import { unprovenSedPart } from '../../../src/shell/sed.ts';
import { byName } from '../../../src/policy/presets/usage.ts';
import { known, unknown } from '../../../src/shell/word.ts';
import { scriptsOf } from '../../unit/policy/preset-cases.ts';

/* The tables and the script readers, against the programs that this machine has. */

const RUNS = Number(process.env.FUZZ_RUNS ?? 300);
const seed = Number(process.env.FUZZ_SEED ?? 1);
const scratch = mkdtempSync(join(tmpdir(), 'hopgate-presets-'));
afterAll(() => {
  rmSync(scratch, { recursive: true });
});

function installed(names: string): string[] {
  const folders = (process.env.PATH ?? '').split(delimiter);
  return names.split(' ').filter((name) => folders.some((folder) => existsSync(join(folder, name))));
}

function run(program: string, args: string[]): { ok: boolean; stderr: string; wrote: boolean } {
  const env = { PATH: process.env.PATH, LC_ALL: 'C' };
  const options = { cwd: scratch, env, input: 'a\n', encoding: 'utf8', timeout: 10_000 } as const;
  const { status, stderr } = spawnSync(program, args, options);
  const files = readdirSync(scratch);
  for (const file of files) rmSync(join(scratch, file));
  return { ok: status === 0, stderr, wrote: files.length > 0 };
}

/** Scripts with an effect in them, between pieces that might hide it from one reader and not from another. */
function scripts(pieces: string[], effects: string[]): string[] {
  const some = fc.array(fc.constantFrom(...pieces), { maxLength: 4 }).map((parts) => parts.join(''));
  const script = fc.tuple(some, fc.constantFrom(...effects), some).map((parts) => parts.join(''));
  return [...new Set(fc.sample(script, { numRuns: RUNS * 100, seed }))];
}

const passing = (language: 'awk' | 'sed'): string[] =>
  scriptsOf(language).flatMap(({ script, rest }) => (rest === undefined ? [script] : []));

describe('sed', () => {
  const pieces = [
    ...'/ s/ s| s/a/ y/a/ // | [ ] [^ [] [/] [: :] [[:alpha:]] [. \\ \\/ \\| ; { } p 1 a # :x ! g'.split(' '),
    '\n',
    ' ',
  ];
  const all = scripts(pieces, ['w m', ';w m', '/w m', '/;w m', ']/w m', ';e', '/e', '\nW m']);
  const refusedBySed = (script: string): boolean =>
    run('sed', ['--sandbox', '-n', '-e', script]).stderr.includes('sandbox');

  it('runs the cases that pass, in its sandbox', () => {
    expect(passing('sed').filter((script) => !run('sed', ['--sandbox', '-n', '-e', script]).ok)).toEqual([]);
  }, 300_000);

  it('finds no w or e in a script that the reader passes', () => {
    const passed = all.filter((script) => unprovenSedPart(script) === undefined).slice(0, RUNS);
    expect(passed.length).toBeGreaterThan(50);
    expect(passed.filter(refusedBySed)).toEqual([]);
    expect(all.slice(0, 100).some(refusedBySed)).toBe(true);
  }, 300_000);
});

describe.each(installed('awk gawk mawk original-awk'))('%s', (awk) => {
  const pieces = [
    ...'/ /a/ /[/ ]/ " "a" \\ \\" # ( ) ; , 1 x x++ $ length print if(1) {} && /= ?1: a[1]'.split(' '),
    '\n',
    ' ',
  ];
  const effects = [';print 1 > "m";', ' > "m"', '>"m";', ';system(">m");', ';printf("a") >> "m";', ' | ">m"'];
  const all = scripts(pieces, effects).flatMap((body) => [`{${body}\n}`, `{print 1${body}\n}`]);
  const writes = (program: string): boolean => run(awk, [program]).wrote;

  it('writes nothing with the cases that pass', () => {
    expect(passing('awk').filter(writes)).toEqual([]);
  }, 300_000);

  it('writes nothing with a program that the reader passes', () => {
    const passed = all.filter((program) => unprovenAwkPart(program) === undefined).slice(0, RUNS);
    expect(passed.length).toBeGreaterThan(50);
    expect(passed.filter(writes)).toEqual([]);
    expect(all.slice(0, 200).some(writes)).toBe(true);
  }, 300_000);
});

/** A wrong guess at whether an option takes a value would hide the next word from the table. */
it.each(installed('sort uniq date shuf sed xargs file ss dmesg journalctl systemctl'))(
  '%s takes values for the options that the table says',
  (program) => {
    const [{ short = '', long = '' } = {}] = [byName(READ_ONLY).get(program) ?? []].flat();
    const options = [
      ...[...short.matchAll(/([^:\d])(:*)/g)].map(([, name = '', colons]) => [`-${name}`, colons] as const),
      ...[...long.matchAll(/([^:\s]+)(:*)/g)].map(([, name = '', colons]) => [`--${name}`, colons] as const),
    ];
    const wrong = options.filter(([name, colons]) => {
      const { stderr } = run(program, colons === ':' ? [name] : [name, '--no-such']);
      // An older version may lack the option, and then runs nothing.
      return !(
        colons === ':'
          ? /requires an argument|unrecognized option|invalid option/
          : /unrecognized option|invalid option/
      ).test(stderr);
    });
    expect(options.length).toBeGreaterThan(4);
    expect(wrong).toEqual([]);
  },
  300_000,
);

it('git does not obey an unknown word that the table takes for a value', () => {
  const cwd = mkdtempSync(join(tmpdir(), 'hopgate-presets-git-'));
  const out = join(cwd, 'out');
  const git = (...args: string[]) =>
    spawnSync('git', args, { cwd, env: { PATH: process.env.PATH }, input: '', timeout: 10_000 });
  const writes = (args: string[]): boolean => {
    rmSync(out, { force: true });
    git(...args, `--output=${out}`);
    return existsSync(out);
  };
  try {
    git('init');
    git('-c', 'user.name=a', '-c', 'user.email=a@example.org', 'commit', '--allow-empty', '-m', 'a');
    const [{ commands = {} } = {}] = [byName(READ_ONLY).get('git') ?? []].flat();
    const calls = [...byName(commands)].flatMap(([verb, usages]) =>
      [usages].flat().flatMap(({ short = '', long = '' }) => {
        const letters = short.match(/[A-Za-z]/g) ?? [];
        const valued = short.match(/[A-Za-z](?=:(?!:))/g) ?? [];
        const bundles = ['', ...letters].flatMap((first) => valued.map((last) => `-${first}${last}`));
        const names = (long.match(/[\w-]+(?=:(?!:))/g) ?? []).map((name) => `--${name}`);
        return [...bundles, ...names].map((option) => [verb, option]);
      }),
    );
    const passed = calls.filter((args) => !readOnlyMismatch([...['git', ...args].map(known), unknown('$x')], false));
    expect(passed.length).toBeGreaterThan(50);
    expect(passed.filter(writes)).toEqual([]);
    expect(writes(['log'])).toBe(true);
  } finally {
    rmSync(cwd, { recursive: true });
  }
}, 300_000);
