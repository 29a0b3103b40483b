// Decides whether a trailer's key and value credit an agent.
import { CONNECTORS, FINITE, LOOSE_CONNECTORS, NAMED_THINGS, TEXTS } from './english.ts';
import type { Trailer } from './git-trailers.ts';
import { isAgent } from './identity.ts';
import { namesIn } from './joined.ts';
import { CONTEXT } from './quotation.ts';
import { namesTool, type Expected } from './tool.ts';
import type { Vocabulary } from './vocabulary.ts';
import { lengthAt } from './words.ts';

const CREDIT_KEY = /-(?:by|with|using)$|^(?:co-?)?authors?$|^co-?authored$/;
const GENERATED_KEY = /generated-(?:by|with|using)$|^ai-(?:assist(?:ed|ant|ance)(?:-by)?|tools?|model|agent)$/;
const TOOL_KEY = /assisted-(?:by|with)$|^(?:made|built|created|written|coded|authored|developed)-(?:with|using)$/;
/** These say what a change was tried against, or what it broke. */
const NOT_CREDIT_KEY = /^(?:tested|works|compatible|reproduced|verified|fails|used|required|needed)-(?:with|using)$/;

const MAX_CACHED = 16;

function normalKey(written: string): string {
  return written.toLowerCase().replace(/-?\s+|_/g, '-');
}

/** Whether any value could make a trailer with this key a finding. */
export function isCreditKey(written: string, { creditKeys }: Vocabulary): boolean {
  const key = normalKey(written);
  return CREDIT_KEY.test(key) || GENERATED_KEY.test(key) || creditKeys.has(key);
}

export type TrailerTest = (trailer: Trailer, isSubject: boolean) => boolean;

/**
 * Returns a test for the trailers of one text. Most trailers are found twice, by git's rules and by looser ones, so
 * clean ones are cached.
 */
export function trailerTest(vocabulary: Vocabulary): TrailerTest {
  const clean: Trailer[] = [];
  return (trailer, isSubject) => {
    if (clean.some(({ key, value }) => key === trailer.key && value === trailer.value)) return false;
    const isCredit = isCreditTrailer(trailer, isSubject, vocabulary);
    if (!isCredit && !isSubject && clean.length < MAX_CACHED) clean.push(trailer);
    return isCredit;
  };
}

/** In a subject, an unknown key is a component's name. */
function isCreditTrailer({ key: written, value }: Trailer, isSubject: boolean, vocabulary: Vocabulary): boolean {
  const key = normalKey(written);
  const { creditTrailers, sessionTrailers, hint, flag } = vocabulary;
  if (!flag.assistedBy && key.includes('assist')) return false;
  const lowerCase = value.toLowerCase();
  if (!isSubject && vocabulary.creditKeys.has(key)) {
    const [answer = ''] = lowerCase.split(/[,;.)]| [(-]| for /, 1);
    if ([key, `${key}: ${lowerCase}`, `${key}: ${answer}`].some((entry) => creditTrailers.has(entry))) return true;
    if (sessionTrailers.has(key)) return flag.sessions && /^\S+$/.test(value);
  }
  if (!hint.test(lowerCase)) return false;
  const expected = GENERATED_KEY.test(key) ? 'tool' : TOOL_KEY.test(key) ? 'likely-tool' : 'anyone';
  const isCredit = CREDIT_KEY.test(key) && !NOT_CREDIT_KEY.test(key);
  if (!isCredit && (isSubject || expected === 'anyone')) return false;

  const end = endOfAddresses(value);
  if (end === 0) return namesAgent(value, expected, vocabulary);
  const remark = value.slice(end, end + CONTEXT);
  if (isPredicate(remark)) return false;
  // A remark about one person is not part of the next person's name: "Marta <m@x> for the Copilot adapter, Ana <a@x>".
  const identities = value.slice(0, end).split(/(?<=>)(?: [a-z][^,<>]*(?:,| and ))?/);
  if (identities.some((identity) => isAgent(identity, vocabulary))) return true;
  const partner = /^[\s,(]*(?:and|with|using|via) ([^]*)/.exec(remark)?.[1];
  if (partner === undefined) return isWholeIdentity(remark, vocabulary);
  return namesTool(namesIn(partner, vocabulary), 0, 'anyone', vocabulary);
}

/** Where the last address ends, in brackets or not, or 0. */
export function endOfAddresses(value: string): number {
  return /^[^]*(?:>|[^\s([]@[^\s,;)>]*)/.exec(value)?.[0].length ?? 0;
}

/** Whether the words after an address make the trailer the subject of a sentence: "is dropped", "lines", "marks it". */
function isPredicate(remark: string): boolean {
  const [, quote, word] = /^([`'"]?)[)\]]? (?:(?:now|no longer|never|still|always) )?([a-z]+)/.exec(remark) ?? [];
  if (word === undefined) return false;
  if (quote || FINITE.has(word) || TEXTS.has(word) || NAMED_THINGS.has(word)) return true;
  const isRemark =
    CONNECTORS.has(word) || LOOSE_CONNECTORS.has(word) || /^(?:thanks|tests|docs|this|across)$/.test(word);
  return word.endsWith('s') && !isRemark;
}

function namesAgent(value: string, expected: Expected, vocabulary: Vocabulary): boolean {
  // A remark about what the agent did is not part of its name: "Copilot wrote the tests".
  const words = namesIn(
    value.replace(/(?<= )(?=(?:wrote|did|found|helped|added|fixed|reviewed|suggested) )/, '- '),
    vocabulary,
  );
  // "Reported-by: a user of Copilot" credits the user, and "Co-authored-by: Copilot lines are dropped" credits nobody.
  if (expected === 'anyone') {
    return namesTool(words, 0, expected, vocabulary) || (words.length <= 6 && isWholeIdentity(value, vocabulary));
  }
  // Linux commits list other tools after the word LLM: "Assisted-by: LLM coccinelle sparse".
  if (words[0]?.written === 'LLM' && lengthAt(vocabulary.generic, words, 0) > 0) return true;
  return words.some(({ gap }, at) => (at === 0 || /[,(:+]/.test(gap)) && namesTool(words, at, expected, vocabulary));
}

/** Without an address, only a login or a name in capitals is taken for an identity. */
function isWholeIdentity(value: string, vocabulary: Vocabulary): boolean {
  return !/ [a-z]|\n/.test(value) && isAgent(value, vocabulary);
}
