import type { PermitTerms } from '../gate/permit-terms.ts';
import { actionToSend } from '../judge/login-shell.ts';
import { remoteLocationOf, type RemoteLocation } from '../judge/plan.ts';
import type { Action } from '../model/request.ts';
import type { Target } from '../policy/policy.ts';
import { actionFor, PLANNED } from '../transfer/programs.ts';
import { findProgram } from './find-program.ts';
import type { Launch } from './launch.ts';
import { isolatedSsh, PROGRAM_FOLDERS } from './ssh-options.ts';
import { needsTerminal, stdinOf } from './streams.ts';
import { logArguments } from './system-ssh-log.ts';

/** The caller's options that travel on, each with the value used where the caller gave none. */
const TIMEOUTS = new Map([
  ['connecttimeout', '30'],
  ['connectionattempts', '1'],
  ['serveraliveinterval', '30'],
  ['serveralivecountmax', '3'],
]);

/** How to run a permitted request on its target: the system ssh, with an argv built from the plan and the policy. */
export function systemSshLaunch(permit: PermitTerms, logFd: number, choice = PLANNED): Launch {
  const { plan, request } = permit;
  const action = actionToSend(plan, actionFor(plan, choice));
  const stdin = stdinOf(permit);
  const flags = [needsTerminal(permit) ? '-tt' : '-T', ...(stdin.kind === 'none' ? ['-n'] : [])];
  return { ...systemSsh(remoteLocationOf(plan), request.env, logFd, flags, action), stdin };
}

export function systemSsh(
  place: RemoteLocation,
  variables: Launch['env'],
  logFd: number,
  flags: readonly string[],
  action: Action,
): Omit<Launch, 'stdin'> {
  const { target } = place;
  if (target.identityFile === undefined) throw new Error(`target ${target.name} has no identityFile`);

  const { program, args, env } = isolatedSsh(
    { identity: target.identityFile, knownHosts: target.knownHostsFile ?? '/dev/null' },
    [
      ...pinnedKeys(target),
      ...[...TIMEOUTS].map(([name, fallback]) => `${name}=${timeoutOf(place, name) ?? fallback}`),
      ...Object.keys(variables).map((name) => `SendEnv=${name}`),
    ],
  );
  return {
    program,
    args: [
      ...args,
      ...logArguments(logFd),
      ...flags,
      ...(action.kind === 'subsystem' ? ['-s'] : []),
      ...['-l', place.user, '-p', String(target.port), '--', place.host],
      // To ssh an empty command means a login shell, which would run stdin unjudged.
      ...(action.kind === 'exec' ? [action.command || ' '] : []),
      ...(action.kind === 'subsystem' ? [action.name] : []),
    ],
    env: { ...variables, ...env },
  };
}

/** The keys reach ssh as a program's output, so there is no file to swap. ssh starts that program without a shell. */
function pinnedKeys({ hostKeys }: Target): string[] {
  if (hostKeys.length === 0) return [];
  const lines = hostKeys.map(({ type, blob }) => `"* ${type} ${blob.toString('base64')}"`);
  return [`KnownHostsCommand=${findProgram('printf', PROGRAM_FOLDERS)} %%s\\n ${lines.join(' ')}`];
}

function timeoutOf({ via }: RemoteLocation, name: string): string | undefined {
  const value = via?.options.find((option) => option.name === name)?.value;
  return value !== undefined && /^\w+$/.test(value) ? value : undefined;
}
