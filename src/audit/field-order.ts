import { inertLength } from './escape.ts';

// Splunk extracts fields from the first 5,000 bytes of an event, and relays cut long lines. So nothing that an agent can
// pad may come before the fields that detection rules read.

/** These come first, in this order, unless they are long. */
const LEADING = ['time', 'event', 'requestId', 'agent', 'seq', 'id', 'prev', 'decision', 'target', 'reasonCodes'];
const SHORT_BYTES = 200;
const SHORT_REASONS_BYTES = 1000;

/** The start of a line, up to the place for its number. */
const BEFORE_NUMBER = /^\{(?:"(?:time|event|requestId|agent)":(?:"[^"\\]{0,200}"|null),)*/;

/** The bytes that a value takes in a line, or its length if it is a text that is long in any case. */
export function sizeOf(value: unknown): number {
  if (typeof value === 'string' && value.length > SHORT_BYTES) return value.length;
  return value === undefined ? 0 : inertLength(JSON.stringify(value));
}

function rankOf(key: string, value: unknown): number {
  const size = sizeOf(value);
  if (key === 'reasons') return size > SHORT_REASONS_BYTES ? SHORT_BYTES : LEADING.length;
  if (size > SHORT_BYTES && key !== 'reasonCodes') return size;
  return LEADING.includes(key) ? LEADING.indexOf(key) : LEADING.length + 1;
}

/** The codes, where the message of one reason could push out the code of the next. */
function codesOfLong(reasons: unknown): unknown[] | undefined {
  if (!Array.isArray(reasons) || sizeOf(reasons) <= SHORT_REASONS_BYTES) return undefined;
  return [...new Set(reasons.map((reason: { code?: unknown } | null) => reason?.code))];
}

/**
 * Returns the record with its fields in this order: the leading ones, short `reasons`, other short ones as they were,
 * long `reasons`, and the other long ones by size. Long `reasons` add the leading field `reasonCodes`.
 */
export function shortFirst(record: object): object {
  const reasonCodes = 'reasons' in record ? codesOfLong(record.reasons) : undefined;
  const ranked = Object.entries({ ...(reasonCodes && { reasonCodes }), ...record }).map(
    (field) => [rankOf(...field), field] as const,
  );
  return Object.fromEntries(ranked.sort(([one], [other]) => one - other).map(([, field]) => field));
}

/**
 * Puts the chain's members, such as `"seq":1`, among the leading fields of a JSON object that is not empty. The last of
 * them, `torn`, may be long and goes to the end. Returns the object without its closing brace.
 */
export function withNumber(json: string, members: string): string {
  const [number, torn = ''] = members.split(/(?=,"torn":)/);
  return json.slice(0, -1).replace(BEFORE_NUMBER, (start) => `${start}${number},`) + torn;
}
