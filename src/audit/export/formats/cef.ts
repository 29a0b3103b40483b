import { isIPv4 } from 'node:net';
import { visible } from '../../../model/text.ts';
import { shortFirst } from '../../field-order.ts';
import { cut, startOf } from './cut.ts';
import { factsOf, fieldsOf, GATEWAY, type Facts } from './facts.ts';

const SEVERITIES = { info: 1, notice: 3, warning: 6 };

/**
 * The lengths in ArcSight's dictionary, for the keys that hold text. They are applied to the escaped text, so a value
 * fits whether or not a receiver counts its escapes.
 */
export const CUSTOM_LENGTH = 4000;
const LENGTHS = new Map(Object.entries({ act: 63, outcome: 63, externalId: 40, dvchost: 100 }));
const OTHER_LENGTH = 1023;
/** Of the header's name. Its class ID may be longer, and its other fields are constants. */
const NAME_LENGTH = 512;
/** No UTF-16 unit takes more characters than this once it is escaped. */
const LONGEST_ESCAPE = 10;
/** `fsize` has 32 bits. */
const MAX_INTEGER = 2 ** 31 - 1;

type Pair = readonly [key: string, value: string | number | undefined];

/** CEF has no escape for other controls, so they are spelt out, with the backslash escaped. */
function escapeValue(value: string): string {
  const escaped = value.replaceAll('\\', '\\\\').replaceAll('=', '\\=').replaceAll('\n', '\\n').replaceAll('\r', '\\r');
  return escaped.replace(/[^ -~]/gu, (found) => visible(found).replace('\\', '\\\\'));
}

function labelled(key: string, label: string, value: Pair[1]): Pair[] {
  if (value === undefined || value === '') return [];
  return [
    [`${key}Label`, label],
    [key, value],
  ];
}

function lengthOf(key: string): number {
  return key.length === 3 && key.startsWith('cs') ? CUSTOM_LENGTH : (LENGTHS.get(key) ?? OTHER_LENGTH);
}

function fits(key: string, text: string): boolean {
  const length = lengthOf(key);
  return text.length * LONGEST_ESCAPE <= length || (text.length <= length && escapeValue(text).length <= length);
}

/** Returns the fields that have no CEF key of their own. */
function remainder(entry: object): object {
  const mapped = new Set(['time', 'id', 'seq', 'event', 'requestId', 'agent', 'target', 'command', 'decision']);
  return shortFirst(Object.fromEntries(Object.entries(fieldsOf(entry)).filter(([key]) => !mapped.has(key))));
}

/** Cuts inside the texts and lists, so that `cs6` stays JSON. */
function jsonWithin(fields: object): string | undefined {
  let json = JSON.stringify(fields);
  for (let length = CUSTOM_LENGTH; length > 0 && !fits('cs6', json); length = Math.floor(length * 0.7))
    json = JSON.stringify(cut(fields, length));
  return json === '{}' ? undefined : json;
}

/** The keys that an agent can pad come last. */
function pairsOf(facts: Facts): Pair[] {
  const { sourceIp, size } = facts;
  const late = facts.written.getTime() !== facts.time.getTime();
  return [
    ['rt', facts.time.getTime()],
    ['externalId', facts.id],
    ['dvchost', GATEWAY],
    ['act', facts.decision],
    ['outcome', facts.outcome],
    ['suser', facts.actor],
    // `src` takes IPv4 only.
    ...(isIPv4(sourceIp ?? '') ? [['src', sourceIp] as const] : labelled('c6a2', 'Source IPv6 Address', sourceIp)),
    ['dpt', facts.port],
    ['reason', facts.codes.join(',') || undefined],
    ['start', facts.since?.getTime()],
    ...labelled('deviceCustomDate1', 'written', late ? facts.written.getTime() : undefined),
    ['fsize', size !== undefined && size <= MAX_INTEGER ? size : undefined],
    ...labelled('cn1', 'seq', facts.seq),
    ...labelled('cn2', 'exitCode', facts.exitCode),
    ...labelled('cn3', 'shortenedFrom', facts.shortenedFrom),
    ...labelled('cs1', 'requestId', facts.requestId),
    ...labelled('cs2', 'agent', facts.agent),
    ...labelled('cs3', 'target', facts.target),
    ...labelled('cs4', 'approvers', facts.approvers.join(',')),
    ['dhost', facts.host],
    ['duser', facts.user],
    ['filePath', facts.path],
    ['msg', facts.reason],
    ...labelled('cs5', 'command', facts.command),
  ];
}

/** Whether `toCef` holds all of the record. */
export function fitsCef(entry: object): boolean {
  const pairs: Pair[] = [['cs6', JSON.stringify(remainder(entry))], ...pairsOf(factsOf(entry))];
  return pairs.every(([key, value = '']) => fits(key, `${value}`));
}

/** Each value is cut to the length of its key. The header holds nothing that an agent wrote. */
export function toCef(entry: object): string {
  const facts = factsOf(entry);
  const signature = facts.signature.slice(0, NAME_LENGTH).replace(/[^\w:-]/g, '_');
  const pairs = [...pairsOf(facts), ...labelled('cs6', 'otherFields', jsonWithin(remainder(entry)))];
  const extension = pairs.flatMap(([key, value]) => {
    if (value === undefined) return [];
    const text = `${value}`;
    return `${key}=${escapeValue(fits(key, text) ? text : startOf(text, lengthOf(key), (start) => escapeValue(start).length))}`;
  });
  return `CEF:0|hopgate|hopgate|1|${signature}|${signature.replace(':', ' ')}|${SEVERITIES[facts.severity]}|${extension.join(' ')}`;
}
