import { userInfo } from 'node:os';
import { basename } from 'node:path';
import type { PermitTerms } from '../gate/permit-terms.ts';
import { GIT_GUARD } from '../shell/environment.ts';
import { actionFor, PLANNED } from '../transfer/programs.ts';
import { findProgram } from './find-program.ts';
import type { Launch } from './launch.ts';
import { stdinOf } from './streams.ts';

type Local = PermitTerms['policy']['local'];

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
  const { plan, policy, request } = permit;
  const { shell, path } = policy.local;
  const name = basename(shell);
  const guard = plan.kind === 'command' && plan.guardsGit && { [GIT_GUARD.name]: GIT_GUARD.value };
  const common = { env: environment(policy.local, { ...request.env, ...guard }), stdin: stdinOf(permit) };

  switch (action.kind) {
    case 'exec':
      return { ...localCommand(policy.local, request.env, action.command), ...common };
    case 'shell':
      return permit.request.pty && common.stdin.kind !== 'script'
        ? { ...common, program: shell, argv0: `-${name}`, args: [] }
        : { ...common, program: shell, argv0: name, args: [...noStartupFiles(name), '-s'] };
    case 'subsystem':
      if (action.name !== 'sftp') throw new Error(`there is no subsystem ${action.name}`);
      return { ...common, program: findProgram('sftp-server', [...SFTP_SERVER_FOLDERS, ...path.split(':')]), args: [] };
  }
}

export function localCommand(local: Local, variables: Launch['env'], command: string): Omit<Launch, 'stdin'> {
  const name = basename(local.shell);
  const args = [...noStartupFiles(name), '-c', '--', command];
  return { program: local.shell, argv0: name, args, env: environment(local, variables) };
}

/** Called as sh, bash reads no start-up file either, and dash would reject these options. */
function noStartupFiles(shell: string): string[] {
  return shell === 'bash' ? ['--norc', '--noprofile'] : [];
}

/** Built from nothing, so that no inherited variable changes how the shell reads the text that was judged. */
function environment(local: Local, variables: Launch['env']): Record<string, string> {
  const { username, homedir } = userInfo();
  const env: Record<string, string> = {
    ...variables,
    HOME: homedir,
    USER: username,
    LOGNAME: username,
    SHELL: local.shell,
    PATH: local.path,
    // A top-level bash whose stdin is a socket reads ~/.bashrc. This keeps a nested one from being top-level.
    SHLVL: '1',
  };
  for (const name of SESSION_FACTS) {
    const value = process.env[name];
    if (value !== undefined) env[name] = value;
  }
  return env;
}
