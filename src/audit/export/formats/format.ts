import { inertJson } from '../../escape.ts';
import { toCef } from './cef.ts';
import { toEcs } from './ecs.ts';
import { toOcsf } from './ocsf.ts';

export const FORMATS = ['json', 'ecs', 'ocsf', 'cef'] as const;

export type Format = (typeof FORMATS)[number];

/** One line, without its newline, for any event. `line` is the entry as the log has it. */
export function formatEntry(entry: object, line: string, format: Format): string {
  switch (format) {
    case 'json':
      // As it is, so that the chain can be verified from a copy.
      return line;
    case 'ecs':
      return inertJson(JSON.stringify(toEcs(entry)));
    case 'ocsf':
      return inertJson(JSON.stringify(toOcsf(entry)));
    case 'cef':
      return toCef(entry);
  }
}
