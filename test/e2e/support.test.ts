import { randomBytes } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { makeClient } from '../support/client.ts';
import { makeCertificate, makeKey } from '../support/keys.ts';
import { tempFolder } from '../support/paths.ts';
import { freePort } from '../support/ports.ts';
import { run } from '../support/process.ts';
import { startSshd, type Sshd } from '../support/sshd.ts';

const folder = tempFolder();
const [key, ca, stranger] = [makeKey(folder, 'key'), makeKey(folder, 'ca'), makeKey(folder, 'stranger')];
let sshd: Sshd;

beforeAll(async () => {
  sshd = await startSshd({ authorizedKeys: [key], trustedCA: ca, principals: ['job'] });
});
afterAll(() => sshd.close());

test('bytes and status come back as they were, from a session in its own home', async () => {
  const input = randomBytes(100_000);
  const result = await makeClient(sshd, key).ssh('cat; echo "$HOME" >&2; exit 3', { input });
  expect(result).toMatchObject({ status: 3, stderr: `${sshd.home}\n` });
  expect(result.stdoutBytes.equals(input)).toBe(true);
});

test('a session can have a pty', async () => {
  expect((await makeClient(sshd, key).ssh('tty', { flags: ['-tt'] })).stdout).toMatch(/^\/dev\/pts\/\d+\r\n$/);
});

test('a certificate logs in and an unknown key does not', async () => {
  const certificate = makeCertificate(ca, stranger, { id: 'one', principals: ['job'] });
  expect((await makeClient(sshd, certificate).ssh('cat "$SSH_USER_AUTH"')).stdout).toContain('-cert-v01@');
  expect((await makeClient(sshd, stranger).ssh('true')).stderr).toContain('Permission denied');
});

test('scp and rsync work', async () => {
  const { alias, configFile, sshCommand } = makeClient(sshd, key);
  writeFileSync(join(folder, 'sent'), 'content');
  await run('scp', ['-F', configFile, join(folder, 'sent'), `${alias}:copy`]);
  await run('rsync', ['-e', sshCommand, `${alias}:copy`, join(folder, 'fetched')]);
  expect(readFileSync(join(folder, 'fetched'), 'utf8')).toBe('content');
});

test('it stops, and starts again on the same port', async () => {
  const client = makeClient(sshd, key);
  await sshd.stop();
  expect((await client.ssh('true')).stderr).toContain('Connection refused');
  await sshd.start();
  expect((await client.ssh('true')).status).toBe(0);
});

test('a bad config is reported in the words of sshd', async () => {
  await expect(startSshd({ config: ['NoSuchKeyword yes'] })).rejects.toThrow('NoSuchKeyword');
});

test('no port is handed out twice in a run', async () => {
  const ports = new Set<number>();
  for (let count = 0; count < 600; count++) ports.add(await freePort());
  expect(ports.size).toBe(600);
});
