import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { keyedDigest } from '../../../src/audit/digest.ts';
import { libraryClient, libraryExec, OPEN, startProxyFixture } from '../proxy/fixture.ts';
import { waitUntil } from '../../support/process.ts';

const { proxy, policy, app } = await startProxyFixture();

function lastCast() {
  const [header, ...events] = readFileSync(String(proxy.last('decision')?.recording), 'utf8')
    .trimEnd()
    .split('\n')
    .map((line) => JSON.parse(line) as unknown);
  const typed = events as [number, string, string][];
  return { header, events: typed, output: typed.flatMap(([, code, text]) => (code === 'o' ? text : [])).join('') };
}

test('a secret reaches the target and not the record, which can still be matched', async () => {
  const command = 'DB_PASSWORD=hunter2 printenv DB_PASSWORD';
  expect((await app.ssh(command)).stdout).toBe('hunter2\n');
  expect(readFileSync(proxy.auditFile, 'utf8')).not.toContain('hunter2');
  const commandHmac = keyedDigest(proxy.auditFile, command);
  expect(commandHmac).toMatch(/^[\da-f]{64}$/);
  expect(proxy.last('decision')).toMatchObject({ command: 'DB_PASSWORD=%MASKED% printenv DB_PASSWORD', commandHmac });
  expect((await app.ssh(`cat ${proxy.auditFile}.hmac-key`)).stderr).toContain('file-protected');
});

test('an interactive shell is recorded, with its output, size and status, and without its input', async () => {
  const client = await libraryClient(proxy);
  const { channel, output, ended } = await libraryExec(client, 'sh', {
    pty: { term: 'vt100', rows: 11, cols: 77, modes: { ECHO: 0 } },
  });
  channel.write('echo $((6 * 7))é\n');
  await waitUntil('it answers', () => output().includes('42é'));
  channel.setWindow(22, 99, 0, 0);
  channel.write('exit 3 # unseen\n');
  await ended;
  client.end();
  const cast = lastCast();
  expect(cast.header).toMatchObject({ version: 3, term: { cols: 77, rows: 11, type: 'vt100' } });
  expect(cast.output).toBe(output());
  expect(cast.output).not.toContain('unseen');
  expect(cast.events.filter(([, code]) => code !== 'o').map((event) => event.slice(1))).toEqual([
    ['r', '99x22'],
    ['x', '3'],
  ]);
});

test('a command is recorded only if a rule asks, and runs only as far as it can be', async () => {
  await app.ssh('echo a');
  expect(proxy.last('decision')).not.toHaveProperty('recording');
  await proxy.reload({ ...policy, rules: [{ ...OPEN, record: true }], limits: { recordingBytes: 100_000 } });
  await app.ssh('echo a; sleep 0.1; echo b >&2');
  expect(lastCast().output).toBe('a\r\nb\r\n');
  expect(await app.ssh('yes')).toMatchObject({
    status: 77,
    stderr: expect.stringContaining('limits.recordingBytes') as string,
  });

  const [folder, marker] = [join(proxy.folder, 'recordings'), join(proxy.folder, 'ran')];
  rmSync(folder, { recursive: true });
  writeFileSync(folder, '');
  expect(await app.ssh(`touch ${marker}`)).toMatchObject({
    status: 74,
    stderr: expect.stringContaining('nothing ran') as string,
  });
  expect(existsSync(marker)).toBe(false);
});
