import { factsOf, fieldsOf, GATEWAY } from '../formats/facts.ts';
import type { Format } from '../formats/format.ts';
import { render } from './truncate.ts';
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
}

const CONFLICT = 409;

const splunk: Dialect = {
  scheme: 'Splunk',
  contentType: () => 'application/json',
  encode(item, format) {
    const time = factsOf(item.entry).time.getTime() / 1000;
    const envelope = JSON.stringify({ time, host: GATEWAY, source: 'hopgate', sourcetype: `hopgate:${format}` });
    const text = render(item, format);
    return `${envelope.slice(0, -1)},"event":${format === 'cef' ? JSON.stringify(text) : text}}\n`;
  },
  check(reply) {
    if (fieldsOf(reply).code !== 0) throw new Error("the reply is not an event collector's success");
  },
};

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
    // A conflict means that an earlier attempt has already stored this id.
    const failed = items
      .map((item) => fieldsOf(fieldsOf(item).create))
      .find(({ status }) => status !== 200 && status !== 201 && status !== CONFLICT);
    if (!failed) return;
    const { type } = fieldsOf(failed.error);
    const cause = typeof type === 'string' && /^[a-z_]{1,64}_exception$/.test(type) ? ` (${type})` : '';
    const message = `status ${Number(failed.status)} for an item${cause}`;
    throw failed.status === 400 || failed.status === 413 ? new RejectedError(message) : new Error(message);
  },
};

const http: Dialect = {
  scheme: 'Bearer',
  contentType: (format) => (format === 'cef' ? 'text/plain; charset=utf-8' : 'application/x-ndjson'),
  encode: (item, format) => `${render(item, format)}\n`,
  check: () => undefined,
};

export const DIALECTS = { splunk, elasticsearch, http };
