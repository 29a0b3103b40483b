import { expect, onTestFinished, test } from 'vitest';
import { hopgateBin } from '../../support/paths.ts';
import { start } from '../../support/process.ts';
import { bot, startProxyFixture, upstream } from './fixture.ts';

test('serve follows each request on its stderr, but only with --debug', async () => {
  const { proxy, app } = await startProxyFixture();
  await app.ssh('echo plain');
  await proxy.stop('SIGTERM');
  expect(proxy.stderr).not.toContain('debug');

  const { child } = start(process.execPath, [hopgateBin(), 'serve', '--config', proxy.policyFile, '--debug']);
  onTestFinished(() => void child.kill('SIGKILL'));
  let log = '';
  child.stderr.on('data', (chunk: Buffer) => (log += String(chunk)));
  await expect.poll(() => log).toMatch(/listening on \S+\n/);
  proxy.port = Number(/listening on \S+:(\d+)/.exec(log)?.[1]);
  expect((await proxy.client(bot, 'app').ssh('echo hunter2; exit 3')).status).toBe(3);
  await expect.poll(() => log).toContain('closed');
  const id = proxy.last('end')?.requestId ?? '';
  expect(log.match(/(?<=^hopgate: debug: ).*/gm)).toEqual([
    'connection from 127.0.0.1',
    `request ${id} door=proxy agent=- received`,
    expect.stringMatching(`^request ${id} door=proxy agent=bot decided allow`),
    `request ${id} door=proxy agent=bot ended with status 3`,
    'connection from 127.0.0.1 closed',
  ]);
  expect(log).not.toContain('hunter2');

  await proxy.client(upstream, 'app').ssh('true');
  await expect.poll(() => log).toContain('closed without a login (agent-unknown)');
});
