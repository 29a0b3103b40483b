import { accessSync, constants, existsSync, statSync } from 'node:fs';
import { messageOf } from '../model/text.ts';
import { chainFiles, ownChainFiles } from '../policy/chain-files.ts';
import { accountsOf, stateFiles, type Policy } from '../policy/policy.ts';
import { keyFilesOf } from '../run/credentials.ts';
import { readPrivateKey } from '../transport/private-key.ts';
import { ANYONE, checkWritable, fixReadAccess, type Identity } from './access.ts';
import { tryCheck, command, errorCode, hole, note, type Finding } from './finding.ts';

/** The files that only the service should read. A signing key not yet made is left to the check of its folder. */
export function secretsOf(policy: Policy): string[] {
  const signing = ownChainFiles(policy).filter((file) => chainFiles(policy)?.keys.includes(file) && existsSync(file));
  return [policy.listen?.hostKey, policy.approvals.webhook?.secretFile, ...signing].flatMap((file) => file ?? []);
}

/** The files that the policy names and that nobody but root and the service should touch. */
export function checkOwnFiles(policy: Policy, who: Identity): Finding[] {
  const knownHosts = new Set(accountsOf(policy).flatMap(({ knownHostsFile }) => knownHostsFile ?? []));
  const state = policy.state ? [policy.state.folder, ...stateFiles(policy.state)] : [];
  const checkSecret = (file: string): Finding[] => {
    const fix = fixReadAccess(who, file);
    return fix ? [hole('secret-readable', `${who.name} can read ${file}, and so pass for the gateway`, fix)] : [];
  };
  return [
    ...checkWritable(who, policy.file, 'policy-writable', 'change the policy'),
    ...[...knownHosts].flatMap((file) => checkWritable(who, file, 'known-hosts-writable', "replace a target's key")),
    ...state.flatMap((path) => checkWritable(who, path, 'state-writable', 'approve requests and undo revocations')),
    ...secretsOf(policy).flatMap((file) => [
      ...tryCheck(`who can read ${file}`, () => checkSecret(file)),
      ...checkWritable(who, file, 'secret-writable', "replace one of the gateway's secrets"),
    ]),
  ];
}

function checkKey(policy: Policy, file: string): Finding[] {
  const isHostKey = file === policy.listen?.hostKey;
  try {
    accessSync(file, constants.R_OK);
  } catch (error) {
    if (errorCode(error) !== 'ENOENT') throw error;
    const fix = command('ssh-keygen', '-q', '-t', 'ed25519', '-N', '', '-f', file);
    return [hole('key-unusable', `there is no key ${file}`, fix)];
  }
  // The gateway refuses such a key whatever the folders above it are.
  if (statSync(file).mode & 0o027) {
    const code = isHostKey ? 'secret-readable' : 'upstream-key-readable';
    return [hole(code, `other accounts have access to the key ${file}`, command('chmod', 'o=,g-w', file))];
  }
  let blob: Buffer;
  try {
    ({ blob } = readPrivateKey(file));
  } catch (error) {
    const text = 'put an OpenSSH private key without a passphrase there';
    return [hole('key-unusable', messageOf(error), { kind: 'manual', text })];
  }
  const holders = [...[...policy.agents.values()].map(({ name, keys }) => [name, keys] as const), ...policy.approvers];
  return holders
    .filter(([, keys]) => keys.some((key) => key.blob.equals(blob)))
    .map(([name]) => {
      const text = `replace ${file} with a key that only the gateway has, and withdraw the old one wherever it is trusted`;
      return hole('key-reused', `${file} is also the key of ${name}, who can go around the gateway`, {
        kind: 'manual',
        text,
      });
    });
}

/** The checks that apply to every deployment. */
export function checkGateway(policy: Policy): Finding[] {
  const keys = keyFilesOf(policy).concat(policy.listen?.hostKey ?? []);
  const findings = [
    ...keys.flatMap((file) => tryCheck(`the key ${file}`, () => checkKey(policy, file))),
    ...keys.flatMap((file) => checkWritable(ANYONE, file, 'secret-writable', "replace one of the gateway's keys")),
    ...checkOwnFiles(policy, ANYONE),
    ...policy.warnings.map((warning) => note('policy-warning', warning)),
  ];
  if (!policy.audit) {
    const fix = { kind: 'set', path: ['audit'], value: '{ "file": "/var/log/hopgate/audit.jsonl" }' } as const;
    findings.push(hole('audit-missing', 'the policy has no audit section, and hopgate runs nothing unrecorded', fix));
  } else if (policy.audit.file !== undefined) {
    findings.push(...checkWritable(ANYONE, policy.audit.file, 'log-writable', 'change the record'));
  }
  for (const { name, expires } of policy.agents.values())
    if (expires && expires <= new Date())
      findings.push(note('agent-expired', `${name} expired at ${expires.toISOString()}`));
  return findings;
}
