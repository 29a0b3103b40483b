import { createInterface } from 'node:readline';
import { entryFor, rulesForRepo } from '../judge/git.ts';
import { Refusal } from '../model/reasons.ts';
import type { Push, RefUpdate } from '../model/request.ts';
import { messageOf } from '../model/text.ts';
import type { Policy } from '../policy/policy.ts';
import { git, tryGit } from './command.ts';
import { refuseAddedMarkers } from './markers.ts';
import type { Scratch } from './mirror.ts';
import { LARGEST_OBJECT, startGit } from './objects.ts';
import type { RequestedUpdate } from './receive.ts';
import { scanRevisions } from './scan.ts';

const MAX_CREDITS = 32;

/** Upstream matches a short name loosely, so a branch named like a ref or an object could be taken for one. */
const CONFUSING = /^refs\/(?:heads|tags)\/(?:refs\/|HEAD$|[\da-f]{40}(?:[\da-f]{24})?$)/i;

export function isAbsent(oid: string): boolean {
  return /^0+$/.test(oid);
}

function invalid(what: string, why: string, instead?: string): Refusal {
  return new Refusal('push-invalid', `${what} ${why}`, { try: instead });
}

/** proc-receive skips git's own checks of an update, so they are made here. */
async function classify(scratch: Scratch, asked: RequestedUpdate): Promise<RefUpdate> {
  const { ref, old } = asked;
  const succeeds = async (...args: string[]): Promise<boolean> => (await tryGit(scratch, args)).status === 0;
  if (!/^refs\/(?:heads|tags)\/./.test(ref)) throw invalid(ref, 'is neither a branch nor a tag');
  if (CONFUSING.test(ref) || !(await succeeds('check-ref-format', ref)))
    throw invalid(ref, 'is not a name that may be pushed');
  if (scratch.symbolic.has(ref))
    throw invalid(ref, `stands for ${scratch.symbolic.get(ref) ?? ''} upstream`, 'push to that ref');
  if (scratch.refs.get(ref) !== (isAbsent(old) ? undefined : old))
    throw invalid(ref, 'is not where the client believes it is', 'fetch, and push again');
  if (isAbsent(asked.new)) return { ...asked, change: 'delete' };

  const isTag = ref.startsWith('refs/tags/');
  const [type] = await git(scratch, ['cat-file', '-t', `${asked.new}^{${isTag ? '' : 'object'}}`]);
  if (type !== 'commit')
    throw invalid(
      ref,
      `would lead to a ${type ?? 'missing object'}, not to a commit`,
      'commit the content, and push that commit',
    );
  if (isAbsent(old)) return { ...asked, change: 'create' };
  const forward = !isTag && (await succeeds('merge-base', '--is-ancestor', old, asked.new));
  return { ...asked, change: forward ? 'fast-forward' : 'force' };
}

/** git holds a commit, a tag or a tree whole. A huge one upstream would cost every later push that memory. */
async function refuseHugeObjects(scratch: Scratch, updates: readonly RefUpdate[]): Promise<void> {
  const tips = updates.flatMap(({ change, new: tip }) => (change === 'delete' ? [] : `${tip}\n`));
  const list = startGit(scratch, ['rev-list', '--objects', '--no-object-names', '--filter=blob:none', '--stdin']);
  const sizes = startGit(scratch, ['cat-file', '--batch-check=%(objectsize) %(objecttype) %(objectname)']);
  try {
    list.stdin.end([...tips, ...[...scratch.refs.values()].map((oid) => `^${oid}\n`)].join(''));
    list.stdout.pipe(sizes.stdin);
    for await (const line of createInterface(sizes.stdout)) {
      if (parseInt(line) > LARGEST_OBJECT)
        throw invalid(
          line.replace(/^\d+ /, ''),
          `is larger than ${LARGEST_OBJECT} bytes`,
          'rewrite the commits without it',
        );
    }
    await sizes.succeeded();
    await list.succeeded();
  } finally {
    list.stop();
    sizes.stop();
  }
}

export function defaultBranch({ refs, symbolic }: Scratch): string | undefined {
  return [symbolic.get('HEAD') ?? '', 'refs/heads/main', 'refs/heads/master'].find((ref) => refs.has(ref));
}

/**
 * The tips whose history counts as accepted: the default branch, and branches that a deny list names in full. Not every
 * branch, or promoting a side branch would add no commit at all; and none that some agent can push to unscanned.
 */
function trustedTips(scratch: Scratch, policy: Policy, repo: string): string[] {
  const { refs } = scratch;
  const rules = policy.rules.filter(({ repos }) => repos.has(repo));
  const head = defaultBranch(scratch);
  const named = rules.flatMap(({ push }) => push?.refs.deny.entries ?? []).map(({ text }) => text);
  const pushesUnscanned = (agent: string, ref: string): boolean => {
    const own = rulesForRepo(policy, agent, repo);
    const lists = (decision: 'allow' | 'ask' | 'deny'): boolean =>
      own.some(({ push }) => push && entryFor(push.refs[decision], ref));
    return lists('allow') && !lists('ask') && !lists('deny') && !own.some(({ attribution }) => attribution);
  };
  const agents = [...new Set(rules.flatMap((rule) => (rule.push ? [...rule.agents] : [])))];
  const guarded = [...new Set([head ?? '', ...named])].filter(
    (ref) => ref.startsWith('refs/heads/') && refs.has(ref) && !agents.some((agent) => pushesUnscanned(agent, ref)),
  );
  return guarded.flatMap((ref) => refs.get(ref) ?? []);
}

async function creditsIn(
  scratch: Scratch,
  updates: readonly RefUpdate[],
  trusted: readonly string[],
): Promise<Push['credits']> {
  const credits = [];
  // One ref at a time: what is old to one ref may be new to another.
  for (const update of updates) {
    if (update.change === 'delete' || credits.length >= MAX_CREDITS) continue;
    const known = isAbsent(update.old) ? trusted : [update.old, ...trusted];
    const { findings } = await scanRevisions(scratch, [update.new, ...known.map((oid) => `^${oid}`)]).catch(
      (error: unknown) => {
        throw invalid(update.ref, `has a commit that cannot be scanned: ${messageOf(error)}`);
      },
    );
    credits.push(...findings.slice(0, MAX_CREDITS));
  }
  return credits;
}

/** What a push would do, in the terms that the policy judges. Throws a Refusal for one that is not well formed, or adds a marker. */
export async function inspect(
  scratch: Scratch,
  requested: readonly RequestedUpdate[],
  policy: Policy,
  agent: string,
  repo: string,
): Promise<Push> {
  const { refsPerPush } = policy.limits;
  if (requested.length > refsPerPush)
    throw new Refusal('limit-exceeded', `the push has more than ${refsPerPush} refs (limits.refsPerPush)`);
  const sorted = requested.toSorted((a, b) => (a.ref < b.ref ? -1 : 1));
  const updates: RefUpdate[] = [];
  for (const asked of sorted) {
    if (updates.at(-1)?.ref === asked.ref) throw invalid(asked.ref, 'is named twice');
    updates.push(await classify(scratch, asked));
  }
  // No small turn has a pack with such an object.
  if (scratch.turn?.large) await refuseHugeObjects(scratch, updates);
  await refuseAddedMarkers(scratch, updates);
  const scans = rulesForRepo(policy, agent, repo).some(({ attribution }) => attribution);
  return {
    updates,
    credits: scans ? await creditsIn(scratch, updates, trustedTips(scratch, policy, repo)) : undefined,
  };
}
