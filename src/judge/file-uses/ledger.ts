/* Collects the edits and scripts of a text as they are found, and makes the bounded list of them. */
import { MAX_FILES, type Edit, type FileUse } from '../../model/file-use.ts';
import type { Elevation } from '../../shell/step.ts';
import { baseName, textOf } from '../../shell/word.ts';
import { keyOf, MAX_PATH_LENGTH, type Place } from './places.ts';

/** The most uses to list for one request. */
export const MAX_USES = 256;
const MAX_SHOWN = 120;
const MAY_BE_SKIPPED = 'This step may not be reached.';

/** Two steps with the same object are on one path through the text. */
export interface Branch {
  readonly mayBeSkipped: boolean;
  /** The path that has been taken whenever this one is. */
  readonly after?: Branch;
}

export function branchAfter(after: Branch): Branch {
  return { mayBeSkipped: after.mayBeSkipped, after };
}

function comesAfter(branch: Branch | undefined, earlier: Branch): boolean {
  while (branch && branch !== earlier) branch = branch.after;
  return branch !== undefined;
}

export interface Entry {
  readonly place: Place;
  readonly key?: string;
  readonly branch: Branch;
  readonly notes: string[];
  readonly elevation: Elevation;
  /** Absent for a script. */
  edit?: Edit;
  /** The file may still be written while the entries before this index are. */
  openUntil: number;
}

export function clipped(text: string): string {
  return text.length > MAX_SHOWN ? `${text.slice(0, MAX_SHOWN).replace(/[\ud800-\udbff]$/, '')}…` : text;
}

function sizeOf(edit: Edit): number {
  if (edit.kind === 'unknown') return 0;
  const texts = edit.kind === 'sed' ? edit.args : edit.content.map((piece) => (piece === 'input' ? '' : piece.text));
  return texts.reduce((sum, text) => sum + text.length + 1, 0);
}

export class Ledger {
  readonly entries: Entry[] = [];
  /** How many steps so far may print, fail or be skipped in a way that is not known. */
  surprises = 0;
  /** The latest step that could change any file. */
  #changer: string | undefined;
  /** The latest backups, each with the start of the name that it writes. */
  #backups: { readonly start: string; readonly step: string }[] = [];
  /** For each edited file, `surprises` at its last edit. */
  readonly #edited = new Map<string, number>();

  /** Notes a step that could change files: any, or only those whose name has this start. */
  noteChange(step: string, start?: string): void {
    if (start === undefined || this.#backups.length === MAX_FILES) this.#changer = clipped(step);
    else this.#backups.push({ start, step: clipped(step) });
  }

  add(place: Place, branch: Branch, edit?: Edit, elevation: Elevation = []): Entry {
    const key = 'path' in place ? keyOf(place.path) : undefined;
    const notes = 'path' in place && place.note !== undefined ? [place.note] : [];
    if (branch.mayBeSkipped) notes.push(MAY_BE_SKIPPED);
    const changer = this.#backups.find(({ start }) => baseName(key ?? '').startsWith(start))?.step ?? this.#changer;
    if (changer !== undefined) notes.push(`An earlier step could change this file first: ${changer}`);
    const last = edit && this.#edited.get(key ?? '');
    if (last !== undefined && last !== this.surprises)
      notes.push('If the command stops between its edits of this file, only the earlier ones are made.');
    else if (last !== undefined)
      notes.push('The file is edited more than once. The diff assumes that each edit works.');
    if (edit && key !== undefined) this.#edited.set(key, this.surprises);
    else if (edit) this.noteChange(`the write to ${place.text}`);
    const entry = { place, key, branch, notes, elevation, edit, openUntil: 0 };
    this.entries.push(entry);
    return entry;
  }

  /** Says that the entries from `first` on may be written at the same time as those before `until`. */
  overlap(first: number, until = this.entries.length): void {
    for (const entry of this.entries.slice(first)) entry.openUntil = Math.max(entry.openUntil, until);
  }

  /** The files whose edits do not simply follow each other, each with the reason. */
  #tangled(): Map<string, string> {
    const tangled = new Map<string, string>();
    const latest = new Map<string, Entry>();
    for (const [at, entry] of this.entries.entries()) {
      const { key, edit, branch } = entry;
      if (key === undefined || !edit) continue;
      const before = latest.get(key);
      latest.set(key, entry);
      if (!before) continue;
      if (before.openUntil > at) tangled.set(key, 'Several steps may write this file at the same time.');
      else if (before.branch !== branch) tangled.set(key, 'It is not known which of the edits of this file are made.');
      else if (at >= MAX_USES) tangled.set(key, 'This file has more edits than are listed.');
    }
    return tangled;
  }

  /** `room` is the most characters of content and of sed's arguments. */
  list(room: number): FileUse[] {
    const tangled = this.#tangled();
    const keys = new Set<string>();
    const listed = this.entries.slice(0, MAX_USES);
    const uses = listed.map(({ place, key = '', branch, notes, edit, elevation }, at): FileUse => {
      const role = edit ? 'edit' : 'script';
      const unlocated = (why: string): FileUse => ({ kind: 'unlocated', role, text: clipped(place.text), why });
      if ('why' in place) return unlocated(place.why);
      if (keys.size === MAX_FILES && !keys.has(key)) return unlocated(`Only ${MAX_FILES} files are looked up.`);
      keys.add(key);
      if (!edit) return { kind: 'script', path: place.path, notes };
      // A script is shown as the edits before it leave it, so one that can be left out must say so.
      const isBypassed = listed.slice(at).some((later) => !later.edit && !comesAfter(later.branch, branch));
      if (isBypassed && !branch.mayBeSkipped) notes.push(MAY_BE_SKIPPED);
      const words = elevation.map(textOf);
      if (elevation.some(({ kind }) => kind === 'unknown') || words.join(' ').length > MAX_PATH_LENGTH)
        return unlocated('It is not known as which user the file is written.');
      room -= sizeOf(edit);
      const why = tangled.get(key) ?? (room < 0 ? 'The edits are many times the size of the command.' : undefined);
      const shown = why === undefined || edit.kind === 'unknown' ? edit : ({ kind: 'unknown', why } as const);
      return { kind: 'edit', path: place.path, notes, edit: shown, elevation: words };
    });
    const rest = this.entries.slice(MAX_USES);
    if (rest.length === 0) return uses;
    const role = rest.some(({ edit }) => edit) ? 'edit' : 'script';
    const why = `Only the first ${MAX_USES} edits and scripts are listed.`;
    return [...uses, { kind: 'unlocated', role, text: `${rest.length} more`, why }];
  }
}
