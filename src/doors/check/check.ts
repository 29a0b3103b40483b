import { Refusal } from '../../model/reasons.ts';
import { offlineRequest, type Action, type Destination } from '../../model/request.ts';
import { messageOf } from '../../model/text.ts';
import { denial, type Verdict } from '../../model/verdict.ts';
import { identifyOffline } from '../../policy/identify.ts';
import { judge } from '../../judge/judge.ts';
import { LOCAL, type Policy } from '../../policy/policy.ts';
import { holdsKeys } from '../../run/credentials.ts';

/** `on` is a target's name or `local`. Without it, the command runs on the agent's own machine. */
export function destinationOf(on: string | undefined, policy: Policy): Destination {
  if (on === undefined) return { kind: 'agent-machine' };
  return on === LOCAL ? { kind: 'local', holdsKeys: holdsKeys(policy) } : { kind: 'target', name: on };
}

/** Returns a function that judges one command. An error in reading or judging the command becomes a denial. */
export function checker(policy: Policy, agent: string, destination: Destination): (read: () => string) => Verdict {
  return (read) => {
    try {
      const caller = identifyOffline(policy, agent, new Date());
      const command = read();
      // As with ssh itself, no command means a login, and a login typed at a terminal has a pty.
      const login = command === '' && destination.kind !== 'agent-machine';
      const action: Action = login ? { kind: 'shell' } : { kind: 'exec', command };
      return judge(offlineRequest(caller, destination, action, login), policy).verdict;
    } catch (error) {
      return denial(error instanceof Refusal ? error.reason : { code: 'internal-error', message: messageOf(error) });
    }
  };
}
