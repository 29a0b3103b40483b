import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { start, waitUntil, type Running } from '../../support/process.ts';
import { tool } from '../../support/tools.ts';

/** Where machine.sh keeps its parts. */
export const MACHINE = '/run/machine';
const PATH = `${MACHINE}/bin:${MACHINE}/prefix/bin:/usr/sbin:/usr/bin:/sbin:/bin`;

/** Starts a line of shell on the machine as one of its users. */
export type Shell = (user: string, line: string) => Running;

/** Boots machine.sh for the length of one test. Needs root. */
export async function bootMachine(prefix: string): Promise<Shell> {
  const namespaces = [
    '--mount',
    '--propagation',
    'private',
    '--net',
    '--pid',
    '--fork',
    '--kill-child',
    '--mount-proc',
  ];
  const script = [join(import.meta.dirname, 'machine.sh'), prefix, process.execPath, tool('sshd')];
  const { child, result, stdout } = start('unshare', [...namespaces, 'sh', ...script], {
    env: { PATH: `${process.env.PATH ?? ''}:/usr/sbin:/sbin` },
    timeoutMs: 600_000,
  });
  onTestFinished(() => void child.kill('SIGKILL'));
  const isUp = (): boolean => child.exitCode === null && child.signalCode === null;
  await waitUntil('the machine is up', () => stdout().includes('ready\n') || !isUp(), 60_000);
  if (!isUp()) throw new Error(`machine.sh failed: ${(await result).stderr}`);

  const ns = `/proc/${String(child.pid)}/ns`;
  return (user, line) => {
    if (!isUp()) throw new Error('the machine has stopped');
    const home = user === 'root' ? `${MACHINE}/work` : `${MACHINE}/home/${user}`;
    return start('nsenter', [
      ...[`--mount=${ns}/mnt`, `--net=${ns}/net`, `--pid=${ns}/pid_for_children`],
      ...['setpriv', '--reuid', user, '--regid', user, '--init-groups'],
      ...['env', '-i', '-C', home, `HOME=${home}`, `USER=${user}`, `PATH=${PATH}`, 'SHELL=/bin/sh', 'sh', '-c', line],
    ]);
  };
}
