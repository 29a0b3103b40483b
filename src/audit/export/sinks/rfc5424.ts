import { factsOf, GATEWAY } from '../formats/facts.ts';
import { eachLineOf } from './truncate.ts';
import type { Item, Sink } from './transport.ts';

const FACILITIES = new Map(Object.entries({ user: 1, daemon: 3, auth: 4, authpriv: 10 }));
const LOCAL0 = 16;
const SEVERITIES = { info: 6, notice: 5, warning: 4 };

function headerField(text: string, length: number): string {
  return text.slice(0, length).replace(/[^\w.-]/g, '_') || '-';
}

/**
 * Yields the unframed messages for one record. They have no structured data, and no BOM, since JSON parsers fail on a
 * BOM.
 */
export function* messagesOf(item: Item, { facility, format, maxBytes = Infinity }: Sink): Generator<Buffer> {
  const { time, event, severity } = factsOf(item.entry);
  const priority = (FACILITIES.get(facility) ?? LOCAL0 + Number(facility.at(-1))) * 8 + SEVERITIES[severity];
  const header = `<${priority}>1 ${time.toISOString()} ${headerField(GATEWAY, 255)} hopgate - ${headerField(event, 32)} - `;
  for (const line of eachLineOf(item, format, maxBytes - header.length)) yield Buffer.from(header + line);
}

/** Octet counting, as in RFC 5425 and RFC 6587. */
export function framed(messages: Iterable<Buffer>): Buffer {
  return Buffer.concat([...messages].flatMap((message) => [Buffer.from(`${message.length} `), message]));
}

export function addressOf({ destination }: Sink): { host: string; port: number } {
  const { hostname, port, protocol } = new URL(destination);
  return { host: hostname.replace(/^\[|\]$/g, ''), port: Number(port || (protocol === 'tls:' ? 6514 : 514)) };
}
