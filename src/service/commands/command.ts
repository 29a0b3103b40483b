import type { Approvals } from '../../approvals/approvals.ts';
import type { GatewayAddress } from '../../model/address.ts';
import { parseGrantDuration } from '../../model/duration.ts';
import { Refusal } from '../../model/reasons.ts';
import type { Caller } from '../../model/request.ts';
import { visible } from '../../model/text.ts';
import type { Approver } from '../approver.ts';
import type { Service } from '../service.ts';

/** A command for the gateway itself, and who gave it. */
export interface Query<Who extends Caller | Approver> {
  readonly who: Who;
  readonly gateway: GatewayAddress;
  readonly service: Service;
  /** The text after the command's name, as it arrived, and split at blanks. */
  readonly text: string;
  readonly args: readonly string[];
  readonly cancelled: AbortSignal;
  /** Writes to stderr at once. */
  readonly say: (text: string) => void;
}

export interface Answer {
  readonly stdout?: string;
  /** For an approver: stdout that is too long to build at once. */
  readonly pieces?: Iterable<string>;
  readonly stderr?: string;
  /** The default is 0. */
  readonly status?: number;
}

export interface Command<Who extends Caller | Approver> {
  /** What follows its name. */
  readonly usage: string;
  readonly summary: string;
  readonly maxArgs: number;
  /** May throw a Refusal or a QueryUsageError. */
  answer(query: Query<Who>): Answer | Promise<Answer>;
}

/** A query has wrong arguments. It exits 64, with its usage. */
export class QueryUsageError extends Error {}

export function approvalsOf({ approvals, policy }: Service): Approvals {
  if (approvals && policy.approvers.size > 0) return approvals;
  throw new Refusal('approval-unavailable', 'the policy names no approver');
}

/** Ids are typed by people, in either case. */
export function idIn([id]: readonly string[]): string {
  if (id === undefined || !/^\w{1,64}$/.test(id)) throw new QueryUsageError('give the id of a request');
  return id.toUpperCase();
}

/** Free text, which may follow `--reason` and may be quoted. */
export function reasonIn(text: string): string {
  return text
    .trim()
    .replace(/^--reason[=\s]\s*/, '')
    .replace(/^'([^']*)'$|^"([^"]*)"$/, '$1$2');
}

/** The value of `--for`. */
export function secondsIn(text: string): number {
  const seconds = parseGrantDuration(text);
  if (seconds === undefined) throw new QueryUsageError('--for takes one length of time, such as 90s, 30m or 2h');
  return seconds;
}

/** One `name: value` line for each value that there is. */
export function lines(pairs: Record<string, string | undefined>, indent = ''): string {
  return Object.entries(pairs)
    .map(([name, value]) => (value ? `${indent}${name}: ${visible(value)}\n` : ''))
    .join('');
}
