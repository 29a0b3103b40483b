/* Turns a log's records into the rows of `audit --changes`, of `changes` and of the console's page. */
import type { Target } from '../../policy/policy.ts';
import { UsageError } from '../../model/arguments.ts';
import { DECISIONS } from '../../model/verdict.ts';
import { readTime, type Filter } from '../select/filter.ts';
import { selectionOf, type Selection } from '../select/selection.ts';
import { approvalOf } from '../select/trail.ts';
import { codeOf, type Fields } from '../summary.ts';
import type { Change } from './change.ts';
import { changesFile, isUndo, RequestRows, textIn } from './request-rows.ts';

/** The characters of the rows that wait so as to come in order, and as many again for those that are open for longer. */
export const HELD_LENGTH = 16 * 1024 * 1024;
const GRANTS_KEPT = 10_000;

interface Sources {
  readonly logs: readonly { readonly file: string }[];
  readonly targets: readonly Target[];
}

/** A row, and the label of its log. */
export interface FoundChange {
  readonly change: Change;
  readonly label: string;
}

interface Held {
  readonly request: RequestRows;
  readonly label: string;
}

/** Logs of earlier versions have no `readOnly`. There only a fetch is known for a read. */
function mayChange(decision: Fields): boolean {
  if (decision.readOnly === true) return false;
  // The receiving of a push has this code too. Its publishing is a request of its own.
  return codeOf(decision) !== 'repo-allowed';
}

const VOTES = new Set<unknown>(['approve', 'approve-failed', 'deny', 'withdraw', 'withdraw-failed']);

function isVote({ event, action }: Fields): boolean {
  return event === 'approval' && VOTES.has(action);
}

export class ChangeCollector {
  /** Picks the records to give to `take`. */
  readonly selection: Selection;
  readonly #filter: Filter;
  readonly #since: number;
  readonly #until: number;
  readonly #warn: (text: string) => void;
  /** By request id, in the order of their decisions. */
  readonly #recent = new Map<unknown, Held>();
  readonly #overdue = new Map<unknown, Held>();
  #recentLength = 0;
  #overdueLength = 0;
  readonly #approversOfGrants = new Map<string, readonly string[]>();

  /** Throws a UsageError for a bad filter. */
  constructor(filter: Filter, sources: Sources, warn: (text: string) => void) {
    const { agent, target, request, command, stdin, decision, since, until } = filter;
    if (decision !== undefined && !DECISIONS.some((each) => each === decision))
      throw new UsageError('--decision is allow, ask or deny');
    // The other filters are held against whole rows, so that none loses a record.
    const picked = selectionOf({ agent, target, request, command, stdin }, sources, warn);
    this.selection = {
      ...picked,
      dependsOnLater: (record) => approvalOf(record) === undefined && picked.dependsOnLater(record),
      matches: (record) => picked.matches(record) || isVote(record),
    };
    this.#filter = filter;
    this.#since = since === undefined ? -Infinity : readTime(since, Date.now());
    this.#until = until === undefined ? Infinity : readTime(until, Date.now());
    this.#warn = warn;
  }

  /** Takes the records in order. Yields the rows that there is no more room to hold; read them all before the next call. */
  take(record: Fields, label = ''): Iterable<FoundChange> {
    const { event, action, approvalId, grantId, decision } = record;
    if (isVote(record)) this.#noteVote(record);
    // An approval has the id of the request that first asked for it.
    const id = isVote(record) ? action === 'deny' && approvalId : record.requestId;
    // A request that was held has a second decision, which says how it went on.
    if (event === 'decision' && decision === 'allow') this.#drop(id);
    let held = this.#recent.get(id) ?? this.#overdue.get(id);
    // A denial is recorded before it is tried, so it may have come too late.
    if (isVote(record) && !held?.request.wasHeld) return [];
    if (!held) {
      if (!this.#opens(record)) return [];
      held = { request: new RequestRows(record, this.#filter.decision === 'deny'), label };
      this.#recent.set(id, held);
      this.#recentLength += held.request.length;
    }
    const { request } = held;
    const before = request.length;
    request.take(record);
    if (event === 'file' && typeof grantId === 'string' && changesFile(record))
      request.ranUnder(grantId, this.#approversOfGrants.get(grantId) ?? []);
    if (this.#recent.has(id)) this.#recentLength += request.length - before;
    else this.#overdueLength += request.length - before;
    return Math.max(this.#recentLength, this.#overdueLength) > HELD_LENGTH ? this.#makeRoom() : [];
  }

  /** Yields the rows of the requests that have ended, or all rows, and forgets them. */
  *flush(which: 'ended' | 'all'): Generator<FoundChange> {
    for (const [id, held] of [...this.#overdue, ...this.#recent])
      if (which === 'all' || held.request.hasEnded) yield* this.#release(id, held);
  }

  #opens(record: Fields): boolean {
    switch (record.event) {
      case 'decision':
        return (record.decision === 'allow' || this.#filter.decision === 'deny') && mayChange(record);
      case 'file':
        return changesFile(record);
      case 'edit':
      case 'push':
        return true;
      default:
        return isUndo(record);
    }
  }

  #noteVote({ action, grantId, approver, deniedBy }: Fields): void {
    const [id, name] = [textIn(grantId), textIn(approver)];
    if (id === undefined || name === undefined) return;
    const votes = this.#approversOfGrants;
    // To overrule another's denial drops the earlier votes.
    const earlier = deniedBy === undefined || deniedBy === name ? (votes.get(id) ?? []) : [];
    const isYes = action === 'approve' || (action === 'withdraw-failed' && deniedBy === undefined);
    votes.set(id, [...earlier.filter((each) => each !== name), ...(isYes ? [name] : [])]);
    if (votes.size > GRANTS_KEPT)
      for (const oldest of [...votes.keys()].slice(0, GRANTS_KEPT / 2)) votes.delete(oldest);
  }

  #drop(id: unknown): void {
    this.#recentLength -= this.#recent.get(id)?.request.length ?? 0;
    this.#overdueLength -= this.#overdue.get(id)?.request.length ?? 0;
    this.#recent.delete(id);
    this.#overdue.delete(id);
  }

  *#makeRoom(): Generator<FoundChange> {
    for (const [id, held] of this.#overdue) if (!held.request.isOpen) yield* this.#release(id, held);
    for (const [id, held] of this.#recent) {
      if (this.#recentLength <= HELD_LENGTH / 2) break;
      if (held.request.isOpen) {
        this.#drop(id);
        this.#overdue.set(id, held);
        this.#overdueLength += held.request.length;
      } else yield* this.#release(id, held);
    }
    if (this.#overdueLength <= HELD_LENGTH) return;
    this.#warn('too many requests are open at once, so some rows lack their end; search fewer files');
    for (const [id, held] of this.#overdue) if (this.#overdueLength > HELD_LENGTH / 2) yield* this.#release(id, held);
  }

  /** Forgets a request, and returns those of its rows that pass the filters. */
  #release(id: unknown, { request, label }: Held): FoundChange[] {
    this.#drop(id);
    const { event, decision } = this.#filter;
    const isOutside = Date.parse(request.time) >= this.#until || Date.parse(request.last) < this.#since;
    if (isOutside || (event !== undefined && !request.events.has(event))) return [];
    if (decision === 'deny' && !request.isRefused) return [];
    const rows = request.rows().filter((row) => decision !== 'ask' || (row.approvalId ?? row.grantId) !== undefined);
    return rows.map((change) => ({ change, label }));
  }
}
