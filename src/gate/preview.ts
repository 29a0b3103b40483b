/* Works out what a request would do to its files, for the approver. Nothing of it may reach the agent. */
import { posix } from 'node:path';
import { sha256 } from '../approvals/action.ts';
import { DIFF } from '../approvals/diff.ts';
import type { FilePreview } from '../approvals/preview.ts';
import { keyOf } from '../judge/file-uses/places.ts';
import type { Ruling } from '../judge/ruling.ts';
import type { FileState } from '../model/file-state.ts';
import { showFilePath, type FileEdit } from '../model/file-use.ts';
import type { Limits } from '../model/limits.ts';
import { showPath } from '../policy/file-scope.ts';
import { reasonOf, type GateContext } from './context.ts';
import { byFile, editsIn, fileOf, type Sighting, type Snapshot } from './snapshot.ts';
import { TargetFailure, type TargetFiles } from './target-files.ts';

export interface Previewing {
  readonly gate: GateContext;
  readonly ruling: Ruling;
  readonly files: TargetFiles;
  readonly stdin: Buffer;
  /** Aborts when the time for a request with a sed script is up. */
  readonly timeUp: AbortSignal;
}

/** What a file would hold at some point of the command, or why that is not known. */
type Foreseen = Buffer | 'missing' | { readonly why: string };

const TIME_UP = 'the time for previews ran out (limits.previewSeconds)';

/** The content, or why it cannot be shown. */
export function contentOf(state: FileState, { previewBytes }: Limits): Foreseen {
  switch (state.kind) {
    case 'read':
      return state.bytes;
    case 'missing':
      return 'missing';
    case 'too-large': {
      const room = state.size > previewBytes ? `${previewBytes} bytes` : `${2 * previewBytes} bytes for all the files`;
      return { why: `it is too large: it has ${state.size} bytes, and the limit is ${room} (limits.previewBytes)` };
    }
    case 'unreadable':
      return { why: `the account cannot read it (permission denied); it has ${state.size} bytes` };
    case 'changing':
      return { why: 'it changed while it was read' };
    case 'special':
      return { why: `it is ${state.what}` };
    case 'unknown':
      return { why: state.why };
  }
}

export function isKnown(content: Foreseen): content is Buffer | 'missing' {
  return content === 'missing' || Buffer.isBuffer(content);
}

export function textOf(content: Buffer | 'missing'): string {
  return content === 'missing' ? '' : content.toString('latin1');
}

/** The parts are joined only if they fit. */
function joined(room: number, parts: readonly Buffer[]): Foreseen {
  const size = parts.reduce((sum, { length }) => sum + length, 0);
  return size > room
    ? { why: `its new content is too large: ${size} bytes (limits.previewBytes)` }
    : Buffer.concat(parts);
}

async function afterEdit(
  context: Previewing,
  { path, edit }: FileEdit,
  before: Foreseen,
  room: number,
): Promise<Foreseen> {
  if (edit.kind === 'unknown') return { why: edit.why };
  if (edit.kind === 'sed') {
    if (!isKnown(before)) return before;
    if (before === 'missing') return { why: 'it does not exist, so sed would fail' };
    if (context.timeUp.aborted) return { why: TIME_UP };
    return context.files.sed(path, edit.args, before, context.timeUp).then(
      (output) => joined(room, [output]),
      (error: unknown) => {
        if (error instanceof TargetFailure) return { why: error.message };
        throw error;
      },
    );
  }
  const kept = edit.appends ? before : 'missing';
  if (!isKnown(kept)) return kept;
  const parts = edit.content.map((part) => (part === 'input' ? context.stdin : Buffer.from(part.text)));
  return joined(room, kept === 'missing' ? parts : [kept, ...parts]);
}

type Head = Pick<FilePreview, 'path' | 'real' | 'notes'>;

/** `real` is a warning, so it is given only where a name passes a link. */
function headOf(sightings: readonly [Sighting, ...Sighting[]], { start = '/' }: Snapshot): Head {
  const [{ state }] = sightings;
  const names = [...new Set(sightings.map(({ use }) => showFilePath(use.path)))].join(', ');
  const notes = new Set(sightings.flatMap((each) => each.use.notes));
  if ('hardLinks' in state && state.hardLinks > 1)
    notes.add(`The file has ${state.hardLinks} names (hard links), and this is only one of them.`);
  if (sightings.some(replacesLink))
    notes.add('Without --follow-symlinks, sed -i puts a file in place of the link, and leaves what it led to.');
  const head = { path: names, notes: [...notes] };
  if (state.kind === 'unknown') return head;
  const { real } = state;
  if (sightings.some(({ use }) => posix.resolve(start, Buffer.from(keyOf(use.path)).toString('latin1')) !== real))
    return { ...head, real };
  return names.startsWith('/') ? head : { ...head, path: `${names} (${showPath(real)})` };
}

export function replacesLink({ use, state }: Sighting): boolean {
  return use.kind === 'edit' && use.edit.kind === 'sed' && state.kind !== 'unknown' && state.isLink;
}

function scriptPreview({ notes, ...head }: Head, content: Foreseen, isEdited: boolean): FilePreview {
  const edited = 'An earlier step edits this script, and the edited file is what runs.';
  const shown = { role: 'script', ...head, notes: isEdited ? [...notes, edited] : notes } as const;
  if (content === 'missing') return { ...shown, kind: 'none', why: 'it does not exist now' };
  return isKnown(content)
    ? { ...shown, kind: 'script', text: textOf(content) }
    : { ...shown, kind: 'none', ...content };
}

async function editPreview(
  { gate, ruling: { policy, request }, timeUp }: Previewing,
  about: Head,
  first: Sighting,
  after: Foreseen,
): Promise<FilePreview> {
  const head = { role: 'edit', ...about } as const;
  const none = (why: string): FilePreview => ({ ...head, kind: 'none', why });
  const before = contentOf(first.state, policy.limits);
  if (!isKnown(before)) return none(before.why);
  if (!isKnown(after))
    return none(`${after.why}; it ${before === 'missing' ? 'is new' : `has ${before.length} bytes`}`);
  if (timeUp.aborted) return none(TIME_UP);
  const texts = { before: textOf(before), after: textOf(after) };
  const leaves = [fileOf(first), sha256(after === 'missing' ? '' : after)] as const;
  return gate.runTask(DIFF, texts, { name: request.caller.agent, policy, cancelled: timeUp }).then(
    (diff) => ({ ...head, kind: 'diff', isNew: before === 'missing', ...diff, leaves }),
    (error: unknown) => none(timeUp.aborted ? TIME_UP : reasonOf(error).message),
  );
}

/** The listing has worked out how the steps for one name follow each other, but takes another name for another file. */
function doubtOf(
  { use }: Sighting,
  earlier: readonly Sighting[],
  byOtherNames: readonly Sighting[],
): Foreseen | undefined {
  if (byOtherNames.length === 0) return undefined;
  if (use.kind === 'edit' || byOtherNames.length < earlier.length)
    return { why: 'the command edits it by several names' };
  return byOtherNames.some(replacesLink)
    ? { why: 'sed -i may part it from the link that the command edits' }
    : undefined;
}

/** Follows the steps in order, so that a second edit starts from the first, and a script is shown as it would run. */
export async function previewsOf(context: Previewing, snapshot: Snapshot): Promise<FilePreview[]> {
  const { asking, policy } = context.ruling;
  const { previewBytes } = policy.limits;
  const edited = new Map<string, Foreseen>();
  const editsSoFar = new Map<string, Sighting[]>();
  const scripts: FilePreview[] = [];
  const shown = new Set<string>();
  let scriptBytes = 0;
  const roomBeside = (others: number): number => Math.min(previewBytes, 2 * previewBytes - others);
  for (const sighting of snapshot.sightings) {
    const file = fileOf(sighting);
    const earlier = editsSoFar.get(file) ?? [];
    const byOtherNames = earlier.filter(({ use }) => keyOf(use.path) !== keyOf(sighting.use.path));
    const doubt = doubtOf(sighting, earlier, byOtherNames);
    const content = doubt ?? edited.get(file) ?? contentOf(sighting.state, policy.limits);
    if (sighting.use.kind === 'edit') {
      edited.delete(file);
      const others = [...edited.values()].reduce((sum, each) => sum + (Buffer.isBuffer(each) ? each.length : 0), 0);
      edited.set(file, doubt ?? (await afterEdit(context, sighting.use, content, roomBeside(others))));
      editsSoFar.set(file, [...earlier, sighting]);
      shown.delete(file);
    } else if (doubt ?? !shown.has(file)) {
      if (!doubt) shown.add(file);
      const script = Buffer.isBuffer(content) ? joined(roomBeside(scriptBytes), [content]) : content;
      scriptBytes += Buffer.isBuffer(script) ? script.length : 0;
      scripts.push(scriptPreview(headOf([sighting], snapshot), script, earlier.length > 0));
    }
  }
  const edits: FilePreview[] = [];
  for (const group of byFile(editsIn(snapshot))) {
    const [first] = group;
    edits.push(await editPreview(context, headOf(group, snapshot), first, edited.get(fileOf(first)) ?? 'missing'));
  }
  const unlocated = asking.files.flatMap((use): FilePreview[] =>
    use.kind === 'unlocated' ? [{ role: use.role, path: use.text, notes: [], kind: 'none', why: use.why }] : [],
  );
  return [...edits, ...scripts, ...unlocated];
}
