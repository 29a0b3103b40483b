import { randomInt } from 'node:crypto';
import { decisionOf } from '../denial.ts';
import { textsOf, type Fields, type Filter } from './filter.ts';

export const BLOCK_ROWS = 2048;

/** The low two bits are the decision. */
export const FLAG = { allow: 1, ask: 2, deny: 3, decided: 3, request: 4, checkpoint: 8, recorded: 16, text: 32 };

/**
 * The index of consecutive records of one file, oldest first, at 54 bytes a record. Names are stored as fingerprints,
 * so their number and length cost nothing.
 */
export interface Block {
  rows: number;
  readonly start: Float64Array;
  /** Without the newline. */
  readonly length: Uint32Array;
  readonly time: Float64Array;
  readonly flags: Uint8Array;
  // Whole fingerprints, as the chart counts by these without reading the records.
  readonly agent: Float64Array;
  readonly target: Float64Array;
  readonly requestId: Float64Array;
  // Only the low bits of the fingerprints, since a page reads each record and confirms the match.
  readonly approvalId: Uint32Array;
  readonly grantId: Uint32Array;
  readonly event: Uint8Array;
}

export interface Place {
  readonly start: number;
  readonly length: number;
  readonly time: number;
}

const SEEDS = [randomInt(2 ** 32), randomInt(2 ** 32)] as const;

/** A 52-bit hash, seeded so that nobody can prepare two names that collide. It is zero for any value but a string. */
export function fingerprint(value: unknown): number {
  if (typeof value !== 'string') return 0;
  let low = SEEDS[0];
  let high = SEEDS[1];
  // Two more rounds spread the last character.
  for (let at = 0; at < value.length + 2; at++) {
    low = Math.imul(low ^ (at < value.length ? value.charCodeAt(at) : 0x10000), 0x9e3779b1);
    high = Math.imul(high ^ (low >>> 13) ^ low, 0x85ebca6b);
    high ^= high >>> 15;
    low = (low ^ (low >>> 16)) + high;
  }
  return (high >>> 12) * 2 ** 32 + (low >>> 0) + 1;
}

export function newBlock(): Block {
  return {
    rows: 0,
    start: new Float64Array(BLOCK_ROWS),
    length: new Uint32Array(BLOCK_ROWS),
    time: new Float64Array(BLOCK_ROWS),
    flags: new Uint8Array(BLOCK_ROWS),
    agent: new Float64Array(BLOCK_ROWS),
    target: new Float64Array(BLOCK_ROWS),
    requestId: new Float64Array(BLOCK_ROWS),
    approvalId: new Uint32Array(BLOCK_ROWS),
    grantId: new Uint32Array(BLOCK_ROWS),
    event: new Uint8Array(BLOCK_ROWS),
  };
}

/** Returns a copy of the block without its unused rows. */
export function trimmed({ rows, ...columns }: Block): Block {
  const cut = Object.entries(columns).map(([name, column]) => [name, column.slice(0, rows)] as const);
  return { rows, ...Object.fromEntries(cut) } as Block;
}

function flagsOf(record: Fields): number {
  const { event, recording } = record;
  const decision = decisionOf(record);
  return (
    (decision === 'allow' || decision === 'ask' || decision === 'deny' ? FLAG[decision] : 0) |
    (event === 'decision' ? FLAG.request : 0) |
    (event === 'checkpoint' ? FLAG.checkpoint : 0) |
    (typeof recording === 'string' ? FLAG.recorded : 0) |
    (textsOf(record).length > 0 ? FLAG.text : 0)
  );
}

export function addRow(block: Block, record: Fields, start: number, length: number): void {
  const row = block.rows++;
  block.start[row] = start;
  block.length[row] = length;
  block.time[row] = Date.parse(record.time);
  block.flags[row] = flagsOf(record);
  block.agent[row] = fingerprint(record.agent);
  block.target[row] = fingerprint(record.target);
  block.requestId[row] = fingerprint(record.requestId);
  block.approvalId[row] = fingerprint(record.approvalId);
  block.grantId[row] = fingerprint(record.grantId);
  block.event[row] = fingerprint(record.event);
}

export function placeOf({ start, length, time }: Block, row: number): Place {
  return { start: start[row] ?? 0, length: length[row] ?? 0, time: time[row] ?? NaN };
}

/**
 * Returns a test that passes every row that matches the filter, and some false positives, which `confirms` then
 * rejects.
 */
export function prefilterOf(filter: Filter): (block: Block, row: number) => boolean {
  const { decision, recorded, text, since, until } = filter;
  const [agent, target] = [fingerprint(filter.agent), fingerprint(filter.target)];
  const [id, event] = [fingerprint(filter.requestId), fingerprint(filter.event)];
  const [shortId, shortEvent] = [id >>> 0, event & 0xff];
  const checkpoints = filter.event === 'checkpoint';
  return (block, row) => {
    const flags = block.flags[row] ?? 0;
    const time = block.time[row] ?? NaN;
    return (
      (!id || block.requestId[row] === id || block.approvalId[row] === shortId || block.grantId[row] === shortId) &&
      (!agent || block.agent[row] === agent) &&
      (!target || block.target[row] === target) &&
      (!event || block.event[row] === shortEvent) &&
      (since === undefined || time >= since) &&
      (until === undefined || time < until) &&
      (decision === undefined || (flags & FLAG.decided) === FLAG[decision]) &&
      (recorded === undefined || Boolean(flags & FLAG.recorded) === recorded) &&
      (!text || Boolean(flags & FLAG.text)) &&
      Boolean(flags & FLAG.checkpoint) === checkpoints
    );
  };
}
