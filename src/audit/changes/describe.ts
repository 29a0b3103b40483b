/* A row in words, for a terminal and for the console. Nothing here is escaped yet, except by `changeText`. */
import { groupBy } from '../../model/group.ts';
import { visible } from '../../model/text.ts';
import type { Change, ChangedFile, Edit } from './change.ts';

/** What a row shows, unless one request was asked for. */
const TEXT_LENGTH = 2000;
const FILES_OF_A_KIND = 10;
const LINES = 100;

/** `quoted` lines are the agent's or a file's. */
export interface Line {
  readonly kind: 'note' | 'quoted';
  readonly text: string;
}

export interface Description {
  /** In the order of HEADINGS. */
  readonly cells: readonly string[];
  readonly lines: readonly Line[];
}

const COLUMNS = [
  ['TIME', 24],
  ['ID', 17],
  ['AGENT', 14],
  ['TARGET', 12],
  ['APPROVER', 12],
  ['RESULT', 13],
  ['WHAT', 0],
] as const;

function note(text: string): Line {
  return { kind: 'note', text };
}

function counted(count: number, what: string): string {
  return `${count} ${what}${count === 1 ? '' : 's'}`;
}

function cut(text: string, whole: boolean): string {
  if (whole || text.length <= TEXT_LENGTH) return text;
  return `${text.slice(0, TEXT_LENGTH)} [${counted(text.length - TEXT_LENGTH, 'more character')}]`;
}

function quoted(text: string | undefined, { id }: Change, whole: boolean): Line[] {
  const all = text ? text.replace(/\n$/, '').split('\n') : [];
  const lines = (whole ? all : all.slice(0, LINES)).map(
    (line) => ({ kind: 'quoted', text: cut(line, whole) }) as const,
  );
  const rest = all.length - lines.length;
  return rest > 0 ? [...lines, note(`and ${counted(rest, 'more line')}; --request ${id} shows all`)] : lines;
}

/** Failures are a kind of their own, so that a long list of successes hides none. */
function byKind(files: readonly ChangedFile[]): Map<string, ChangedFile[]> {
  return groupBy(files, ({ operation, error }) => [error === undefined ? operation : `failed ${operation}`]);
}

function fileLine({ operation, path, otherPath, size, error }: ChangedFile): Line {
  const facts = [size !== undefined && counted(size, 'byte'), error].filter(Boolean).join('; ');
  const line = `${operation} ${path}${otherPath === undefined ? '' : ` -> ${otherPath}`}`;
  return note(`${error === undefined ? '' : 'failed '}${line}${facts && ` (${facts})`}`);
}

function fileLines({ id, files = [] }: Change, whole: boolean): Line[] {
  if (whole) return files.map(fileLine);
  return [...byKind(files)].flatMap(([kind, same]) => {
    const rest = same.length - FILES_OF_A_KIND;
    const lines = same.slice(0, FILES_OF_A_KIND).map(fileLine);
    return rest > 0 ? [...lines, note(`and ${rest} more of ${kind}; --request ${id} shows all`)] : lines;
  });
}

function editLines(edit: Edit, change: Change, whole: boolean): Line[] {
  const { target, path, result, added, removed, diff, detail, undoUntil } = edit;
  const facts = [
    (added ?? removed) !== undefined && `+${added ?? 0} -${removed ?? 0}`,
    undoUntil && `undo until ${undoUntil}`,
    detail && (diff ? detail : `no diff: ${detail}`),
  ].filter(Boolean);
  const where = target === undefined || target === change.target ? '' : `${target}:`;
  const heading = `${result} ${where}${path}${facts.length > 0 ? ` (${facts.join('; ')})` : ''}`;
  return [note(heading), ...quoted(diff, change, whole)];
}

function whatOf(change: Change): string {
  const { kind, command, files, ref, undoes } = change;
  if (undoes !== undefined) return `undo ${change.approvalId ?? undoes}`;
  if (ref !== undefined)
    return `push ${ref} (${change.change ?? ''} ${change.old?.slice(0, 12) ?? ''}..${change.new?.slice(0, 12) ?? ''})`;
  if (files) return `transfer: ${[...byKind(files)].map(([name, { length }]) => `${length} ${name}`).join(', ')}`;
  return command ?? `(${kind})`;
}

/** With `whole`, nothing that the row holds is left out. Otherwise a note says what is. */
export function describeChange(change: Change, whole: boolean): Description {
  const { time, id, agent, target, hops = [], approvers, grantId, result, exitCode, detail, omitted } = change;
  const approver = [approvers.join(','), grantId && '(grant)'].filter(Boolean).join(' ');
  const outcome = result === 'failed' && exitCode ? `failed (${exitCode})` : result;
  return {
    cells: [time, id, agent ?? '', [target, ...hops].join('>'), approver, outcome, cut(whatOf(change), whole)],
    lines: [
      ...(detail === undefined ? [] : [note(`why: ${cut(detail, whole)}`)]),
      ...quoted(change.script, change, whole),
      ...(change.edits ?? []).flatMap((edit) => editLines(edit, change, whole)),
      ...fileLines(change, whole),
      ...(omitted ? [note(`and ${counted(omitted, 'more record')}; hopgate audit --request ${id} shows all`)] : []),
    ],
  };
}

function row(cells: readonly string[]): string {
  return `${COLUMNS.map(([, width], at) => (visible(cells[at] ?? '') || '-').padEnd(width)).join('  ')}\n`;
}

export const CHANGES_HEADING = row(COLUMNS.map(([name]) => name));

/** Only a row starts at the margin, and a quoted line has a bar, so that no text can pose as a row or a note. */
export function changeText(change: Change, whole: boolean): string {
  const { cells, lines } = describeChange(change, whole);
  return row(cells) + lines.map(({ kind, text }) => `    ${kind === 'quoted' ? '| ' : ''}${visible(text)}\n`).join('');
}
