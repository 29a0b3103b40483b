import type { ApprovalRecord } from '../audit/record.ts';
import { Refusal } from '../model/reasons.ts';
import type { RevocationFiles } from '../policy/policy.ts';
import { RevocationCopy, type Entry } from './revocation-copy.ts';
import {
  GRANT_REVOCATION_KEPT_MS,
  idOf,
  nameOfScope,
  type Lift,
  type Revocation,
  type RevocationStore,
} from './revocation.ts';
import type { Scope } from './store.ts';

/** A revocation, or its lift, that was put back where it had been lost. */
export interface Restored {
  readonly entry: Entry;
  /** `the database`, or a file. */
  readonly into: string;
}

const MARKS = ['stored', 'record', 'lifted'] as const;

/** The members are in a fixed order, so that two processes that know the same write the same text. */
function merged(known: Entry | undefined, found: Entry): Entry {
  const { id, agent, instance, request, by, at } = known ?? found;
  const record = known?.record === 'done' ? 'done' : (found.record ?? known?.record);
  const [stored, lifted] = [found.stored ?? known?.stored, found.lifted ?? known?.lifted];
  return { id, agent, instance, request, by, at, stored, record, lifted };
}

function isOutlived({ request, stored, at }: Entry): boolean {
  return request !== undefined && stored === true && Date.now() - at > GRANT_REVOCATION_KEPT_MS;
}

/**
 * Every revocation that this gateway has taken or heard of. Requests are checked against this, and never wait for the
 * database or the disk. Nothing ends a revocation but a lift that names it.
 */
export class Revocations {
  /** For the service to report and record, and then to remove. */
  readonly restored: Restored[] = [];
  readonly #entries = new Map<string, Entry>();
  readonly #files: RevocationFiles;
  readonly #copy: RevocationCopy;
  #sorted: readonly Entry[] = [];
  /** Newest first. */
  #inForce: readonly Entry[] = [];
  /** The ids that the database has in force, as last seen. */
  #inDatabase = new Set<string>();
  #learnt = false;
  #admitsUnread = false;

  constructor(files: RevocationFiles) {
    this.#files = files;
    this.#copy = new RevocationCopy(files, ({ entries, learnt }) => {
      this.#merge(entries);
      this.#learnt ||= learnt;
    });
  }

  /** False while this gateway has never learnt who is revoked. */
  get admitsAgents(): boolean {
    return this.#learnt || this.#admitsUnread;
  }

  /** The latest revocation of each agent and instance that is revoked, oldest first. */
  get all(): readonly Revocation[] {
    const ofAgents = this.#inForce.filter(({ request }) => request === undefined).reverse();
    return [...new Map(ofAgents.map((entry) => [nameOfScope(entry), entry])).values()];
  }

  /** Oldest first, and lifted ones too. The array stays the same until something changes. */
  get entries(): readonly Entry[] {
    return this.#sorted;
  }

  /** For a service that gains its state by a reload: its agents work on, unless the first reading fails. */
  admitUntilRead(): void {
    this.#admitsUnread = true;
  }

  covering({ agent, instance }: Scope): Revocation | undefined {
    return this.#inForce.find((each) => each.agent === agent && (each.instance ?? instance) === instance);
  }

  /** The revocation of this one grant or request. */
  ofRequest(id: string): Revocation | undefined {
    return this.#inForce.find(({ request }) => request === id);
  }

  /** Those of exactly this scope. There are several if it was revoked more than once. */
  ofScope({ agent, instance }: Scope): Revocation[] {
    return this.#inForce.filter((each) => !each.request && each.agent === agent && each.instance === instance);
  }

  /** Throws if the agent, or this instance of it, is revoked or may be. */
  refuse(scope: Scope): void {
    const found = this.covering(scope);
    if (found) {
      const who = found.instance === undefined ? found.agent : `the instance ${found.instance} of ${found.agent}`;
      throw new Refusal('agent-revoked', `${who} was revoked by ${found.by}`, { try: 'ask an approver to lift it' });
    }
    if (this.admitsAgents) return;
    throw new Refusal(
      'database-unavailable',
      'this gateway admits no agent until its database has told it who is revoked',
      { try: "try again shortly, and tell the gateway's operator if it lasts" },
    );
  }

  /** In force here from this moment. `save` and `reconcile` make it last. */
  take(revocation: Revocation, record: ApprovalRecord): void {
    this.#merge([{ ...revocation, record }]);
  }

  markRecorded(revocation: Revocation): void {
    this.#merge([{ ...revocation, record: 'done' }]);
  }

  /** Only for a lift that has been recorded. */
  markLifted(revocations: readonly Revocation[], lifted: Lift): void {
    this.#merge(revocations.map((revocation) => ({ ...revocation, lifted })));
  }

  progressOf(revocation: Revocation): Record<'saved' | 'stored' | 'recorded', boolean> {
    const id = idOf(revocation);
    const { stored = false, record } = this.#entries.get(id) ?? {};
    return { saved: this.#copy.has(id), stored, recorded: record === 'done' };
  }

  /** Learns what another process on the same state folder has saved. */
  readCopy(): void {
    this.#copy.read();
  }

  /** Brings the copy on disk up to date. Calls must not overlap. */
  async save(): Promise<void> {
    const lost = await this.#copy.save(() => ({ entries: this.#sorted, learnt: this.#learnt }));
    for (const entry of lost) this.restored.push({ entry, into: this.#files.main });
  }

  /** Learns the database's revocations. One that it lacks stays in force: see `reconcile`. */
  async refresh(store: RevocationStore): Promise<void> {
    try {
      const rows = await store.revocations();
      this.#inDatabase = new Set(rows.map(idOf));
      this.#merge(rows.map((row) => ({ ...row, stored: true })));
      this.#learnt = true;
    } finally {
      this.#admitsUnread = false;
    }
  }

  /** Settles each difference from the database: learns the lift that explains it, or gives the database what it lacks. */
  async reconcile(store: RevocationStore): Promise<void> {
    for (const [id, entry] of this.#entries) {
      if (entry.lifted && this.#inDatabase.has(id)) {
        if ((await store.lift(entry, entry.lifted)) === 'added') this.restored.push({ entry, into: 'the database' });
        this.#inDatabase.delete(id);
      } else if (!entry.lifted && !this.#inDatabase.has(id) && !isOutlived(entry)) {
        const result = await store.revoke(entry);
        if (result === 'added' && entry.stored) this.restored.push({ entry, into: 'the database' });
        if (typeof result === 'string') this.#inDatabase.add(id);
        this.#merge([{ ...entry, stored: true, lifted: typeof result === 'string' ? undefined : result }]);
      }
    }
  }

  #merge(found: readonly Entry[]): void {
    let changed = false;
    for (const entry of found.filter((each) => !isOutlived(each))) {
      const id = idOf(entry);
      const known = this.#entries.get(id);
      const next = merged(known, entry);
      if (known && MARKS.every((mark) => known[mark] === next[mark])) continue;
      this.#entries.set(id, next);
      changed = true;
    }
    if (!changed) return;
    this.#sorted = [...this.#entries].sort(([a, x], [b, y]) => x.at - y.at || (a < b ? -1 : 1)).map(([, each]) => each);
    this.#inForce = this.#sorted.filter(({ lifted }) => !lifted).reverse();
  }
}
