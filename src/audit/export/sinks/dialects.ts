import { shortFirst } from '../../field-order.ts';
import { factsOf, fieldsOf, GATEWAY, type Fields } from '../formats/facts.ts';
import type { Format } from '../formats/format.ts';
import { HEC_ACCEPTED, HEC_EVENT_FAULTS, HEC_HINTS } from './hec-codes.ts';
import { itemOf, render } from './truncate.ts';
import { RejectedError, type Item } from './transport.ts';

/** The parts of the protocol that differ between HTTP receivers. */
export interface Dialect {
  /** The scheme of the Authorization header. */
  readonly scheme: string;
  contentType(format: Format): string;
  /** Encodes one item, including its final newline. */
  encode(item: Item, format: Format): string;
  /** Throws unless a 2xx reply with this body means that all of `count` items are stored. */
  check(reply: unknown, count: number): void;
  /** What the body of another reply adds to its status. */
  explain?(reply: unknown): { readonly detail: string; readonly blamesSink: boolean } | undefined;
}

const CONFLICT = 409;
/** Elasticsearch gives these the status 400, though no document is at fault. */
const INDEX_FAULTS = new Set<unknown>(['index_closed_exception', 'invalid_index_name_exception']);

/** Below this size, Splunk reads a whole event. */
const EXTRACTED_BYTES = 4800;

/** Earlier versions wrote the short fields last. Such a line is reordered if it is long, and then fails its hash. */
function inOrder(item: Item): Item {
  const readable = Buffer.byteLength(item.line) <= EXTRACTED_BYTES || item.line.slice(0, 1000).includes('"seq":');
  return readable ? item : itemOf(shortFirst(item.entry));
}

const splunk: Dialect = {
  scheme: 'Splunk',
  contentType: () => 'application/json',
  encode(item, format) {
    const time = factsOf(item.entry).time.getTime() / 1000;
    const envelope = JSON.stringify({ time, host: GATEWAY, source: 'hopgate', sourcetype: `hopgate:${format}` });
    const text = render(format === 'json' ? inOrder(item) : item, format);
    return `${envelope.slice(0, -1)},"event":${format === 'cef' ? JSON.stringify(text) : text}}\n`;
  },
  check(reply) {
    if (!HEC_ACCEPTED.has(fieldsOf(reply).code)) throw new Error("the reply is not an event collector's success");
  },
  explain(reply) {
    const { code } = fieldsOf(reply);
    if (typeof code !== 'number') return undefined;
    const hint = HEC_HINTS.get(code);
    return { detail: `code ${code}${hint ? `: ${hint}` : ''}`, blamesSink: !HEC_EVENT_FAULTS.has(code) };
  },
};

/** Why one document of a bulk request cannot be searched for, if that is so. */
function failureOf({ status, error, failure_store: store }: Fields): Error | undefined {
  // The status is then 201, although the document is in no index that searches and rules read.
  if (store === 'used') return new RejectedError('an item went to the failure store');
  // A conflict means that an earlier attempt has already stored this id.
  if (store !== 'failed' && (status === 200 || status === 201 || status === CONFLICT)) return undefined;
  const { type } = fieldsOf(error);
  const cause = typeof type === 'string' && /^[a-z_]{1,64}_exception$/.test(type) ? ` (${type})` : '';
  const message = `status ${Number(status)} for an item${cause}${store === 'failed' ? ', and the failure store failed' : ''}`;
  return (status === 400 || status === 413) && !INDEX_FAULTS.has(type)
    ? new RejectedError(message)
    : new Error(message);
}

const elasticsearch: Dialect = {
  scheme: 'ApiKey',
  contentType: () => 'application/x-ndjson',
  encode(item, format) {
    const { id, time } = factsOf(item.entry);
    const text = render(item, format);
    const body = format === 'cef' ? JSON.stringify({ message: text }) : text;
    // A data stream takes only `create`, and only documents with this field.
    const document = format === 'ecs' ? body : `{"@timestamp":"${time.toISOString()}",${body.slice(1)}`;
    return `${JSON.stringify({ create: { _id: id } })}\n${document}\n`;
  },
  check(reply, count) {
    const { items } = fieldsOf(reply);
    if (!Array.isArray(items) || items.length !== count) throw new Error('the reply is not that of a bulk request');
    const failures = items.flatMap((item) => failureOf(fieldsOf(fieldsOf(item).create)) ?? []);
    // A busy cluster gets its pause before the search for a rejected record begins.
    const failure = failures.find((one) => !(one instanceof RejectedError)) ?? failures[0];
    if (failure) throw failure;
  },
};

const http: Dialect = {
  scheme: 'Bearer',
  contentType: (format) => (format === 'cef' ? 'text/plain; charset=utf-8' : 'application/x-ndjson'),
  encode: (item, format) => `${render(item, format)}\n`,
  check: () => undefined,
};

export const DIALECTS = { splunk, elasticsearch, http };
