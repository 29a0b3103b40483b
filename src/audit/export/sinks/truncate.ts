import { asciiJson, inertJson } from '../../escape.ts';
import { shortFirst } from '../../field-order.ts';
import { TimeSlice } from '../../search/time-slice.ts';
import { CUSTOM_LENGTH, fitsCef } from '../formats/cef.ts';
import { cut } from '../formats/cut.ts';
import { factsOf, fieldsOf } from '../formats/facts.ts';
import { formatEntry, type Format } from '../formats/format.ts';
import type { Item } from './transport.ts';

/** The shortest cut that leaves times, ids and codes whole. */
const SHORTEST_TEXT = 96;
/** A format escapes a quote or a backslash at most twice, each time doubling it. */
const EXPANSION: Record<Format, number> = { json: 2, ecs: 2, ocsf: 2, cef: 4 };
const [SPACE, QUOTE, EQUALS, BACKSLASH, DELETE] = [0x20, 0x22, 0x3d, 0x5c, 0x7f];
/** What follows the backslash in an escape such as `\u00e9`. */
const ESCAPE_LENGTH = 5;
/** What is left of CEF's `cs6` for a part's data, beside the part's other fields. */
const CEF_PART_LENGTH = CUSTOM_LENGTH - 400;

/** Without these, the shortest copy of a record would get another time or outcome. */
const OUTCOME_FIELDS = new Set(['occurredAt', 'recovered', 'error', 'exitCode', 'result', 'action', 'reasonCodes']);

export function itemOf(entry: object): Item {
  return { entry, line: inertJson(JSON.stringify(entry)) };
}

export function render({ entry, line }: Item, format: Format): string {
  return formatEntry(entry, line, format);
}

/**
 * Cuts the record's texts and lists to fit `maxBytes`, so that detection rules still see the decision and the agent.
 */
export function shorten({ entry, line }: Item, format: Format, maxBytes: number): Item {
  const shortenedFrom = Buffer.byteLength(line);
  const { codes } = factsOf(entry);
  // The list of reasons is cut too.
  const ordered = shortFirst({ ...entry, ...(codes.length > 1 && { reasonCodes: codes }), shortenedFrom });
  for (let length = maxBytes; length >= SHORTEST_TEXT; length >>= 1) {
    const item = itemOf(fieldsOf(cut(ordered, length)));
    if (Buffer.byteLength(render(item, format)) <= maxBytes) return item;
  }
  const { time, id, seq, event, requestId, agent, target, decision, reasons, ...rest } = fieldsOf(ordered);
  const bare = Array.isArray(reasons) ? reasons.map((reason) => ({ code: fieldsOf(reason).code })) : undefined;
  const least = { time, id, seq, event, requestId, agent, target, decision, reasons: bare, shortenedFrom };
  const outcome = Object.entries(rest).filter(([key]) => OUTCOME_FIELDS.has(key));
  return itemOf(fieldsOf(cut({ ...least, ...Object.fromEntries(outcome) }, SHORTEST_TEXT)));
}

/** Splits a line into slices that each take at most `room` bytes once they are made ASCII and then escaped. */
function slicesOf(text: string, room: number, expansion: number): string[] {
  const slices: string[] = [];
  let [from, used] = [0, 0];
  for (let at = 0; at < text.length; at++) {
    const code = text.charCodeAt(at);
    const isEscaped = code < SPACE || code === QUOTE || code === EQUALS || code === BACKSLASH;
    const size = code >= DELETE ? expansion + ESCAPE_LENGTH : isEscaped ? expansion : 1;
    if (used + size > room && at > from) {
      slices.push(text.slice(from, at));
      [from, used] = [at, 0];
    }
    used += size;
  }
  slices.push(text.slice(from));
  return slices;
}

/** A part has no `seq` or `decision` of its own, or a receiver would count its record many times. */
function* partsOf({ entry, line }: Item, format: Format, maxBytes: number): Generator<Item> {
  const { time, id, requestId, event, agent, seq, decision } = fieldsOf(entry);
  const of = fieldsOf(cut({ agent, of: event, ofSeq: seq, ofDecision: decision }, SHORTEST_TEXT));
  const part = (number: number, parts: number, data: string): Item => {
    const partId = typeof id === 'string' ? `${id}.${number}` : undefined;
    return itemOf({ time, id: partId, event: 'part', requestId, ...of, part: number, parts, data });
  };
  const room = maxBytes - Buffer.byteLength(render(part(line.length, line.length, ''), format));
  const slices = slicesOf(line, format === 'cef' ? Math.min(room, CEF_PART_LENGTH) : room, EXPANSION[format]);
  // Each slice is made ASCII in its own turn. For a whole line, that would hold up the event loop.
  for (const [at, data] of slices.entries()) yield part(at + 1, slices.length, asciiJson(data));
}

/** Marks a record as shortened if a CEF key cannot hold its value. `toCef` does the cutting, key by key. */
function markedIfCut(item: Item, format: Format): Item {
  if (format !== 'cef' || 'shortenedFrom' in item.entry || fitsCef(item.entry)) return item;
  return { ...item, entry: { ...item.entry, shortenedFrom: Buffer.byteLength(item.line) } };
}

/** Yields the record, or if the format cannot hold it, a shortened copy and then the whole in parts. */
export function* piecesOf(item: Item, format: Format): Generator<Item> {
  const first = markedIfCut(item, format);
  yield first;
  if (first !== item) yield* partsOf(item, format, Infinity);
}

/**
 * Like `piecesOf`, but yields lines of at most `maxBytes`. rsyslog and journald treat the text past their limit as a
 * new message, which an agent could forge.
 */
export function* eachLineOf(item: Item, format: Format, maxBytes = Infinity): Generator<string> {
  const marked = markedIfCut(item, format);
  // Only CEF can be shorter than the record.
  const line = format === 'cef' || item.line.length <= maxBytes ? render(marked, format) : item.line;
  const fits = Buffer.byteLength(line) <= maxBytes;
  yield fits ? line : render(shorten(item, format, maxBytes), format);
  if (fits && marked === item) return;
  for (const part of partsOf(item, format, maxBytes)) yield render(part, format);
}

export function linesOf(item: Item, format: Format, maxBytes?: number): string[] {
  return [...eachLineOf(item, format, maxBytes)];
}

/** Like `flatMap`, but lets live sessions run meanwhile, also between the parts of one record. */
export async function encodeAll<Encoded>(
  items: readonly Item[],
  encode: (item: Item) => Iterable<Encoded>,
): Promise<Encoded[]> {
  const timeSlice = new TimeSlice();
  const all: Encoded[] = [];
  for (const item of items) {
    for (const encoded of encode(item)) {
      all.push(encoded);
      if (timeSlice.expired) await timeSlice.next();
    }
  }
  return all;
}
