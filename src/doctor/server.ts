import type { Policy } from '../policy/policy.ts';
import { tryCheck, unchecked, type Finding } from './finding.ts';
import { checkGateway } from './gateway.ts';
import { checkLogin } from './login.ts';
import { checkLogrotate } from './logrotate.ts';
import { checkRules } from './rules.ts';
import type { SshdFiles } from './sshd.ts';
import { checkTargets } from './targets.ts';

export interface ServerChecks {
  /** The ForceCommand account. */
  readonly user?: string;
  readonly sshd: SshdFiles;
  /** logrotate's configuration. */
  readonly logrotate: string;
  /** The members of fleets to dial. */
  readonly members: readonly string[];
  readonly offline: boolean;
}

/** Every check of the gateway's own machine and of its targets. */
export async function checkServer(policy: Policy, checks: ServerChecks): Promise<Finding[]> {
  const { user, sshd, logrotate, members, offline } = checks;
  const findings = [...checkRules(policy), ...checkGateway(policy)];
  findings.push(...tryCheck('what logrotate does to the log', () => checkLogrotate(policy, logrotate)));
  if (user !== undefined) {
    findings.push(...(await checkLogin(policy, user, sshd)));
  } else if (!policy.listen || policy.sockets.length > 0) {
    const message = "this policy is for sshd's ForceCommand, and neither the account nor sshd was looked at";
    findings.push(unchecked('account-unchecked', message, { kind: 'manual', text: 'add --user ACCOUNT' }));
  }
  return findings.concat(await checkTargets(policy, members, offline));
}
