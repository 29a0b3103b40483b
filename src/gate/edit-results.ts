/* What an approved command did to the files that it edits: their records, and their old content for `undo`. */
import { sha256 } from '../approvals/action.ts';
import { RECORDED_DIFF } from '../approvals/diff.ts';
import type { FilePreview } from '../approvals/preview.ts';
import { keepForUndo, type Replaced } from '../approvals/undo.ts';
import type { EditRecord } from '../audit/record.ts';
import { targetName } from '../judge/plan.ts';
import type { Ruling } from '../judge/ruling.ts';
import type { FileState } from '../model/file-state.ts';
import { showFilePath, type FileEdit } from '../model/file-use.ts';
import { MemoryUsage } from '../model/memory-usage.ts';
import { LOCAL } from '../policy/policy.ts';
import { MASK } from '../secrets/hide.ts';
import { reasonOf, record, type GateContext } from './context.ts';
import { contentOf, isKnown, replacesLink, textOf } from './preview.ts';
import { maskedTexts, sourceOf } from './records.ts';
import type { RequestState } from './request-state.ts';
import { ownerOf } from './rule-on.ts';
import { byFile, editsIn, fileOf, inFileTurn, takeSnapshot, type Sighting, type Snapshot } from './snapshot.ts';
import { targetFiles } from './target-files.ts';

/** The edits of one file, with its state before the command. */
type Edits = readonly [Sighting<FileEdit>, ...Sighting<FileEdit>[]];

interface Result {
  readonly fields: Pick<EditRecord, 'result' | 'added' | 'removed' | 'diff' | 'detail'>;
  readonly replaced?: Replaced;
}

interface Ended {
  readonly state: RequestState;
  readonly gate: GateContext;
  readonly ruling: Ruling;
  /** The SHA-256 of what each file was shown to become. */
  readonly shown: ReadonlyMap<string, string>;
}

/** The old content of the files whose commands are running. */
const IN_MEMORY = new MemoryUsage();

let recording = 0;

/** A command has ended, and its edits and its end are not yet on record. */
export function isRecordingEdits(): boolean {
  return recording > 0;
}

const NO_ROOM: FileState = {
  kind: 'unknown',
  why: "the agent's other commands held too much old content (limits.keptBytesPerAgent)",
};

/** Holds the edited files as they are now, to be compared when the command has ended. */
export function expectEdits(
  state: RequestState,
  ruling: Ruling,
  snapshot: Snapshot,
  previews: readonly FilePreview[] = [],
): void {
  state.edits?.release();
  const { agent } = ruling.request.caller;
  const found = byFile(editsIn(snapshot));
  const size = found.reduce((sum, [{ state }]) => sum + (state.kind === 'read' ? state.size : 0), 0);
  const fits = IN_MEMORY.of(agent) + size <= ruling.policy.limits.keptBytesPerAgent;
  const files = fits ? found : found.map(([{ use }]): Edits => [{ use, state: NO_ROOM }]);
  const shown = new Map(previews.flatMap((each) => (each.kind === 'diff' && each.leaves ? [each.leaves] : [])));
  state.edits = files.length > 0 ? holding(agent, fits ? size : 0, files, { state, ruling, shown }) : undefined;
}

/** Apart from `expectEdits`, so that these functions keep nothing else of the snapshot in memory. */
function holding(
  agent: string,
  size: number,
  files: readonly Edits[],
  ended: Omit<Ended, 'gate'>,
): RequestState['edits'] {
  IN_MEMORY.add(agent, size);
  return {
    record(gate) {
      recording++;
      return inFileTurn(ended.state, ended.ruling, () => recordEdits({ ...ended, gate }, files)).finally(
        () => recording--,
      );
    },
    release() {
      IN_MEMORY.add(agent, -size);
      ended.state.edits = undefined;
    },
  };
}

/** It never rejects: the command has run, and its result must reach the agent. */
async function recordEdits(ended: Ended, files: readonly Edits[]): Promise<void> {
  const { state, gate, ruling } = ended;
  const uses = files.map(([{ use }]) => use);
  // With nothing to compare, a read would tell nothing, and might start a forced command.
  const toRead = files.every(([first]) => first.state.kind === 'unknown') ? [] : uses;
  const after = await takeSnapshot(targetFiles(state, gate, ruling), toRead, 'result').then(
    ({ sightings }) => sightings.map((each) => each.state),
    (error: unknown) => uses.map((): FileState => ({ kind: 'unknown', why: reasonOf(error).message })),
  );
  const results: Result[] = [];
  for (const [at, edits] of files.entries()) results.push(await resultOf(ended, edits, after[at] ?? NO_ROOM));

  const { requestId, approvalRef, incoming } = state;
  const replaced = results.flatMap((each) => each.replaced ?? []);
  const ids = { requestId, approvalId: approvalRef?.approvalId };
  const until = gate.approvals && (await keepForUndo(gate.approvals, ruling, ids, incoming.account, replaced));
  const texts = [...uses.map(({ path }) => showFilePath(path)), ...results.map(({ fields }) => fields.detail ?? '')];
  const masked = await maskedTexts(texts, state, gate);
  const { agent, instance } = ruling.request.caller;
  const target = ruling.plan ? targetName(ruling.plan.place) : LOCAL;
  for (const [at, { fields, replaced: kept }] of results.entries()) {
    record(gate.log, {
      event: 'edit',
      requestId,
      agent,
      instance,
      target,
      path: masked[at] ?? MASK,
      ...fields,
      detail: masked[uses.length + at] || undefined,
      undoUntil: kept && until !== undefined ? new Date(until).toISOString() : undefined,
    });
  }
}

/** For a file whose content is not known at both ends. */
function resultByStamp(before: FileState, after: FileState): EditRecord['result'] {
  if ('stamp' in before && 'stamp' in after) return before.stamp === after.stamp ? 'unchanged' : 'modified';
  if (before.kind === 'missing' && 'stamp' in after) return 'created';
  return 'stamp' in before && after.kind === 'missing' ? 'removed' : 'unknown';
}

function unseen(detail: string, before: FileState, after: FileState): Result {
  return { fields: { result: resultByStamp(before, after), detail } };
}

async function resultOf(ended: Ended, edits: Edits, now: FileState): Promise<Result> {
  const { state, gate, ruling, shown } = ended;
  const [first] = edits;
  const { limits } = ruling.policy;
  const [before, after] = [contentOf(first.state, limits), contentOf(now, limits)];
  if (!isKnown(before)) return unseen(`before the command, ${before.why}`, first.state, now);
  const path = showFilePath(first.use.path);
  const real = fileOf(first);
  const elevation = edits.findLast(({ use }) => use.elevation.length > 0)?.use.elevation ?? [];
  const foreseen = shown.get(real);
  if (!isKnown(after)) return unseen(`after the command, ${after.why}`, first.state, now);
  const realNow = fileOf({ ...first, state: now });
  if (realNow !== real && !edits.some(replacesLink))
    return { fields: { result: 'unknown', detail: 'after the command, its name leads to another file' } };
  const texts = { before: textOf(before), after: textOf(after) };
  if (texts.before === texts.after && (before === 'missing') === (after === 'missing'))
    return { fields: { result: 'unchanged' } };

  const result = before === 'missing' ? 'created' : after === 'missing' ? 'removed' : 'modified';
  const { diff, detail, ...counts } = await gate
    .runTask(
      RECORDED_DIFF,
      { ...texts, path, real, sources: [sourceOf(state)], known: state.fileSecrets },
      ownerOf(state, gate.policy),
    )
    .catch((): Omit<Result['fields'], 'result'> => ({ detail: 'the diff could not be searched for secrets' }));
  // A program's output, such as a database's dump, does not belong in the log.
  const isOutput = edits.some(({ use }) => use.edit.kind === 'unknown');
  // What differs from the preview may be somebody else's work, which `undo` must not remove. An empty file has none.
  const isAsShown = foreseen === undefined || after === 'missing' || after.length === 0 || foreseen === sha256(after);
  // `undo` writes to `realNow`. After sed -i on a link, only the very name that the command gave is sure to be the link's place.
  const isInPlace = realNow === real || realNow === Buffer.from(path).toString('latin1');
  const details = [
    isOutput ? 'only counts are recorded: a program made the content' : detail,
    isAsShown ? undefined : 'the file is not as the preview showed, so it cannot be undone',
    isInPlace ? undefined : 'its name now leads to another path, so it cannot be undone',
  ];
  return {
    fields: { result, ...counts, diff: isOutput ? undefined : diff, detail: details.filter(Boolean).join('; ') },
    replaced:
      isAsShown && isInPlace && now.kind === 'read'
        ? {
            path,
            real: now.real,
            before: before === 'missing' ? undefined : before,
            left: now.bytes,
            hardLinks: now.hardLinks,
            elevation,
          }
        : undefined,
  };
}
