import { inertJson } from '../../escape.ts';
import { toCef } from './cef.ts';
import { toEcs } from './ecs.ts';
import { toOcsf } from './ocsf.ts';

export const FORMATS = ['json', 'ecs', 'ocsf', 'cef'] as const;

export type Format = (typeof FORMATS)[number];

/** Formats any record as one line, without a newline. `line` is the record's text in the log. */
export function formatEntry(entry: object, line: string, format: Format): string {
  switch (format) {
    case 'json':
      // The line is unchanged, so that the chain can be verified from a copy.
      return line;
    case 'ecs':
      return inertJson(JSON.stringify(toEcs(entry)));
    case 'ocsf':
      return inertJson(JSON.stringify(toOcsf(entry)));
    case 'cef':
      return toCef(entry);
  }
}
