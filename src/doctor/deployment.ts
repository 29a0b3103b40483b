import { statSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { LOCAL, type Agent, type Policy } from '../policy/policy.ts';
import { rulesOf } from '../policy/accounts.ts';
import { keyFilesOf } from '../run/credentials.ts';
import { checkWritable, firstBlockedPath, READ, fixReadAccess, WRITE } from './access.ts';
import type { Account } from './account.ts';
import { tryCheck, command, hole, note, shellLine, type Finding, type Fix } from './finding.ts';
import { forceLine, type ForceCommand } from './force-command.ts';
import { wayToWrite } from './rules.ts';
import type { SshdView } from './sshd.ts';

/** A ForceCommand account, with the policy that it is under. */
export interface Deployment {
  readonly policy: Policy;
  readonly account: Account;
  readonly view: SshdView;
  /** Absent where sshd does not start hopgate with this policy. */
  readonly forceCommand?: ForceCommand;
  /** The agents that sshd lets in. */
  readonly agents: readonly Agent[];
}

/** The agents that hopgate can identify in this account, if sshd reports the matching key. */
function servedBy({ policy, forceCommand }: Deployment): string[] {
  if (forceCommand?.socket === undefined)
    return forceCommand?.agent === undefined ? [...policy.agents.keys()] : [forceCommand.agent];
  const path = resolve(forceCommand.socket);
  return [...(policy.sockets.find((socket) => socket.path === path)?.agents ?? [])];
}

function callersOf(deployment: Deployment): string[] {
  const { forceCommand, agents } = deployment;
  if (forceCommand?.agent !== undefined) return [forceCommand.agent];
  return servedBy(deployment).filter((name) => agents.some((agent) => agent.name === name));
}

function checkUpstreamKey(deployment: Deployment, file: string): Finding[] {
  const { policy, account, forceCommand } = deployment;
  const callers = callersOf(deployment);
  const local = callers.find((agent) => rulesOf(policy, agent).has(LOCAL));
  if (!forceCommand || local !== undefined) {
    const fix = fixReadAccess(account, file);
    const harm = forceCommand
      ? `so hopgate refuses all that ${local ?? ''} may run here`
      : 'and hopgate does not guard it';
    return fix ? [hole('upstream-key-readable', `${account.name} can read the key ${file}, ${harm}`, fix)] : [];
  }
  // On a bastion, the account's own ssh uses the key.
  const reached = callers.flatMap((agent) => [...rulesOf(policy, agent).keys()]);
  if (!reached.some((name) => policy.targets.get(name)?.identityFile === file)) return [];
  const blocked = firstBlockedPath(account, file, READ);
  if (!blocked) {
    const { uid, mode } = statSync(file);
    const message = `ssh refuses ${file}, since ${account.name} owns it and others have access`;
    return uid === account.uid && mode & 0o077 ? [hole('key-unusable', message, command('chmod', 'go=', file))] : [];
  }
  if (blocked.missing) return [];
  const steps = [shellLine('chgrp', String(account.gid), blocked.path), shellLine('chmod', 'g+rX', blocked.path)];
  const message = `${account.name} cannot read ${file}, which it needs as a bastion`;
  return [hole('upstream-key-unreadable', message, { kind: 'run', command: steps.join(' && ') })];
}

function checkSharing(deployment: Deployment, forceCommand: ForceCommand, agent: string): Finding[] {
  const { policy, account, view } = deployment;
  const others = servedBy(deployment).filter((name) => name !== agent && rulesOf(policy, name).size > 0);
  if (others.length === 0) return [];
  const way = wayToWrite(policy, agent);
  if (way === undefined) {
    const neighbours = others.filter((name) => callersOf(deployment).includes(name));
    const rules = rulesOf(policy, agent).get(LOCAL) ?? [];
    if (neighbours.length === 0 || !rules.some(({ files }) => files?.write.length)) return [];
    return [note('shared-account', `what ${agent} writes under files.write, ${neighbours.join(', ')} may come to use`)];
  }
  const at = policy.sockets.findIndex(({ path }) => path === resolve(forceCommand.socket ?? '/'));
  const fix: Fix =
    at < 0
      ? view.fix(forceLine({ ...forceCommand, agent }))
      : { kind: 'set', path: ['sockets', String(at), 'agents'], value: JSON.stringify([agent]) };
  const message = `${agent} can write files as ${account.name} (${way}), and so pass for ${others.join(', ')}; give each agent an account`;
  return [hole('shared-account', message, fix)];
}

/** With --config the account writes the record itself. That is a hole only if an agent can write files. */
function checkOwnLog(deployment: Deployment, file: string): Finding[] {
  const { policy, account } = deployment;
  const blocked = firstBlockedPath(account, file, WRITE);
  if (blocked && (!blocked.missing || firstBlockedPath(account, dirname(file), WRITE))) {
    const fix = blocked.missing
      ? command('install', '-d', '-m', '700', '-o', account.name, dirname(file))
      : command('chown', account.name, blocked.path);
    return [hole('log-unwritable', `${account.name} cannot write ${file}, so every request is refused`, fix)];
  }
  if (policy.audit?.syslog) return [];
  const fix = { kind: 'set', path: ['audit', 'syslog'], value: 'true' } as const;
  for (const agent of callersOf(deployment)) {
    const way = wayToWrite(policy, agent);
    if (way !== undefined) return [hole('log-writable', `${agent} can change ${file} (${way}), the only record`, fix)];
  }
  return [];
}

function checkPolicyReadable({ policy, account }: Deployment): Finding[] {
  const blocked = firstBlockedPath(account, policy.file, READ);
  const message = `${account.name} cannot read the policy, so every request is refused`;
  return blocked ? [hole('policy-unreadable', message, command('chmod', 'go+rX', blocked.path))] : [];
}

/** The checks that differ between a guarded host and a bastion, and between --config and --socket. */
export function checkDeployment(deployment: Deployment): Finding[] {
  const { policy, account, forceCommand } = deployment;
  const findings = keyFilesOf(policy).flatMap((file) =>
    tryCheck(`whether ${account.name} can read ${file}`, () => checkUpstreamKey(deployment, file)),
  );
  if (!forceCommand) return findings;

  const callers = callersOf(deployment);
  findings.push(...callers.flatMap((agent) => checkSharing(deployment, forceCommand, agent)));
  if (callers.some((agent) => rulesOf(policy, agent).has(LOCAL))) {
    const programs = [policy.local.shell, ...policy.local.path.split(':')].map((path) => resolve(account.home, path));
    for (const path of programs)
      findings.push(...checkWritable(account, path, 'path-writable', 'replace a permitted program'));
  }
  const log = policy.audit?.file;
  if (forceCommand.socket === undefined) {
    findings.push(...tryCheck('who can read the policy', () => checkPolicyReadable(deployment)));
    if (log !== undefined) findings.push(...tryCheck(`who can write ${log}`, () => checkOwnLog(deployment, log)));
  } else if (log !== undefined) {
    findings.push(...checkWritable(account, log, 'log-writable', "change the service's record"));
  }
  return findings;
}
