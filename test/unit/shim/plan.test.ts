import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { readBareCommand } from '../../../src/shell/bare-command.ts';
import { known } from '../../../src/shell/word.ts';
import { readSsh } from '../../../src/ssh/argv/ssh.ts';
import { firstHop, planShim, readBastion } from '../../../src/shim/plan.ts';
import { ROOT } from '../../support/paths.ts';

function relayed(args: readonly string[]) {
  const plan = planShim(args);
  if (plan.kind !== 'relayed') throw new Error(JSON.stringify(plan));
  return plan;
}

/** What the bastion makes of the command that it is sent, under a policy that allows no extra option. */
function received(args: readonly string[]) {
  const words = readBareCommand(relayed(args).command ?? '') ?? [];
  const { invocations, refusals } = readSsh(words.slice(1), { allow: [], deny: [] });
  expect(refusals).toEqual([]);
  return invocations[0]?.remotes;
}

test.each([
  ['app uptime', '-T', 'ssh -- app uptime'],
  ['app', '-t', 'ssh -t -- app'],
  ['-T app', '-T', 'ssh -- app'],
  ['-vttp22 u@app ls -l', '-v -tt', "ssh -tt -l u -p 22 -- app 'ls -l'"],
  ['app -i k -n -l u -- -x', '-i k -n -T', 'ssh -n -l u -- app -x'],
  ['-- app -L 1', '-T', "ssh -- app '-L 1'"],
  ['-l a b@app -l c id', '-T', 'ssh -l a -- app id'],
  ['-oUSER="u" -oport=2 -oRequestTTY=force app id', '-tt', 'ssh -tt -l u -p 2 -- app id'],
  ['ssh://u@app:2 id', '-T', 'ssh -l u -p 2 -- app id'],
  ['-oSessionType=subsystem app sftp', '-T', 'ssh -s -- app sftp'],
  ['-x -a -oForwardAgent=no -e ^ app id', '-x -a -o ForwardAgent=no -e ^ -T', 'ssh -- app id'],
  ['-F c -oControlPath=%C -oConnectTimeout=3 app id', '-F c -o ControlPath=%C -o ConnectTimeout=3 -T', 'ssh -- app id'],
  ['-t app id', '-t', 'ssh -t -- app id'],
  ['-b 10.0.0.1 -B eth0 -oStdinNull=yes app id', '-b 10.0.0.1 -B eth0 -o StdinNull=yes -T', 'ssh -n -- app id'],
  ['-f app id', '-f -T', 'ssh -n -- app id'],
  ['-MNf -S s u@app', '-M -f -S s -N', undefined],
  ['-O stop -S s -p 2 app', '-O stop -S s -N', undefined],
])('%s', (args, options, command) => {
  expect(relayed(args.split(' '))).toEqual({ kind: 'relayed', options: options.split(' '), command });
});

test.each([
  '-V',
  '-Q cipher',
  '-o ControlPersist',
  '-G -o SendEnv=GIT_PROTOCOL u@app',
  'app -G',
  '-V app',
  '-Q mac app',
])('%s is answered locally', (args) => {
  expect(planShim(args.split(' '))).toEqual({ kind: 'local' });
});

test.each([
  ...['-Jx', '-L1:x:1', '-R1:x:1', '-D1', '-Wx:1', '-w0', '-A', '-X', '-Y', '-K', '-g', '-oProxyJump=x'],
  ...['-oproxycommand true', '-oHostName=x', '-oRemoteCommand=id', '-oForwardAgent=yes', '-o LocalForward 1 x:1'],
  ...['-oTunnel=yes', '-oForwardX11=yes', '-oNewOption=1', '-z'],
])('%s is refused on either side of the host', (option) => {
  const refused = { kind: 'refused', reasons: [{ code: 'ssh-option-denied' }] };
  expect(planShim([option, 'app', 'id'])).toMatchObject(refused);
  expect(planShim(['app', option, 'id'])).toMatchObject(refused);
});

test.each(['-P -G app', '-i -- app -G', '-oHost"name"x app', '-p x app', '-s app', 'a;b id', '-l'])(
  '%s cannot be read',
  (args) => {
    expect(planShim(args.split(' '))).toMatchObject({ kind: 'refused', reasons: [{ code: 'ssh-syntax' }] });
  },
);

test('a refusal says why, and where the option belongs', () => {
  expect(planShim(['-L1:x:1', 'app'])).toEqual({
    kind: 'refused',
    reasons: [
      {
        code: 'ssh-option-denied',
        message: 'not possible through a bastion: -L opens or widens a forwarding',
        try: expect.stringContaining("the bastion's Host block") as string,
      },
    ],
  });
  expect(planShim(['-P', 'app'])).toMatchObject({
    reasons: [{ message: expect.stringContaining('which word') as string }],
  });
});

test('a key is found after blanks and before them, and only there', () => {
  expect(relayed(['-o', ' \tConnectTimeout 3', 'app', 'id']).options).toEqual(['-o', ' \tConnectTimeout 3', '-T']);
  expect(relayed(['-o', 'IdentityFile', 'app', 'id']).options).toEqual(['-o', 'IdentityFile', '-T']);
  expect(planShim(['-o', '"ProxyCommand" BatchMode', 'app'])).toMatchObject({ reasons: [{ code: 'ssh-syntax' }] });
});

test('without a command the first hop ends at the host', () => {
  expect(firstHop(relayed(['-N', 'app']), { host: 'gate' })).toEqual(['-N', '--', 'gate']);
});

test('the bastion reads exactly the text that ssh would have sent', () => {
  const unit = fc.constantFrom(...Array.from('\'"\\$`!*?~#&|;<>(){},[]= \t\r\n-aé\u{1f600}'));
  const words = fc.array(fc.string({ unit, minLength: 1 }), { minLength: 1, maxLength: 4 });
  const holds = fc.property(words, (command) => {
    expect(received(['--', 'app', ...command])).toEqual([{ kind: 'command', words: [known(command.join(' '))] }]);
  });
  fc.assert(holds, { seed: 1, numRuns: 1000 });
});

test('every recorded command of a real client arrives as it did directly', () => {
  const lines = readFileSync(join(ROOT, 'test/cases/client-requests.jsonl'), 'utf8').trim().split('\n');
  const cases = lines.map((line) => JSON.parse(line) as { ssh_argv?: string[]; request: string; command: string });
  const commands = cases.filter(({ ssh_argv, request }) => ssh_argv && request === 'exec');
  expect(commands.length).toBeGreaterThan(50);
  for (const { ssh_argv = [], command } of commands) {
    expect(received(ssh_argv), ssh_argv.join(' ')).toEqual([{ kind: 'command', words: [known(command)] }]);
  }
});

test.each([
  ['Gate', '-- Gate'],
  ['a@b@gate.example:2222', '-l a@b -p 2222 -- gate.example'],
  ['gate:65535', '-p 65535 -- gate'],
  ['[::1]:22', '-p 22 -- ::1'],
])('the bastion %s', (text, login) => {
  const bastion = readBastion(text);
  expect(bastion && firstHop(relayed(['app', 'id']), bastion)).toEqual(['-T', ...login.split(' '), 'ssh -- app id']);
});

test.each(['-oX=y', 'a b', 'gate:0', 'gate:65536', 'gate:', '@gate', '::1', 'gate\n'])('%j is no bastion', (text) => {
  expect(readBastion(text)).toBeUndefined();
});
