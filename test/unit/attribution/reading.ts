import { creditsOf } from '../../../src/attribution/credits.ts';
import type { Surface } from '../../../src/attribution/object.ts';
import { DEFAULT_VOCABULARY } from '../../../src/attribution/vocabulary.ts';

export const TRAILER = 'Co-authored-by: Claude <noreply@anthropic.com>';

export function matches(surface: Surface, text: string, vocabulary = DEFAULT_VOCABULARY): string[] {
  return creditsOf([{ surface, text }], vocabulary).map(({ match }) => match);
}

export function flags(surface: Surface, text: string, vocabulary = DEFAULT_VOCABULARY): boolean {
  return matches(surface, text, vocabulary).length > 0;
}
