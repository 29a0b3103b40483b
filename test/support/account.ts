import { spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { userInfo } from 'node:os';
import { dirname, join } from 'node:path';
import { tool } from './tools.ts';

/** Compiled into sshd, which as root will not start without it. This is Debian's, and other builds have their own. */
const PRIVSEP_FOLDER = process.env.HOPGATE_TEST_PRIVSEP ?? '/run/sshd';

/**
 * The environment that gives sshd its own account database, through nss_wrapper. The login account is the user running
 * the tests, with another home and shell, so no rc file of the machine runs and a locked or nologin account will do.
 * It also has the privilege separation user that sshd needs as root.
 */
export function privateAccounts(folder: string, home: string, shell: string): NodeJS.ProcessEnv {
  const { username, uid, gid } = userInfo();
  const [passwd, group] = [join(folder, 'passwd'), join(folder, 'group')];
  writeFileSync(passwd, `${username}:*:${uid}:${gid}::${home}:${shell}\nsshd:*:65533:65533::/:/bin/false\n`);
  writeFileSync(group, `${username}:*:${gid}:\n`);
  return { LD_PRELOAD: tool('libnss_wrapper.so'), NSS_WRAPPER_PASSWD: passwd, NSS_WRAPPER_GROUP: group };
}

/** The words to put before sshd so that it finds its privilege separation folder. Each execs the next: one pid. */
export function privsepPrefix(): string[] {
  if (userInfo().uid !== 0 || existsSync(PRIVSEP_FOLDER)) return [];
  const script = `mount -n -t tmpfs -o mode=755 tmpfs ${dirname(PRIVSEP_FOLDER)} && mkdir -m 755 ${PRIVSEP_FOLDER} && exec "$@"`;
  const inOwnMounts = ['--mount', 'sh', '-c', script, 'sh'];
  if (spawnSync('unshare', [...inOwnMounts, 'true']).status === 0) return ['unshare', ...inOwnMounts];
  // Root in a container often may not mount. This empty folder is then the one trace that the tests leave.
  mkdirSync(PRIVSEP_FOLDER, { recursive: true, mode: 0o755 });
  return [];
}

/** The words to put before sshd so that root is held to the modes of files, like any owner. */
export const AS_OWNER = userInfo().uid === 0 ? ['setpriv', '--bounding-set=-dac_override,-dac_read_search'] : [];
