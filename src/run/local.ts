import { userInfo } from 'node:os';
import { basename } from 'node:path';
import type { PermitTerms } from '../gate/permit-terms.ts';
import { GIT_GUARD } from '../shell/environment.ts';
import { actionFor, PLANNED } from '../transfer/programs.ts';
import { findProgram } from './find-program.ts';
import type { Launch } from './launch.ts';
import { stdinOf } from './streams.ts';

const SFTP_SERVER_FOLDERS = [
  '/usr/lib/openssh',
  '/usr/libexec/openssh',
  '/usr/lib/ssh',
  '/usr/libexec/ssh',
  '/usr/libexec',
];

/** Set by sshd or PAM. SSH_CLIENT is left out: it makes Debian's bash read ~/.bashrc, in a nested `bash -c` too. */
const SESSION_FACTS = ['HOME', 'SSH_CONNECTION', 'SSH_TTY', 'XDG_RUNTIME_DIR'];

/** How to run a permitted request in this account. */
export function localLaunch(permit: PermitTerms, choice = PLANNED): Launch {
  const action = actionFor(permit.plan, choice);
  const { shell, path } = permit.policy.local;
  const name = basename(shell);
  const common = {
    env: environment(permit),
    stdin: stdinOf(permit),
  } as const;
  // Called as sh, bash reads no start-up file either, and dash would reject these options.
  const noStartupFiles = name === 'bash' ? ['--norc', '--noprofile'] : [];

  switch (action.kind) {
    case 'exec':
      return { ...common, program: shell, argv0: name, args: [...noStartupFiles, '-c', '--', action.command] };
    case 'shell':
      return permit.request.pty && common.stdin.kind !== 'script'
        ? { ...common, program: shell, argv0: `-${name}`, args: [] }
        : { ...common, program: shell, argv0: name, args: [...noStartupFiles, '-s'] };
    case 'subsystem':
      if (action.name !== 'sftp') throw new Error(`there is no subsystem ${action.name}`);
      return { ...common, program: findProgram('sftp-server', [...SFTP_SERVER_FOLDERS, ...path.split(':')]), args: [] };
  }
}

/** Built from nothing, so that no inherited variable changes how the shell reads the text that was judged. */
function environment({ request, policy, plan }: PermitTerms): Record<string, string> {
  const { username, homedir } = userInfo();
  const env: Record<string, string> = {
    ...request.env,
    HOME: homedir,
    USER: username,
    LOGNAME: username,
    SHELL: policy.local.shell,
    PATH: policy.local.path,
    // A top-level bash whose stdin is a socket reads ~/.bashrc. This keeps a nested one from being top-level.
    SHLVL: '1',
  };
  if (plan.kind === 'command' && plan.guardsGit) env[GIT_GUARD.name] = GIT_GUARD.value;
  for (const name of SESSION_FACTS) {
    const value = process.env[name];
    if (value !== undefined) env[name] = value;
  }
  return env;
}
