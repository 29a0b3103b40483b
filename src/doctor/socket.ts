import { once } from 'node:events';
import { connect } from 'node:net';
import { dirname } from 'node:path';
import { checkWritable, firstBlockedPath, WRITE } from './access.ts';
import type { Account } from './account.ts';
import { command, errorCode, failure, hole, shellLine, type Finding } from './finding.ts';

async function checkListener(account: Account, path: string): Promise<Finding[]> {
  const down = hole(
    'socket-unusable',
    `no service listens on ${path}`,
    command('systemctl', 'restart', 'hopgate-sockets'),
  );
  const blocked = firstBlockedPath(account, path, WRITE);
  if (blocked?.missing) return [down];
  if (blocked) {
    const [folder, group] = [dirname(path), String(account.gid)];
    const commands = [shellLine('chgrp', group, folder, path), shellLine('chmod', '2750', folder)];
    const fix = blocked.path.startsWith(folder) ? commands.join(' && ') : shellLine('chmod', 'o+x', blocked.path);
    return [hole('socket-unusable', `${account.name} cannot connect to ${path}`, { kind: 'run', command: fix })];
  }
  const probe = connect({ path });
  try {
    await once(probe, 'connect');
    return [];
  } catch (error) {
    if (errorCode(error) === 'ECONNREFUSED') return [down];
    throw error;
  } finally {
    probe.destroy();
  }
}

export async function checkSocket(account: Account, path: string): Promise<Finding[]> {
  return [
    ...checkWritable(account, dirname(path), 'socket-writable', "put its own socket in the service's place"),
    ...(await checkListener(account, path).catch((error: unknown) => [failure('file-unchecked', path, error)])),
  ];
}
