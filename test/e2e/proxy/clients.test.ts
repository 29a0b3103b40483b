import { randomBytes } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, describe, expect, test } from 'vitest';
import { makeKey } from '../../support/keys.ts';
import { tempFolder } from '../../support/paths.ts';
import { run } from '../../support/process.ts';
import { startProxy, targetFor } from '../../support/proxy.ts';
import { startSshd } from '../../support/sshd.ts';
import { tool } from '../../support/tools.ts';

const [python, ansibleProgram] = [tool('python3'), tool('ansible')];
const folder = tempFolder();
const [key, rsaKey, targetKey] = [makeKey(folder, 'a'), makeKey(folder, 'r', 'rsa', 2048), makeKey(folder, 't')];
const sshd = await startSshd({ authorizedKeys: [targetKey] });
const uploads = join(sshd.home, 'uploads');
mkdirSync(uploads);
const proxy = await startProxy({
  agents: { bot: { keys: [key.line, rsaKey.line] } },
  targets: { app: targetFor(sshd, targetKey, { aliases: 'app.example' }), managed: targetFor(sshd, targetKey) },
  rules: [
    {
      id: 'narrow',
      agents: 'bot',
      targets: 'app',
      allow: ['echo *', 'cat', 'exit *'],
      shell: 'allow',
      files: { read: `${uploads}/**`, write: `${uploads}/**` },
    },
    // What an ansible module does cannot be read from its command, so it takes a rule that allows everything.
    { id: 'wide', agents: 'bot', targets: 'managed', otherwise: 'allow', unreadable: 'allow' },
  ],
});
afterAll(() => Promise.all([proxy.stop(), sshd.close()]));

const containing = (text: string): string => expect.stringContaining(text) as string;

describe('paramiko', () => {
  const knownHosts = join(folder, 'known_hosts');
  writeFileSync(knownHosts, `[${proxy.host}]:${proxy.port},[app.example]:${sshd.port} ${proxy.hostKey.line}\n`);

  async function paramiko(action: string, details: object): Promise<unknown> {
    const job = { action, port: proxy.port, knownHosts, key: key.file, login: 'app', ...details };
    const result = await run(python, [join(import.meta.dirname, 'paramiko_client.py'), JSON.stringify(job)]);
    expect(result.status, result.stderr).toBe(0);
    return JSON.parse(result.stdout);
  }

  test('runs a command with stdin, both outputs and a status', async () => {
    const result = await paramiko('exec', { command: 'cat; echo err >&2; exit 3', input: 'in\n' });
    expect(result).toEqual({ stdout: 'in\n', stderr: 'err\n', status: 3 });
  });

  test('logs in with an RSA key', async () => {
    expect(await paramiko('exec', { command: 'echo hi', key: rsaKey.file })).toMatchObject({ stdout: 'hi\n' });
    expect(proxy.last('decision')).toMatchObject({ keyFingerprint: rsaKey.fingerprint });
  });

  test('reads a refusal', async () => {
    const result = await paramiko('exec', { command: 'touch made' });
    expect(result).toEqual({ stdout: '', stderr: containing('denied, nothing ran'), status: 77 });
    expect(existsSync(join(sshd.home, 'made'))).toBe(false);
  });

  test('gets a shell with a terminal', async () => {
    const result = await paramiko('shell', { input: 'stty size; exit 4\n' });
    expect(result).toEqual({ stdout: containing('33 101\r\n'), status: 4 });
  });

  test('copies a file both ways over SFTP, within files only', async () => {
    const [local, bytes] = [join(folder, 'upload'), randomBytes(300_000)];
    writeFileSync(local, bytes);
    expect(await paramiko('sftp', { local, remote: join(uploads, 'f') })).toEqual({ size: bytes.length });
    expect(readFileSync(`${local}.back`).equals(bytes)).toBe(true);
    expect(await paramiko('sftp', { local, remote: join(sshd.home, 'f') })).toEqual({ error: 'PermissionError' });
    expect(existsSync(join(sshd.home, 'f'))).toBe(false);
  });

  test('jumps through direct-tcpip, and is still judged', async () => {
    const jump = (command: string) =>
      paramiko('jump', { login: 'hopgate', host: 'app.example', hostPort: sshd.port, user: sshd.user, command });
    expect(await jump('echo inner')).toEqual({ stdout: 'inner\n', stderr: '', status: 0 });
    expect(await jump('touch made')).toMatchObject({ status: 77 });
  });
});

describe.each([true, false])('ansible with pipelining %s', (pipelining) => {
  const home = tempFolder();
  const { configFile } = proxy.client(key, 'unused');

  function ansible(login: string, module: string, args = '', retries = 0) {
    const env = {
      HOME: home,
      LC_ALL: 'C.UTF-8',
      ANSIBLE_PIPELINING: String(pipelining),
      ANSIBLE_SSH_ARGS: `-C -F ${configFile} -o ControlMaster=auto -o ControlPersist=2s`,
      ANSIBLE_SSH_CONTROL_PATH: join(home, '%%r'),
      ANSIBLE_SSH_RETRIES: String(retries),
    };
    const host = ['all', '-i', 'server,', '-u', login, '-e', `ansible_python_interpreter=${python}`];
    return run(ansibleProgram, [...host, '-m', module, '-a', args], { env, cwd: home });
  }

  test('pings', async () => {
    expect(await ansible('managed', 'ping')).toMatchObject({ status: 0, stdout: containing('"ping": "pong"') });
  });

  test('runs a command', async () => {
    expect(await ansible('managed', 'command', 'pwd')).toMatchObject({ status: 0, stdout: containing(sshd.home) });
  });

  test('copies a file', async () => {
    const [source, dest, bytes] = [
      join(home, 'source'),
      join(sshd.home, `copy-${String(pipelining)}`),
      randomBytes(70_000),
    ];
    writeFileSync(source, bytes);
    // A warning would mean that it fell back from SFTP to another way.
    expect(await ansible('managed', 'copy', `src=${source} dest=${dest}`)).toMatchObject({ status: 0, stderr: '' });
    expect(readFileSync(dest).equals(bytes)).toBe(true);
  });

  test('shows a refusal', async () => {
    // When a command ends without reading the pipelined module, ansible gives ssh 1 ms to exit, and then reports a
    // broken pipe. That happens now and then with a plain sshd too.
    const { status, stdout } = await ansible('app', 'command', 'touch made', 4);
    // Without pipelining ansible first makes a folder, and calls any failure of that step unreachable.
    const expected = pipelining ? { status: 2, outcome: 'FAILED' } : { status: 4, outcome: 'UNREACHABLE' };
    expect({ status, outcome: /\| ([A-Z]+)/.exec(stdout)?.[1] }).toEqual(expected);
    expect(stdout).toContain(pipelining ? 'denied, nothing ran' : 'exited with result 77');
    expect(existsSync(join(sshd.home, 'made'))).toBe(false);
  });
});
