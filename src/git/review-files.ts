// The last sections of a review: the files with their counts, and each diff once.
import type { RefUpdate } from '../model/request.ts';
import { toBytes } from '../policy/file-scope.ts';
import { changesOf, inPathOrder, pathOf, type Commit, type FileChange, type Version } from './commit-changes.ts';
import { counted, type Draft } from './draft.ts';
import { patchesOf, type Blob } from './patches.ts';
import { pause } from './pause.ts';
import { findRenames } from './renames.ts';
import { becomesRunnable, sizesOf, viewsOf, type Kind, type View } from './views.ts';

/** The kinds whose text is shown when the file is deleted. */
const READABLE = new Set<Kind>(['text', 'padded text', 'link', 'submodule']);

/** One commit's change to one file. */
interface Step extends FileChange {
  readonly commit: string;
  readonly view: View;
  /** Only its name or its mode is new, and neither changes how it is shown. */
  readonly isKnown: boolean;
  /** Its place among the pairs of texts that are compared. Absent if the text is the same. */
  readonly diff?: { readonly at: number; readonly first?: Step; readonly undoes?: boolean };
}

interface Row {
  readonly verbs: Set<string>;
  readonly binaries: string[];
  added: number;
  removed: number;
}

/** A path with anything but plain characters is quoted, so that no part of it can pass for a word of ours. */
export function quoted(path: string): string {
  return /^[\w./@+-]+$/.test(path) ? path : JSON.stringify(path);
}

const short = (oid: string): string => oid.slice(0, 12);
const isRename = ({ before, after }: FileChange): boolean => !!before && !!after && before.path !== after.path;

/** An old version is no base for a diff if that would leave out text which is shown only now. */
function textsOf(nothing: Blob, before?: View, after?: View): readonly [Blob, Blob] {
  const isBase =
    before &&
    (after
      ? before.kind === after.kind || (before.kind === 'text' && after.kind !== 'link')
      : READABLE.has(before.kind));
  return [isBase ? before.text : nothing, after?.text ?? nothing];
}

function verbsOf(step: Step): string[] {
  const { before, after, view } = step;
  const type = view.kind === 'link' || view.kind === 'submodule' ? ` ${view.kind}` : '';
  if (!after) return [`deleted${type}`];
  if (!before) return [after.mode === '100755' ? 'added executable' : `added${type}`];
  return [
    ...(isRename(step) ? [`renamed${type}`] : []),
    ...(before.oid === after.oid ? [] : [`changed${type}`]),
    ...(before.mode === after.mode ? [] : [`mode ${before.mode} to ${after.mode}`]),
  ];
}

function* headerOf(step: Step): Generator<string> {
  const { before, after } = step;
  const [from, to] = [(before ?? after)?.path ?? '', pathOf(step)];
  yield `diff --git ${quoted(`a/${from}`)} ${quoted(`b/${to}`)}\n`;
  if (!before || !after) yield `${after ? 'new' : 'deleted'} file mode ${(after ?? before)?.mode ?? ''}\n`;
  else if (before.mode !== after.mode) yield `old mode ${before.mode}\nnew mode ${after.mode}\n`;
  if (isRename(step)) yield `rename from ${quoted(from)}\nrename to ${quoted(to)}\n`;
  const { first, undoes } = step.diff ?? {};
  if (first) yield `${undoes ? 'undoes' : 'repeats'} the diff of ${quoted(pathOf(first))} in ${short(first.commit)}\n`;
}

function* tableOf(rows: ReadonlyMap<string, Row>): Generator<string> {
  const total = (key: 'added' | 'removed'): number => [...rows.values()].reduce((sum, row) => sum + row[key], 0);
  if (rows.size > 0) yield `=== files: ${rows.size}, lines +${total('added')} -${total('removed')}\n`;
  for (const name of [...rows.keys()].sort()) {
    const { verbs, binaries, added, removed } = rows.get(name) as Row;
    const counts = binaries.length > 0 && added + removed === 0 ? [] : [`+${added} -${removed}`];
    yield `  ${[name, ...counts, [...verbs].join(', ')].join(' | ')}`;
    for (const binary of binaries) yield `${binaries.length > 1 ? '\n   ' : ' |'} ${binary}`;
    yield '\n';
  }
  if (rows.size > 0) yield '\n';
}

/** The commits that a force loses have no diffs, so the files that it leaves different are named. */
export async function forcedFiles(draft: Draft, updates: readonly RefUpdate[]): Promise<string> {
  const forced = updates.filter(({ change }) => change === 'force');
  if (forced.length === 0) return '';
  const changes = await changesOf(
    draft,
    forced.map(({ old, new: oid }) => ({ oid, parents: [old] })),
  );
  let text = '';
  for (const [at, { ref }] of forced.entries()) {
    const lines = (changes[at]?.files ?? [])
      .sort(inPathOrder)
      .map((file) => `  ${quoted(pathOf(file))} | ${!file.after ? 'LOST' : file.before ? 'differs' : 'new'}\n`);
    if (lines.length > 0)
      text += await counted(draft, [
        `=== ${quoted(toBytes(ref))} after the force, against what it has now\n`,
        ...lines,
        '\n',
      ]);
  }
  return text;
}

export async function filesAndDiffs(draft: Draft, commits: readonly Commit[]): Promise<string> {
  const changes = await changesOf(draft, commits);
  const versions = changes.flatMap(({ files }) =>
    files.flatMap(({ before, after }) => [before ?? [], after ?? []].flat()),
  );
  const sizes = await sizesOf(draft, versions);
  await findRenames(draft.scratch, changes, sizes);
  const views = await viewsOf(draft, versions, sizes);
  const viewOf = (version?: Version): View | undefined => version && views.get(version);

  const pairs: (readonly [Blob, Blob])[] = [];
  const firsts = new Map<string, Step>();
  const stepOf = (commit: string, file: FileChange): Step => {
    const [before, after] = [viewOf(file.before), viewOf(file.after)];
    const isKnown = file.before?.oid === file.after?.oid && before?.kind === after?.kind;
    const step = { ...file, commit, isKnown, view: (after ?? before) as View };
    const isNewScript = before?.hasNul && file.before && file.after && becomesRunnable(file.before, file.after);
    // Where a link leads depends on its folder.
    const isMovedLink = after?.kind === 'link' && isRename(file);
    const nothing = { oid: draft.emptyBlob, size: 0 };
    const [from, to] = textsOf(nothing, isNewScript || isMovedLink ? undefined : before, after);
    if (from.oid === to.oid) return step;
    const repeated = firsts.get(`${from.oid} ${to.oid}`);
    // Only a removal is left out as the reverse of a diff: what comes back is shown.
    const first = repeated ?? (to.size === 0 ? firsts.get(`${to.oid} ${from.oid}`) : undefined);
    if (first?.diff) return { ...step, diff: { at: first.diff.at, first, undoes: !repeated } };
    const fresh = { ...step, diff: { at: pairs.push([from, to]) - 1 } };
    firsts.set(`${from.oid} ${to.oid}`, fresh);
    return fresh;
  };
  const planned = [];
  for (const commit of changes) {
    const steps = [];
    for (const file of commit.files.sort(inPathOrder)) {
      steps.push(stepOf(commit.oid, file));
      await pause();
    }
    planned.push({ ...commit, steps });
  }

  const patches = await patchesOf(draft, pairs);
  const rows = new Map<string, Row>();
  let diffs = '';
  for (const { oid, parents, notes, steps } of planned) {
    let text = notes;
    for (const step of steps) {
      const { diff, view, before } = step;
      const name = (isRename(step) ? `${quoted(before?.path ?? '')} => ` : '') + quoted(pathOf(step));
      const row = rows.get(name) ?? { verbs: new Set(), binaries: [], added: 0, removed: 0 };
      const { hunks = '', added = 0, removed = 0 } = (diff && patches[diff.at]) ?? {};
      rows.set(name, row);
      row.added += diff?.undoes ? removed : added;
      row.removed += diff?.undoes ? added : removed;
      for (const verb of verbsOf(step)) row.verbs.add(verb);
      const extent = step.after && (diff ?? !step.isKnown) ? (view.extent ?? '') : '';
      if (view.about) row.binaries.push(`${step.after ? '' : 'was '}${view.about}${extent} (in ${short(oid)})`);
      // A binary file with no text to show has only its line in the table.
      if (diff ?? !view.about) text += (await counted(draft, headerOf(step))) + (diff?.first ? '' : hunks);
      await pause();
    }
    const title = parents.length > 1 ? `in merge ${oid}, beyond a plain merge of its parents` : `in commit ${oid}`;
    if (text) diffs += (await counted(draft, [`${diffs ? '\n' : '=== diffs\n'}${title}\n`])) + text;
  }
  return (await counted(draft, tableOf(rows))) + diffs;
}
