/* Works out what a request would do to its files, for the approver. Nothing of it may reach the agent. */
import { sha256 } from '../approvals/action.ts';
import { DIFF } from '../approvals/diff.ts';
import type { FilePreview } from '../approvals/preview.ts';
import type { Ruling } from '../judge/ruling.ts';
import type { FileState } from '../model/file-state.ts';
import { showFilePath, type FileEdit } from '../model/file-use.ts';
import type { Limits } from '../model/limits.ts';
import { reasonOf, type GateContext } from './context.ts';
import { byFile, editsIn, fileOf, keyOf, type Sighting, type Snapshot } from './snapshot.ts';
import { TargetFailure, type TargetFiles } from './target-files.ts';

export interface Previewing {
  readonly gate: GateContext;
  readonly ruling: Ruling;
  readonly files: TargetFiles;
  readonly stdin: Buffer;
  /** Aborts when the time for sed is up. */
  readonly timeUp: AbortSignal;
}

/** What a file would hold at some point of the command, or why that is not known. */
type Foreseen = Buffer | 'missing' | { readonly why: string };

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

async function afterEdit(context: Previewing, { path, edit }: FileEdit, before: Foreseen): Promise<Foreseen> {
  if (edit.kind === 'unknown') return { why: edit.why };
  if (edit.kind === 'sed') {
    if (!isKnown(before)) return before;
    if (before === 'missing') return { why: 'it does not exist, so sed would fail' };
    return context.files.sed(path, edit.args, before, context.timeUp).catch((error: unknown) => {
      if (error instanceof TargetFailure) return { why: error.message };
      throw error;
    });
  }
  const kept = edit.appends ? before : 'missing';
  if (!isKnown(kept)) return kept;
  const parts = edit.content.map((part) => (part === 'input' ? context.stdin : Buffer.from(part.text)));
  return Buffer.concat(kept === 'missing' ? parts : [kept, ...parts]);
}

function headOf(sightings: readonly [Sighting, ...Sighting[]]): Pick<FilePreview, 'path' | 'real' | 'notes'> {
  const [{ use, state }] = sightings;
  const names = new Set(sightings.map((each) => showFilePath(each.use.path)));
  const notes = new Set(sightings.flatMap((each) => each.use.notes));
  if ('hardLinks' in state && state.hardLinks > 1)
    notes.add(`The file has ${state.hardLinks} names (hard links), and this is only one of them.`);
  if (sightings.some(replacesLink)) notes.add('sed -i puts a file in place of the link, and leaves what it led to.');
  const real = state.kind === 'unknown' ? undefined : state.real;
  const isAsNamed = real === Buffer.from(showFilePath(use.path)).toString('latin1');
  return { path: [...names].join(', '), real: isAsNamed ? undefined : real, notes: [...notes] };
}

export function replacesLink({ use, state }: Sighting): boolean {
  return use.kind === 'edit' && use.edit.kind === 'sed' && state.kind !== 'unknown' && state.isLink;
}

function scriptPreview(sighting: Sighting, content: Foreseen, isEdited: boolean): FilePreview {
  const { notes, ...head } = headOf([sighting]);
  const edited = 'The command edits this script before it runs it.';
  const shown = { role: 'script', ...head, notes: isEdited ? [...notes, edited] : notes } as const;
  if (content === 'missing') return { ...shown, kind: 'none', why: 'it does not exist now' };
  return isKnown(content)
    ? { ...shown, kind: 'script', text: textOf(content) }
    : { ...shown, kind: 'none', ...content };
}

async function editPreview(
  { gate, ruling: { policy, request } }: Previewing,
  sightings: readonly [Sighting, ...Sighting[]],
  after: Foreseen,
): Promise<FilePreview> {
  const head = { role: 'edit', ...headOf(sightings) } as const;
  const none = (why: string): FilePreview => ({ ...head, kind: 'none', why });
  const before = contentOf(sightings[0].state, policy.limits);
  if (!isKnown(before)) return none(before.why);
  if (!isKnown(after))
    return none(`${after.why}; it ${before === 'missing' ? 'is new' : `has ${before.length} bytes`}`);
  if (sightings.some(replacesLink) && new Set(sightings.map(({ use }) => keyOf(use.path))).size > 1)
    return none('the command edits it by two names, and sed -i would part them');
  const texts = { before: textOf(before), after: textOf(after) };
  const leaves = [fileOf(sightings[0]), sha256(after === 'missing' ? '' : after)] as const;
  return gate.runTask(DIFF, texts, { name: request.caller.agent, policy }).then(
    (diff) => ({ ...head, kind: 'diff', isNew: before === 'missing', ...diff, leaves }),
    (error: unknown) => none(reasonOf(error).message),
  );
}

/** Follows the steps in order, so that a second edit starts from the first, and a script is shown as it would run. */
export async function previewsOf(context: Previewing, snapshot: Snapshot): Promise<FilePreview[]> {
  const { asking, policy } = context.ruling;
  const { previewBytes } = policy.limits;
  const edited = new Map<string, Foreseen>();
  const scripts: FilePreview[] = [];
  const shown = new Set<string>();
  let scriptBytes = 0;
  const bounded = (content: Foreseen, others: number): Foreseen =>
    Buffer.isBuffer(content) && (content.length > previewBytes || others + content.length > 2 * previewBytes)
      ? { why: `its new content is too large: ${content.length} bytes (limits.previewBytes)` }
      : content;
  for (const sighting of snapshot.sightings) {
    const file = fileOf(sighting);
    const content = edited.get(file) ?? contentOf(sighting.state, policy.limits);
    if (sighting.use.kind === 'edit') {
      edited.delete(file);
      const others = [...edited.values()].reduce((sum, each) => sum + (Buffer.isBuffer(each) ? each.length : 0), 0);
      edited.set(file, bounded(await afterEdit(context, sighting.use, content), others));
      shown.delete(file);
    } else if (!shown.has(file)) {
      shown.add(file);
      const script = bounded(content, scriptBytes);
      scriptBytes += Buffer.isBuffer(script) ? script.length : 0;
      scripts.push(scriptPreview(sighting, script, edited.has(file)));
    }
  }
  const edits: FilePreview[] = [];
  for (const group of byFile(editsIn(snapshot)))
    edits.push(await editPreview(context, group, edited.get(fileOf(group[0])) ?? 'missing'));
  const unlocated = asking.files.flatMap((use): FilePreview[] =>
    use.kind === 'unlocated' ? [{ role: use.role, path: use.text, notes: [], kind: 'none', why: use.why }] : [],
  );
  return [...edits, ...scripts, ...unlocated];
}
