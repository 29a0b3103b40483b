import { describe, expect, it } from 'vitest';
import { MAX_USES } from '../../../../src/judge/file-uses/ledger.ts';
import { judge } from '../../../../src/judge/judge.ts';
import { findingsOf } from '../../../../src/judge/ruling.ts';
import { MAX_FILES, showFilePath, type FileUse } from '../../../../src/model/file-use.ts';
import { unprovenSedPart } from '../../../../src/shell/sed.ts';
import { usesOf } from '../../../support/file-uses.ts';
import { policyWith, requestFor, TARGETS } from '../../../support/verdicts.ts';

/** `f=a` writes, `f+=a` appends, `f?` is an unknown edit, `run f` a script, and `?f` or `run ?f` is unlocated. */
function short(use: FileUse): string {
  if (use.kind === 'unlocated') return `${use.role === 'script' ? 'run ' : ''}?${use.text}`;
  const path = showFilePath(use.path);
  if (use.kind === 'script') return `run ${path}`;
  const { edit } = use;
  if (edit.kind !== 'write') return edit.kind === 'sed' ? `${path}: ${edit.args.join(' ')}` : `${path}?`;
  const text = edit.content.map((piece) => (piece === 'input' ? '<input>' : piece.text)).join('');
  return `${path}${edit.appends ? '+=' : '='}${text}`;
}

const listed = (...args: Parameters<typeof usesOf>): string[] => usesOf(...args).map(short);

function table(rows: readonly (readonly string[])[]): void {
  it.each(rows)('%j', (command, ...uses) => {
    expect(listed(command)).toEqual(uses);
  });
}

function lastOf(command: string): Partial<{ notes: readonly string[]; why: string }> {
  const use = usesOf(command).at(-1);
  return use?.kind === 'edit' ? { ...use, ...use.edit } : { ...use };
}

describe('known content', () => {
  table([
    ['cat > f', 'f=<input>'],
    ['cat - >> ~/f', '~/f+=<input>'],
    ['cat > "$HOME/f"', '~/f=<input>'],
    ["cat > '~/f'", './~/f=<input>'],
    ['cp f f.bak.$(date +%F) && mkdir -p d && cat > f', 'f=<input>'],
    ['id && systemctl stop app && cat > f', 'f=<input>'],
    ['sudo tee -a f g >/dev/null 2>&1', 'f+=<input>', 'g+=<input>'],
    ['cat <<EOF | sudo tee /f\na\nEOF', '/f=a\n'],
    ["sudo sh -c 'echo x >> f'", 'f+=x\n'],
    ['echo x | timeout 5 env A=1 nohup tee f', 'f=x\n'],
    ['echo x | sudo -i tee /f', '/f=x\n'],
    ['su app -c "echo x > /f"', '/f=x\n'],
    ['[[ -d d ]] && echo -e "a\\tb" > f', 'f=a\tb\n'],
    ['ls >/dev/null 2>&1 3>&- >/dev/stderr >/dev/fd/3'],
  ]);

  it('gives the sudo words under which the file is opened', () => {
    const uses = usesOf("echo a | sudo -n -u app tee f; sudo echo a > g; sudo sh -c ': > h'");
    expect(uses).toMatchObject([{ elevation: ['sudo', '-u', 'app'] }, { elevation: [] }, { elevation: ['sudo'] }]);
  });

  it('follows a script on stdin, which is then no input', () => {
    const stdin = { kind: 'script', text: 'cd /x && echo a > f\ncat > /g\n' } as const;
    for (const command of ['', 'bash -s']) expect(listed(command, 'app', { stdin })).toEqual(['/x/f=a\n', '/g?']);
  });

  it('follows the text that a bastion sends on', () => {
    const targets = { app: { ...TARGETS.app, identityFile: '/key', knownHostsFile: '/known' } };
    const policy = policyWith({ otherwise: 'ask' }, { targets });
    const through = (command: string): string[] => {
      const request = requestFor('local', command, { destination: { kind: 'local', holdsKeys: true } });
      return findingsOf(judge(request, policy)).asking.files.map(short);
    };
    expect(through("ssh app 'cat > f'")).toEqual(['f=<input>']);
    expect(through("ssh -n app 'cat > f'")).toEqual(['f=']);
  });

  it('lists steps that are allowed, but only in a request that asks', () => {
    const policy = policyWith({ allow: ['tee f'], otherwise: 'ask' });
    const files = (command: string): string[] =>
      findingsOf(judge(requestFor('app', command), policy)).asking.files.map(short);
    expect([files('tee f'), files('tee f; reboot')]).toEqual([[], ['f=<input>']]);
  });
});

describe('unknown content', () => {
  it.each([
    ['date > f', /output of a command/],
    ['echo a 2> f', /output of a command/],
    ['echo a &> f', /output of a command/],
    ['date | tee f', /output of a command/],
    ['{ echo a; false >/dev/null && echo b; } > f', /output of a command/],
    ['set -x; { echo a; } > f 2>&1', /output of a command/],
    ['echo() { :; }; echo a > f', /output of a command/],
    ["bash -lc 'echo a' > f", /output of a command/],
    ['{ echo a >/dev/./stdout; } > g; cd /dev && true < stdin; cat > /f', /may have read the input/],
    ['tee f | head -1', /later command of the pipeline/],
    ['cat g > f', /another file/],
    ['echo "$x" > f', /worked out only/],
    ['echo -e a > f', /Shells differ/],
    ["echo 'a\\nb' > f", /Shells differ/],
    ["printf '%5s' a > f", /format of printf/],
    [`printf '${'x'.repeat(500)}%s' ${'a '.repeat(500)} > f`, /many times/],
    ['read x; cat > f', /may have read the input/],
    ['x=$(head -1); cat > f', /may have read the input/],
    ['cp -i a b; cat > f', /may have read the input/],
    ['systemctl edit --stdin a; cat > f', /may have read the input/],
    ['(echo a; exec echo b; echo c) > f', /output of a command/],
    ['env true --help > f', /output of a command/],
    [`env BASHOPTS=xpg_echo bash -c "echo 'a\\nb' > f"`, /sets BASHOPTS/],
    ["BASH_ENV=./x bash -c 'echo a > f'", /sets BASH_ENV/],
    ['sudo -S tee f', /may have read the input/],
    ['cat > f &', /what the step reads/],
    ['while true; do echo a >> f; done', /loop/],
    ['for x in a b; do echo a >> f; break; done', /loop/],
    ['g() { echo a >> f; }; g; g', /loop/],
    ['xargs sh -c "echo a >> /f"', /loop/],
    ['if a; then echo a > f; else echo b > f; fi', /which of the edits/],
    ['echo a > f; false && echo b > ./f', /which of the edits/],
    ['echo a > f; exit; echo b > ~/f', /which of the edits/],
    ['echo a > f | echo b > f', /same time/],
    ['{ echo a > f; echo b; } > f', /same time/],
    ['exec > f; echo a > f; echo b', /same time/],
    ['PATH=/tmp cat > f', /sets PATH/],
    ['set -C; echo a > f', /shell option/],
    ["bash -n -c 'echo a > f'", /shell option/],
    ['sh -c "echo {a,b} > /f"', /may not be bash/],
    ['zsh -c "> /f"', /zsh/],
    ["sudo -i echo '$HOME' > /f", /output of a command/],
    ["perl -pi -e 's/a/b/' f", /perl can run any code/],
  ])('%j', (command, why) => {
    expect(lastOf(command)).toMatchObject({ kind: 'unknown', why: expect.stringMatching(why) as unknown });
  });

  it('sees that another spelling of stdout may write the file', () => {
    expect(listed('{ echo a; echo b >/dev/./stdout; } > f')[0]).toBe('f?');
  });

  it('does not take input through a terminal for known', () => {
    expect(listed('cat > f', 'app', { pty: true })).toEqual(['f?']);
  });
});

describe('sed -i', () => {
  table([
    ["sed -i 's/a/b/' f g", 'f: -e s/a/b/', 'g: -e s/a/b/'],
    ['sed -i.bak 1d f', 'f.bak?', 'f: -e 1d'],
    ['sed -ie 1d f', 'fe?', 'f: -e 1d'],
    ["sed '-ibak/*' 1d f", '?fbak/*', 'f: -e 1d'],
    ['sed -e 1d f --in-place -E --expression=2d', 'f: -e 1d -E -e 2d'],
    ['sed -nzi p f', 'f: -n -z -e p'],
    ["sed -i '' -e 1d f", 'f: -e 1d'],
    ["sed -i '' 1d f", 'f?'],
    ["sed -i '/a/a b; w x' f", 'f: -e /a/a b; w x'],
    ['sed -i 1d /a/*.conf', '?/a/*.conf'],
    ['sed -i 1d "$f"', '?sed -i 1d $f'],
    ['sed -i "s/a/$b/" f', 'f?'],
    ['sed -i 2q f', 'f?'],
    ['sed -i = f', 'f?'],
    ["sed -i '1h;$G' f g", 'f?', 'g?'],
    ['LC_ALL=C sed -i 1d f', 'f?'],
    ['./sed -i 1d f', 'run ./sed', 'f?'],
    ['sed 1d f'],
    ...['e id', 'w x', 'W x', 'r x', 'R x', 's/a/b/e', 's/a/b/w x', 'F', 'a b\nw x', 'a b\\\\\nw x', ':x;a\\\nw x'].map(
      (script) => [`sed -i '${script}' f`, 'f?'],
    ),
    ...['-f x', '--debug -e p', '-l 5 -e l', "-e 'a\\' -e 'w x'"].map((options) => [`sed -i ${options} f`, 'f?']),
  ]);

  it('does not widen what a preset proves', () => {
    expect(unprovenSedPart('p;a b')).toBe('a b');
  });
});

describe('places', () => {
  table([
    ['cd /a && cd b/../c && : > f', '/a/c/f='],
    ['cd ~/a && cd ../.. && : > f', '~/../f='],
    ['cd /a; cd && : > f', '~/f='],
    ['a && cd /a && : > f', '/a/f='],
    ['a && cd /a || exit; : > f', '/a/f='],
    ['cd /a && grep -q x f || echo x >> f', '/a/f+=x\n'],
    ['(cd /a); cd /b | cat; cd /c & x=$(cd /d); sh -c "cd /e"; : > f', 'f='],
    ['for d in /a /b; do cd $d && : > f; done', '/a/f=', '/b/f='],
    ['cd "$x" && : > f && : > /g', '?f', '/g='],
    ...[
      'cd - &&',
      'a && cd /a;',
      'cd /a || cd /b;',
      'cd /a ||',
      '! cd /a &&',
      'if a; then cd /a; fi;',
      'while a; do cd a; done;',
      'g() { cd /a; }; cd /b; g;',
      'CDPATH=/a; cd b &&',
      'pushd /a; popd;',
      '$x;',
      'eval "$x";',
    ].map((before) => [`${before} : > f`, '?f']),
    ['while a; do : > f; cd a; done', '?f'],
    [': > "$f"; : > *.c; : > ~app/f', '?$f', '?*.c', '?~app/f'],
    ["sudo sh -c ': > ~/f'", '?~/f'],
    ['sudo -i tee f', '?f'],
    ['env -C /a tee f', '?f'],
    ['sudo -u "$u" tee /f', '?/f'],
    ['chroot /a tee /f', '?/f'],
    ["docker exec c sh -c 'echo a > /f; /x.sh'", '?/f', 'run ?/x.sh'],
    ["ssh db.example 'echo a > /f' > g", 'g?', '?/f'],
  ]);

  it('looks up only so many files', () => {
    const uses = listed(`tee f{0..${MAX_FILES}}; : > f0`);
    expect(uses.slice(MAX_FILES - 1)).toEqual([`f${MAX_FILES - 1}=<input>`, `?f${MAX_FILES}`, 'f0=']);
  });

  it('says how many uses it leaves out, and shows no part of the edits of a file', () => {
    const uses = listed(`: > g; ${'echo a >> f;'.repeat(MAX_USES + 9)}`);
    expect(uses).toEqual(['g=', ...Array<string>(MAX_USES - 1).fill('f?'), '?10 more']);
  });

  it('says so where a text is too long to follow', () => {
    expect(lastOf(`${':;'.repeat(11_000)} : > f`).why).toMatch(/too many commands/);
  });

  it('stays about as large as the text', () => {
    const command = `x=${'a'.repeat(20_000)}; ${'echo $x >> f;'.repeat(50)}`;
    expect(JSON.stringify(usesOf(command)).length).toBeLessThan(150_000);
  });
});

describe('scripts', () => {
  table([
    ...['./x', '/srv/bin/x', 'scripts/x', '~/bin/x', '/usr/local/bin/x'].map((path) => [
      `sudo ${path} a`,
      `run ${path}`,
    ]),
    ...[
      'bash x',
      'sh -e x a',
      'bash --login -o pipefail x',
      'source x',
      'source -- x',
      'bash /dev/stdin < x',
      'source /dev/stdin < x',
      '. x',
      'bash < x',
      'cat x | sudo sh',
      'timeout 5 nohup python3.12 -u x -c a &',
      'python3 - < x',
      'node x',
      'perl -w x',
      'ruby x',
      'php -f x',
      'awk -F: -f x data',
      'psql db -f x',
      'mysql -u root db < x',
    ].map((command) => [command, 'run x']),
    ['cd /a && .venv/bin/python x.py', 'run /a/.venv/bin/python', 'run /a/x.py'],
    ['node --max-old-space-size=64 x.js', 'run x.js'],
    ['{ cat x; cat y; } | sh', 'run x', 'run y'],
    ...['bash -O extglob x', 'bash --posix x', 'bash --rcfile x y'].map((command) => [command, `run ?${command}`]),
    ['"$d/x.sh"; bash "$x"', 'run ?$d/x.sh', 'run ?$x'],
    ['/usr/bin/id; deploy; python3 -m a -u x; node -e a x; awk a x < y; sh -c a x; curl a | sh'],
  ]);
});

describe('notes', () => {
  it.each([
    ['set -e; cd /a; mkdir -p b; chmod +x x; test -f x; grep -q a f; echo a; sudo cat f; ./x', []],
    ['cd /a && cp f f.bak && sed -i 1d f', []],
    ['echo a >> f; sed -i /a/d f', [/assumes that each/]],
    ['ruby -C d x.rb', [/a guess/]],
    ['g() { sh x; }', [/may not be reached/, /may run later/]],
    ['cd /a || exit 1; ./x', []],
    ['cd /a; ./x', [/If cd fails/]],
    ['cd /a; cd b && ./x', [/If cd fails/]],
    ['a=1 || ./x', [/may not be reached/]],
    ['if true; then ./x; fi', [/may not be reached/]],
    ['case a in b) : > f;; esac', [/may not be reached/]],
    ['git pull && ./x', [/could change this file first: git pull$/]],
    ['sudo cp a f; sed -i 1d f', [/could change this file first: cp a f$/]],
    ['cp x x.sh; ./x.sh', [/could change this file first: cp x x.sh$/]],
    ['cat > x; sh x', []],
    ['set -e; echo a > f; false; echo b > f', [/stops between/]],
    ['source x', [/PATH/]],
    ['. ./x; ./y', [/could change the folder/, /could change this file first/]],
  ])('%j', (command, notes) => {
    expect(lastOf(command).notes).toEqual(notes.map((note) => expect.stringMatching(note) as unknown));
  });
});

describe('an edit without which a later step can run', () => {
  it.each([
    ['false && echo a > x; sh x', true],
    ['false && echo a > x || sh /home/app/x', true],
    ['(false && echo a > x); sh x', true],
    ['mkdir d && echo a > x && chmod +x x && ./x', false],
    ['echo a > x; if a; then exit; fi; b || sh x', false],
  ])('%j', (command, isNoted) => {
    expect(usesOf(command)[0]).toMatchObject({ notes: isNoted ? ['This step may not be reached.'] : [] });
  });
});
