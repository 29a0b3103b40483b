import type { IncomingRequest } from '../../gate/incoming-request.ts';
import { callerOf } from '../../gate/assess.ts';
import type { GateContext } from '../../gate/context.ts';
import { Refusal } from '../../model/reasons.ts';
import type { Caller } from '../../model/request.ts';
import { isClientVariable } from '../../shell/environment.ts';
import type { Arrive } from './messages.ts';

/** What the gate is told of a wrapper's session. It has only an agent's way in, whatever key it reports. */
export function incomingRequestOf(
  message: Arrive,
  socket: string,
  gate: GateContext,
  door: Pick<IncomingRequest, 'waiting' | 'readInput'>,
): IncomingRequest {
  const { action, account, holdsKeys, pty, source, authFile, keysProblem, agent: name } = message;
  const keys = message.keys.map((key) => Buffer.from(key, 'base64'));
  return {
    ...door,
    door: 'force',
    destination: { kind: 'local', holdsKeys },
    action: action.kind === 'exec' ? { kind: 'exec', command: Buffer.from(action.command, 'base64') } : action,
    account,
    pty,
    source,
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

/** The agent that the gate would now take it for. Throws the gate's Refusal. */
export function whoIs(incoming: IncomingRequest, gate: GateContext, before?: Caller): Caller {
  return callerOf({ requestId: '', policyVersion: '', incoming, caller: before }, gate);
}
