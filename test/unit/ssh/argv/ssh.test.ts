import { expect, test } from 'vitest';
import { known, unknown } from '../../../../src/shell/word.ts';
import { readCall } from '../../../../src/ssh/argv/call.ts';
import { caseLines, codes, NO_POLICY, read, readArgv, rows, summary } from './calls.ts';

test.each(rows`
  ssh h => h login
  ssh h '' => h login
  /opt/bin/slogin APP.Example uptime => app.example $ uptime
  ssh a@b@h grep -F x => a@b@h $ grep -F x
  ssh -l a b@h -o User=c -p 022 -oPort=+23 true => a,b,c@h:22,23 $ true
  ssh -p1 'ssh://%64eploy@[h.]:2/' -p3 => deploy@h:1,2,3 login
  ssh -- h -p 2 true => h $ -p 2 true
  ssh h -T -- -- x => h $ -- x
  ssh h - -F x => h $ - -F x
  ssh h '' -F x => h $  -F x
  ssh 2001:DB8:0::1 => 2001:db8::1 login
  ssh 192.0.2.1 => 192.0.2.1 login
  ssh '-o ConnectTimeout=30' -o 'User = "a" ' -o 'SendEnv=LANG LC_*' h => a@h login
  ssh -s h sftp => h subsystem sftp
  ssh -o SessionType=Subsystem h a b => h subsystem a b
  ssh -N h x => h
  ssh -G h => h
  ssh -V => nothing
  ssh -Q cipher => nothing
  ssh h echo "$x" $y => h $ echo $x $y
  ssh h "echo $x" => h $ echo $x
  ssh h -- "$x" => h $ $x
  LC_ALL=C SSH_HOST=x SSH_AUTH_SOCK= ssh h => h login
  ssh h -- ./a* => h $ ./a*
  ssh h '' '' => h $
  ssh -V h x => h
  ssh -Q cipher h => h
  ssh -o SessionType=none h x => h
  ssh -s -o SessionType=subsystem h sftp => h subsystem sftp
  ssh -p 65535 -p 1 h => h:65535,1 login
  ssh ssh://host.example:/ => host.example login
  ssh 'ssh://[host.example]:22' => host.example:22 login
  ssh 10.200.0.255 => 10.200.0.255 login
  ssh 1e100.net => 1e100.net login
  ssh 1.2.3.a4 => 1.2.3.a4 login
  ssh 1.2.3.4a => 1.2.3.4a login
  ssh 1.a0x1 => 1.a0x1 login
  ssh ::1 => ::1 login
  ssh fe80::a:b => fe80::a:b login
  ssh ::a:b:c => ::a:b:c login
  ssh -o User=Ana -o 'User  b' -o 'User =  c  ' -o 'User="d"' h => Ana,b,c,d@h login
  ssh -o 'SendEnv=LANG  LC_*' -o 'SendEnv="LANG"' h => h login
  ssh -o RemoteCommand=None -o ForwardAgent=False -o ControlPath=none h => h login
  MY_SHELL=x SHELLOPTS=x OLD_X=x LD=x ssh h => h login
  LD_PRELOAD=x ssh -V => nothing

  ssh h -qoHostname=x => ssh-option-denied
  ssh -o 'ProxyCommand nc %h %p' h => ssh-option-denied
  ssh -o 'RemoteCommand="none"' h => ssh-option-denied
  ssh -o 'SendEnv=LANG *' h => ssh-option-denied
  ssh -o SendEnv=lang h => ssh-option-denied
  ssh -o Nonsense=1 h => ssh-option-denied
  ssh --help h => ssh-option-denied
  ssh -E log -V => ssh-option-denied
  ssh -o ForwardAgent=off h => ssh-option-denied
  ssh -o 'SendEnv="LANG LC_*"' h => ssh-option-denied
  ssh -i "$HOME/$key" h => ssh-option-denied
  ssh -S "/tmp/$name" h => ssh-option-denied
  ssh -o "identityfile=/keys/$name" h => ssh-option-denied
  LD_PRELOAD=x ssh h => ssh-option-denied
  SSH_AUTH_SOCK=$x ssh h => ssh-option-denied
  HOSTALIASES=f scp f h: => ssh-option-denied

  ssh => ssh-syntax
  ssh h -p => ssh-syntax
  ssh -o 'Host"name"x' h => ssh-syntax
  ssh -o =Hostname=x h => ssh-syntax
  ssh -o 'LogLevel=a b' h => ssh-syntax
  ssh -o BatchMode h => ssh-syntax
  ssh -o RequestTTY=maybe h => ssh-syntax
  ssh -c -- h -p 2 => ssh-syntax
  ssh -N -o SessionType=default h x => ssh-syntax
  ssh -s h => ssh-syntax
  ssh -p ssh h => ssh-syntax
  ssh -p 65536 h => ssh-syntax
  ssh -l=a h => ssh-syntax
  ssh -l ~ h => ssh-syntax
  ssh @h => ssh-syntax
  ssh 'web-*' => ssh-syntax
  ssh h:22 => ssh-syntax
  ssh 192.0.2.010 => ssh-syntax
  ssh 0xc0000201 => ssh-syntax
  ssh ssh://192.0.513. => ssh-syntax
  ssh ::ffff:c000:201 => ssh-syntax
  ssh -p 0 h => ssh-syntax
  ssh -p 0x16 h => ssh-syntax
  ssh -p 2e1 h => ssh-syntax
  ssh -p ' 22' h => ssh-syntax
  ssh -l 'a b' h => ssh-syntax
  ssh -o 'User="' h => ssh-syntax
  ssh -o 'User="ab' h => ssh-syntax
  ssh -o 'User=ab"' h => ssh-syntax
  ssh -o 'LogLevel==quiet' h => ssh-syntax
  ssh -o 'LogLevel=%h' h => ssh-syntax
  ssh -o StdinNull=maybe h => ssh-syntax
  ssh -o SessionType=maybe h => ssh-syntax
  ssh -s h '' => ssh-syntax
  ssh .h => ssh-syntax
  ssh 192.0.2.256 => ssh-syntax
  ssh 192.0.2.1.1 => ssh-syntax
  ssh 192.0.2 => ssh-syntax
  ssh 192.0.2.0x1 => ssh-syntax
  ssh 3221225985 => ssh-syntax
  ssh ::c000:201 => ssh-syntax
  ssh ::ffff:192.0.2.1 => ssh-syntax
  ssh 1::192.0.2.1 => ssh-syntax
  ssh '::1]/a' => ssh-syntax
  ssh fe80::1%eth0 => ssh-syntax
  ssh ssh://a/b@h => ssh-syntax
  ssh ssh://h/path => ssh-syntax
  ssh ssh://a+b@h => ssh-syntax
  ssh ssh://a@b@h => ssh-syntax

  ssh "$h" => ssh-unknown-word
  ssh "app$x" => ssh-unknown-word
  ssh -p "$p" h => ssh-unknown-word
  ssh -o "ConnectTimeout=$t" h => ssh-unknown-word
  ssh h "$c" => ssh-unknown-word
  ssh h /none* -Fx => ssh-unknown-word
  ssh -i "$key" h => ssh-unknown-word
  ssh -i/keys/$key h => ssh-unknown-word
  ssh -c "a/$x" h => ssh-unknown-word
  ssh -o "User=a/$x" h => ssh-unknown-word
  ssh -o "XControlPath=a/$x" h => ssh-unknown-word
  ssh -s h "a$x" => ssh-unknown-word

  autossh -M 0 -f h true => h $ true
  autossh -M0 h -- tail -f log => h $ tail -f log
  autossh -M 0 h env -M0 x => h $ env x
  AUTOSSH_PORT=0 autossh h => h login
  autossh -M 0 h tail -n 1 file => h $ tail -n 1 file
  autossh -M 0 h 'tail -f log' => h $ tail -f log
  autossh -M 0 -- h -M 2000 => h $ -M 2000
  autossh -M 0 -s h sftp => h subsystem sftp
  AUTOSSH_PORT=0 autossh -- h -f => h $ -f
  autossh -M 0 h -M => carrier-denied
  autossh -M2000 h => carrier-denied
  autossh -M -M -M 0 h => carrier-denied
  autossh -M 0 h ls -lf => carrier-denied
  autossh -V => nothing
  autossh h => carrier-denied
  autossh -M 0 h x -M 2000 => carrier-denied
  autossh -M 0 h tail -f log => carrier-denied
  AUTOSSH_PORT=2000 autossh -M 0 h => carrier-denied
  AUTOSSH_PATH=x autossh -M 0 h => ssh-option-denied
  autossh -M 0 -J x h => ssh-option-denied
  mosh h => carrier-denied
`)('%s', (command, expected) => {
  expect(summary(command)).toBe(expected);
});

test('other programs are not read', () => {
  for (const program of [known('ssh-add'), known('constructor'), known('sshpass'), unknown('$x')]) {
    expect(readCall({ words: [program], env: new Map() }, NO_POLICY)).toBeUndefined();
  }
});

test('a refusal shows the command without the option, beside the hop', () => {
  const { invocations, refusals } = read('ssh -qo ProxyCommand=nc db -A -- -x');
  expect(invocations.map(({ host }) => host)).toEqual(['db']);
  expect(refusals[0]).toEqual({
    code: 'ssh-option-denied',
    message: "-o ProxyCommand runs a program of the caller's choosing",
    try: 'ssh -q db -- -x',
  });
  expect(refusals).toHaveLength(2);
});

test('only ASCII letters fold', () => {
  expect(codes(readArgv(['ssh', '-o', '\u212AeepAlive=no', 'h']))).toEqual(['ssh-syntax']);
  expect(codes(readArgv(['ssh', '\u212A.example']))).toEqual(['ssh-syntax']);
});

test('with -P no host is claimed', () => {
  expect(read('ssh -P a b true').invocations).toEqual([]);
});

test('the number of refusals is bounded', () => {
  const options = Array.from({ length: 100 }, (_, index) => `-oKey${index}=1`);
  expect(readArgv(['ssh', ...options, 'h']).refusals).toHaveLength(8);
});

test.each([
  ['', 'inherited'],
  ['-n', 'none'],
  ['-f', 'none'],
  ['-o StdinNull=true', 'none'],
  ['-o StdinNull=no -o StdinNull=yes', 'inherited'],
  ['-o StdinNull=no -n', 'none'],
  ['-o ForkAfterAuthentication=yes', 'inherited'],
])('with %j stdin is %s', (options, stdin) => {
  expect(read(`ssh ${options} h sh`).invocations[0]?.stdin).toBe(stdin);
});

test.each([
  ['', 'auto'],
  ['-t', 'yes'],
  ['-tt', 'force'],
  ['-t -T', 'no'],
  ['-t -N', 'no'],
  ['-T -t', 'yes'],
  ['-o RequestTTY=auto', 'auto'],
  ['-o RequestTTY=no -o RequestTTY=force', 'no'],
  ['-o RequestTTY=force', 'force'],
  ['-o RequestTTY=yes -t', 'force'],
  ['-t -o RequestTTY=no', 'yes'],
])('with %j the terminal is %s', (options, tty) => {
  expect(read(`ssh ${options} h sh`).invocations[0]?.tty).toBe(tty);
});

test.each(['-O check', '-W a:1'])('with %s no session is opened', (option) => {
  const policy = { allow: [{ name: '-O' }, { name: '-W' }], deny: [] };
  expect(summary(`ssh ${option} h id`, policy)).toBe('h');
});

test('accepted options are listed by their main names, with a star for what is unknown in a path', () => {
  const policy = { allow: [{ name: '-i' }, { name: 'controlpath' }], deny: [] };
  const { invocations, refusals } = read(
    `ssh -q -i "$HOME/$key" -i ~ -o '\tKeepAlive\t=\tNo\t' h -o ControlPath=/s/%C -A`,
    policy,
  );
  expect(refusals).toHaveLength(1);
  expect(invocations[0]?.options).toStrictEqual([
    { name: '-q' },
    { name: '-i', value: '$HOME/*' },
    { name: '-i', value: '~' },
    { name: 'tcpkeepalive', value: 'No' },
    { name: 'controlpath', value: '/s/%C' },
  ]);
});

test('what real clients pass to ssh is read, and refused only for a key or multiplexing', () => {
  const recorded = caseLines('client-requests.jsonl').flatMap((line) => {
    const { ssh_argv: argv } = JSON.parse(line) as { ssh_argv?: string[] | null };
    return argv ? [argv] : [];
  });
  expect(recorded.length).toBeGreaterThan(50);
  for (const argv of recorded) {
    const reading = readArgv(['ssh', ...argv]);
    const risky = argv.some((word) => word === '-i' || word.includes('ControlMaster=auto'));
    expect([...new Set(codes(reading))], argv.join(' ')).toEqual(risky ? ['ssh-option-denied'] : []);
    expect(reading.invocations).toMatchObject([{ host: 'app.example', users: ['deploy'] }]);
  }
});
