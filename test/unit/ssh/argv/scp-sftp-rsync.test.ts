import { expect, test } from 'vitest';
import { piecesOf, type Hole, type Piece } from '../../../../src/shell/word.ts';
import { checkSftpScript } from '../../../../src/ssh/argv/sftp.ts';
import { read, readArgv, rows, summary } from './calls.ts';

test.each(rows`
  scp f h:/up/ => h write /up/f
  scp f h:/up => h write /up, write /up/f
  scp f h: => h write f
  scp ~/f ./dist/*.js h:/tmp/ => h write /tmp/f, write /tmp/*.js
  scp "./$name" h:/tmp/ => h write /tmp/$name
  scp -rp -l 100 -P 1 -P 2 a@h:/etc :copy => a@h:2,1 read -r /etc
  scp 'h:/log/*.log' h:/log/*.gz . => h read /log/*.log + read /log/*.gz
  scp 'h:/log/{a,../b}' . => h transfer
  scp a:f b:/d/ => a read f | b write /d/f
  scp -P 1 -o Port=3 f scp://u@h:2//d/ => u@h:3,2,1 write /d/f
  scp ./a:b ssh://h/x/ => ssh write //h/x/a:b
  scp f 'u@[::1]:/d/' => u@::1 write /d/f
  scp a h:/x ./none* => h transfer
  scp a b => nothing
  scp -t a:b => nothing
  scp f 'h:/a (1)/' => h write /a (1)/f
  scp -O 'h:/log/*.log' . => h read /log/*.log
  scp -O f 'h:/x; ssh y' => h transfer + $ scp -t /x; ssh y
  scp -O "h:/x/$f" . => h transfer + $ scp -f /x/$f
  scp -R a:f u@b:/d => a read f + $ scp f u@b:/d
  scp -R a:f ./l b:/d/ => a read f + $ scp f b:/d/ | b write /d/l
  scp => nothing
  scp h:f => h
  scp -f a:b c => nothing
  scp -- -f h:/d/ => h write /d/-f
  scp - a-b h:/d/ => h write /d/-, write /d/a-b
  scp a b h:/d => h write /d/a, write /d/b
  scp -r . h:/d => h write -r /d
  scp -r a/b/ h:/d => h write -r /d
  scp -r ~ h:/d/ => h write -r /d/~
  scp f h:. => h write f
  scp h: . => h read .
  scp f 'h:/d/[ab]' => h transfer
  scp 'a:[x]' b:/d/ => a transfer | b write /d/[x]
  scp 'a:/x/*.gz' b:/d/ => a read /x/*.gz | b write /d/*.gz
  scp ana@host.example:f 'bob@[db.example]:/d/' => ana@host.example read f | bob@db.example write /d/f
  scp f scp://h/a+b/ => h write a b/f
  scp f scp://h => h write f
  scp ":$x" h:/d/ => h write /d/:$x
  scp -O 'h:;x' . => h transfer + $ scp -f ;x
  scp -O h:/é . => h read /é
  scp -R a:f . => a read f
  scp -R -3 a:f b:/d/ => a read f | b write /d/f
  scp -3 -R -p a:f b:/d/ => a read f + $ scp f b:/d/
  scp -R a: '[::1]:/d' => a read . + $ scp . [::1]:/d
  scp -R 'a:f;x' scp://b:2/d => a transfer + $ scp -P 2 f;x b:d
  scp f 'a@b]@h:c' => ssh-syntax
  scp f 'a]b:c' => ssh-syntax
  scp f "scp://h/$x" => ssh-unknown-word
  scp -R a:f b:x* => ssh-unknown-word
  scp -R -P 2 a:f b: => carrier-denied
  scp -S prog f h: => carrier-denied
  scp -D prog f h: => carrier-denied
  scp -Z f h: => carrier-denied
  scp -o SessionType=subsystem f h: => carrier-denied
  scp -rJ x f h: => ssh-option-denied
  scp -A f h: => ssh-option-denied
  scp f -Fx h: => ssh-syntax
  scp f 'a[b]:c' => ssh-syntax
  scp * h: => ssh-unknown-word
  scp f a*.txt h: => ssh-unknown-word
  scp f ./$x h: => ssh-unknown-word
  scp f :$x h: => ssh-unknown-word
  scp f "$d" => ssh-unknown-word

  sftp -P 2 -R 4 u@h => u@h:2 transfer
  sftp -b - h:/dir => h transfer
  sftp sftp://u@h:2/dir => u@h:2 transfer
  sftp -s '/bin/ssh x' h => h transfer + $ /bin/ssh x
  sftp -s other h => h transfer + subsystem other
  sftp => nothing
  sftp -s sftp h => h transfer
  sftp -b - -b file h => carrier-denied
  sftp -s "$x" h => ssh-unknown-word
  sftp -b file h => carrier-denied
  sftp -D prog => carrier-denied
  sftp -F x h => ssh-option-denied
  sftp "h$x" => ssh-unknown-word

  rsync -a src/ dst/ => nothing
  RSYNC_RSH='ssh -A' rsync -a src/ dst/ => nothing
  rsync --server -logDtpre.iLsfxCIvu . a:b => nothing
  rsync rsync://mirror/m/ . => nothing
  rsync -a --exclude="$x" --exclude=*.o --no-perms ./a/ h:/b/ => h write -r /b/
  rsync --exclude -e f h:/b/ => h write /b/f
  rsync -a --delete a h:/b/ => h write -r /b/a, delete -r /b/a
  rsync --delete h:/a :/b . => h read /a, read /b
  rsync --remove-source-files h:/a . => h read /a, delete /a
  rsync h:/a => h read /a
  rsync --backup-dir=/x h:/a . => h read /a
  rsync --backup-dir=/x a h:/b/ => h transfer
  rsync -M--log-file=/x h:/a . => h transfer
  rsync f -e='ssh -p 2 -l "a"' b@h:/d/ => a,b@h:2 write /d/f
  RSYNC_RSH='ssh -p 2' rsync f h:/d/ => h:2 write /d/f
  rsync -e 'ssh -p 2' -e ssh f h:/d/ => h write /d/f
  rsync -e ssh f h::m => h transfer
  rsync f 'h:/a b/' => h write /a b/f
  rsync --rsync-path='sudo rsync' f h:/d/ => h write /d/f + $ sudo rsync --server . /d/
  rsync --rsync-path=x 'h:a;b' . => h transfer + $ x --server --sender . a\;b
  rsync --old-args 'h:/a/*' . => h read /a/*
  rsync --old-args f 'h:a;b' => h transfer + $ rsync --server . a;b
  RSYNC_OLD_ARGS=1 rsync f 'h:a;b' => h transfer + $ rsync --server . a;b
  rsync --include=*.c f h:/d/ => h write /d/f
  rsync h:/a h:/b => h read /a
  rsync a:/x b:/y . => a read /x, read /y | b
  rsync h:/a ./l :/b . => h read /a, read /b
  rsync h:/a ":/$b" . => h read /a, read /$b
  rsync f h:/d/ ./x* => h transfer
  rsync ./x* h:/d/ => h write /d/x*
  rsync --remove-source-files f h:/d/ => h write /d/f
  rsync f h::m => nothing
  RSYNC_RSH='ssh -A' rsync f h::m => nothing
  rsync h::m h:/a . => h transfer
  rsync --rsh=ssh f RSYNC://u@h:873/m => u@h transfer
  rsync -e ssh rsync://h . => h transfer
  rsync -e ssh "rsync://h/$m" . => h transfer
  rsync ./rsync://h/m d => nothing
  rsync -e ssh ./rsync://h/m d => nothing
  rsync a b h:/d/ => h write /d/a, write /d/b
  rsync a ./x* h:/d/ => h write /d/a, write /d/x*
  rsync f h:/d/ ./--exclude=* => h transfer
  rsync h:a 'h:[b]' . => h transfer
  rsync -e 'ssh -o "User=a""b"' f h: => ssh-syntax
  rsync -- rsync://h/$m . => ssh-unknown-word
  rsync -- h:a :$b . => ssh-unknown-word
  rsync --rsh '  ssh  -p 2 ' f h:/d/ => h:2 write /d/f
  rsync -e "ssh -o 'User a' -o User=b''" f h:/d/ => a,b@h write /d/f
  rsync -e 'ssh -o "User=""a"""' f h:/d/ => a@h write /d/f
  rsync -e'ssh -o User=a' f h:/d/ => a@h write /d/f
  RSYNC_RSH='ssh -A' rsync -e /usr/bin/ssh f h:/d/ => h write /d/f
  RSYNC_RSH= rsync f h:/d/ => h write /d/f
  rsync --rsync-path=a --rsync-path=b --exclude='x y' --bwlimit=1 f h: => h write f + $ b --server . .
  rsync --rsync-path=x 'h:é/*' "h:/$f" . => h transfer + $ x --server --sender . é/* /$f
  rsync --old-args h:a 'h:b;c' . => h transfer + $ rsync --server --sender . a b;c
  rsync --suffix=';x' f h:/d/ => h write /d/f
  RSYNC_OLD_ARGS=0 rsync f 'h:a;b/' => h write a;b/f
  rsync --rsh==ssh f h: => carrier-denied
  rsync -e /usr/bin/rsh f h: => carrier-denied
  rsync -e '' f h: => carrier-denied
  rsync -e "ssh ''" f h: => carrier-denied
  rsync -e 'ssh -A' -e ssh f h: => ssh-option-denied
  rsync :a d => ssh-syntax
  rsync h:a :$b . => ssh-unknown-word
  rsync "rsync://$h/m" . => ssh-unknown-word
  rsync rsync://h/$m . => ssh-unknown-word
  rsync --bwlimit=* f h: => ssh-unknown-word
  rsync a--exclude=* h: => ssh-unknown-word
  rsync --rsync-path="$x" f h: => ssh-unknown-word
  rsync --old-args --old-args --suffix=';x' f h: => carrier-denied
  rsync --rsync-path=-oProxyCommand=x f h: => carrier-denied
  rsync -e 'ssh other' f h: => carrier-denied
  rsync -e 'ssh --' f h: => carrier-denied
  rsync -e 'ssh -s' f h: => carrier-denied
  rsync -e ./ssh f h: => carrier-denied
  rsync -e =ssh f h: => carrier-denied
  rsync --rs=x f h: => carrier-denied
  HOME=. rsync f h: => carrier-denied
  RSYNC_CONNECT_PROG=x rsync f h::m => carrier-denied
  rsync -ave 'ssh -F x' f h: => ssh-option-denied
  RSYNC_RSH='ssh -J x' rsync f h: => ssh-option-denied
  rsync -e 'ssh -l' f h: => ssh-syntax
  rsync -e 'ssh "' f h: => ssh-syntax
  rsync -e "$e" f h: => ssh-unknown-word
  rsync -a "$src" dst/ => ssh-unknown-word
  rsync --exclude=$x f h: => ssh-unknown-word
`)('%s', (command, expected) => {
  expect(summary(command)).toBe(expected);
});

const glob = (text: string): Hole => ({ fill: 'glob', text });
const home = (text: string): Hole => ({ fill: 'home', text });

test.each<[string, Piece[]]>([
  ["'h:~/a/*?.log' .", [home('~'), '/a/', glob('*?'), '.log']],
  ["'h:~ana/a' .", [home('~ana'), '/a']],
  ["'h:/a/~b' .", ['/a/~b']],
  ['"h:/$x~b" .', ['/', { fill: 'value', text: '$x' }, '~b']],
  ["'a:/x/*.gz' b:/d/", ['/x/', glob('*'), '.gz']],
  ['~ h:/d/', ['/d/', { fill: 'value', text: '~' }]],
  ['./a"$HOME" h:/d/', ['/d/', { fill: 'value', text: './a$HOME' }]],
  ['./*.c h:/d/', ['/d/', glob('*'), '.c']],
])('in scp %s, what the far side expands is a hole', (files, pieces) => {
  const [remote] = read(`scp ${files}`).invocations[0]?.remotes ?? [];
  expect(remote?.kind === 'transfer' && remote.paths?.map(({ path }) => piecesOf(path))).toEqual([pieces]);
});

test('a path longer than PATH_MAX counts as not shown', () => {
  expect(summary(`scp h:${'a'.repeat(4096)} .`)).toMatch(/^h read a/);
  expect(summary(`scp h:${'a'.repeat(4097)} .`)).toBe('h transfer');
});

test("a carrier's connection reads no input of the caller's, and has only the options that reach ssh", () => {
  const reading = (text: string) => read(text).invocations.map(({ stdin, options }) => ({ stdin, options }));
  expect(reading('scp -pq f h:')).toEqual([{ stdin: 'carrier', options: [{ name: '-q' }] }]);
  for (const text of ['rsync -q f h:', 'git clone -q h:r']) {
    expect(reading(text)).toEqual([{ stdin: 'carrier', options: [] }]);
  }
});

test('the number of destinations is bounded', () => {
  const refusals = (...args: string[]) => readArgv(['scp', ...args]).refusals;
  const tooMany = (message: string) => [{ code: 'limit-exceeded', message }];
  const files = Array.from({ length: 65 }, (_, index) => `h${index}:f`);
  const onOneHost = files.map(() => 'a:f');
  expect(refusals(...files, '.')).toEqual(tooMany('one command may name 64 destinations at most'));
  expect(refusals(...files.slice(1), '.')).toEqual([]);
  expect(refusals('-R', ...onOneHost, 'b:')).toEqual(tooMany('scp -R may name 64 remote sources at most'));
  expect(refusals('-R', ...onOneHost.slice(1), 'local', 'b:')).toEqual([]);
  expect(refusals('-R', ...onOneHost, '.')).toEqual([]);
  expect(refusals(...onOneHost, 'b:')).toEqual([]);
});

test('an sftp script may not start a local shell', () => {
  expect(read('sftp h').stdinIsSftpScript).toBe(true);
  expect(checkSftpScript('#note\n\ncd /a\n-rm b!\n@PUT c\nlls -l\nbye\n')).toBeUndefined();
  for (const line of ['!ssh x', ' -@!ssh x', '\r!x', 'lls ;ssh x', '"lls" ;x', 'lls $(x) a', 'x#', 'other']) {
    const message = `the sftp command "${line}" could start a local shell`;
    expect(checkSftpScript(`ls\n${line}\n`)).toEqual({ code: 'carrier-denied', message });
  }
});
