import { setTimeout as sleep } from 'node:timers/promises';
import { creditsOf, type Credit } from '../attribution/credits.ts';
import { readObject, type GitObject } from '../attribution/object.ts';
import { DEFAULT_VOCABULARY, type Vocabulary } from '../attribution/vocabulary.ts';
import { messageOf } from '../model/text.ts';
import type { Repository } from './command.ts';
import { readCommits, readObjects, type StoredObject } from './objects.ts';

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
/** One object is scanned in one go, which takes up to a millisecond for each 4 KiB. The service cannot wait for more. */
const LARGEST_IN_SERVICE = 256 * 1024;
const QUICK_TO_SCAN = 4096;
const REVISION = /^\^?(?:[0-9a-f]{40}|[0-9a-f]{64})$/;

/** Revisions are `<oid>` and `^<oid>`. `scanned` counts commits. Rejects if anything in the range cannot be read. */
export async function scanRevisions(
  repo: Repository,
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
  repo: Repository,
  revisions: readonly string[],
  vocabulary: Vocabulary,
): AsyncGenerator<Scanned> {
  // rev-list takes options on stdin too, and stops at an empty line.
  const bad = revisions.find((revision) => !REVISION.test(revision));
  if (bad !== undefined) throw new Error(`"${bad}" is not an object id`);
  const scan = async (type: Scanned['type'], { oid, bytes }: StoredObject) => {
    const started = performance.now();
    if (repo.turn && bytes.length > LARGEST_IN_SERVICE)
      throw new Error(`${type} ${oid} is larger than ${LARGEST_IN_SERVICE} bytes`);
    const { links, fields } = read(type, oid, bytes);
    const findings = creditsOf(fields, vocabulary).map((credit) => ({ commit: oid, ...credit }));
    // Long messages get a tenth of the service's time.
    if (repo.turn && bytes.length > QUICK_TO_SCAN) await sleep(9 * (performance.now() - started));
    return { links, findings };
  };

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
      const tag = await scan('tag', stored);
      targets.push(...tag.links);
      yield { type: 'tag', findings: tag.findings };
    }
    tips = targets;
  }

  for await (const stored of readCommits(repo, revisions)) {
    const commit = await scan('commit', stored);
    // At the edge of a shallow clone, git shows a commit as having no parents. Its own bytes still name them.
    const walked = new Set(stored.rest.split(' '));
    if (!commit.links.every((parent) => walked.has(parent))) {
      throw new Error(`the history is shallow: the parents of ${stored.oid} are cut off; run git fetch --unshallow`);
    }
    yield { type: 'commit', findings: commit.findings };
  }
}

function read(type: 'commit' | 'tag', oid: string, bytes: Buffer): GitObject {
  try {
    return readObject(type, bytes);
  } catch (error) {
    throw new Error(`${type} ${oid} cannot be scanned: ${messageOf(error)}`, { cause: error });
  }
}
