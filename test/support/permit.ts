import type { GateContext } from '../../src/gate/context.ts';
import { handleRequest, type Permit } from '../../src/gate/gate.ts';
import type { IncomingRequest } from '../../src/gate/incoming-request.ts';
import type { Outcome } from '../../src/model/outcome.ts';

/** Takes a request through the gate as far as its permit, which then stays valid, as it does while a command runs. */
export function permitOrOutcome(incoming: IncomingRequest, gate: GateContext): Promise<Permit | Outcome> {
  return new Promise((resolve, reject) => {
    handleRequest(incoming, gate, (permit) => {
      resolve(permit);
      return new Promise(() => undefined);
    }).then(resolve, reject);
  });
}

export async function permitFor(incoming: IncomingRequest, gate: GateContext): Promise<Permit> {
  const answer = await permitOrOutcome(incoming, gate);
  if ('kind' in answer) throw new Error(`Expected a permit, got ${JSON.stringify(answer)}`);
  return answer;
}
