import type { Reason } from '../../model/reasons.ts';
import { valueOf } from '../../shell/word.ts';
import type { Call } from './invocation.ts';

/**
 * Variables that affect ssh or its libraries, grouped by effect. A final `*` stands for any ending. PATH is left to the
 * judge, which treats it alike for every program. HOME is not here, because ssh takes the home folder from passwd.
 */
const SSH_VARIABLES: readonly (readonly [string, string])[] = [
  ['the code that ssh loads', 'LD_* DYLD_* GCONV_PATH OPENSSL_CONF* OPENSSL_ENGINES OPENSSL_MODULES GSS_MECH_CONFIG'],
  ['the programs that ssh runs', 'SHELL SSH_ASKPASS* SSH_SK_* SSH_PKCS11_HELPER AUTOSSH_PATH HOPGATE_SSH_DEPTH'],
  ['the credentials that ssh uses', 'SSH_AUTH_SOCK KRB5*'],
  ['how ssh resolves the host', 'HOSTALIASES LOCALDOMAIN RES_OPTIONS RESOLV_*'],
];

const PATTERNS = SSH_VARIABLES.flatMap(([effect, names]) => names.split(' ').map((pattern) => ({ effect, pattern })));

/** An empty value counts as unset. */
export function isSet(env: Call['env'], name: string): boolean {
  return env.has(name) && valueOf(env.get(name)) !== '';
}

/** Refuses each variable that is set and affects ssh. Call it only for a command that connects. */
export function environmentRefusals(env: Call['env']): Reason[] {
  return [...env.keys()].flatMap((name): Reason[] => {
    const found = PATTERNS.find(({ pattern }) =>
      pattern.endsWith('*') ? name.startsWith(pattern.slice(0, -1)) : name === pattern,
    );
    if (!found || !isSet(env, name)) return [];
    return [{ code: 'ssh-option-denied', message: `${name} changes ${found.effect}`, try: `leave ${name} unset` }];
  });
}
