import type { AuditRecord } from './record.ts';

const MAX_TEXT = 200;
const MAX_ITEMS = 2;

function cut(value: unknown): unknown {
  if (typeof value === 'string')
    return value.length > MAX_TEXT ? `${value.slice(0, MAX_TEXT).replace(/[\ud800-\udbff]$/, '')}[...]` : value;
  if (Array.isArray(value)) return value.slice(0, MAX_ITEMS).map(cut);
  if (typeof value !== 'object' || value === null) return value;
  // Base64 that was cut would not decode.
  const members = Object.entries(value).filter(([key]) => key !== 'commandBase64');
  return Object.fromEntries(members.map(([key, member]) => [key, cut(member)]));
}

/** The record with only the start of each text and list. Its secrets must have been masked already. */
export function shortened<Record extends AuditRecord>(record: Record): Record {
  return cut(record) as Record;
}
