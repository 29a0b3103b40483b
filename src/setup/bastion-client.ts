import { known, showWords } from '../shell/word.ts';
import type { Reachable } from './ssh-config.ts';

/** A fleet has no one address, so its pattern stands for a member. */
function destinationOf({ target, user }: Reachable): string {
  const host = target.host.includes('*') ? target.host : target.name;
  return user === target.users[0] ? host : `${user}@${host}`;
}

/** For a POSIX shell. Without a bastion, the line that names it is left for the reader to complete. */
export function bastionEnvironment(bastion: string | undefined): string {
  const naming =
    bastion === undefined
      ? "# Complete this line with the bastion's account and address:\n#export HOPGATE_BASTION=USER@HOST"
      : `export HOPGATE_BASTION=${showWords([known(bastion)])}`;
  return `${naming}
# These send every ssh remote of rsync, git and ansible through the bastion. Leave out any that also has other hosts.
export RSYNC_RSH=hopgate-ssh
export GIT_SSH_COMMAND=hopgate-ssh
export ANSIBLE_SSH_EXECUTABLE=hopgate-ssh
# Otherwise ansible would start sftp and scp without hopgate-ssh.
export ANSIBLE_SSH_TRANSFER_METHOD=piped
`;
}

/** Comments only, so that they can stay in a file with the variables. */
export function bastionExamples(reachable: readonly Reachable[]): string {
  const first = reachable.find(({ target }) => !target.host.includes('*'));
  const host = first ? destinationOf(first) : 'HOST';
  return `# With hopgate on PATH, and the bastion's host key in known_hosts:
#
#   hopgate ssh ${host} 'cd /tmp && ls'
#   scp -S hopgate-ssh FILE ${host}:PATH
#   sftp -S hopgate-ssh ${host}
#   rsync -a FOLDER/ ${host}:PATH
#   git clone ${host}:PATH
#   ansible all -i ${first ? `${first.target.name}, -u ${first.user}` : 'HOST,'} -m raw -a uptime
#
# Targets: ${reachable.map(destinationOf).join(', ') || 'none'}
`;
}
