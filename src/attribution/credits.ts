import { isAgent } from './identity.ts';
import { creditsIn } from './message.ts';
import type { Field, Surface } from './object.ts';
import type { Vocabulary } from './vocabulary.ts';

export interface Credit {
  readonly surface: Surface;
  /** The identity or line, cut to a length that can be shown. It is untrusted, so escape it for wherever it goes. */
  readonly match: string;
}

const MAX_MATCH_LENGTH = 200;

/** Each field is judged alone, so a name in one and a marker in another never add up. */
export function creditsOf(fields: readonly Field[], vocabulary: Vocabulary): Credit[] {
  const credits: Credit[] = [];
  for (const field of fields) {
    // A second reading of a field, in its declared encoding, matters only if the first was clean.
    if (credits.some(({ surface }) => surface === field.surface)) continue;
    for (const match of matchesIn(field, vocabulary)) credits.push({ surface: field.surface, match: cut(match) });
  }
  return credits;
}

function matchesIn({ surface, text }: Field, vocabulary: Vocabulary): string[] {
  switch (surface) {
    case 'author':
    case 'tagger':
      return isAgent(text, vocabulary) ? [text] : [];
    case 'committer':
      return isAgent(vocabulary.flag.committerSuffix ? text : text.replace(/ \([^()]*\) </, ' <'), vocabulary)
        ? [text]
        : [];
    case 'message':
    case 'tag_message':
    case 'pr_title':
    case 'pr_body':
      return creditsIn(text, surface !== 'pr_body', vocabulary);
  }
}

/** Copies the text through a Buffer, because a slice would keep the whole message in memory. */
function cut(match: string): string {
  return Buffer.from(match.length > MAX_MATCH_LENGTH ? `${match.slice(0, MAX_MATCH_LENGTH)}...` : match).toString();
}
