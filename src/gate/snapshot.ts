/* The files that a request names, as they are at one moment, and the version to which an approval is bound. */
import { sha256 } from '../approvals/action.ts';
import type { Ruling } from '../judge/ruling.ts';
import type { FileState } from '../model/file-state.ts';
import { showFilePath, type FileEdit, type FilePath, type FileUse, type ScriptUse } from '../model/file-use.ts';
import { groupBy } from '../model/group.ts';
import { Lane } from '../model/lane.ts';
import { callerLeft } from './incoming-request.ts';
import type { RequestState } from './request-state.ts';
import { TargetFailure, type TargetFiles } from './target-files.ts';

export interface Sighting<Use = FileEdit | ScriptUse> {
  readonly use: Use;
  readonly state: FileState;
}

export interface Snapshot {
  /** One for each use that has a path, in order. */
  readonly sightings: readonly Sighting[];
  /** The target gave no answer, so every state is `unknown`. */
  readonly failed: boolean;
  /** The real path of the folder in which a session starts. It is looked up only where a name depends on it. */
  readonly start?: string;
}

const START: FilePath = { name: '.' };

/** So many requests of one agent have files in memory for a preview, a comparison or a record. The others wait. */
const AT_ONCE = 8;

const lanes = new Map<string, Lane>();

export function inFileTurn<Result>(
  { requestId }: RequestState,
  { request }: Ruling,
  work: () => Promise<Result>,
  cancelled = new AbortController().signal,
): Promise<Result> {
  const { agent } = request.caller;
  const lane = lanes.get(agent) ?? new Lane(AT_ONCE);
  lanes.set(agent, lane);
  return lane.run(requestId, cancelled, work).catch((error: unknown) => {
    throw cancelled.aborted ? callerLeft() : error;
  });
}

function keyOf({ folder, name }: FilePath): string {
  return JSON.stringify([folder, name]);
}

export async function takeSnapshot(
  files: TargetFiles,
  uses: readonly FileUse[],
  purpose: 'read' | 'result',
): Promise<Snapshot> {
  const located = uses.filter((use) => use.kind !== 'unlocated');
  const paths = new Map(located.map(({ path }) => [keyOf(path), path]));
  if (purpose === 'read' && located.some(({ path }) => !showFilePath(path).startsWith('/')))
    paths.set(keyOf(START), START);
  let why: string | undefined;
  const states = await files.read([...paths.values()], purpose).catch((error: unknown) => {
    if (!(error instanceof TargetFailure)) throw error;
    why = error.message;
    return [];
  });
  const keys = [...paths.keys()];
  const stateOf = (path: FilePath): FileState =>
    states[keys.indexOf(keyOf(path))] ?? { kind: 'unknown', why: why ?? 'the target said nothing of it' };
  const sightings = located.map((use) => ({ use, state: stateOf(use.path) }));
  const start = stateOf(START);
  return { sightings, failed: why !== undefined, start: start.kind === 'unknown' ? undefined : start.real };
}

export function editsIn({ sightings }: Snapshot): Sighting<FileEdit>[] {
  return sightings.filter((each): each is Sighting<FileEdit> => each.use.kind === 'edit');
}

/** The sightings of each file, by whatever names it is reached. */
export function byFile<Use extends FileEdit | ScriptUse>(
  sightings: readonly Sighting<Use>[],
): [Sighting<Use>, ...Sighting<Use>[]][] {
  // No group is empty.
  return [...groupBy(sightings, (each) => [fileOf(each)]).values()] as [Sighting<Use>, ...Sighting<Use>[]][];
}

export function fileOf({ use, state }: Sighting): string {
  return state.kind === 'unknown' ? keyOf(use.path) : state.real;
}

/**
 * Whether the outcome of the step hangs on content that the approver has seen, or would have. A log that takes a
 * program's output, or one too large to show that is emptied or added to, changes all the time and could never be approved.
 */
function hangsOnContent({ use, state }: Sighting): boolean {
  if (use.kind === 'script') return true;
  const { edit } = use;
  if (edit.kind !== 'write') return edit.kind === 'sed';
  return state.kind === 'read' || (!edit.appends && edit.content.length > 0);
}

function versionOf(sightings: readonly Sighting[]): string {
  const digests = new Map<Buffer, string>();
  const contentOf = (state: Extract<FileState, { stamp: string }>): string => {
    if (state.kind !== 'read') return state.stamp;
    if (!digests.has(state.bytes)) digests.set(state.bytes, sha256(state.bytes));
    // With other names, the same bytes may belong to another file.
    return `${digests.get(state.bytes)} ${state.hardLinks > 1 ? state.stamp : ''}`;
  };
  const parts = sightings.map((each) => {
    const { state } = each;
    if (state.kind === 'unknown') return [];
    if (!('stamp' in state)) return [state.real, state.isLink, state.kind];
    return [state.real, state.isLink, state.hardLinks, hangsOnContent(each) && contentOf(state)];
  });
  return sha256(JSON.stringify(parts));
}

/** The digest of an action on these versions of its files. See `repeatDigest` for its three parts. */
export function boundDigest(action: string, snapshot: Snapshot): string {
  const { sightings } = snapshot;
  if (sightings.length === 0) return action;
  const edits = editsIn(snapshot);
  const scripts = versionOf(sightings.filter(({ use }) => use.kind === 'script'));
  return [action, sha256(JSON.stringify([scripts, edits.map(fileOf)])), versionOf(edits)].join('.');
}
