import { Refusal } from '../model/reasons.ts';
import type { Caller } from '../model/request.ts';
import { isCertificate, parseCertificate, type Certificate } from '../ssh/keys/certificate.ts';
import { fingerprintOf } from '../ssh/keys/public-key.ts';
import { contains, parseNetwork } from './networks.ts';
import type { Agent, Policy } from './policy.ts';

export interface Context {
  /** The client's IP address, where it is known. */
  readonly source?: string;
  readonly now: Date;
  /** Present where a time can have passed although the clock has since gone back to before it. */
  readonly hasPassed?: (time: number) => boolean;
}

/** Whom the record of a refusal names. */
export type Holder = Pick<Caller, 'agent' | 'instance' | 'operator'>;

type Identities = Pick<Policy, 'agents' | 'trustedUserCAs'>;

/**
 * Identifies the agent that a key or certificate belongs to. The door must have seen proof that the client holds the
 * private key.
 */
export function identifyByKey(policy: Identities, keyBlob: Buffer, context: Context): Caller {
  const keyFingerprint = fingerprintOf(keyBlob);
  if (isCertificate(keyBlob)) {
    const certificate = trustedCertificate(policy, keyBlob, context);
    const caller = authorize(agentNamedBy(certificate, policy), context);
    return { ...caller, ...(certificate.keyId !== '' && { instance: certificate.keyId }), keyFingerprint };
  }
  const agent = agentWithKey(policy, keyBlob);
  if (agent === undefined) {
    throw new Refusal('agent-unknown', `no agent in the policy has the key ${keyFingerprint}`, {
      try: "ask the operator to add this key to an agent's `keys`",
    });
  }
  return { ...authorize(agent, context), keyFingerprint };
}

/**
 * Whose a key or certificate is, whether or not it may come in now: for the record of a refusal. As above, the door must
 * have seen proof that the client holds the private key.
 */
export function holderOf(policy: Identities, keyBlob: Buffer): Holder | undefined {
  const certificate = isCertificate(keyBlob) ? parseCertificate(keyBlob) : undefined;
  if (certificate && ('error' in certificate || !isTrusted(certificate, policy))) return undefined;
  const [agent, other] = certificate ? agentsListedIn(certificate, policy) : [agentWithKey(policy, keyBlob)];
  if (!agent || other) return undefined;
  const instance = certificate?.keyId === '' ? undefined : certificate?.keyId;
  return { agent: agent.name, instance, operator: agent.operator };
}

function agentWithKey({ agents }: Identities, keyBlob: Buffer): Agent | undefined {
  return [...agents.values()].find(({ keys }) => keys.some(({ blob }) => blob.equals(keyBlob)));
}

function isTrusted({ signedBy }: Certificate, { trustedUserCAs }: Identities): boolean {
  return trustedUserCAs.some((ca) => ca.blob.equals(signedBy));
}

function agentsListedIn({ principals }: Certificate, { agents }: Identities): Agent[] {
  const listed = new Set(principals);
  return [...agents.values()].filter((each) => each.principals.some((name) => listed.has(name)));
}

export function identifyByName(policy: Identities, name: string, context: Context): Caller {
  return authorize(agentNamed(policy, name), context);
}

/**
 * Identifies an agent for judging without a connection, as `check` does. There is no address, so `from` is not checked.
 */
export function identifyOffline(policy: Identities, name: string, now: Date): Caller {
  return unexpired(agentNamed(policy, name), { now });
}

function agentNamed(policy: Identities, name: string): Agent {
  const agent = policy.agents.get(name);
  if (agent === undefined) throw new Refusal('agent-unknown', `the policy has no agent named ${name}`);
  return agent;
}

function authorize(agent: Agent, context: Context): Caller {
  const { source } = context;
  const caller = unexpired(agent, context);
  if (agent.from) requireSource(agent.from, source, `agent ${agent.name}`);
  return source === undefined ? caller : { ...caller, source };
}

function isOver(time: number, { now, hasPassed }: Context): boolean {
  return hasPassed?.(time) ?? now.getTime() >= time;
}

function unexpired({ name, operator, expires }: Agent, context: Context): Caller {
  if (expires && isOver(expires.getTime(), context)) {
    throw new Refusal('agent-expired', `agent ${name} expired at ${expires.toISOString()}`, {
      try: 'ask the operator to extend `expires`',
    });
  }
  return operator === undefined ? { agent: name } : { agent: name, operator };
}

function requireSource(networks: readonly string[], source: string | undefined, who: string): void {
  if (source === undefined) {
    throw new Refusal('agent-source-denied', `${who} is limited to certain addresses, and the client's is not known`);
  }
  if (!networks.map(parseNetwork).some((network) => network && contains(network, source))) {
    throw new Refusal('agent-source-denied', `${who} may not connect from ${source}`);
  }
}

function trustedCertificate(policy: Identities, blob: Buffer, context: Context): Certificate {
  const { source, now } = context;
  const certificate = parseCertificate(blob);
  if ('error' in certificate) throw new Refusal('certificate-invalid', certificate.error);
  const { signedBy, validAfter, validBefore, criticalOptions } = certificate;
  if (!isTrusted(certificate, policy)) {
    throw invalid(`is signed by ${fingerprintOf(signedBy)}, which is not in trustedUserCAs`);
  }

  const seconds = BigInt(Math.floor(now.getTime() / 1000));
  const end = Number(validBefore) * 1000;
  if (isOver(end, context)) throw invalid(`expired at ${new Date(end).toISOString()}`);
  if (seconds < validAfter) throw invalid('is not valid yet');

  for (const [name, value] of criticalOptions) {
    // This refuses force-command too: sshd drops it under ForceCommand, so accepting it would widen what the CA
    // granted.
    if (name !== 'source-address') throw invalid(`has the critical option ${name}, which hopgate does not honour`);
    const networks = value.split(',');
    if (!networks.every(parseNetwork)) throw invalid(`has a malformed source-address: ${value}`);
    requireSource(networks, source, 'the holder of this certificate');
  }
  return certificate;
}

function agentNamedBy(certificate: Certificate, policy: Identities): Agent {
  const { principals } = certificate;
  // OpenSSH's format reads an empty list as "anyone".
  if (principals.length === 0) throw invalid('lists no principal');
  const [agent, other] = agentsListedIn(certificate, policy);
  if (agent === undefined) {
    throw new Refusal('agent-unknown', `no agent in the policy has any of the principals ${principals.join(', ')}`);
  }
  if (other) throw invalid(`names more than one agent: ${agent.name} and ${other.name}`);
  return agent;
}

function invalid(problem: string): Refusal {
  return new Refusal('certificate-invalid', `the certificate ${problem}`);
}
