import { Refusal } from '../model/reasons.ts';
import type { Action, Caller, Request } from '../model/request.ts';
import { decodeUtf8 } from '../model/text.ts';
import type { Judgement } from '../judge/judgement.ts';
import type { Policy } from '../policy/policy.ts';
import type { IncomingRequest } from './incoming-request.ts';
import type { GateContext } from './context.ts';
import { identify } from './caller.ts';
import { judgeInTime } from './time-limit.ts';
import type { RequestState } from './records.ts';

/** A request, and what one policy says of it. */
export interface Assessment {
  readonly request: Request;
  readonly policy: Policy;
  readonly judgement: Judgement;
}

/** Who is calling, as of now. Throws a Refusal if that is nobody who may. */
export function callerOf(state: RequestState, { policy, approvals }: GateContext): Caller {
  const { incoming } = state;
  const credentials = incoming.credentials();
  state.key = credentials.keys[0];
  const caller = identify(credentials, policy, { source: incoming.source, now: new Date() });
  if (state.caller && state.caller.agent !== caller.agent) {
    throw new Refusal('agent-unknown', `the policy was reloaded, and this key is no longer ${state.caller.agent}'s`);
  }
  state.caller = caller;
  if (incoming.speaksFor && !incoming.speaksFor(caller.agent)) {
    throw new Refusal('agent-unknown', `this socket does not speak for ${caller.agent}`);
  }
  approvals?.revocations.refuse(caller);
  return caller;
}

/** Identifies and judges under the policy now in force, reading stdin if a shell would run it. */
export async function assess(state: RequestState, gate: GateContext): Promise<Assessment> {
  const { incoming, requestId: id, script } = state;
  const { door, destination, pty, env, push, ownFiles, objection } = incoming;
  const { policy } = gate;
  state.policyVersion = policy.version;
  const caller = callerOf(state, gate);
  if (objection) throw new Refusal(objection.code, objection.message, { try: objection.try });

  const stdin = script
    ? ({ kind: 'script', text: decodeUtf8(script, 'the script on stdin') } as const)
    : ({ kind: 'stream' } as const);
  const request: Request = {
    id,
    door,
    caller,
    destination,
    action: decodeAction(incoming.action),
    pty,
    env,
    stdin,
    push,
  };
  const judgement = (state.judgement = judgeInTime(request, policy, ownFiles));
  if (!judgement.needsScript) return { request, policy, judgement };
  // The caller chooses how long its script takes to arrive, so everything is looked at again afterwards.
  state.script = await readWhole(incoming, policy, 'scriptBytes');
  return assess(state, gate);
}

function decodeAction(action: IncomingRequest['action']): Action {
  if (action.kind === 'forward') {
    throw new Refusal('forwarding-denied', `${action.what} is refused: what passes through it could not be judged`);
  }
  return action.kind === 'exec' ? { kind: 'exec', command: decodeUtf8(action.command, 'the command') } : action;
}

export async function readWhole(
  incoming: IncomingRequest,
  { limits }: Policy,
  key: 'scriptBytes' | 'inputBytes',
): Promise<Buffer> {
  const bytes = await incoming.readInput(limits[key]);
  if (bytes.length <= limits[key]) return bytes;
  const what = key === 'scriptBytes' ? 'script' : 'input to approve';
  throw new Refusal('limit-exceeded', `the ${what} on stdin is longer than ${limits[key]} bytes (limits.${key})`);
}
