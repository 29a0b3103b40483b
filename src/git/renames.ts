// A rename that is not found is shown as a deletion and an addition, so the limits here refuse nothing.
import { baseName } from '../shell/word.ts';
import type { CommitChanges, FileChange, Version } from './commit-changes.ts';
import { git, type Repository } from './command.ts';
import { writeTrees } from './patches.ts';
import { pause } from './pause.ts';
import { isRegular } from './trees.ts';

/** git compares each deleted file of a commit with each added one. These are for the whole push. */
const MOST = { pairs: 1_000_000, comparedBytes: 8 * 1024 ** 3, readBytes: 64 * 1024 * 1024 };
const LARGEST_FILE = 1024 * 1024;

const nameOf = ({ path }: Version): string => baseName(path);

const deletions = (files: readonly FileChange[]): FileChange[] => files.filter(({ before, after }) => before && !after);
const additions = (files: readonly FileChange[]): FileChange[] => files.filter(({ before, after }) => after && !before);

/** Leaves the deletion empty. */
function join(deletion: FileChange | undefined, addition: FileChange | undefined): void {
  if (deletion && addition) [addition.before, deletion.before] = [deletion.before, undefined];
}

async function joinBy(files: readonly FileChange[], keyOf: (version: Version) => string): Promise<void> {
  const key = (version?: Version): string => (version ? `${version.mode.slice(0, -3)} ${keyOf(version)}` : '');
  const gone = new Map<string, FileChange[]>();
  for (const file of deletions(files).reverse()) {
    const alike = gone.get(key(file.before)) ?? [];
    gone.set(key(file.before), alike);
    alike.push(file);
    await pause();
  }
  for (const file of additions(files)) {
    join(gone.get(key(file.after))?.pop(), file);
    await pause();
  }
}

/** Joins each commit's deletions and additions that have the same content, or that git finds at least half alike. */
export async function findRenames(
  repo: Repository,
  commits: readonly CommitChanges[],
  sizes: ReadonlyMap<string, number>,
): Promise<void> {
  const sizeOf = ({ before, after }: FileChange): number => {
    const version = before ?? after;
    return version && isRegular(version) ? (sizes.get(version.oid) ?? Infinity) : Infinity;
  };
  const bytesOf = (files: readonly FileChange[]): number => files.reduce((sum, file) => sum + sizeOf(file), 0);
  const left = { ...MOST };
  const asked = [];
  for (const { files } of commits) {
    await joinBy(files, (version) => `${version.oid} ${nameOf(version)}`);
    await joinBy(files, ({ oid }) => oid);
    const small = files.filter((file) => sizeOf(file) <= LARGEST_FILE);
    const [gone, added] = [deletions(small), additions(small)];
    const pairs = gone.length * added.length;
    if (pairs === 0) continue;
    const compared = gone.length * bytesOf(added) + added.length * bytesOf(gone);
    const read = bytesOf(gone) + bytesOf(added);
    if (pairs > left.pairs || compared > left.comparedBytes || read > left.readBytes) {
      await joinBy(small, nameOf);
      continue;
    }
    left.pairs -= pairs;
    left.comparedBytes -= compared;
    left.readBytes -= read;
    asked.push({ gone, added });
  }

  // git is given trees that hold only those files, each named by its place in these lists.
  const trees = await writeTrees(
    repo,
    asked.flatMap(({ gone, added }, at) => [
      gone.map(({ before }, file) => [`${at}-${file}-old`, before?.oid ?? ''] as const),
      added.map(({ after }, file) => [`${at}-${file}-new`, after?.oid ?? ''] as const),
    ]),
  );
  const input = asked.map((_, at) => `${trees[2 * at] ?? ''} ${trees[2 * at + 1] ?? ''}\n`).join('');
  const flags = ['--stdin', '--find-renames', `-l${MOST.pairs}`, '--name-status', '--diff-filter=R'];
  for (const line of input ? await git(repo, ['diff-tree', ...flags], { input }) : []) {
    const [, at, from, to] = /^R\d+\t(\d+)-(\d+)-old\t\d+-(\d+)-new$/.exec(line) ?? [];
    const { gone, added } = asked[Number(at)] ?? {};
    join(gone?.[Number(from)], added?.[Number(to)]);
  }
  for (const commit of commits) commit.files = commit.files.filter(({ before, after }) => before ?? after);
}
