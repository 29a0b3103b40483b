import { spawnSync } from 'node:child_process';
import { UsageError } from '../model/arguments.ts';

/** The account under which `hopgate serve` runs, as in systemd/hopgate.service. */
export const SERVICE_ACCOUNT = 'hopgate';

/** Where sudo, doas and login leave the name of the person at the keyboard. */
const CALLER_VARIABLES = ['SUDO_USER', 'DOAS_USER', 'LOGNAME', 'USER'];

/** Uses getent, so that accounts from LDAP and the like count too. */
function uidOf(account: string): number | undefined {
  const { status, stdout } = spawnSync('getent', ['passwd', account], { encoding: 'utf8' });
  if (status === 2) return undefined;
  if (status !== 0) throw new UsageError(`--account: getent could not tell whether ${account} exists; is it on PATH?`);
  return Number(stdout.split(':')[2]);
}

/** The account that gets the ForceCommand. Whoever logs in to it loses their shell, so it is never a person's. */
export function loginAccount(account: string, mayExist: boolean): string {
  // `Match User` would read * ? ! and a comma as a pattern.
  if (!/^[a-z_][a-z0-9_-]{0,31}$/.test(account)) {
    throw new UsageError('--account needs up to 32 lower-case letters, digits, _ and -, starting with a letter or _');
  }
  const refuse = (why: string): UsageError =>
    new UsageError(`--account: ${account} ${why}; name a new account for the agent`);
  const uid = uidOf(account);
  if (account === 'root' || uid === 0) throw refuse('is the superuser, whose login must stay as it is');
  if (account === SERVICE_ACCOUNT) throw refuse('is the account of the service, which holds the approvals and the log');
  if (
    (uid !== undefined && uid === process.getuid?.()) ||
    CALLER_VARIABLES.some((name) => process.env[name] === account)
  ) {
    throw refuse('is your own login, which would lose its shell');
  }
  if (uid !== undefined && !mayExist) {
    throw refuse('exists, and whoever uses it would lose their shell (--reuse-account if it is only for agents)');
  }
  return account;
}
