import { OWN_NAME } from '../model/queries.ts';
import { Refusal, type Reason } from '../model/reasons.ts';
import type { Destination } from '../model/request.ts';
import { addressOf, localRules, resolve, type Address } from '../policy/accounts.ts';
import type { Gateway, Policy } from '../policy/policy.ts';
import { textOf } from '../shell/word.ts';
import { readCall } from '../ssh/argv/call.ts';
import { readHost, readPort } from '../ssh/argv/destination.ts';
import type { Call, CallReading, Invocation, OptionPolicy, SshOption } from '../ssh/argv/invocation.ts';
import { SHIM } from '../ssh/argv/shim.ts';

/** How a connection from the agent's machine comes to a gateway. */
export interface Route {
  /** The destinations that the gateway could see: one for each login name that the connection might have. */
  readonly destinations: readonly Destination[];
  /** The gateway runs as a ForceCommand, where its own commands follow the word `hopgate`. */
  readonly forced?: boolean;
  /** Only the agent's ssh_config, which cannot be seen, would send the connection to a gateway. */
  readonly assumed?: boolean;
}

/** Whatever key or shared connection leads to a gateway, it identifies and judges the request itself. */
const TO_GATEWAYS: readonly SshOption[] = [
  ...['identityfile', 'certificatefile', 'proxyjump', 'controlmaster', 'controlpath', 'controlpersist'].map((name) => ({
    name,
  })),
  ...['check', 'exit', 'stop'].map((value) => ({ name: '-O', value })),
];

const ENDPOINT = /^(?:ssh:\/\/)?(?:([\w.@+-]+)@)?(?:\[([\w.:-]+)\]|([\w.-]+))(?::(\d+))?$/;

function gatewayAt({ gateways }: Policy, { host, users, ports }: Address): Gateway | undefined {
  return gateways.find((gateway) => {
    const aliased = gateway.aliases.includes(host);
    const stated = ports.length > 0 || aliased ? ports : [22];
    return (
      (aliased || gateway.host === host) &&
      stated.every((port) => port === gateway.port) &&
      users.every((user) => user === (gateway.user ?? user))
    );
  });
}

/** `[USER@]HOST[:PORT]`, as -J and the shim take it. A list of several is no gateway. */
function gatewayNamed(policy: Policy, text: string): Gateway | undefined {
  const [, user, bracketed, bare, port] = ENDPOINT.exec(text) ?? [];
  try {
    const [users, ports] = [user === undefined ? [] : [user], port === undefined ? [] : [readPort(port)]];
    return gatewayAt(policy, { host: readHost(bracketed ?? bare ?? ''), users, ports });
  } catch (error) {
    if (error instanceof Refusal) return undefined;
    throw error;
  }
}

function mayBeProxy(gateway: Gateway | undefined): boolean {
  return gateway !== undefined && (gateway.kind ?? 'proxy') === 'proxy';
}

function spelled({ host, port }: Gateway): string {
  return `${host.includes(':') ? `[${host}]` : host}:${port}`;
}

function noGateway({ gateways }: Policy, what: string): Reason {
  const message = `${what} is not one of the policy's gateways`;
  return { code: 'ssh-option-denied', message, try: gateways.map(spelled).join(' or ') || undefined };
}

/** The first user and port take effect, but each that is stated must be permitted. */
function targetsIn({ host, users: [user, ...users], ports: [port, ...ports] }: Address): Destination[] {
  const target = (login = user, number = port): Destination => ({
    kind: 'target',
    name: login === undefined ? host : `${login}@${host}`,
    port: number,
  });
  return [target(), ...users.map((each) => target(each)), ...ports.map((each) => target(user, each))];
}

function toGateway(policy: Policy, agent: string, { kind }: Gateway, logins: readonly string[]): Route {
  const account = (): Route => {
    const isHost = kind === 'host' || (kind === undefined && localRules(policy, agent) !== undefined);
    return { destinations: [isHost ? { kind: 'local', holdsKeys: false } : { kind: 'bastion' }], forced: true };
  };
  const isTarget = (name: string): boolean => {
    const found = resolve(policy, agent, addressOf(name), 'dialled');
    return !('code' in found) || found.code !== 'host-denied';
  };
  const isProxyLogin = (name: string): boolean => name === OWN_NAME || name === 'git' || isTarget(name);
  if (kind === undefined ? !logins.every(isProxyLogin) : kind !== 'proxy') return account();
  const destinations = (logins.length > 0 ? logins : [OWN_NAME]).map((name): Destination =>
    name === OWN_NAME ? { kind: 'bastion' } : name === 'git' ? { kind: 'git' } : { kind: 'target', name },
  );
  return { destinations };
}

/** Undefined for a connection that goes straight to a target, or nowhere that the policy knows. */
export function routeOf(
  policy: Policy,
  agent: string,
  invocation: Invocation,
  env: Call['env'],
): Route | Reason | undefined {
  const { options, host, users } = invocation;
  const jumps = options.filter(({ name }) => name === '-J' || name === 'proxyjump').map(({ value = '' }) => value);
  const stray = jumps.find((jump) => !mayBeProxy(gatewayNamed(policy, jump)));
  if (stray !== undefined) return noGateway(policy, `the jump host ${stray}`);

  const shim = options.find(({ name }) => name === SHIM);
  const variable = env.get('HOPGATE_BASTION');
  const bastion = shim && (shim.value ?? (variable && textOf(variable)));
  if (bastion !== undefined && !gatewayNamed(policy, bastion)) return noGateway(policy, `the bastion ${bastion}`);
  if (shim ?? jumps.length > 0) return { destinations: targetsIn(invocation) };

  const gateway = gatewayAt(policy, invocation);
  if (gateway) return toGateway(policy, agent, gateway, users);
  // `client-config` sends the name of each target that the proxy dials to the proxy.
  const isDialled = policy.gateways.some(mayBeProxy) && policy.targets.get(host)?.identityFile !== undefined;
  return isDialled ? { destinations: targetsIn(invocation), assumed: true } : undefined;
}

/** For a connection that no target would take, and that misses a gateway only by its port. */
export function wrongPort({ gateways }: Policy, { host, ports }: Address): Reason | undefined {
  const gateway = gateways.find((each) => each.host === host && each.port !== (ports[0] ?? 22));
  if (!gateway) return undefined;
  const message = `the gateway ${host} does not listen on port ${ports[0] ?? 22}`;
  return { code: 'port-denied', message, try: `port ${gateway.port}` };
}

/** Reads a command on the agent's own machine. It gets the wider allowlist only if every connection goes to a gateway. */
export function readFirstHop(policy: Policy, agent: string, call: Call): CallReading | undefined {
  const { allow, deny } = policy.ssh;
  const plain: OptionPolicy = { allow, deny, shim: true };
  const reading = readCall(call, plain);
  if (!reading || reading.refusals.length === 0) return reading;
  const wide = readCall(call, { ...plain, allow: allow.concat(TO_GATEWAYS) });
  const isGated = (invocation: Invocation): boolean => {
    const route = routeOf(policy, agent, invocation, call.env);
    return route !== undefined && ('code' in route ? policy.gateways.length > 0 : !route.assumed);
  };
  return wide && wide.invocations.length > 0 && wide.invocations.every(isGated) ? wide : reading;
}
