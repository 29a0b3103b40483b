import type { Policy } from '../policy/policy.ts';
import { unchecked, type Finding } from './finding.ts';
import { checkGateway } from './gateway.ts';
import { checkLogin } from './login.ts';
import { checkRules } from './rules.ts';
import type { SshdFiles } from './sshd.ts';
import { checkTargets } from './targets.ts';

export interface ServerChecks {
  /** The ForceCommand account. */
  readonly user?: string;
  readonly sshd: SshdFiles;
  /** The members of fleets to dial. */
  readonly members: readonly string[];
  readonly offline: boolean;
}

/** Every check of the gateway's own machine and of its targets. */
export async function checkServer(policy: Policy, { user, sshd, members, offline }: ServerChecks): Promise<Finding[]> {
  const findings = [...checkRules(policy), ...checkGateway(policy)];
  if (user !== undefined) {
    findings.push(...(await checkLogin(policy, user, sshd)));
  } else if (!policy.listen || policy.sockets.length > 0) {
    const message = "this policy is for sshd's ForceCommand, and neither the account nor sshd was looked at";
    findings.push(unchecked('account-unchecked', message, { kind: 'manual', text: 'add --user ACCOUNT' }));
  }
  return findings.concat(await checkTargets(policy, members, offline));
}
