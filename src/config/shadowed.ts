import { groupBy } from '../model/group.ts';
import { known, unknown, wordOf, type Piece, type Word } from '../shell/word.ts';
import { STAR, type CommandEntry } from '../policy/entry.ts';
import { coversWords, mayMatchElevation, nameOf, type Command } from '../policy/match.ts';
import { mayCover, type PatternList } from '../policy/patterns.ts';
import { coversUser, type Policy, type Rule } from '../policy/policy.ts';
import { ANY, type Wildcard } from '../policy/wildcard.ts';

/** An ask or deny entry, which beats an allow entry wherever both match. */
export interface ShadowingEntry {
  readonly rule: Rule;
  readonly list: 'ask' | 'deny';
  readonly entry: CommandEntry;
}

/** An allow entry, and the rivals that beat it for some of its agents and targets. */
interface Contest {
  readonly rule: Rule;
  readonly entry: CommandEntry;
  readonly winners: ShadowingEntry[];
  /** One of them beats it everywhere. */
  settled: boolean;
}

/** Contests among which to look. */
interface Choice {
  readonly lists: readonly (readonly Contest[])[];
  readonly size: number;
}

type Names = ReadonlySet<string>;

export function commandsOf({ entries }: PatternList): CommandEntry[] {
  return entries.filter((entry) => entry.kind === 'command');
}

/** An entry as a command, with `**` as any words and each starred word made by `fill`. */
function asCommand({ elevators, tokens }: CommandEntry, fill: (wildcard: Wildcard) => Word): Command {
  return { elevators, words: tokens.map((token) => (token === ANY ? unknown('**', true) : fill(token.wildcard))) };
}

/** Only a star matches a star. */
const asWritten = (wildcard: Wildcard): Word => known(wildcard.join(STAR));

const asHoles = (wildcard: Wildcard): Word =>
  wordOf(wildcard.flatMap((part, at): Piece[] => (at === 0 ? [part] : [{ fill: 'value', text: '*' }, part])));

/** Whether the rival matches every command that the entry does. In doubt it does not. */
function beats({ rule, list, entry: rival }: ShadowingEntry, entry: CommandEntry): boolean {
  const command = asCommand(entry, asWritten);
  if (!mayMatchElevation(rival, command) || !coversWords(rival, command)) return false;
  // `sudo **` also stands for every option of sudo.
  if (entry.tokens[0] === ANY && rival.elevators.some(({ options }) => options?.length)) return false;
  const anyOf = asCommand(entry, asHoles);
  return !rule[list].exceptions.some((exception) => mayCover(exception, anyOf));
}

function overlaps(a: Names, b: Names): boolean {
  if (a.size > b.size) return overlaps(b, a);
  for (const name of a) if (b.has(name)) return true;
  return false;
}

function isSubset(a: Names, b: Names): boolean {
  return a === b || (a.size <= b.size && [...a].every((name) => b.has(name)));
}

/** Whether each agent, target and user of the rule is within some other rule. */
function spans(others: readonly Rule[], rule: Rule, policy: Pick<Policy, 'targets'>): boolean {
  const groups = [...groupBy(others, ({ targets }) => [targets])];
  const done = new Set<string>();
  for (const target of rule.targets) {
    const holding = groups.flatMap(([targets], at) => (targets.has(target) ? at : []));
    for (const user of policy.targets.get(target)?.users ?? ['']) {
      const key = `${user} ${holding.join()}`;
      if (done.has(key) || !coversUser(rule, user)) continue;
      done.add(key);
      const here = holding.flatMap((at) => groups[at]?.[1] ?? []).filter((other) => coversUser(other, user));
      if (here.some(({ agents }) => isSubset(rule.agents, agents))) continue;
      if (!isSubset(rule.agents, new Set(here.flatMap(({ agents }) => [...agents])))) return false;
    }
  }
  return true;
}

/** The starless runs of letters and digits. An entry has all those of a rival that beats it, but for a program's folder. */
function termsOf({ tokens }: CommandEntry, ofProgram = (wildcard: Wildcard) => wildcard): string[] {
  return tokens
    .flatMap((token) => (token === ANY ? [] : [token.isProgram ? ofProgram(token.wildcard) : token.wildcard]))
    .flatMap((wildcard) => wildcard.join(STAR).split(/[^\w\0]+/))
    .filter((term) => term !== '' && !term.includes(STAR));
}

function choiceOf(lists: Choice['lists']): Choice {
  return { lists, size: lists.reduce((sum, { length }) => sum + length, 0) };
}

/** Finds the contests that share a name with a set. Rules that select alike have one set, which is read once. */
function indexBy(contests: readonly Contest[], key: 'agents' | 'targets'): (names: Names) => Choice {
  const byName = groupBy(
    groupBy(contests, ({ rule }) => [rule[key]]),
    ([names]) => names,
  );
  const found = new Map<Names, Choice>();
  return (names) => {
    const choice =
      found.get(names) ??
      choiceOf([...new Set([...names].flatMap((name) => byName.get(name) ?? []))].map(([, list]) => list));
    found.set(names, choice);
    return choice;
  };
}

function challenge(contest: Contest, rival: ShadowingEntry): void {
  const { rule, entry, winners, settled } = contest;
  const { agents, targets, users } = rival.rule;
  if (settled || !overlaps(agents, rule.agents) || !overlaps(targets, rule.targets) || !beats(rival, entry)) return;
  winners.push(rival);
  const hasUsers = !users || rule.users?.every((user) => users.includes(user)) === true;
  contest.settled = hasUsers && isSubset(rule.agents, agents) && isSubset(rule.targets, targets);
}

/** The allow entries that can never win, each with the first rival that beats it. */
export function beatenEntries(policy: Pick<Policy, 'rules' | 'targets'>): Map<CommandEntry, ShadowingEntry> {
  const contests = policy.rules.flatMap((rule) =>
    commandsOf(rule.allow).map((entry): Contest => ({ rule, entry, winners: [], settled: false })),
  );
  const [byAgent, byTarget] = [indexBy(contests, 'agents'), indexBy(contests, 'targets')];
  const byTerm = groupBy(contests, ({ entry }) => new Set(termsOf(entry)));
  const rivals = policy.rules.flatMap((rule) =>
    (['deny', 'ask'] as const).flatMap((list) => commandsOf(rule[list]).map((entry) => ({ rule, list, entry }))),
  );
  for (const rival of rivals) {
    // Trying every pair would be quadratic. Each of these choices holds all that the rival beats, so the least will do.
    const { lists } = [
      byAgent(rival.rule.agents),
      byTarget(rival.rule.targets),
      ...termsOf(rival.entry, nameOf).map((term) => choiceOf([byTerm.get(term) ?? []])),
    ].reduce((least, choice) => (choice.size < least.size ? choice : least));
    for (const list of lists) for (const contest of list) challenge(contest, rival);
  }
  const beaten = new Map<CommandEntry, ShadowingEntry>();
  for (const { rule, entry, winners, settled } of contests) {
    const [first] = winners;
    const others = winners.map((winner) => winner.rule);
    if (first && (settled || spans(others, rule, policy))) beaten.set(entry, first);
  }
  return beaten;
}
