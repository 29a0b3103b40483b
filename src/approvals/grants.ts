import { asCommand, asHoles } from '../config/shadowed.ts';
import { EVERYTHING } from '../judge/grant-terms.ts';
import { judge, sizeOf } from '../judge/judge.ts';
import type { ApprovalNeed, Judgement } from '../judge/judgement.ts';
import type { Question, Ruling } from '../judge/ruling.ts';
import { lengthOf, type Task } from '../judge/task.ts';
import { queryLine, type GatewayAddress } from '../model/address.ts';
import { formatDuration } from '../model/duration.ts';
import { marksWhere, type Mark } from '../model/marks.ts';
import { Refusal, type Reason } from '../model/reasons.ts';
import type { Caller } from '../model/request.ts';
import { rulesOf } from '../policy/accounts.ts';
import type { Entry } from '../policy/entry.ts';
import { grantedPathNames } from '../policy/granted-paths.ts';
import { compilePatterns, mustMatch } from '../policy/patterns.ts';
import { LOCAL, type Policy, type Rule } from '../policy/policy.ts';
import { mayBeInPreset } from '../policy/presets/presets.ts';
import { sha256, type Detail } from './action.ts';
import { canAsk, whyFutile } from './futile.ts';
import { requirementsOf } from './quorum.ts';

/** What an agent asks for. */
export interface Terms {
  /** Names, `tag:NAME` or `*`. */
  readonly targets: readonly string[];
  readonly allow: readonly string[];
  readonly shell: boolean;
  readonly transfers: boolean;
  /** What every transfer under the grant is held to. Absent for the whole account. */
  readonly paths?: readonly string[];
  readonly seconds: number;
  readonly reason?: string;
  /** Present in a grant for repeats, which has no other terms: the request and the start of its command, for people to read. */
  readonly repeats?: string;
}

export interface GrantDetail extends Detail, Omit<Terms, 'targets'> {
  readonly kind: 'grant';
  /** Each target's name, with the accounts that it stood for when the grant was asked for. */
  readonly places: readonly (readonly [string, string])[];
}

/** Whether the request is a transfer or a shell, whose input depends on replies, so that no approval can name it. */
export function needsGrantOnly({ kind, asking }: Ruling): boolean {
  return kind === 'transfer' || asking.interactive;
}

function accountsOf(policy: Policy, name: string): string {
  const target = policy.targets.get(name);
  return target ? `${target.users.join(',')}@${target.host}:${target.port}` : LOCAL;
}

/** What the entries could cover that an approver must not overlook. */
function marksOf(allow: readonly string[]): Mark[] {
  const { entries, exceptions } = compilePatterns(allow);
  const isDestructive = (entry: Entry): boolean => entry.kind === 'preset' && entry.preset === '@destructive';
  const mayDestroy = (entry: Entry): boolean =>
    isDestructive(entry) || (entry.kind === 'command' && mayBeInPreset('@destructive', asCommand(entry, asHoles)));
  const isSpared = exceptions.some(({ text }) => text === '!@destructive');
  return marksWhere({ destructive: entries.some(mayDestroy) && !isSpared, unreadable: isEverything(allow) });
}

function isEverything(allow: readonly string[]): boolean {
  return allow.includes(EVERYTHING) && !allow.some((entry) => entry.trimStart().startsWith('!'));
}

function describeTransfers(paths: Terms['paths']): string {
  if (!paths) return 'file transfers in the WHOLE ACCOUNT, but for start-up files and .ssh';
  return `file transfers within ${paths.map((path) => `"${path}"`).join(' and ')}`;
}

export function summaryOf({ allow, shell, transfers, paths, seconds, repeats }: Omit<Terms, 'targets'>): string {
  const entries = allow.map((entry) => (entry === EVERYTHING ? 'EVERYTHING that would need approval' : `"${entry}"`));
  const all = [
    ...entries,
    ...(shell ? ['an interactive shell'] : []),
    ...(transfers ? [describeTransfers(paths)] : []),
  ];
  const what = repeats === undefined ? all.join(', ') : `exact repeats of ${repeats}`;
  return `GRANT for ${formatDuration(seconds)}, any number of times: ${what}`;
}

/** The targets that one word of `--targets` stands for, with the agent's rules. Throws a Refusal if there is none. */
function targetsOf(
  text: string,
  agent: string,
  policy: Policy,
  gateway?: GatewayAddress,
): Map<string, readonly Rule[]> {
  const rules = rulesOf(policy, agent);
  const all =
    text === '*'
      ? [...policy.targets.keys()]
      : text.startsWith('tag:')
        ? (policy.tags.get(text.slice(4)) ?? [])
        : [text];
  const reachable = all.filter((name) => rules.has(name));
  if (reachable.length > 0) return new Map(reachable.map((name) => [name, rules.get(name) ?? []]));
  throw new Refusal('host-denied', `${text} is no target that ${agent} has a rule for`, {
    try: queryLine(gateway, ['targets']),
  });
}

/** Gives the reason if a deny would override one of the terms. Each pattern is held to every rule, which may take long. */
export const FUTILE: Task<{ readonly agent: string; readonly terms: Terms }, Reason | undefined> = {
  name: 'futile',
  sizeOf: ({ terms }) => JSON.stringify(terms).length * terms.targets.length,
  run({ agent, terms }, policy) {
    for (const text of new Set(terms.targets)) {
      const reason = whyFutile(terms, targetsOf(text, agent, policy), policy);
      if (reason) return { ...reason, message: `this grant could not take effect on ${text}: ${reason.message}` };
    }
    return undefined;
  },
};

/** Throws a Refusal if the terms name a target that the agent has no rule for, or last too long. */
export function describeGrant(
  caller: Caller,
  terms: Terms,
  policy: Policy,
  gateway?: GatewayAddress,
): { digest: string; detail: GrantDetail } {
  const { agent, instance, operator, source } = caller;
  const rules = rulesOf(policy, agent);
  const { grantSeconds } = policy.limits;
  if (terms.seconds > grantSeconds)
    throw new Refusal('limit-exceeded', `a grant lasts ${grantSeconds} seconds at most (limits.grantSeconds)`);
  const names = terms.targets.flatMap((text) => [...targetsOf(text, agent, policy, gateway).keys()]);
  const places = [...new Set(names)].sort().map((name) => [name, accountsOf(policy, name)] as const);
  const { allow, shell, transfers, paths, seconds, reason } = terms;
  const exact = {
    places,
    allow,
    shell,
    transfers,
    paths,
    seconds,
    requirements: requirementsOf(names.flatMap((name) => rules.get(name) ?? []).filter(canAsk)),
  };
  const target = places.map(([name]) => name).join(',');
  const marks = marksOf(allow);
  return {
    digest: sha256(JSON.stringify(['grant', agent, instance, exact])),
    detail: {
      kind: 'grant',
      ...exact,
      target,
      command: summaryOf(terms),
      ...(marks.length > 0 && { marks }),
      reason,
      operator,
      source,
    },
  };
}

/** Whether the grant answers everything that the request would be asked about. It is never consulted on a deny. */
export function covers(grant: GrantDetail, { policy, plan, approvalNeeds }: Judgement): boolean {
  const places = new Map(grant.places);
  const patterns = compilePatterns(grant.allow);
  const everything = isEverything(grant.allow);
  const answers = ({ code, subject, startupFiles: all }: ApprovalNeed): boolean => {
    const startupFiles = all.filter((file) => !grant.paths?.some((path) => grantedPathNames(path, file)));
    if ((everything && startupFiles.length === 0) || (grant.transfers && plan?.kind === 'transfer')) return true;
    if (code === 'interactive-shell') return grant.shell;
    return subject !== undefined && mustMatch(patterns, { ...subject, startupFiles }) !== undefined;
  };
  return approvalNeeds.every(
    (need) => need.targets.every((name) => places.get(name) === accountsOf(policy, name)) && answers(need),
  );
}

/** Says of each grant whether it covers the request. That takes the steps, which no ruling keeps. */
export const COVERS: Task<Question & { readonly grants: readonly GrantDetail[] }, boolean[]> = {
  name: 'covers',
  sizeOf: ({ request, grants }) => sizeOf(request) + lengthOf(...grants.map(({ allow }) => allow.join())),
  run({ request, ownFiles, grants }, policy) {
    const judgement = judge(request, policy, ownFiles);
    return grants.map((grant) => judgement.verdict.decision === 'ask' && covers(grant, judgement));
  },
};
