import { hostname } from 'node:os';
import type { GateContext } from '../../gate/context.ts';
import type { IncomingRequest } from '../../gate/incoming-request.ts';
import type { GatewayAddress } from '../../model/address.ts';
import { Refusal } from '../../model/reasons.ts';
import { publicAddressOf } from '../../policy/gateway-address.ts';
import { isClientVariable } from '../../shell/environment.ts';
import type { Arrive } from './messages.ts';

/** A wrapper's session as a request. The caller can only be an agent, even if the wrapper reports an approver's key. */
export function incomingRequestOf(
  message: Arrive,
  socket: string,
  gate: GateContext,
  door: Pick<IncomingRequest, 'waiting' | 'readInput' | 'runFileJob'>,
): IncomingRequest & { readonly gateway: GatewayAddress } {
  const { action, account, holdsKeys, pty, source, authFile, keysProblem, agent: name } = message;
  const keys = message.keys.map((key) => Buffer.from(key, 'base64'));
  return {
    ...door,
    door: 'force',
    gateway: publicAddressOf(gate.policy, { forced: true, user: account, host: hostname(), ...message.reached }),
    destination: { kind: 'local', holdsKeys },
    action: action.kind === 'exec' ? { kind: 'exec', command: Buffer.from(action.command, 'base64') } : action,
    account,
    pty,
    source,
    agentReason: message.agentReason,
    env: Object.fromEntries(Object.entries(message.env).filter(([key, value]) => isClientVariable(key, value))),
    // A command that spoke to a socket itself could claim to be any of its agents.
    ownFiles: [...gate.policy.sockets.map(({ path }) => path), ...(authFile === undefined ? [] : [authFile])],
    speaksFor: (agent) => gate.policy.sockets.some(({ path, agents }) => path === socket && agents.has(agent)),
    credentials() {
      if (keysProblem !== undefined) throw new Refusal('agent-unknown', keysProblem);
      return { keys, name };
    },
  };
}
