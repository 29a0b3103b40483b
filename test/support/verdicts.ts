import type { Request } from '../../src/model/request.ts';
import { judge } from '../../src/judge/judge.ts';
import type { Judgement } from '../../src/judge/judgement.ts';
import { findingsOf, rulingOf, type Ruling } from '../../src/judge/ruling.ts';
import { parsePolicy } from '../../src/config/load.ts';
import type { Policy } from '../../src/policy/policy.ts';

export const TARGETS = {
  app: { host: 'app.example', user: 'deploy', aliases: ['10.0.0.5'] },
  db: { host: 'db.example', user: 'deploy' },
};

/** A policy for the agent `bot`. Each rule is for all targets unless it names some. */
export function policyWith(rules: object | object[], rest: object = {}): Policy {
  const list = [rules].flat().map((rule, index) => ({ id: `r${index}`, agents: ['bot'], targets: ['*'], ...rule }));
  const file = { version: 1, agents: { bot: { keys: [] } }, targets: TARGETS, rules: list, ...rest };
  return parsePolicy(JSON.stringify(file), '/etc/hopgate/policy.yaml');
}

/** `on` is a target, `local`, or undefined for the agent's own machine. An empty command asks for a shell. */
export function requestFor(on: string | undefined, command: string, rest: Partial<Request> = {}): Request {
  return {
    id: 'test',
    door: 'check',
    caller: { agent: 'bot' },
    destination:
      on === undefined
        ? { kind: 'agent-machine' }
        : on === 'local'
          ? { kind: 'local', holdsKeys: false }
          : { kind: 'target', name: on },
    action: command === '' ? { kind: 'shell' } : { kind: 'exec', command },
    pty: false,
    stdin: { kind: 'unavailable' },
    env: {},
    ...rest,
  };
}

/** `allow`, or the decision and its reason codes, as in `deny unreadable`. */
export function outcome(policy: Policy, on: string | undefined, command: string, rest: Partial<Request> = {}): string {
  const { decision, reasons } = judge(requestFor(on, command, rest), policy).verdict;
  return decision === 'allow' ? decision : [decision, ...new Set(reasons.map(({ code }) => code).sort())].join(' ');
}

export function rulingFrom(judgement: Judgement): Ruling {
  return rulingOf(findingsOf(judgement), judgement.request, judgement.policy);
}
