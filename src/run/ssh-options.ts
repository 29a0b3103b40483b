import { findProgram } from './find-program.ts';

export const PROGRAM_FOLDERS = ['/usr/bin', '/bin', '/usr/local/bin'];

/** With no ssh_config most of these are the defaults, but distributions patch the defaults. */
const FIXED_OPTIONS = [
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
  // ssh splits a path at blanks and expands % and ${} in it, but takes a variable's value as it is.
  'IdentityFile=${HOPGATE_IDENTITY}',
  'UserKnownHostsFile=${HOPGATE_KNOWN_HOSTS}',
];

/** The system's ssh with no config, one key and pinned host keys, and then `options`. */
export function isolatedSsh(
  files: { readonly identity: string; readonly knownHosts: string },
  options: readonly string[],
): { program: string; args: string[]; env: Record<string, string> } {
  return {
    program: findProgram('ssh', PROGRAM_FOLDERS),
    args: ['-F', '/dev/null', ...[...FIXED_OPTIONS, ...options].map((option) => `-o${option}`)],
    env: { HOPGATE_IDENTITY: files.identity, HOPGATE_KNOWN_HOSTS: files.knownHosts },
  };
}
