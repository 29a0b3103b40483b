import type { RunLocation } from '../judge/judgement.ts';
import { actionToSend } from '../judge/login-shell.ts';
import type { Target } from '../policy/policy.ts';
import { findProgram, stdinOf, type Launch } from './launch.ts';
import type { AnyPermit } from '../gate/permit-copy.ts';

export type RemoteLocation = Extract<RunLocation, { kind: 'remote' }>;

export const PROGRAM_FOLDERS = ['/usr/bin', '/bin', '/usr/local/bin'];

/** With no ssh_config most of these are the defaults, but distributions patch the defaults. */
export const FIXED_OPTIONS = [
  'BatchMode=yes',
  'EscapeChar=none',
  'PreferredAuthentications=publickey',
  'IdentitiesOnly=yes',
  'IdentityAgent=none',
  'StrictHostKeyChecking=yes',
  'GlobalKnownHostsFile=/dev/null',
  'UpdateHostKeys=no',
  'VerifyHostKeyDNS=no',
  'CheckHostIP=no',
  'ClearAllForwardings=yes',
  'ForwardAgent=no',
  'ForwardX11=no',
  'Tunnel=no',
  'ControlPath=none',
  'PermitLocalCommand=no',
];

/** The caller's options that travel on, each with the value used where the caller gave none. */
const TIMEOUTS = new Map([
  ['connecttimeout', '30'],
  ['connectionattempts', '1'],
  ['serveraliveinterval', '30'],
  ['serveralivecountmax', '3'],
]);

/** How to run a permitted request on its target: the system ssh, with an argv built from the plan and the policy. */
export function systemSshLaunch(
  permit: AnyPermit,
  place: RemoteLocation,
  logArgs: readonly string[],
  judged = permit.plan.action,
): Launch {
  const action = actionToSend(permit.plan, judged);
  const { input, transfer } = permit.plan;
  const { target, via } = place;
  if (target.identityFile === undefined) throw new Error(`target ${target.name} has no identityFile`);

  const options = [
    ...FIXED_OPTIONS,
    // ssh splits a path at blanks and expands % and ${} in it, but takes a variable's value as it is.
    'IdentityFile=${HOPGATE_IDENTITY}',
    'UserKnownHostsFile=${HOPGATE_KNOWN_HOSTS}',
    ...pinnedKeys(target),
    ...[...TIMEOUTS].map(([name, fallback]) => `${name}=${timeoutOf(place, name) ?? fallback}`),
    ...Object.keys(permit.request.env).map((name) => `SendEnv=${name}`),
  ];
  return {
    program: findProgram('ssh', PROGRAM_FOLDERS),
    args: [
      ...['-F', '/dev/null', ...logArgs],
      ...options.map((option) => `-o${option}`),
      wantsPty(permit, place) ? '-tt' : '-T',
      ...(via?.stdin === 'none' && input === undefined && !transfer ? ['-n'] : []),
      ...(action.kind === 'subsystem' ? ['-s'] : []),
      ...['-l', place.user, '-p', String(target.port), '--', place.host],
      // To ssh an empty command means a login shell, which would run stdin unjudged.
      ...(action.kind === 'exec' ? [action.command || ' '] : []),
      ...(action.kind === 'subsystem' ? [action.name] : []),
    ],
    env: {
      ...permit.request.env,
      HOPGATE_IDENTITY: target.identityFile,
      HOPGATE_KNOWN_HOSTS: target.knownHostsFile ?? '/dev/null',
    },
    stdin: stdinOf(permit),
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

/** As ssh would decide, except that a judged script or approved input gets none: a terminal would edit it on the way. */
function wantsPty({ plan, request, input }: AnyPermit, { via }: RemoteLocation): boolean {
  if (plan.input !== undefined || plan.transfer) return false;
  if (input?.bytes.length) return false;
  const hasTerminal = request.pty && via?.stdin !== 'none';
  switch (via?.tty ?? 'yes') {
    case 'force':
      return true;
    case 'yes':
      return hasTerminal;
    case 'auto':
      return hasTerminal && plan.action.kind === 'shell';
    case 'no':
      return false;
  }
}
