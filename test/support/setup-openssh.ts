import { spawnSync } from 'node:child_process';
import { pathWithTools, unpackTools } from './tools.ts';

/** Provides the programs that a test needs to start sshd and to log in to it. */
export default function setUpOpenssh(): void {
  for (const program of ['ssh', 'ssh-keygen']) {
    if (spawnSync(program, ['-?']).error) throw new Error(`${program} is missing. Install openssh-client.`);
  }
  unpackTools(['sshd', 'sftp-server', 'libnss_wrapper.so', 'rsync']);
  process.env.PATH = pathWithTools();
}
