/* Holds the listing of edits to what real shells and seds leave in a folder. */
import { spawnSync } from 'node:child_process';
import { mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join, relative, resolve } from 'node:path';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { showFilePath, type FileUse } from '../../../src/model/file-use.ts';
import { unprovenSedPart } from '../../../src/shell/sed.ts';
import { known, showWords } from '../../../src/shell/word.ts';
import { usesOf } from '../../support/file-uses.ts';
import { tempFolder } from '../../support/paths.ts';
import { tool } from '../../support/tools.ts';

const RUNS = Number(process.env.FUZZ_RUNS ?? 60);
const SEED = Number(process.env.FUZZ_SEED ?? 1);

const INPUT = 'from\nstdin';
const BEFORE = { f: 'a = 1\nb = 2\nc\n', g: 'b\na', 'd/f': 'a\n' };

const root = tempFolder();
const home = join(root, 'home');
const busybox = join(root, 'busybox');
mkdirSync(busybox);
writeFileSync(join(busybox, 'sed'), `#!/bin/sh\nexec '${tool('busybox')}' sed "$@"\n`, { mode: 0o755 });

const GNU = '/usr/bin:/bin';
const BUSYBOX = `${busybox}:${GNU}`;

function run(program: string, args: readonly string[], path: string, input: string): string | undefined {
  const env = { HOME: home, PATH: path };
  const { status, stdout } = spawnSync(program, args, { cwd: home, env, input, encoding: 'utf8', timeout: 5000 });
  return status === 0 ? stdout : undefined;
}

function reset(): void {
  rmSync(home, { recursive: true, force: true });
  mkdirSync(join(home, 'd'), { recursive: true });
  for (const [name, text] of Object.entries(BEFORE)) writeFileSync(join(home, name), text);
}

function files(): Record<string, string | undefined> {
  const names = readdirSync(home, { recursive: true, encoding: 'utf8' });
  const regular = names.filter((name) => statSync(join(home, name)).isFile());
  return Object.fromEntries(regular.map((name) => [name, readFileSync(join(home, name), 'utf8')]));
}

/** The content of each edited file after the listed edits. Undefined where it is not known. */
function foreseen(uses: readonly FileUse[], path: string): Map<string, string | undefined> {
  const all = new Map<string, string | undefined>();
  const old = new Map(Object.entries(BEFORE));
  for (const use of uses) {
    if (use.kind !== 'edit') continue;
    const name = relative(home, resolve(home, showFilePath(use.path).replace(/^~/, home)));
    const { edit, notes } = use;
    const before = all.has(name) ? all.get(name) : (old.get(name) ?? '');
    if (before === undefined || edit.kind === 'unknown' || notes.some((note) => /first|stops|fails/.test(note)))
      all.set(name, undefined);
    else if (edit.kind === 'sed') all.set(name, run('sed', edit.args, path, before));
    else {
      const text = edit.content.map((piece) => (piece === 'input' ? INPUT : piece.text)).join('');
      all.set(name, edit.appends ? before + text : text);
    }
  }
  return all;
}

/** On `local` the listing knows that the shell is bash. */
const SETUPS = [
  { shell: 'bash', path: GNU, on: 'app' },
  { shell: 'dash', path: BUSYBOX, on: 'app' },
  { shell: 'bash', path: BUSYBOX, on: 'local' },
];

function outcomes(
  command: string,
  setups = SETUPS,
): { listed: Map<string, string | undefined>; real: ReturnType<typeof files>; uses: readonly FileUse[] }[] {
  return setups.map(({ shell, path, on }) => {
    reset();
    const uses = usesOf(command, on);
    const listed = foreseen(uses, path);
    run(shell, ['-c', command], path, INPUT);
    return { listed, real: files(), uses };
  });
}

const EXACT = [
  'cat > f',
  'cat - >> g',
  "cat >f <<'EOF'\n$x \\n `a`\nEOF",
  'x="1  2"; cat <<EOF > new\n$x \\$y \\\\ \\n\nEOF',
  'cat <<-EOF | tee -a f g >/dev/null\n\ta\n\t b\n\tEOF',
  'echo a  "b  c" -n >| f',
  'echo -n a 1> f',
  "echo '- a\\.b' >> f; echo >> f",
  "printf '%s\\n' a b >> f",
  "printf -- '-%s=%d%%\\t\\\\\\n' a 1 b 2 > f",
  "printf 'a\\nb\\n' x > f; printf '%s %s' a > g",
  ': > f; > g; cat /dev/null > d/f',
  'echo a > f > g',
  'tee f | tee -a g',
  'sh -c "echo x >> f"',
  '{ echo a; echo b && cat; } > f',
  '(echo a; printf b) | cat >> g',
  'cd d && echo x >> f && echo y > ~/g && cd .. && : > f',
  'p=d/f; echo "$p" > "$p"',
  'for x in f g; do echo $x >> $x; done',
  'for x in 1 2; do echo $x; done > f',
  "sed -i 's/a/b/' f g",
  "sed -Ei 's/^(.) = (.)$/\\2 = \\1 &/' f",
  'sed -ni 2p f g',
  "sed -e '/^b/d' -e '$d' -i f g",
  "sed -i '' -e 1d f",
  "sed --in-place '/a/a new; w x' f g",
  "sed -i '1i\\\n  one\\\ntwo' f",
  "sed -i '/^b/c\\b = 3' f",
  "sed -i '$a\\\nlast' g",
  "sed -i ':x;N;$!bx;s/\\n/ /g' f",
  'sed -i l f',
  "sed -i 's/[[:alpha:][:digit:]\\/]/x/;y/ab/[]/' f",
  "echo d >> f; sed -i 's/d/e/' f; sed -i 1d f",
];

describe('an edit that agents type', () => {
  const expectExact = (results: ReturnType<typeof outcomes>): void => {
    for (const { listed, real } of results) expect({ ...BEFORE, ...Object.fromEntries(listed) }).toStrictEqual(real);
  };

  it.each(EXACT)('%j', (command) => {
    expectExact(outcomes(command));
  });

  it.each(["cat > f <<< 'a b'", "echo -ne 'a\\tb\\n' > f; echo 'a\\n' > g", "sed -zi 's/\\n/,/g' f", 'sed 1d f -i'])(
    'in bash with GNU sed: %j',
    (command) => {
      expectExact(outcomes(command, [{ shell: 'bash', path: GNU, on: 'local' }]));
    },
  );
});

const oneOf = (text: string): fc.Arbitrary<string> => fc.constantFrom(...text.split(' ¦ '));
const joined = (...parts: (string | fc.Arbitrary<string>)[]): fc.Arbitrary<string> =>
  fc.tuple(...parts.map((part) => (typeof part === 'string' ? fc.constant(part) : part))).map((all) => all.join(''));

const FILE = oneOf('f ¦ g ¦ ./f ¦ ~/g ¦ ~/d/f ¦ new');
const WORD = oneOf(`a ¦ -n ¦ -e ¦ - ¦ -- ¦ '' ¦ 'a\\nb' ¦ 'a\\.' ¦ '\\\\' ¦ "x  y" ¦ %s ¦ '%s\\n' ¦ %d ¦ 7 ¦ 'a\\'`);
const PRINTER = fc.oneof(
  joined(oneOf('echo ¦ printf ¦ env echo ¦ env printf'), ' ', WORD, ' ', WORD),
  oneOf(
    'echo a ¦ echo b ¦ cat ¦ cat - ¦ : ¦ false ¦ head -c 2 ¦ echo e >&2 ¦ exit ¦ set -e ¦ cd d ¦ cd ~ ¦ cd no ¦ exec <g',
  ),
  joined(oneOf('tee ¦ tee -a'), ' ', FILE),
  joined(
    'sed -i ',
    oneOf("1d ¦ s/a/x/ ¦ '$a z' ¦ '/a/,/c/d' ¦ '$!N;D' ¦ 1q ¦ '1h;$G' ¦ '2i y'"),
    oneOf(' f ¦  f g ¦  g f'),
  ),
);
const REDIRECTION = fc.oneof(
  joined(oneOf(' > ¦  >> ¦  >> ¦  2>'), FILE),
  oneOf(' ¦  ¦  2>&1 ¦  >/dev/null ¦  </dev/null'),
);
const { list: TEXT } = fc.letrec<{ list: string; command: string }>((tie) => ({
  command: joined(
    fc.oneof(
      { maxDepth: 2, depthIdentifier: 'text' },
      { arbitrary: PRINTER, weight: 8 },
      joined('{ ', tie('list'), '; }'),
      joined('( ', tie('list'), ' )'),
      joined('if ', tie('command'), '; then ', tie('list'), '; fi'),
      joined('for x in 1 2; do ', tie('list'), '; done'),
      tie('list').map((text) => showWords(['sh', '-c', text].map(known))),
    ),
    REDIRECTION,
  ),
  list: fc.oneof(tie('command'), joined(tie('command'), oneOf('; ¦ ; ¦  && ¦  || ¦  |'), ' ', tie('command'))),
}));

it('lists every file that a generated text changes, and foresees no other content than it gets', () => {
  let exact = 0;
  for (const command of fc.sample(joined(TEXT, '; ', TEXT), { numRuns: RUNS, seed: SEED })) {
    for (const { listed, real, uses } of outcomes(command)) {
      // A write to a file that is not located may be to any file.
      if (uses.some((use) => use.kind === 'unlocated' || use.notes.some((note) => note.includes('cd fails')))) continue;
      for (const [name, text] of Object.entries(real)) {
        if (text === new Map(Object.entries(BEFORE)).get(name)) continue;
        expect(listed.has(name), `${name} after ${command}`).toBe(true);
        if (listed.get(name) === undefined) continue;
        expect(listed.get(name), `${name} after ${command}`).toBe(text);
        exact++;
      }
    }
  }
  expect(exact).toBeGreaterThan(RUNS / 2);
});

it('passes no sed script that writes, reads or runs anything', () => {
  const piece = oneOf(
    "a ¦ i ¦ c ¦ a x ¦ 1i\\ ¦ $a\\\n ¦ \\ ¦ \\\\ ¦ \n ¦ \n ¦ \\\n ¦ ; ¦   ¦ { ¦ } ¦ :x ¦ by;:y ¦ s/a/b/ ¦ s/[/]/ ¦ / ¦ # ¦ \r ¦ ' -e '",
  );
  const harm = oneOf('w out ¦ W out ¦ e touch out ¦ s/^/touch out;/e ¦ s/a/b/w out ¦ r g ¦ R g');
  const pieces = (minLength: number, maxLength: number): fc.Arbitrary<string> =>
    fc.array(piece, { minLength, maxLength }).map((all) => all.join(''));
  const scripts = new Set(fc.sample(joined(pieces(1, 5), harm, pieces(0, 1)), { numRuns: RUNS * 20, seed: SEED }));
  let passed = 0;
  reset();
  for (const script of scripts) {
    const [use] = usesOf(`sed -i -e '${script}' f`);
    if (use?.kind !== 'edit' || use.edit.kind !== 'sed') continue;
    passed++;
    for (const path of [GNU, BUSYBOX]) {
      expect(run('sed', use.edit.args, path, 'a\n') ?? '', script).not.toContain(BEFORE.g);
      expect(files(), script).toEqual(BEFORE);
    }
  }
  expect(passed).toBeGreaterThan(RUNS);
});

it.each(['y/[/]/;a /;w f', 's/[[:alpha:][]/]/;a /w f', '/[[:alpha:][]/a ]/w f', 's,[[:alpha:],],w f,'])(
  "does not pass %j, in which BusyBox's sed finds a w",
  (script) => {
    reset();
    run('sed', ['-e', script], BUSYBOX, 'a\n');
    expect(files()).not.toEqual(BEFORE);
    const why = 'The sed script is not proven to do nothing but print.';
    expect(usesOf(`sed -i '${script}' g`)).toMatchObject([{ edit: { kind: 'unknown', why } }]);
    expect(unprovenSedPart(script)).toBe(script);
  },
);
