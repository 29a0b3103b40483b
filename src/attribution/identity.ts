// Decides whether a name and an address are an agent's. The address's domain never decides: table.ts says why.
import { namesIn } from './joined.ts';
import { mailboxOf, type Vocabulary } from './vocabulary.ts';
import { asSeen, lengthAt, wordsOf, type Word } from './words.ts';

/** The most words between a name and its marker, or in a model's name after its first word. */
export const MAX_NAME_WORDS = 8;

/** `text` is `Name <address>`, or a variant that old tools write: either part alone, or several addresses. */
export function isAgent(text: string, vocabulary: Vocabulary): boolean {
  const seen = asSeen(text);
  if (!vocabulary.hint.test(seen.toLowerCase())) return false;
  const addresses: string[] = [];
  let name = '';
  for (const part of seen.split(/[<>]/)) {
    // Some tools leave the brackets out, and some put an address where the name belongs.
    for (const piece of part.includes('@') ? part.split(/[\s,;()"]+/) : [part]) {
      if (piece.indexOf('@') > 0) addresses.push(mailboxOf(piece));
      else name += `${piece} `;
    }
  }
  if (addresses.length > 0 && addresses.every((address) => vocabulary.people.has(address))) return false;
  const words = namesIn(name, vocabulary);
  return (
    isAgentName(name, words, vocabulary) ||
    addresses.some((address) => isAgentAddress(address, words.slice(0, MAX_NAME_WORDS), vocabulary))
  );
}

function isAgentAddress(address: string, name: readonly Word[], vocabulary: Vocabulary): boolean {
  const { mailboxes } = vocabulary;
  if (mailboxes.has(address) || name.some(({ text }) => mailboxes.has(`${text} <${address}>`))) return true;
  const local = address.slice(0, address.lastIndexOf('@'));
  const joined = namesIn(local, vocabulary);
  // Devin Botha's login may be devinbot.
  const last = joined.at(-1)?.text ?? '';
  const words = name.some(({ text }) => text !== last && text.startsWith(last)) ? wordsOf(local) : joined;
  if (local.endsWith('[bot]')) return isAgentName(local, words, vocabulary);
  // A product alone is not enough here, since people keep an alias for each project: aider@, opencode@. Nor is "ai" a
  // marker: without its capitals it is a family name, or a hobby.
  const rest = words.map((word) => (word.text === 'ai' ? { ...word, written: 'Ai' } : word));
  return rest.some((_, at) => afterMarker(rest, at, vocabulary) !== undefined) && !isReleaseBot(words, vocabulary);
}

function isAgentName(name: string, words: readonly Word[], vocabulary: Vocabulary): boolean {
  const { products, brands, suffixes, names, flag } = vocabulary;
  // No person's login can end in [bot], so that marker need not be beside the name.
  const isApp = /\[bot\]/i.test(name);
  const credits = (word: Word, at: number): boolean => {
    const suffix = word.gap.endsWith('(') ? lengthAt(suffixes, words, at) : 0;
    if (suffix > 0 && (words[at + suffix]?.gap ?? ')').startsWith(')')) return true;
    const product = lengthAt(products, words, at);
    if (product > 0) return words[afterQualifiers(words, at + product, vocabulary)]?.text !== 'team';
    const [brand, ambiguous] = [lengthAt(brands, words, at), lengthAt(names, words, at)];
    if (brand + ambiguous === 0) return false;
    if (isApp || afterMarker(words, at, vocabulary) !== undefined) return true;
    if (brand === 0) return flag.bareNames && ambiguous === words.length;
    const next = words[afterQualifiers(words, at + brand, vocabulary)];
    return at === 0 && (next === undefined || next.gap.includes('('));
  };
  return words.some(credits) && !isReleaseBot(words, vocabulary);
}

/**
 * Returns the index after the name that starts at `at` and its marker, or undefined if the name has no marker beside
 * it.
 */
export function afterMarker(words: readonly Word[], at: number, vocabulary: Vocabulary): number | undefined {
  const { products, brands, names } = vocabulary;
  const length = lengthAt(products, words, at) || lengthAt(brands, words, at) || lengthAt(names, words, at);
  if (length === 0) return undefined;
  // A marker before the name counts only as the first word: "Le Bot Claude" is a Breton name, written family name
  // first.
  if (at === 1 && markerAt(words, 0, vocabulary) > 0 && !words[1]?.gap.includes(',')) return at + length;
  const end = afterQualifiers(words, at + length, vocabulary);
  const marker = markerAt(words, end, vocabulary);
  return marker > 0 ? end + marker : undefined;
}

export function markerAt(words: readonly Word[], at: number, { markers }: Vocabulary): number {
  // Ai is a given name and a family name.
  return words[at]?.written === 'Ai' ? 0 : lengthAt(markers, words, at);
}

/** The number of words in the qualifier or the part of a version at `at`, or 0. */
export function qualifierAt(words: readonly Word[], at: number, { qualifiers }: Vocabulary): number {
  return /^v?\d/.test(words[at]?.text ?? '') ? 1 : lengthAt(qualifiers, words, at);
}

function afterQualifiers(words: readonly Word[], from: number, vocabulary: Vocabulary): number {
  let at = from;
  while (at < from + MAX_NAME_WORDS) {
    const length = qualifierAt(words, at, vocabulary);
    if (length === 0) break;
    at += length;
  }
  return at;
}

function isReleaseBot(words: readonly Word[], { releaseWords, flag }: Vocabulary): boolean {
  return !flag.releaseBots && words.some((_, at) => lengthAt(releaseWords, words, at) > 0);
}
