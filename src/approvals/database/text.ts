import type { Query, Row, Value } from './driver.ts';

/*
 * PostgreSQL refuses NUL and whatever the database's encoding lacks, and UTF-8 turns every lone surrogate into the same
 * character, which would make two instances one. So all text is stored as printable ASCII: `%` and any other UTF-16
 * unit become `%` and four hex digits.
 */

function encode(value: Value): Value {
  if (typeof value !== 'string') return value;
  return value.replace(/[^ -$&-~]/g, (unit) => `%${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

function decode(value: Value): Value {
  if (typeof value !== 'string') return value;
  return value.replace(/%[0-9a-f]{4}/g, (escape) => String.fromCharCode(parseInt(escape.slice(1), 16)));
}

function decodeRow(row: Row): Row {
  return Object.fromEntries(Object.entries(row).map(([column, value]) => [column, decode(value)]));
}

/** A query through which any string comes back as it went in. */
export function withAnyText(query: Query): Query {
  return async (sql, values = []) => (await query(sql, values.map(encode))).map(decodeRow);
}

/** How many bytes the text takes in the database. */
export function storedLength(text: string): number {
  let length = 0;
  for (let at = 0; at < text.length; at++) {
    const unit = text.charCodeAt(at);
    length += unit >= 0x20 && unit <= 0x7e && unit !== 0x25 ? 1 : 5;
  }
  return length;
}
