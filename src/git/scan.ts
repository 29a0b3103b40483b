import { creditsOf, type Credit } from '../attribution/credits.ts';
import { readObject, type GitObject } from '../attribution/object.ts';
import { DEFAULT_VOCABULARY, type Vocabulary } from '../attribution/vocabulary.ts';
import { messageOf } from '../model/text.ts';
import { readCommits, readObjects, type Repo, type StoredObject } from './objects.ts';

export interface Finding extends Credit {
  /** The commit's id, or the tag object's. */
  readonly commit: string;
}

export interface Scanned {
  readonly type: 'commit' | 'tag';
  readonly findings: readonly Finding[];
}

/** `scanRevisions` keeps no more than these. It still reads the rest. */
export const MOST_FINDINGS = 1000;
export const DEEPEST_TAG = 32;
const REVISION = /^\^?(?:[0-9a-f]{40}|[0-9a-f]{64})$/;

/** Revisions are `<oid>` and `^<oid>`. `scanned` counts commits. Rejects if anything in the range cannot be read. */
export async function scanRevisions(
  repo: Repo,
  revisions: readonly string[],
  vocabulary: Vocabulary = DEFAULT_VOCABULARY,
): Promise<{ scanned: number; findings: Finding[] }> {
  let scanned = 0;
  const findings: Finding[] = [];
  for await (const object of scanEach(repo, revisions, vocabulary)) {
    if (object.type === 'commit') scanned++;
    findings.push(...object.findings.slice(0, MOST_FINDINGS - findings.length));
  }
  return { scanned, findings };
}

/** The annotated tags among the revisions, then the commits, one at a time. */
export async function* scanEach(
  repo: Repo,
  revisions: readonly string[],
  vocabulary: Vocabulary,
): AsyncGenerator<Scanned> {
  // rev-list takes options on stdin too, and stops at an empty line.
  const bad = revisions.find((revision) => !REVISION.test(revision));
  if (bad !== undefined) throw new Error(`"${bad}" is not an object id`);
  const findingsOf = (commit: string, { fields }: GitObject): Finding[] =>
    creditsOf(fields, vocabulary).map((credit) => ({ commit, ...credit }));

  const seen = new Set<string>();
  let tips = revisions.filter((revision) => !revision.startsWith('^'));
  for (let depth = 0; tips.length > 0; depth++) {
    if (depth > DEEPEST_TAG) throw new Error(`tags are nested more than ${DEEPEST_TAG} deep`);
    const targets: string[] = [];
    for await (const stored of readObjects(repo, tips)) {
      if (stored.type === 'commit' || seen.has(stored.oid)) continue;
      // rev-list would skip such an object without an error.
      if (stored.type !== 'tag') throw new Error(`${stored.oid} is a ${stored.type}, not a commit`);
      seen.add(stored.oid);
      const tag = read('tag', stored);
      targets.push(...tag.links);
      yield { type: 'tag', findings: findingsOf(stored.oid, tag) };
    }
    tips = targets;
  }

  for await (const stored of readCommits(repo, revisions)) {
    const commit = read('commit', stored);
    // At the edge of a shallow clone, git shows a commit as having no parents. Its own bytes still name them.
    const walked = new Set(stored.rest.split(' '));
    if (!commit.links.every((parent) => walked.has(parent))) {
      throw new Error(`the history is shallow: the parents of ${stored.oid} are cut off; run git fetch --unshallow`);
    }
    yield { type: 'commit', findings: findingsOf(stored.oid, commit) };
  }
}

function read(type: 'commit' | 'tag', { oid, bytes }: StoredObject): GitObject {
  try {
    return readObject(type, bytes);
  } catch (error) {
    throw new Error(`${type} ${oid} cannot be scanned: ${messageOf(error)}`, { cause: error });
  }
}
