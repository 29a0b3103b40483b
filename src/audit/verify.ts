import { verify, type KeyObject } from 'node:crypto';
import { parseEntry, type Line } from './lines.ts';
import {
  CHECKPOINT_RECORDS,
  linkOf,
  ORIGIN,
  SIGNED_AT_ONCE,
  signedBytes,
  tornDigest,
  type Head,
  type ChainRecord,
} from './chain-record.ts';

export type Fault =
  | 'changed'
  | 'removed'
  | 'added'
  | 'reordered'
  | 'rewritten'
  | 'unchained'
  | 'unknown-key'
  | 'unsigned'
  | 'start-missing'
  | 'end-missing'
  | 'torn';

export interface Finding {
  readonly fault: Fault;
  readonly message: string;
}

export interface Report {
  /** Empty only if the log is intact. */
  readonly findings: Finding[];
  readonly notes: string[];
  first?: number;
  /** The last record up to which the chain holds. */
  last?: ChainRecord;
  /** The last checkpoint with a good signature. */
  signed?: ChainRecord;
}

export interface Expected {
  /** By fingerprint. */
  readonly keys: ReadonlyMap<string, KeyObject>;
  /** Records before this number have been retired, and are not checked. */
  readonly from?: number;
  /** A record that the log must reach. */
  readonly head?: Head;
}

export type PlacedLine = Line & { readonly where: string; readonly beginsFile?: boolean };

/** Many times longer than `serve` waits before it writes a checkpoint. */
const OVERDUE_MS = 60_000;
const MAX_NOTES = 100;
const SIGNATURE = ',"signature":"';

/**
 * Reads a log once, and keeps only a hash for each file. It stops at the first break in the chain, since nothing after a break can be
 * relied on.
 */
class Verifier {
  readonly report: Report = { findings: [], notes: [] };
  readonly #expected: Expected;
  /** The first line since the last record that has no place in the chain. */
  #stray: PlacedLine | undefined;
  /** Where each torn line since the last record is, by digest. */
  readonly #torn = new Map<string, string>();
  /**
   * Where a record appeared before its predecessors. The rest of the log shows whether they were removed or come later.
   */
  #skip: { readonly seq: number; readonly where: string } | undefined;
  /** The time at which the next checkpoint is overdue. Undefined while every record is signed. */
  #due: number | undefined;

  /** The first record, where that is not the one expected. Only a `retention` record further on can excuse it. */
  #lateStart: { readonly seq: number; readonly where: string } | undefined;
  /** The last record that retention has deleted: as any record says, as one about this chain does, and a signed one. */
  readonly #deleted = { claimed: 0, linked: 0, signed: 0 };
  /** The numbers of the records at which a file may have ended, by hash. */
  readonly #fileEnds = new Map<string, number>();

  constructor(expected: Expected) {
    this.#expected = expected;
  }

  get #next(): number {
    return this.report.last ? this.report.last.seq + 1 : (this.#expected.from ?? 1);
  }

  /** Checks the next line. Returns a finding if the line breaks the chain. */
  take(line: PlacedLine): Finding | undefined {
    const record = line.ended ? linkOf(line.bytes) : undefined;
    if (this.#skip) {
      if (record) this.#noteRetention(record);
      if (record?.seq !== this.#next) return undefined;
      const { seq, where } = this.#skip;
      return {
        fault: 'reordered',
        message: `record ${record.seq} is at ${line.where}, after record ${seq} at ${where}`,
      };
    }
    const { from = 1 } = this.#expected;
    // Nothing can have been retired before record 1.
    if (from > 1 && !this.report.last && (record?.seq ?? 0) < from) return undefined;
    const { last } = this.report;
    if (last && line.beginsFile) this.#fileEnds.set(last.hash, last.seq);
    if (!last && record) this.#fileEnds.set(record.prev, record.seq - 1).set(record.hash, record.seq);
    // The writer repeats a record that may have missed the compressed copy of the file before.
    if (record && line.beginsFile && record.hash === last?.hash) return undefined;
    if (record) return this.#takeRecord(record, line);
    const digest = this.#torn.size < CHECKPOINT_RECORDS ? tornDigest(line) : undefined;
    if (digest === undefined) this.#stray ??= line;
    else this.#torn.set(digest, line.where);
    return undefined;
  }

  /** Returns a finding if something is wrong with the end of the log. */
  finish(): Finding | undefined {
    const { last, signed } = this.report;
    const { head } = this.#expected;
    if (this.#skip) {
      const { seq, where } = this.#skip;
      return { fault: 'removed', message: `${span(this.#next, seq - 1)} missing before ${where}` };
    }
    if (this.#stray && !isUnchained(this.#stray)) return this.#changed(this.#stray.where);
    this.#reportStray();
    for (const where of this.#torn.values()) {
      return { fault: 'torn', message: `${where} is cut short, and no later record says that a write failed` };
    }
    if (!last) return { fault: 'unsigned', message: `there is no chained record from number ${this.#next} on` };
    if (head && head.seq > last.seq) {
      return { fault: 'end-missing', message: `${span(this.#next, head.seq)} missing from the end` };
    }
    const overdue = Date.parse(last.time) > (this.#due ?? Infinity);
    if (!signed || overdue || last.event === 'stop' || last.seq - signed.seq > 2 * CHECKPOINT_RECORDS) {
      return {
        fault: 'unsigned',
        message: `${this.#unsigned(last)} without the checkpoint that serve would have written`,
      };
    }
    return undefined;
  }

  /** Whether the rest of a broken log must still be read, so that a start that retention explains is not reported too. */
  get seeksRetention(): boolean {
    return (this.#lateStart?.seq ?? 0) > this.#deleted.claimed + 1;
  }

  takeAfterBreak({ bytes }: Line): void {
    const record = linkOf(bytes);
    if (record) this.#noteRetention(record);
  }

  /** Reports the records before the first, unless retention deleted them. After a break no signature counts. */
  checkStart(broken: boolean): void {
    if (!this.#lateStart) return;
    const { seq, where } = this.#lateStart;
    const { claimed, signed } = this.#deleted;
    if (seq <= (broken || this.#skip ? claimed : signed) + 1) return;
    const expected = Math.max(this.#expected.from ?? 1, claimed + 1 < seq ? claimed + 1 : 1);
    this.report.findings.unshift({
      fault: 'start-missing',
      message: `${span(expected, seq - 1)} not before ${where}; if retired on purpose, add --from ${seq}`,
    });
  }

  #noteRetention(record: ChainRecord): void {
    if (record.event !== 'retention') return;
    const deleted = this.#deleted;
    if (record.lastSeq > deleted.claimed) deleted.claimed = record.lastSeq;
    // The deleted files may have been of another chain, whose numbers say nothing about this one.
    deleted.linked = Math.max(deleted.linked, this.#fileEnds.get(record.lastHash) ?? 0);
  }

  #takeRecord(record: ChainRecord, line: PlacedLine): Finding | undefined {
    const { report } = this;
    const { where } = line;
    const next = this.#next;
    const suspect = this.#stray?.where ?? [...this.#torn.values()][0];
    if (record.seq === next + 1 && suspect !== undefined) return this.#changed(suspect);
    if (record.seq < (report.first ?? -Infinity)) {
      return { fault: 'reordered', message: `record ${record.seq} is at ${where}, after record ${next - 1}` };
    }
    if (record.seq < next) return { fault: 'added', message: `${where} repeats the number of record ${record.seq}` };
    if (record.seq > next && report.last) {
      this.#skip = { seq: record.seq, where };
      return undefined;
    }
    if (record.seq > next) this.#lateStart = { seq: record.seq, where };
    if (record.prev !== (report.last?.hash ?? (record.seq === 1 ? ORIGIN.hash : record.prev))) {
      return {
        fault: 'changed',
        message: `record ${record.seq - 1} is not the one that record ${record.seq} at ${where} follows`,
      };
    }
    const { head } = this.#expected;
    if (head?.seq === record.seq && head.hash !== record.hash) {
      return { fault: 'rewritten', message: `${this.#unsigned(record)} not all as serve wrote them, by its head file` };
    }
    this.#reportStray();
    this.#accountForTorn(record);
    if (record.event === 'start' && report.last && report.last !== report.signed) {
      this.#note(`${this.#unsigned(report.last)} from a run that ended without signing them`);
    }
    const broken = record.event === 'checkpoint' ? this.#checkSignature(record, line) : undefined;
    if (broken) return broken;
    this.#noteRetention(record);
    if (record.event === 'checkpoint') this.#due = undefined;
    else if (SIGNED_AT_ONCE.includes(report.last?.event ?? '')) this.#due = -Infinity;
    else this.#due ??= Date.parse(record.time) + OVERDUE_MS;
    report.first ??= record.seq;
    report.last = record;
    return undefined;
  }

  #checkSignature(record: ChainRecord & { event: 'checkpoint' }, { bytes, where }: PlacedLine): Finding | undefined {
    const key = this.#expected.keys.get(record.keyFingerprint);
    if (!key) {
      return {
        fault: 'unknown-key',
        message: `the checkpoint at ${where} names another key, ${record.keyFingerprint}`,
      };
    }
    const at = Math.max(bytes.lastIndexOf(SIGNATURE), 0);
    const signature = Buffer.from(typeof record.signature === 'string' ? record.signature : '', 'base64');
    // Nothing may follow the signature but the hash, since a repeated member would replace a signed one.
    const exact =
      bytes.toString('latin1', at) === `${SIGNATURE}${signature.toString('base64')}","hash":"${record.hash}"}`;
    if (!exact || !verify(null, signedBytes(bytes.subarray(0, at)), key, signature)) {
      return { fault: 'rewritten', message: `${this.#unsigned(record)} not what the checkpoint at ${where} signed` };
    }
    this.report.signed = record;
    this.#deleted.signed = this.#deleted.linked;
    return undefined;
  }

  /**
   * Checks that the record acknowledges each torn line before it. These lines stand between two consecutive records, so
   * they cannot be the remains of an edited record.
   */
  #accountForTorn({ torn, seq }: ChainRecord): void {
    for (const [digest, where] of this.#torn) {
      if (Array.isArray(torn) && torn.includes(digest)) this.#note(`${where} is a torn write, as record ${seq} says`);
      else this.#once('added', `${where} was added before record ${seq}`);
    }
    this.#torn.clear();
  }

  #reportStray(): void {
    const stray = this.#stray;
    this.#stray = undefined;
    if (!stray) return;
    const added = `${stray.where} was added before record ${this.#next}`;
    if (!isUnchained(stray)) this.#once('added', added);
    else
      this.#once('unchained', `${added} and has no number: force --config writes such lines, so give it its own file`);
  }

  #changed(where: string): Finding {
    return { fault: 'changed', message: `record ${this.#next} at ${where} does not fit its hash` };
  }

  #unsigned(last: ChainRecord): string {
    const { signed, first = last.seq } = this.report;
    return span(signed ? signed.seq + 1 : first, last.seq);
  }

  /** Reports a fault that leaves the chain itself unbroken, once for each kind. */
  #once(fault: Fault, message: string): void {
    if (!this.report.findings.some((finding) => finding.fault === fault)) this.report.findings.push({ fault, message });
  }

  #note(note: string): void {
    const { notes } = this.report;
    if (notes.length <= MAX_NOTES) notes.push(notes.length < MAX_NOTES ? note : 'further notes are left out');
  }
}

function isUnchained({ bytes }: Line): boolean {
  const entry = parseEntry(bytes.toString());
  return entry !== undefined && entry.seq === undefined && entry.hash === undefined;
}

function span(first: number, last: number): string {
  return first === last ? `record ${first} is` : `records ${first} to ${last} are`;
}

export async function verifyLines(lines: AsyncIterable<PlacedLine>, expected: Expected): Promise<Report> {
  const verifier = new Verifier(expected);
  let broken: Finding | undefined;
  for await (const line of lines) {
    if (broken) verifier.takeAfterBreak(line);
    else broken = verifier.take(line);
    if (broken && !verifier.seeksRetention) break;
  }
  verifier.checkStart(broken !== undefined);
  broken ??= verifier.finish();
  if (broken) verifier.report.findings.push(broken);
  return verifier.report;
}
