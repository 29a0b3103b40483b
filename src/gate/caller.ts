import { Refusal } from '../model/reasons.ts';
import type { Caller } from '../model/request.ts';
import { holderOf, identifyByKey, identifyByName, type Holder } from '../policy/identify.ts';
import type { Policy } from '../policy/policy.ts';
import { parseCertificate } from '../ssh/keys/certificate.ts';
import type { GateContext } from './context.ts';
import type { Credentials, IncomingRequest } from './incoming-request.ts';

interface Context {
  readonly source?: string;
  readonly now: Date;
  readonly hasPassed?: (time: number) => boolean;
}

/**
 * Identifies the caller under the policy and revocations now in force. Throws a Refusal if the caller may not come in.
 * `known` holds an earlier answer, which must still stand, and keeps what is found so that a refusal can be recorded.
 */
export function callerOf(
  incoming: IncomingRequest,
  { policy, approvals, past }: GateContext,
  known: { key?: Buffer; caller?: Caller; refused?: Holder } = {},
): Caller {
  const credentials = incoming.credentials();
  known.key = credentials.keys[0];
  const speaksFor = (agent: string): boolean => incoming.speaksFor?.(agent) ?? true;
  let caller: Caller;
  try {
    caller = identify(credentials, policy, { source: incoming.source, now: new Date(), ...past?.present() });
  } catch (error) {
    const holder = refusedHolder(credentials, policy, error);
    if (holder && speaksFor(holder.agent)) known.refused = holder;
    throw error;
  }
  if (known.caller && known.caller.agent !== caller.agent) {
    throw new Refusal('agent-unknown', `the policy was reloaded, and this key is no longer ${known.caller.agent}'s`);
  }
  // A socket's word proves a key only for its own agents, so no other agent is named in the record, or charged for it.
  if (!speaksFor(caller.agent)) throw new Refusal('agent-unknown', `this socket does not speak for ${caller.agent}`);
  known.caller = caller;
  approvals?.revocations.refuse(caller);
  return caller;
}

/** The one agent that `identify` has recognised and then refused. */
function refusedHolder({ keys, name }: Credentials, policy: Policy, error: unknown): Holder | undefined {
  const code = error instanceof Refusal ? error.reason.code : 'agent-unknown';
  if (code === 'agent-unknown') return undefined;
  const holders = keys.flatMap((key) => holderOf(policy, key) ?? []);
  if (name !== undefined && code !== 'certificate-invalid')
    holders.push({ agent: name, operator: policy.agents.get(name)?.operator });
  if (new Set(holders.map(({ agent }) => agent)).size > 1) return undefined;
  return holders.find(({ instance }) => instance !== undefined) ?? holders[0];
}

/** How long until the caller's agent or certificate expires. */
export function msLeftFor({ key, caller }: { key?: Buffer; caller?: Caller }, { policy, past }: GateContext): number {
  const certificate = caller?.instance === undefined || !key ? undefined : parseCertificate(key);
  const end = Math.min(
    policy.agents.get(caller?.agent ?? '')?.expires?.getTime() ?? Infinity,
    certificate && !('error' in certificate) ? Number(certificate.validBefore) * 1000 : Infinity,
  );
  return end - (past?.present().now ?? new Date()).getTime();
}

/** The one agent that all the credentials point to. A key that the policy does not know may be a second factor. */
export function identify({ keys, name }: Credentials, policy: Policy, context: Context): Caller {
  const results = keys.map((key) => tryKey(key, policy, context));
  const callers = results.filter((result): result is Caller => !(result instanceof Refusal));
  const unknown = results.find((result) => result instanceof Refusal);

  const named = new Set(callers.map(({ agent }) => agent));
  if (name !== undefined) named.add(name);
  if (named.size > 1) {
    throw new Refusal('agent-unknown', `this login points to more than one agent: ${[...named].join(' and ')}`);
  }

  const caller = callers.find(({ instance }) => instance !== undefined) ?? callers[0];
  if (caller !== undefined) return caller;
  if (name === undefined) {
    throw (
      unknown ??
      new Refusal('agent-unknown', 'nothing says which agent is calling: no public key was reported for this login', {
        try: 'log in with a key; the operator sets ExposeAuthInfo yes in sshd_config, or passes --agent',
      })
    );
  }

  const agent = policy.agents.get(name);
  if (unknown !== undefined && agent !== undefined && agent.keys.length + agent.principals.length > 0) {
    throw new Refusal('agent-unknown', `--agent says ${name}, but the key that logged in is not one of that agent's`);
  }
  return identifyByName(policy, name, context);
}

function tryKey(key: Buffer, policy: Policy, context: Context): Caller | Refusal {
  try {
    return identifyByKey(policy, key, context);
  } catch (error) {
    if (error instanceof Refusal && error.reason.code === 'agent-unknown') return error;
    throw error;
  }
}
