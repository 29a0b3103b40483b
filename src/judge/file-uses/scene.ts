/* What is known at one point of a run: the shell's state, its stdin and its stdout. */
import type { Content, Edit } from '../../model/file-use.ts';
import type { Call, Part } from '../../shell/outline.ts';
import type { Elevation } from '../../shell/step.ts';
import type { Word } from '../../shell/word.ts';
import { MAX_USES, type Branch, type Entry, type Ledger } from './ledger.ts';
import {
  mayBeStream,
  placeOf,
  UNKNOWN_FOLDER,
  type Folder,
  type Place,
  type Unknown,
  type Whereabouts,
} from './places.ts';

/** The bytes in a pipe, in stdin, or on their way into a file. */
export interface Stream {
  content: Content | Unknown;
  /** The files whose bytes these are. */
  files?: readonly Place[];
}

/** One shell process. A subshell gets a copy. */
export interface Shell {
  folder: Folder;
  branch: Branch;
  /** `doubt` is present once the shell may not do what its text seems to say. Subshells share the object. */
  readonly text: { doubt?: Unknown };
  /** A function or a trap may change the folder at any time. */
  mayMove?: boolean;
  /** `set -e` is in force. */
  stopsOnError?: boolean;
  readonly hasOwnHome: boolean;
}

export interface Scene {
  readonly ledger: Ledger;
  /** The first shell is known to be bash. */
  readonly choseBash: boolean;
  /** The text has a cd somewhere. */
  readonly moves: boolean;
  /** The outlines of the texts that an ssh command sends on. */
  readonly sentBy: (call: Call) => readonly Part[];
  readonly shell: Shell;
  readonly stdin: Stream;
  /** Absent where the output goes to no file or pipe of the text. */
  readonly stdout?: Stream;
  /** Present where a step may run any number of times. */
  readonly repeats?: Unknown;
  readonly elsewhere?: Unknown;
}

export const UNKNOWN_OUTPUT: Unknown = { why: 'The content is the output of a command that has not run yet.' };
export const UNKNOWN_INPUT: Unknown = { why: 'It is not known what the step reads as its input.' };
export const FROM_FILE: Unknown = { why: 'The content comes from another file.' };
export const COMPUTED: Unknown = { why: 'The content has a value that is worked out only when the command runs.' };

export function inSubshell(scene: Scene, changes: Partial<Shell> = {}): Scene {
  return { ...scene, shell: { ...scene.shell, ...changes } };
}

export function whereabouts({ shell: { folder, mayMove, hasOwnHome }, elsewhere }: Scene): Whereabouts {
  return { folder: mayMove ? UNKNOWN_FOLDER : folder, hasOwnHome, elsewhere };
}

/** Returns all that the stream holds, and leaves nothing known in it. */
export function drain(stream: Stream): Stream {
  const { content, files } = stream;
  if (!('why' in content) && content.length > 0) stream.content = { why: 'An earlier step may have read the input.' };
  return { content, files };
}

export function print(stream: Stream | undefined, more: Content | Unknown): void {
  if (!stream || 'why' in stream.content) return;
  if ('why' in more) {
    stream.content = more;
    return;
  }
  const content = [...stream.content];
  for (const piece of more) {
    const last = content.at(-1);
    if (typeof last === 'object' && piece !== 'input') content[content.length - 1] = { text: last.text + piece.text };
    else if (piece === 'input' || piece.text !== '') content.push(piece);
  }
  stream.content = content;
}

/** Notes that the bytes of these files go into the stream. The list of uses has no room for more. */
export function copyFiles(stream: Stream | undefined, files: readonly Place[]): void {
  if (stream) stream.files = [...(stream.files ?? []), ...files].slice(0, MAX_USES + 1);
}

export function writeOf(content: Content | Unknown, appends: boolean): Edit {
  return 'why' in content ? { kind: 'unknown', why: content.why } : { kind: 'write', appends, content };
}

/** The edit, unless the step may repeat or be read otherwise. */
export function ifCertain({ repeats, shell }: Scene, edit: Edit): Edit {
  const doubt = shell.text.doubt ?? repeats;
  return doubt && edit.kind !== 'unknown' ? { kind: 'unknown', why: doubt.why } : edit;
}

export function addEdit(scene: Scene, file: Word, edit: Edit, elevation: Elevation): Entry {
  const place = placeOf(file, whereabouts(scene));
  if (mayBeStream(place)) print(scene.stdout, UNKNOWN_OUTPUT);
  return scene.ledger.add(place, scene.shell.branch, ifCertain(scene, edit), elevation);
}

export function addScript(scene: Scene, file: Word): Entry {
  const entry = scene.ledger.add(placeOf(file, whereabouts(scene)), scene.shell.branch);
  if (scene.repeats) entry.notes.push('This step may run later or again, after other steps have changed the file.');
  return entry;
}

/** Lists the files from which a shell or an interpreter would take its stdin. */
export function addStdinScript({ ledger, shell, stdin }: Scene): void {
  for (const place of drain(stdin).files ?? []) ledger.add(place, shell.branch);
  stdin.files = undefined;
}
