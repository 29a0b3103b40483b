import { isIP } from 'node:net';
import { hostname } from 'node:os';
import { decisionOf } from '../../denial.ts';
import { fieldsOf, type Fields } from '../../summary.ts';

export { fieldsOf, type Fields };

/** In rising order of urgency. Each format has its own numbers for these. */
export type Severity = 'info' | 'notice' | 'warning';

/** Fields that are taken as they are. */
const TEXTS = [
  'id',
  'requestId',
  'agent',
  'instance',
  'keyFingerprint',
  'target',
  'host',
  'user',
  'login',
  'kind',
  'command',
  'operation',
  'otherPath',
  'policyVersion',
] as const;
const NUMBERS = ['seq', 'size', 'exitCode', 'durationMs', 'shortenedFrom'] as const;

type Taken<Keys extends readonly string[], Value> = Readonly<Partial<Record<Keys[number], Value>>>;

export interface Facts extends Taken<typeof TEXTS, string>, Taken<typeof NUMBERS, number> {
  readonly event: string;
  /** Such as `decision:deny` or `login`. */
  readonly signature: string;
  /** When the event took place, and when its record was written. */
  readonly time: Date;
  readonly written: Date;
  /** For a gap, the time of the first record that is missing. */
  readonly since?: Date;
  readonly port?: number;
  /** For a preview, the first of its paths. */
  readonly path?: string;
  /** Who acted. An approval is about an agent, but by an approver. */
  readonly actor?: string;
  readonly sourceIp?: string;
  readonly decision?: string;
  readonly approvers: readonly string[];
  readonly codes: readonly string[];
  readonly reason?: string;
  readonly rule?: string;
  readonly outcome: 'success' | 'failure' | 'unknown';
  readonly severity: Severity;
}

export const GATEWAY = hostname();

const FAILED_EVENTS = new Set(['login-failed', 'reload-failed', 'gap', 'undeliverable']);
const FAILED_RESULTS = new Set<unknown>(['rejected', 'failed', 'stopped', 'denied']);

function text(value: unknown): string | undefined {
  return typeof value === 'string' ? value : undefined;
}

function whole(value: unknown): number | undefined {
  return Number.isSafeInteger(value) ? (value as number) : undefined;
}

function dateOf(value: unknown): Date | undefined {
  const time = Date.parse(text(value) ?? '');
  return Number.isNaN(time) ? undefined : new Date(time);
}

function items(value: unknown): readonly unknown[] {
  return Array.isArray(value) ? value : [];
}

function outcomeOf(event: string, fields: Fields): Facts['outcome'] {
  const { decision, exitCode, result, reasons, action, error, recovered } = fields;
  const hasReasons = (event === 'query' || event === 'preview') && items(reasons).length > 0;
  const refused = decision === 'deny' || FAILED_RESULTS.has(result) || hasReasons;
  if (refused || error !== undefined || text(action)?.endsWith('-failed') || FAILED_EVENTS.has(event)) return 'failure';
  // After a crash, only a push has a result, which its upstream gave.
  if (recovered === true && result === undefined) return 'unknown';
  if (decision === 'ask' || result === 'unknown' || event === 'part') return 'unknown';
  return event === 'end' && exitCode !== 0 ? 'failure' : 'success';
}

function severityOf(event: string, fields: Fields): Severity {
  const decision = decisionOf(fields);
  if (decision === 'deny' || FAILED_EVENTS.has(event)) return 'warning';
  const isNotable = decision === 'ask' || fields.recovered === true || event === 'approval' || event === 'retention';
  return isNotable ? 'notice' : 'info';
}

/**
 * Extracts the fields that the formats map. A log may come from another version of hopgate, so a field of the wrong
 * type counts as absent.
 */
export function factsOf(entry: object): Facts {
  const fields = fieldsOf(entry);
  const event = text(fields.event) ?? 'unknown';
  const reasons = items(fields.reasons).map(fieldsOf);
  // An address field takes no interface, as in fe80::1%eth0.
  const source = text(fields.source)?.split('%')[0];
  const port = whole(fields.port);
  const written = dateOf(fields.time) ?? new Date(0);
  const decision = text(fields.decision);
  const detail = decision ?? text(fields.action) ?? text(fields.result) ?? text(fields.purpose);
  return {
    ...Object.fromEntries(TEXTS.map((key) => [key, text(fields[key])])),
    ...Object.fromEntries(NUMBERS.map((key) => [key, whole(fields[key])])),
    path: text(fields.path ?? items(fields.paths)[0]),
    event,
    signature: detail === undefined ? event : `${event}:${detail}`,
    time: dateOf(fields.occurredAt) ?? written,
    written,
    since: dateOf(fields.since),
    port: port !== undefined && port >= 0 && port <= 0xffff ? port : undefined,
    // Nobody saw the process end, and the record's numbers only stand in.
    ...(fields.recovered === true && { exitCode: undefined, durationMs: undefined }),
    actor: text(fields.approver) ?? text(fields.agent),
    sourceIp: source !== undefined && isIP(source) !== 0 ? source : undefined,
    decision,
    approvers: items(fields.approvers).flatMap((name) => text(name) ?? []),
    codes: [
      ...new Set(
        [...items(fields.reasonCodes), ...reasons.map(({ code }) => code)].flatMap((code) => text(code) ?? []),
      ),
    ],
    reason: text(reasons[0]?.message) ?? text(fields.error) ?? text(fields.reason) ?? text(fields.detail),
    rule: reasons.map(({ rule }) => text(rule)).find((rule) => rule !== undefined),
    outcome: outcomeOf(event, fields),
    severity: severityOf(event, fields),
  };
}

/** Returns undefined for an object without values, since the schemas do not allow an empty object. */
export function unlessEmpty(fields: Fields): Fields | undefined {
  return Object.values(fields).some((value) => value !== undefined) ? fields : undefined;
}
