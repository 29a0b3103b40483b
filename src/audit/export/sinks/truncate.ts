import { asciiJson, inertJson } from '../../escape.ts';
import { fieldsOf } from '../formats/facts.ts';
import { formatEntry, type Format } from '../formats/format.ts';
import type { Item } from './transport.ts';

/** The shortest cut that leaves times, ids and codes whole. */
const SHORTEST_TEXT = 96;
const CHARACTERS_PER_ELEMENT = 48;
/** A format escapes a quote or a backslash at most twice, each time doubling it. */
const EXPANSION: Record<Format, number> = { json: 2, ecs: 2, ocsf: 2, cef: 4 };

export function itemOf(entry: object): Item {
  return { entry, line: inertJson(JSON.stringify(entry)) };
}

export function render({ entry, line }: Item, format: Format): string {
  return formatEntry(entry, line, format);
}

function cut(value: unknown, length: number): unknown {
  if (typeof value === 'string') return value.slice(0, length).replace(/[\ud800-\udbff]$/, '');
  if (Array.isArray(value)) return value.slice(0, length / CHARACTERS_PER_ELEMENT).map((one) => cut(one, length));
  if (typeof value !== 'object' || value === null) return value;
  return Object.fromEntries(Object.entries(value).map(([key, one]) => [key, cut(one, length)]));
}

/**
 * Cuts the record's texts and lists to fit `maxBytes`, so that detection rules still see the decision and the agent.
 */
export function shorten({ entry, line }: Item, format: Format, maxBytes: number): Item {
  const shortenedFrom = Buffer.byteLength(line);
  for (let length = maxBytes; length >= SHORTEST_TEXT; length >>= 1) {
    const item = itemOf({ ...fieldsOf(cut(entry, length)), shortenedFrom });
    if (Buffer.byteLength(render(item, format)) <= maxBytes) return item;
  }
  const { time, id, seq, event, requestId, agent, target, decision, reasons } = fieldsOf(entry);
  const codes = Array.isArray(reasons) ? reasons.map((reason) => ({ code: fieldsOf(reason).code })) : undefined;
  const least = { time, id, seq, event, requestId, agent, target, decision, reasons: codes, shortenedFrom };
  return itemOf(fieldsOf(cut(least, SHORTEST_TEXT)));
}

function partsOf({ entry, line }: Item, format: Format, maxBytes: number): Item[] {
  const { time, id, requestId, event } = fieldsOf(entry);
  const part = (number: number, parts: number, data: string): Item => {
    const partId = typeof id === 'string' ? `${id}.${number}` : undefined;
    return itemOf({ time, id: partId, event: 'part', requestId, of: event, part: number, parts, data });
  };
  const text = asciiJson(line);
  const room = maxBytes - Buffer.byteLength(render(part(text.length, text.length, ''), format));
  const size = Math.max(1, Math.floor(room / EXPANSION[format]));
  const parts = Math.ceil(text.length / size);
  return Array.from({ length: parts }, (_, at) => part(at + 1, parts, text.slice(at * size, (at + 1) * size)));
}

/**
 * Returns the lines for one record. rsyslog and journald treat the text past their limit as a new message, which an
 * agent could forge. So a longer record is sent shortened, and then whole in several parts.
 */
export function linesOf(item: Item, format: Format, maxBytes = Infinity): string[] {
  const whole = render(item, format);
  if (Buffer.byteLength(whole) <= maxBytes) return [whole];
  return [shorten(item, format, maxBytes)].concat(partsOf(item, format, maxBytes)).map((one) => render(one, format));
}
