import { parse, type ParsedScript } from 'unbash';
import { Refusal } from '../model/reasons.ts';
import { tooDeep } from './frame.ts';

/** Far more open brackets or here-documents than any real script has, even counting text that only looks like them. */
const MAX_OPEN = 512;

/**
 * Parses the text, unless it has too many open substitutions or too many here-documents on one line. The parser's time
 * grows with the square of each.
 */
export function parseInLinearTime(text: string, maxDepth: number): ParsedScript {
  let [open, hereDocuments] = [0, 0];
  for (const [token] of text.length > MAX_OPEN ? text.matchAll(/[$<>][({[]|[)}\]]|<<(?!<)|(?<!\\)\n/g) : []) {
    if (token === '\n') hereDocuments = 0;
    else if (token === '<<') hereDocuments++;
    else open = Math.max(0, open + (token.length === 2 ? 1 : -1));
    if (open > MAX_OPEN + maxDepth) throw tooDeep(maxDepth);
    if (hereDocuments > MAX_OPEN)
      throw new Refusal('limit-exceeded', `a line has more than ${MAX_OPEN} here-documents`);
  }
  return parse(text);
}
