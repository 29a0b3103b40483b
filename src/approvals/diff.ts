/** The diff of an edit: exact for an approver, and masked for the record. Texts have one character to a byte. */
import type { EditRecord } from '../audit/record.ts';
import { lengthOf, type Task } from '../judge/task.ts';
import { isMostlyText, linesOf } from '../model/text.ts';
import { showPath } from '../policy/file-scope.ts';
import { resolved, storeAt, UNKNOWN_FOLDER } from '../policy/secret-paths.ts';
import { hiding, secretsOf } from '../secrets/hide.ts';
import { isSecretFile } from '../secrets/in-edits.ts';
import { FileSecrets, holdsKubernetesSecret } from '../secrets/in-file.ts';
import { isTokenLike } from '../secrets/maskable.ts';
import { sha256 } from './action.ts';
import { changesBetween, countOf, headerOf, signed, unifiedHunks, type Change } from './hunks.ts';
import type { Diff } from './preview.ts';

const CONTEXT_LINES = 3;
export const MAX_RECORDED_BYTES = 16 * 1024;
/** UTF-16 or UTF-32, in which the detector finds nothing. */
const WIDE_TEXT = /(?:[^\0]\0{1,3}){4}/;

interface Versions {
  readonly before: string;
  readonly after: string;
}

interface RecordedEdit extends Versions {
  readonly path: string;
  readonly real: string;
  /** Texts whose secrets are hidden too, such as the command. */
  readonly sources: readonly string[];
  /** Secrets that another edited file gave away. */
  readonly known?: readonly string[];
}

type RecordedDiff = Pick<EditRecord, 'added' | 'removed' | 'diff' | 'detail'>;

export function isBinary(text: string): boolean {
  return !text.startsWith('#!') && !isMostlyText(Buffer.from(text, 'latin1'));
}

export function describeBinary(text: string): string {
  return `binary, ${text.length} bytes, SHA-256 ${sha256(Buffer.from(text, 'latin1'))}`;
}

/**
 * A binary version is one line in place of its changed lines. It starts with a backslash, as a remark in a diff does, so
 * no line of a file can pass for it. Text that is added to a binary file is shown as any text is.
 */
function exactDiff({ before, after }: Versions): Diff {
  const [olds, news] = [linesOf(before), linesOf(after)];
  const changes = changesBetween(olds, news);
  const counts = { added: countOf(changes, 'added'), removed: countOf(changes, 'removed') };
  const changesBinary = (text: string, lines: readonly string[], side: keyof Change): boolean =>
    isBinary(text) && isBinary(changes.map((change) => lines.slice(...change[side]).join('')).join(''));
  const [wasBinary, willBeBinary] = [changesBinary(before, olds, 'removed'), changesBinary(after, news, 'added')];
  if (!wasBinary && !willBeBinary) return { hunks: unifiedHunks(olds, news, changes, CONTEXT_LINES), ...counts };

  const rest = changes
    .map(({ removed, added }): Change => ({
      removed: wasBinary ? [removed[0], removed[0]] : removed,
      added: willBeBinary ? [added[0], added[0]] : added,
    }))
    .filter(({ removed, added }) => removed[1] > removed[0] || added[1] > added[0]);
  const remarks = [
    wasBinary ? `\\ The old content is ${describeBinary(before)}\n` : '',
    willBeBinary ? `\\ The new content is ${describeBinary(after)}\n` : '',
  ];
  const hunks = rest.map((change) => unifiedHunks(olds, news, [change], 0));
  return { hunks: [...remarks, ...hunks].join(''), ...counts };
}

export const DIFF: Task<Versions, Diff> = {
  name: 'diff',
  sizeOf: ({ before, after }) => lengthOf(before, after),
  run: exactDiff,
};

function whyOnlyCounts({ before, after, path, real }: RecordedEdit): string | undefined {
  const store = storeAt(resolved(UNKNOWN_FOLDER, path)) ?? storeAt(resolved(UNKNOWN_FOLDER, real));
  if (store) return `the file is ${store.what}`;
  // A longer file, such as PAM's common-password, holds settings.
  const isOneLine = [before, after].every((text) => !text.trim().includes('\n'));
  if (isOneLine && [path, real].some(isSecretFile)) return 'the file is named like a secret';
  if ([before, after].some((text) => WIDE_TEXT.test(text) || isBinary(text))) return 'the file has binary data';
  return [before, after].some(holdsKubernetesSecret) ? 'the file has a Kubernetes Secret' : undefined;
}

/** The lines are compared as they are and masked afterwards, so that a changed secret is still a changed line. */
function* maskedHunks(
  olds: readonly string[],
  news: readonly string[],
  changes: readonly Change[],
  { sources, known = [] }: RecordedEdit,
): Generator<string> {
  const sides = [
    { sign: '-', side: 'removed', secrets: new FileSecrets(olds) },
    { sign: '+', side: 'added', secrets: new FileSecrets(news) },
  ] as const;
  const hide = hiding([
    ...secretsOf(sources),
    ...known.filter(isTokenLike),
    // Only so many are looked for again, so those of the changed lines come first.
    ...changes
      .flatMap((change) => sides.flatMap(({ side, secrets }) => secrets.valuesIn(...change[side])))
      .map(showPath),
    ...sides.flatMap(({ secrets }) => secrets.valuesIn(0, Infinity)).map(showPath),
  ]);
  for (const change of changes) {
    yield headerOf(change);
    for (const { sign, side, secrets } of sides)
      for (let at = change[side][0]; at < change[side][1]; at++) yield signed(sign, hide(showPath(secrets.masked(at))));
  }
}

function withinLimit(pieces: Iterable<string>): Pick<RecordedDiff, 'diff' | 'detail'> {
  let [diff, bytes] = ['', 0];
  for (const piece of pieces) {
    diff += piece;
    bytes += Buffer.byteLength(piece);
    if (bytes <= MAX_RECORDED_BYTES) continue;
    // This takes whole characters only.
    const { read } = new TextEncoder().encodeInto(diff, new Uint8Array(MAX_RECORDED_BYTES - 1));
    return {
      diff: diff.slice(0, read).replace(/\n?$/, '\n'),
      detail: `the diff is cut at ${MAX_RECORDED_BYTES} bytes`,
    };
  }
  return { diff };
}

/** If masking fails, so does the task, and there is no text. */
export const RECORDED_DIFF: Task<RecordedEdit, RecordedDiff> = {
  name: 'recorded diff',
  isOwed: true,
  sizeOf: ({ before, after, sources }) => lengthOf(before, after, ...sources),
  run(edit) {
    const [olds, news] = [linesOf(edit.before), linesOf(edit.after)];
    const changes = changesBetween(olds, news);
    const counts = { added: countOf(changes, 'added'), removed: countOf(changes, 'removed') };
    if (changes.length === 0) return counts;
    const why = whyOnlyCounts(edit);
    if (why) return { ...counts, detail: `only counts are recorded: ${why}` };
    return { ...counts, ...withinLimit(maskedHunks(olds, news, changes, edit)) };
  },
};
