import { decisionOf } from '../denial.ts';
import { nestedHops } from '../select/target-match.ts';
import { codeOf, fieldsOf, type Fields } from '../summary.ts';
import type { Change, ChangedFile, Edit } from './change.ts';

/** The characters of a row's files and edits. Further ones are counted. */
const ROW_LENGTH = 4 * 1024 * 1024;
/** About what a request and an item take beside their texts. */
const REQUEST_LENGTH = 2048;
const ITEM_LENGTH = 64;

/** Any other operation counts as a change, one of a later version too. */
const READS = new Set(['open-read', 'read', 'list', 'stat', 'realpath', 'readlink', 'request']);
/** These go into the `write` of their path. */
const AFTER_WRITE = new Set(['close', 'fsync']);

export function textIn(value: unknown): string | undefined {
  return typeof value === 'string' ? value : undefined;
}

function numberIn(value: unknown): number | undefined {
  return typeof value === 'number' ? value : undefined;
}

function listIn(value: unknown): readonly unknown[] {
  return Array.isArray(value) ? value : [];
}

function lengthOf(item: object): number {
  return Object.values(item).reduce<number>((sum, value) => sum + (textIn(value)?.length ?? 0), ITEM_LENGTH);
}

function unlessEmpty<Item>(items: readonly Item[]): readonly Item[] | undefined {
  return items.length > 0 ? items : undefined;
}

function whyOf(record: Fields): string | undefined {
  const message = textIn(fieldsOf(listIn(record.reasons)[0]).message);
  return message && `${codeOf(record)}: ${message}`;
}

export function changesFile({ operation }: Fields): boolean {
  return !READS.has(textIn(operation) ?? '');
}

export function isUndo({ event, action }: Fields): boolean {
  return event === 'approval' && (action === 'undo' || action === 'undo-failed');
}

type Ending = Pick<Change, 'result' | 'exitCode' | 'detail' | 'endedAt'>;
type Ref = Pick<Change, 'ref' | 'old' | 'new' | 'change'> & Partial<Ending>;

function refOf({ ref, old, new: tip, change }: Fields): Ref {
  return { ref: textIn(ref), old: textIn(old), new: textIn(tip), change: textIn(change) };
}

function endingOf(end: Fields): Ending {
  const endedAt = textIn(end.occurredAt ?? end.time);
  const detail = whyOf(end);
  if (end.recovered === true || end.stop === 'unconfirmed') return { result: 'unknown', detail, endedAt };
  const isStopped = end.stop !== undefined || decisionOf(end) === 'deny';
  const result = isStopped ? 'stopped' : end.exitCode === 0 ? 'ok' : 'failed';
  return { result, exitCode: numberIn(end.exitCode), detail, endedAt };
}

function headOf(record: Fields): Omit<Change, 'result'> {
  const [requestId = '', approvalId] = [textIn(record.requestId), textIn(record.approvalId)];
  const hops = nestedHops(record).flatMap(({ target, host }) => textIn(target ?? host) ?? []);
  const kinds: Fields = { file: 'transfer', push: 'push', approval: 'undo' };
  return {
    time: textIn(record.occurredAt ?? record.time) ?? '',
    event: 'change',
    id: isUndo(record) ? requestId : (approvalId ?? requestId),
    requestId,
    agent: textIn(record.agent) ?? null,
    instance: textIn(record.instance),
    target: textIn(record.target ?? fieldsOf(record.addressed).name),
    user: textIn(record.user),
    hops: unlessEmpty([...new Set(hops)]),
    kind: textIn(record.kind ?? kinds[textIn(record.event) ?? '']) ?? 'exec',
    approvalId,
    grantId: textIn(record.grantId),
    approvers: listIn(record.approvers ?? [record.approver]).flatMap((name) => textIn(name) ?? []),
    command: textIn(record.command),
    script: textIn(record.script),
    recording: textIn(record.recording),
    undoes: textIn(record.undoes),
  };
}

/** Gathers the records of one request. A push gives a row for each ref, and any other request one row at most. */
export class RequestRows {
  readonly events = new Set<unknown>();
  /** The time of its latest record. */
  last = '';
  /** About the characters that it holds. */
  length: number;
  /** Whether a part of it, or the whole, was refused. */
  isRefused = false;
  /** It began by waiting for approval. */
  readonly wasHeld: boolean;
  #head: Omit<Change, 'result'>;
  #ending: Ending | undefined;
  /** A transfer whose `file` records are all reads is known only by its command. */
  #isTold: boolean;
  readonly #wantsRefused: boolean;
  readonly #refs = new Map<unknown, Ref>();
  readonly #files = new Map<string, ChangedFile>();
  readonly #edits: Edit[] = [];
  #itemsLength = 0;
  #omitted = 0;

  /** `first` is its decision, unless that is in a file which is gone. It must also be given to `take`. */
  constructor(first: Fields, wantsRefused: boolean) {
    this.#head = headOf(first);
    this.wasHeld = first.decision === 'ask';
    this.#wantsRefused = wantsRefused;
    this.#isTold = this.#head.kind === 'transfer' && this.#head.command === undefined;
    for (const update of listIn(first.updates).map(fieldsOf)) this.#refs.set(update.ref, refOf(update));
    this.length = [...this.#refs.values()].reduce(
      (sum, ref) => sum + lengthOf(ref),
      REQUEST_LENGTH + lengthOf(this.#head),
    );
  }

  get time(): string {
    return this.#head.time;
  }

  /** The result of a ref may be learnt long after the `end`. */
  get isOpen(): boolean {
    return !this.#ending || [...this.#refs.values()].some(({ result }) => result === 'unknown');
  }

  get hasEnded(): boolean {
    return this.#ending !== undefined;
  }

  take(record: Fields): void {
    const { event } = record;
    this.events.add(event);
    this.last = textIn(record.time) ?? this.last;
    if (event === 'file') this.#takeFile(record);
    else if (event === 'edit') this.#takeEdit(record);
    else if (event === 'push') this.#takePush(record);
    else if (isUndo(record)) this.#takeUndo(record);
    else if (event === 'end') this.#ending = endingOf(record);
    if (event === 'file' || decisionOf(record) !== 'deny') return;
    this.isRefused = true;
    if (event === 'end') return;
    this.#isTold = false;
    this.#ending = { result: 'denied', detail: whyOf(record) ?? textIn(record.reason) };
    if (event === 'approval') this.#head = { ...this.#head, approvers: headOf(record).approvers };
  }

  /** For a grant of paths, which only the `file` records name. */
  ranUnder(grantId: string, approvers: readonly string[]): void {
    const head = this.#head;
    this.#head = {
      ...head,
      grantId: head.grantId ?? grantId,
      approvers: [...new Set([...head.approvers, ...approvers])],
    };
  }

  rows(): Change[] {
    const { command, script, recording, ...head } = this.#head;
    const ending = this.#ending ?? { result: 'unknown', detail: 'the log has no end: it may still run' };
    if (this.#refs.size > 0) {
      // An end of status 0 does not prove that a ref without a record was published.
      const unrecorded = ending.result === 'ok' ? { result: 'unknown' } : { ...ending, exitCode: undefined };
      return [...this.#refs.values()].map((ref) => ({ ...head, ...unrecorded, ...ref }));
    }
    const files = [...this.#files.values()];
    if (this.#isTold && files.length + this.#omitted === 0) return [];
    // sftp ends with status 0 whatever became of its files.
    const hasFailed = ending.result === 'ok' && files.some(({ error }) => error !== undefined);
    const result = hasFailed ? (this.#wantsRefused ? 'denied' : 'failed') : ending.result;
    const items = { edits: unlessEmpty(this.#edits), files: unlessEmpty(files), omitted: this.#omitted || undefined };
    return [{ ...head, ...ending, result, command, script, recording, ...items }];
  }

  #hasRoomFor(item: object): boolean {
    const length = lengthOf(item);
    if (this.#itemsLength + length > ROW_LENGTH) {
      this.#omitted++;
      return false;
    }
    this.#itemsLength += length;
    this.length += length;
    return true;
  }

  #takePush(record: Fields): void {
    const ref = { ...refOf(record), result: textIn(record.result) ?? 'unknown', detail: textIn(record.detail) };
    if (this.#refs.has(record.ref) || this.#hasRoomFor(ref)) this.#refs.set(record.ref, ref);
  }

  /** An undo is recorded first, and has a second record only if it fails. */
  #takeUndo(record: Fields): void {
    const failure = codeOf(record) === 'undo-incomplete' ? 'unknown' : 'failed';
    this.#ending = { result: record.action === 'undo' ? 'ok' : failure, detail: whyOf(record) };
    for (const path of listIn(record.paths)) this.#takeFile({ operation: 'restore', path });
  }

  #takeEdit({ target, path, result, added, removed, diff, detail, undoUntil }: Fields): void {
    const edit = {
      target: textIn(target),
      path: textIn(path) ?? '',
      result: textIn(result) ?? 'unknown',
      added: numberIn(added),
      removed: numberIn(removed),
      diff: textIn(diff),
      detail: textIn(detail),
      undoUntil: textIn(undoUntil),
    };
    if (this.#hasRoomFor(edit)) this.#edits.push(edit);
  }

  #takeFile(record: Fields): void {
    this.#isTold ||= changesFile(record) || record.decision === 'deny';
    if (!changesFile(record)) return;
    const [named = '', path = '', otherPath] = [record.operation, record.path, record.otherPath].map(textIn);
    const isWritten = this.#files.has(`write\0${path}\0`);
    const isPartOfWrite = named === 'open-write' || AFTER_WRITE.has(named) || (named === 'setstat' && isWritten);
    const operation = isPartOfWrite ? 'write' : named;
    const key = `${operation}\0${path}\0${otherPath ?? ''}`;
    const known = this.#files.get(key);
    const isDenied = record.decision === 'deny';
    this.isRefused ||= isDenied;
    // A write that is denied half way has changed the file all the same.
    if (this.#wantsRefused ? !isDenied : !known && (isDenied || AFTER_WRITE.has(named))) return;
    const error = known?.error ?? (isDenied ? (whyOf(record) ?? 'denied') : textIn(record.error));
    const file = { operation, path, otherPath, size: numberIn(record.size) ?? known?.size, error };
    if (known || this.#hasRoomFor(file)) this.#files.set(key, file);
  }
}
