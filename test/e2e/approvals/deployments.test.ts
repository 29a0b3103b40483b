/* A preview and its undo in each deployment that `init` writes, with nothing changed. */
import { readFileSync, realpathSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { hopgateBin } from '../../support/paths.ts';
import { run } from '../../support/process.ts';
import { deployed, KINDS } from '../install/trial.ts';

test.each(KINDS)('%s: an edit is shown, and undone', async (kind) => {
  const { cwd, agent, approver } = await deployed(hopgateBin(), kind);
  const file = join(realpathSync(cwd), 'app.conf');
  writeFileSync(file, 'tls = on\n');
  const edit = () => agent.ssh(`${kind === 'bastion' ? 'ssh app ' : ''}tee ${file}`, { input: 'tls = off\n' });
  const held = edit();
  const waiting = async () => JSON.parse((await approver.ssh('approvals --json')).stdout) as { id: string }[];
  await expect.poll(waiting, { timeout: 30_000 }).toHaveLength(1);
  const id = (await waiting())[0]?.id ?? '';
  expect((await approver.ssh(`show ${id}`)).stdout).toMatch(/\| -tls = on\n.*\| \+tls = off\n/);
  await approver.ssh(`approve ${id}`);
  // On a slow machine the hold may have run out first.
  if ((await held).status === 75) await edit();
  expect(readFileSync(file, 'utf8')).toBe('tls = off\n');

  const undone = await approver.ssh(`undo ${id}`);
  if (kind === 'host') {
    expect(undone.stderr).toContain('--script');
    await run('sh', [], { input: (await approver.ssh(`undo ${id} --script`)).stdout });
  }
  expect(readFileSync(file, 'utf8')).toBe('tls = on\n');
});
