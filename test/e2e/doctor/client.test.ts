import { execFileSync } from 'node:child_process';
import { copyFileSync, existsSync, mkdirSync, rmSync, symlinkSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { makeKey, type TestKey } from '../../support/keys.ts';
import { start, waitUntil } from '../../support/process.ts';
import { startSshd } from '../../support/sshd.ts';
import { DoctorFixture } from './fixture.ts';

function client(type?: string): { fixture: DoctorFixture; ana: TestKey; args: string[] } {
  const fixture = new DoctorFixture();
  const ana = makeKey(fixture.path('keys'), 'ana', type);
  fixture.policy.approvers = { ana: { keys: [ana.line] } };
  fixture.policy.listen = { hostKey: 'host' };
  copyFileSync(fixture.key.file, fixture.path('home/.ssh/id_ed25519'));
  fixture.write('home/.ssh/ana.pub', ana.line);
  return { fixture, ana, args: ['--client', '--home', fixture.path('home')] };
}

function encrypt(file: string, ...format: string[]): void {
  execFileSync('ssh-keygen', ['-q', '-p', '-a', '1', '-N', 'passphrase', ...format, '-f', file]);
}

async function listening(socket: string, program: string, args: readonly string[]): Promise<void> {
  const { child } = start(program, args, { env: { SSH_AUTH_SOCK: undefined } });
  onTestFinished(() => void child.kill());
  await waitUntil(`${program} listens`, () => existsSync(socket));
}

test("the agent's own key, an approver's public one and a loop of folders are clean", async () => {
  const { fixture, args } = client();
  symlinkSync('.', fixture.path('home/.ssh/loop'));
  expect(await fixture.doctor(args, { SSH_AUTH_SOCK: fixture.path('gone') })).toMatchObject({
    status: 0,
    findings: [],
  });
});

test('an encrypted key, under any name', async () => {
  const { fixture, ana, args } = client();
  mkdirSync(fixture.path('home/.ssh/old'));
  const file = fixture.path("home/.ssh/old/ana's notes.txt");
  copyFileSync(ana.file, file);
  encrypt(file);
  await fixture.expectCured(['approver-key-in-reach'], args);
});

test.for(['rsa', 'ecdsa'])('an %s key in PEM', async (type) => {
  const { fixture, ana, args } = client(type);
  const file = fixture.path('home/.ssh/ana');
  copyFileSync(ana.file, file);
  execFileSync('ssh-keygen', ['-q', '-p', '-N', '', '-m', 'PEM', '-f', file]);
  expect((await fixture.doctor(args)).codes).toEqual(['approver-key-in-reach']);
  encrypt(file, '-m', 'PEM');
  expect((await fixture.doctor(args)).codes).toEqual(['approver-key-in-reach']);
  rmSync(`${file}.pub`);
  expect(await fixture.doctor(args)).toMatchObject({ status: 2, codes: ['file-unchecked'] });
});

test('an IdentityFile in an included config', async () => {
  const { fixture, args } = client();
  fixture.write('home/.ssh/config', 'Include conf.d/*\n');
  fixture.write('home/.ssh/conf.d/work', 'Host gateway\n  identityfile = "%d/../keys/%r"\n');
  await fixture.expectCured(['approver-key-in-reach'], args);
});

test.for(['SSH_AUTH_SOCK', 'IdentityAgent'])('an ssh-agent named by %s', async (way) => {
  const { fixture, ana, args } = client();
  const socket = fixture.path('agent');
  await listening(socket, 'ssh-agent', ['-D', '-a', socket]);
  execFileSync('ssh-add', ['-q', ana.file], { env: { ...process.env, SSH_AUTH_SOCK: socket } });
  if (way === 'IdentityAgent') fixture.write('home/.ssh/config', `IdentityAgent ${socket}\n`);
  await fixture.expectCured(['approver-key-in-reach'], args, way === 'SSH_AUTH_SOCK' ? { SSH_AUTH_SOCK: socket } : {});
});

test("a target's key, known by its .pub file", async () => {
  const { fixture, args } = client();
  const key = makeKey(fixture.path('keys'), 'app');
  fixture.policy.targets = { app: { host: '127.0.0.1', user: 'x', identityFile: key.file, hostKeys: [key.line] } };
  copyFileSync(key.file, fixture.path('home/.ssh/deploy'));
  rmSync(key.file);
  await fixture.expectCured(['upstream-key-in-reach'], args);
  rmSync(`${key.file}.pub`);
  expect((await fixture.doctor(args)).findings).toMatchObject([{ level: 'note', code: 'key-unchecked' }]);
});

test('a live ControlMaster', async () => {
  const { fixture, ana, args } = client();
  const sshd = await startSshd({ authorizedKeys: [ana] });
  onTestFinished(() => sshd.close());
  const socket = fixture.path('home/.ssh/master');
  fixture.write('known_hosts', `[${sshd.host}]:${sshd.port} ${sshd.hostKey.line}\n`);
  await listening(socket, 'ssh', [
    ...['-F', '/dev/null', '-MN', '-S', socket, '-i', ana.file, '-p', String(sshd.port)],
    ...['-o', `UserKnownHostsFile=${fixture.path('known_hosts')}`, '-o', 'GlobalKnownHostsFile=/dev/null', sshd.host],
  ]);
  const { findings } = await fixture.doctor(args);
  expect(findings).toMatchObject([{ level: 'note', code: 'control-socket' }]);
  fixture.apply(findings[0]?.fix);
  await waitUntil('the master has gone', () => !existsSync(socket));
});

test('a home that is not there is not clean', async () => {
  const { fixture } = client();
  expect(await fixture.doctor(['--client', '--home', fixture.path('nowhere')])).toMatchObject({ status: 2 });
});
