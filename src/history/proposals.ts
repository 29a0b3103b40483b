import { sha256 } from '../approvals/action.ts';
import { MASK } from '../secrets/patterns.ts';
import { visible } from '../model/text.ts';
import { compilePatterns, mayMatch, mustMatch, type Subject } from '../policy/patterns.ts';
import type { Policy } from '../policy/policy.ts';
import { baseName, isSystemProgram, showWords, textOf, valueOf } from '../shell/word.ts';
import { isInterpreter } from '../policy/programs.ts';
import { firstRecords, judgeAgain, type PastRecord } from './past.ts';

export interface ProposedRule {
  readonly id: string;
  readonly agents: readonly string[];
  readonly targets: readonly string[];
  readonly users?: readonly string[];
  readonly allow: readonly Proposal[];
  readonly ask: readonly Proposal[];
}

export interface Proposal {
  readonly entry: string;
  readonly count: number;
}

export interface LeftOut extends Proposal {
  readonly why: string;
}

interface LogFileInfo {
  readonly subject: Subject;
  count: number;
  /** It was let through, by observing or by a person. */
  ran: boolean;
  /** An approver said no to it. */
  refused: boolean;
}

/** What one agent did on one account. */
interface Group {
  readonly agent: string;
  readonly target: string;
  readonly user?: string;
  readonly sightings: Map<string, LogFileInfo>;
}

const FALLS_THROUGH = ['command-unlisted', 'variable-unlisted', 'file-unlisted'];

const LONGEST_ENTRY = 400;

/** An agent can send any number of different commands. */
const MOST_SIGHTINGS = 50_000;

const READS = compilePatterns(['@read-only']);
const DESTROYS = compilePatterns(['@destructive']);

function objectionTo(entry: string, { subject, refused }: LogFileInfo): string | undefined {
  const [program = ''] = subject.words.map(textOf);
  if (refused) return 'an approver denied it';
  if ([...subject.elevation, ...subject.words].some(({ kind }) => kind === 'unknown')) return 'a word is not known';
  if (entry.includes(MASK)) return 'a secret in it is masked';
  if (entry.length > LONGEST_ENTRY || visible(entry) !== entry) return 'it is too long or odd for a rule';
  if (mayMatch(DESTROYS, subject) !== undefined) return 'it is in @destructive';
  if (!isSystemProgram(program) && !program.startsWith('/')) return 'its program depends on the folder';
  if (program === '' || (isInterpreter(baseName(program)) && !reads(subject))) return 'it runs code that is not judged';
  return mustMatch(compilePatterns([entry]), subject) === undefined ? 'no entry can spell it' : undefined;
}

/** An approval was for that input only, and an entry would be for any. */
function wasFed({ stdinSha256, script }: PastRecord): boolean {
  return script === undefined && stdinSha256 !== undefined && stdinSha256 !== sha256('');
}

function reads({ words, inner }: Subject): boolean {
  return mustMatch(READS, { elevation: [], words, inner }) !== undefined;
}

/** For a reader, an entry with a star for each number that follows an option, as in `tail -n * log`. */
function widened({ elevation, words }: Subject): string {
  const spelled = words.map((word, at) =>
    /^\d+$/.test(textOf(word)) && /^--?[a-z]/i.test(valueOf(words[at - 1]) ?? '') ? '*' : showWords([word]),
  );
  return [showWords(elevation), ...spelled].join(' ').trim();
}

/** Only readers that differ in such numbers share an entry. */
function merged(sightings: readonly (readonly [string, LogFileInfo])[]): Proposal[] {
  const alike = new Map<string, Proposal>();
  for (const [entry, { subject, count }] of sightings) {
    const key = reads(subject) ? widened(subject) : entry;
    const earlier = alike.get(key);
    alike.set(key, earlier ? { entry: key, count: earlier.count + count } : { entry, count });
  }
  return [...alike.values()].sort((a, b) => b.count - a.count);
}

/** Gathers the past commands that no list of a policy matches. */
export class Proposals {
  /** There were too many different commands to keep. */
  overflowed = false;
  readonly #policy: Policy;
  readonly #isFirst = firstRecords();
  readonly #groups = new Map<string, Group>();
  #size = 0;

  constructor(policy: Policy) {
    this.#policy = policy;
  }

  take(record: PastRecord): void {
    const isFirst = this.#isFirst(record);
    const { verdict, steps = [], plan, sites } = judgeAgain(record, this.#policy) ?? {};
    // A request that is refused for some other reason too is no work that a rule should make room for.
    if (!verdict || record.agent === null) return;
    if (verdict.decision === 'deny' && verdict.reasons.some(({ code }) => !FALLS_THROUGH.includes(code))) return;
    for (const { site, subject, reason } of steps) {
      if (!site || !subject || reason.code !== 'command-unlisted') continue;
      const [target = ''] = site.targets;
      const isDialled = plan?.place.kind === 'remote' && sites?.[0] === site;
      const user = isDialled && plan.place.target.users.length > 1 ? plan.place.user : undefined;
      const sighting = this.#sightingOf({ agent: record.agent, target, user }, subject);
      if (!sighting) continue;
      sighting.count += Number(isFirst);
      sighting.ran ||= record.decision === 'allow' && !wasFed(record);
      sighting.refused ||= record.reasons.some(({ code }) => code === 'approval-denied');
    }
  }

  #sightingOf(who: Omit<Group, 'sightings'>, subject: Subject): LogFileInfo | undefined {
    const key = [who.agent, who.target, who.user].join(' ');
    const group = this.#groups.get(key) ?? { ...who, sightings: new Map<string, LogFileInfo>() };
    this.#groups.set(key, group);
    const entry = showWords(subject.elevation.concat(subject.words)).slice(0, LONGEST_ENTRY + 1);
    const seen = group.sightings.get(entry);
    if (seen) return seen;
    if ((this.overflowed ||= ++this.#size > MOST_SIGHTINGS)) return undefined;
    const { elevation, words, inner }: Subject = entry.length > LONGEST_ENTRY ? { elevation: [], words: [] } : subject;
    const sighting = { subject: { elevation, words, inner }, count: 0, ran: false, refused: false };
    group.sightings.set(entry, sighting);
    return sighting;
  }

  /** Being asked for is no reason to allow a command: it must only read, or have been let through. */
  get result(): { rules: ProposedRule[]; leftOut: LeftOut[] } {
    const ids = new Set(this.#policy.rules.map(({ id }) => id));
    const leftOut: LeftOut[] = [];
    const rules = [...this.#groups.values()].flatMap(({ agent, target, user, sightings }): ProposedRule | [] => {
      const kept = [...sightings].filter(([entry, sighting]) => {
        const why = objectionTo(entry, sighting);
        if (why !== undefined) leftOut.push({ entry, count: sighting.count, why });
        return why === undefined;
      });
      if (kept.length === 0) return [];
      const passes = ({ ran, subject }: LogFileInfo): boolean =>
        ran || (reads(subject) && subject.elevation.length === 0);
      const stem = ['suggested', agent, target, user ?? []].flat().join('-');
      let id = stem;
      for (let number = 2; ids.has(id); number++) id = `${stem}-${number}`;
      ids.add(id);
      return {
        id,
        agents: [agent],
        targets: [target],
        users: user === undefined ? undefined : [user],
        allow: merged(kept.filter(([, sighting]) => passes(sighting))),
        ask: merged(kept.filter(([, sighting]) => !passes(sighting))),
      };
    });
    return { rules, leftOut };
  }
}
