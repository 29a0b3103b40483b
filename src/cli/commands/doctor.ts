import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { resolve } from 'node:path';
import { loadPolicy } from '../../config/load.ts';
import { accountsOf, type Policy } from '../../policy/policy.ts';
import { hostMatches } from '../../policy/accounts.ts';
import { readArguments, required, UsageError, type Arguments } from '../../model/arguments.ts';
import { checkClient } from '../../doctor/client.ts';
import { sortFindings, asJson, asText, statusOf } from '../../doctor/report.ts';
import { checkServer, type ServerChecks } from '../../doctor/server.ts';
import type { Usage } from '../help.ts';

export const usage: Usage = {
  summary: 'Look for holes in a set-up, and print the line that fixes each; changes nothing',
  usage: [
    'hopgate doctor --config FILE [--user ACCOUNT] [--sshd-config FILE] [--json]',
    'hopgate doctor --client --config FILE [--home DIR] [--json]',
  ],
  details: `Options:
  --config FILE       The policy. Its rules and keys are checked, and each target's accounts are searched
                      for secret stores that they can read and start-up files that they can write
  --user ACCOUNT      Also check this ForceCommand account, and what sshd does for it
  --sshd-config FILE  Default /etc/ssh/sshd_config
  --sshd PROGRAM      Default: sshd on PATH or in /usr/sbin
  --pam-config FILE   Read with UsePAM yes. Default /etc/pam.d/sshd
  --logrotate-config FILE
                      Read for stanzas that cover the log. Default /etc/logrotate.conf
  --members HOSTS     Members of fleets to dial, with commas between them
  --offline           Dial nothing, and report the targets as not checked
  --client            On the agent's machine, look for an approver's or a target's key within its reach
  --home DIR          The agent's home folder. Default: this account's
  --json              Print the findings as JSON

Exit status: 0 no holes, 1 holes, 2 no holes but not all was checked, 78 bad policy, 64 usage.`,
  example: 'hopgate doctor --config /etc/hopgate/policy.yaml --user agent',
};

const OPTIONS = {
  config: 'string',
  user: 'string',
  'sshd-config': 'string',
  sshd: 'string',
  'pam-config': 'string',
  'logrotate-config': 'string',
  members: 'string',
  offline: 'boolean',
  client: 'boolean',
  home: 'string',
  json: 'boolean',
} as const;

/** Some systems keep the main file under /usr, and only the folder in /etc. */
const [LOGROTATE_CONF, LOGROTATE_FOLDER] = ['/etc/logrotate.conf', '/etc/logrotate.d'];

type Options = Arguments<typeof OPTIONS>['options'];

const FOR_LOGIN = ['sshd-config', 'sshd', 'pam-config'] as const;
const FOR_SERVER = ['user', 'members', 'offline', 'logrotate-config', ...FOR_LOGIN] as const;

export async function run(args: readonly string[]): Promise<number> {
  const { options, rest } = readArguments(args, OPTIONS);
  if (rest !== undefined) throw new UsageError('doctor takes nothing after --');
  const config = required(options.config, '--config');
  const refuse = (names: readonly (keyof Options)[], why: string): void => {
    const stray = names.find((name) => options[name] !== undefined);
    if (stray) throw new UsageError(`--${stray} ${why}`);
  };
  if (options.client) refuse(FOR_SERVER, 'does not go with --client');
  else refuse(['home'], 'needs --client');
  if (options.user === undefined) refuse(FOR_LOGIN, 'needs --user');
  // The name goes into the list after sshd's -C, and into a Match line.
  else if (!/^\w[\w.@$-]*$/.test(options.user)) throw new UsageError('--user takes the name of one account');

  const policy = loadPolicy(config);
  const findings = sortFindings(
    options.client
      ? checkClient(policy, resolve(options.home ?? homedir()))
      : await checkServer(policy, serverChecksFrom(options, policy)),
  );
  process.stdout.write(options.json ? asJson(findings) : asText(findings));
  return statusOf(findings);
}

function serverChecksFrom(options: Options, policy: Policy): ServerChecks {
  const members = options.members?.toLowerCase().split(',') ?? [];
  const stray = members.find((member) => !accountsOf(policy).some(({ host }) => hostMatches(host, member)));
  if (stray !== undefined) throw new UsageError(`--members: "${stray}" belongs to no target in the policy`);
  const sshd = {
    program: options.sshd,
    config: resolve(options['sshd-config'] ?? '/etc/ssh/sshd_config'),
    pam: resolve(options['pam-config'] ?? '/etc/pam.d/sshd'),
  };
  const logrotate = options['logrotate-config'];
  if (logrotate !== undefined && !existsSync(logrotate))
    throw new UsageError(`--logrotate-config: ${logrotate} does not exist`);
  return {
    user: options.user,
    sshd,
    logrotate: resolve(logrotate ?? (existsSync(LOGROTATE_CONF) ? LOGROTATE_CONF : LOGROTATE_FOLDER)),
    members,
    offline: options.offline ?? false,
  };
}
