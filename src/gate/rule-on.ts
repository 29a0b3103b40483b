import { judgeAlike } from '../judge/changes.ts';
import { JUDGE, rulingOf, type Ruling } from '../judge/ruling.ts';
import type { TaskOwner } from '../judge/task.ts';
import type { Request } from '../model/request.ts';
import type { Policy } from '../policy/policy.ts';
import type { GateContext } from './context.ts';
import type { RequestState } from './request-state.ts';

/** Callers who were not identified share one turn. */
export function ownerOf({ caller }: RequestState, policy: Policy): TaskOwner {
  return { name: caller?.agent ?? '', policy };
}

/** Judges the request under the policy now in force. After a reload, `earlier` stands if nothing for it has changed. */
export async function ruleOn(
  request: Request,
  state: RequestState,
  gate: GateContext,
  earlier?: Ruling,
): Promise<Ruling> {
  const { policy } = gate;
  const { ownFiles, waiting } = state.incoming;
  // A session runs on while it waits to be judged again.
  const owner = { ...ownerOf(state, policy), goesFirst: earlier !== undefined, cancelled: waiting?.cancelled };
  const stands = earlier && judgeAlike(earlier.policy, policy, request.caller.agent);
  return rulingOf(stands ? earlier : await gate.runTask(JUDGE, { request, ownFiles }, owner), request, policy);
}
