import { groupBy } from '../model/group.ts';
import { offlineRequest } from '../model/request.ts';
import { DECISIONS } from '../model/verdict.ts';
import { judgeFrom } from '../judge/judge.ts';
import { readerAt } from '../judge/login-shell.ts';
import type { Report } from './errors.ts';
import { coversUser, type Policy, type Rule } from '../policy/policy.ts';
import type { RuleFile } from './schema.ts';
import type { AccountRules } from '../policy/accounts.ts';
import { listOf } from './values.ts';

const GETS = { allow: 'is allowed', ask: 'needs approval', deny: 'is denied' } as const;

/**
 * Picks one representative from each class of a rule's agents or targets. Two names are in one class if the same rules
 * select them and `more` gives the same value for both.
 */
function sampler(
  { rules }: Policy,
  key: 'agents' | 'targets',
  more: (name: string) => unknown,
): (rule: Rule) => readonly string[] {
  const sets = [...new Set(rules.map((rule) => rule[key]))];
  const holders = groupBy(sets.keys(), (at) => sets[at] ?? []);
  const samples = new Map(
    sets.map((set) => {
      const kinds = groupBy(set, (name) => [JSON.stringify([holders.get(name), more(name)])]);
      return [set, [...kinds.values()].flatMap((names) => names.slice(0, 1))];
    }),
  );
  return (rule) => samples.get(rule[key]) ?? [];
}

/** Returns a function that gives one agent and account for each distinct set of rules that a rule is part of. */
function placeFinder(policy: Policy): (rule: Rule) => { agent: string; account: AccountRules }[] {
  const usersOf = (name: string): readonly string[] => policy.targets.get(name)?.users ?? [''];
  const [agentsOf, targetsOf] = [sampler(policy, 'agents', () => 0), sampler(policy, 'targets', usersOf)];
  return (rule) =>
    agentsOf(rule).flatMap((agent) =>
      targetsOf(rule).flatMap((name) =>
        usersOf(name).flatMap((user) => {
          const rules = policy.rules.filter(
            (each) => each.agents.has(agent) && each.targets.has(name) && coversUser(each, user),
          );
          return rules.includes(rule) ? { agent, account: { name, targets: [name], ruleSets: [rules] } } : [];
        }),
      ),
    );
}

/**
 * Judges each example under the whole policy, since another rule can override the example's own. `observe` is ignored.
 */
export function checkExamples(policy: Policy, files: readonly RuleFile[], report: Report): void {
  if (!files.some(({ examples }) => examples)) return;
  const placesOf = placeFinder(policy);
  for (const [index, rule] of policy.rules.entries()) {
    const examples = files[index]?.examples;
    const places = examples ? placesOf(rule) : [];
    for (const wanted of DECISIONS) {
      for (const [at, command] of listOf(examples?.[wanted]).entries()) {
        const problem = places
          .map((place) => whyExampleFails(policy, place, command, wanted))
          .find((each) => each !== undefined);
        if (problem !== undefined) report(['rules', index, 'examples', wanted, at], problem);
      }
    }
  }
}

function whyExampleFails(
  policy: Policy,
  { agent, account }: { agent: string; account: AccountRules },
  command: string,
  wanted: string,
): string | undefined {
  const action = { kind: 'exec', command } as const;
  const request = offlineRequest({ agent }, { kind: 'target', name: account.name }, action);
  const session = {
    account,
    ...readerAt(policy, account, true),
    stdin: { kind: 'request' },
    pty: false,
    hop: 0,
  } as const;
  const { decision, observed, reasons } = judgeFrom({ session, action, hops: [] }, request, policy, []).verdict;
  const [reason] = reasons;
  const name = `the example ${JSON.stringify(command)}`;
  // Such an example would be denied under any policy, so it tests nothing.
  if (reason?.code === 'shell-syntax') return `${name} is not valid shell: ${reason.message}; correct it`;
  const got = observed ?? decision;
  if (got === wanted) return undefined;
  const why = reason ? `: ${reason.message}${reason.rule === undefined ? '' : ` in rule ${reason.rule}`}` : '';
  return `${name} must ${wanted}, but ${GETS[got]} for ${agent} on ${account.name}${why}; change the rules or the example`;
}
