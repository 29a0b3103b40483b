import { LISTS, SWITCHES } from './table.ts';
import { asSeen, phrasesOf, wordsOf, type Phrases } from './words.ts';

type Lists = typeof LISTS;
type Switches = typeof SWITCHES;

/** The table, made ready for look-ups. */
export interface Vocabulary {
  readonly products: Phrases;
  readonly brands: Phrases;
  readonly suffixes: Phrases;
  readonly names: Phrases;
  readonly homonyms: Phrases;
  readonly markers: Phrases;
  readonly tools: Phrases;
  readonly generic: Phrases;
  readonly qualifiers: Phrases;
  readonly releaseWords: Phrases;
  readonly mailboxes: ReadonlySet<string>;
  readonly creditTrailers: ReadonlySet<string>;
  readonly sessionTrailers: ReadonlySet<string>;
  /** The keys of `creditTrailers` and `sessionTrailers`. */
  readonly creditKeys: ReadonlySet<string>;
  readonly sessionLinks: readonly string[];
  readonly sites: ReadonlySet<string>;
  readonly subjectPrefixes: readonly string[];
  readonly people: ReadonlySet<string>;
  /** The words that a joined name can be made of. */
  readonly parts: ReadonlySet<string>;
  /**
   * A quick filter that matches the lower case of every text that could name an agent. Most texts do not match, and
   * need no closer look.
   */
  readonly hint: RegExp;
  readonly flag: Readonly<Switches>;
}

/** GitHub puts an account's number before its login, and one product has several accounts. */
export function mailboxOf(address: string): string {
  const mailbox = address.trim().toLowerCase();
  return mailbox.endsWith('@users.noreply.github.com') ? mailbox.replace(/^\d+\+/, '') : mailbox;
}

function compile(lists: Lists, flag: Switches): Vocabulary {
  return {
    products: phrasesOf(lists.products),
    brands: phrasesOf(lists.brands),
    suffixes: phrasesOf(lists.suffixes),
    names: phrasesOf(lists.names),
    homonyms: phrasesOf(lists.homonyms),
    markers: phrasesOf(lists.markers),
    tools: phrasesOf(lists.tools),
    generic: phrasesOf(lists.generic),
    qualifiers: phrasesOf(lists.qualifiers),
    releaseWords: phrasesOf(lists.releaseWords),
    mailboxes: new Set(lists.mailboxes.map(mailboxOf)),
    creditTrailers: new Set(lists.creditTrailers),
    sessionTrailers: new Set(lists.sessionTrailers),
    creditKeys: new Set([...lists.creditTrailers, ...lists.sessionTrailers].map((entry) => entry.replace(/:.*/, ''))),
    sessionLinks: lists.sessionLinks,
    sites: new Set(lists.sites),
    subjectPrefixes: lists.subjectPrefixes,
    people: new Set(lists.people.map(mailboxOf)),
    parts: partsOf(lists),
    hint: hintOf(lists),
    flag,
  };
}

function partsOf({ products, brands, names, markers, qualifiers }: Lists): Set<string> {
  const words = [...products, ...brands, ...names, ...markers, ...qualifiers].flatMap((entry) => wordsOf(entry));
  // Single letters are left out, or the s of any plural would count as a part.
  return new Set(words.map(({ text }) => text).filter((text) => text.length > 1));
}

function hintOf({ products, brands, suffixes, names, tools, generic, mailboxes }: Lists): RegExp {
  const firstWords = [...phrasesOf([...products, ...brands, ...suffixes, ...names, ...tools, ...generic]).keys()];
  const addresses = mailboxes.map((entry) => mailboxOf(entry.replace(/^.*<|>$/g, '')));
  const all = [...firstWords, ...addresses];
  const needed = all.filter(
    (text) => !firstWords.some((word) => word.length > 2 && word !== text && text.includes(word)),
  );
  const escaped = needed.map((text) => text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&'));
  // A short entry must start a word, or "ai" would match in every address at gmail.
  return new RegExp(escaped.map((text) => (text.length > 2 ? text : `${text}(?<![a-z]${text})`)).join('|'));
}

export const DEFAULT_VOCABULARY: Vocabulary = compile(LISTS, SWITCHES);

/** The default vocabulary as changed by `{"add": {...}, "remove": {...}, "flag": {...}}`. Throws on any error. */
export function extendVocabulary(data: unknown): Vocabulary {
  const [lists, flag] = [{ ...LISTS }, { ...SWITCHES }];
  for (const [section, content] of entriesOf(data, { add: 0, remove: 0, flag: 0 }, 'the top level')) {
    if (section === 'flag') {
      for (const [name, value] of entriesOf(content, SWITCHES, section)) {
        if (typeof value !== 'boolean') throw new Error(`flag.${name} must be true or false`);
        flag[name] = value;
      }
      continue;
    }
    for (const [name, value] of entriesOf(content, LISTS, section)) {
      if (!Array.isArray(value)) throw new Error(`${section}.${name} must be a list`);
      const entries = value.map((entry) => readEntry(entry, name, `${section}.${name}`));
      const absent = section === 'remove' ? entries.find((entry) => !lists[name].includes(entry)) : undefined;
      if (absent !== undefined) throw new Error(`remove.${name}: "${absent}" is not in that list`);
      lists[name] = section === 'add' ? lists[name].concat(entries) : lists[name].filter((e) => !entries.includes(e));
    }
  }
  return compile(lists, flag);
}

function entriesOf<Known extends object>(value: unknown, known: Known, where: string): [keyof Known, unknown][] {
  if (typeof value !== 'object' || value === null || Array.isArray(value))
    throw new Error(`${where} must be an object`);
  const unknown = Object.keys(value).find((key) => !Object.hasOwn(known, key));
  if (unknown === undefined) return Object.entries(value) as [keyof Known, unknown][];
  throw new Error(`unknown key "${unknown}" in ${where}; the keys are ${Object.keys(known).join(', ')}`);
}

function readEntry(value: unknown, list: keyof Lists, where: string): string {
  const entry = typeof value === 'string' ? asSeen(value).trim().toLowerCase() : '';
  if (!/[\p{L}\p{N}]/u.test(entry)) throw new Error(`${where}: each entry must be text with a letter or a digit`);
  if ((list === 'mailboxes' || list === 'people') && (entry.indexOf('@') < 1 || entry.includes('*'))) {
    throw new Error(`${where}: "${entry}" is not a whole address; domains are not matched`);
  }
  return list === 'sessionLinks' ? entry.replace(/^https?:\/\//, '') : entry;
}
