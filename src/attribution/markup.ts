// Converts Markdown and HTML to the text that a reader sees.
import type { Vocabulary } from './vocabulary.ts';
import { asSeen } from './words.ts';

/** The text that replaces each tag. Anything else in angle brackets is text, such as an address. */
const TAGS = new Map(
  Object.entries({
    '': 'a b i u em strong sub sup small big span font mark ins cite abbr picture source g-emoji',
    '\r': 'br',
    '\r\r': 'p div center details summary footer section hr h1 h2 h3 h4 h5 h6 ul ol li dl dt dd table thead tbody tr',
    ' | ': 'td th',
    '`': 'code tt kbd samp pre',
    '"': 'q blockquote s del strike',
  }).flatMap(([text, names]) => names.split(' ').map((name) => [name, text] as const)),
);

// prettier-ignore
const ENTITIES = new Map(Object.entries({
  lt: '<', gt: '>', amp: '&', quot: '"', apos: "'", lsquo: '‘', rsquo: '’', ldquo: '“', rdquo: '”', commat: '@',
  nbsp: ' ', ensp: ' ', emsp: ' ', thinsp: ' ', ndash: '–', mdash: '—', middot: '·', bull: '•', hearts: '♥',
}));

const MARKUP = /[*_[&\\~ℹ]|<(?![^<>\s@]*@)|:\w+:/;

/** GitHub draws `> [!NOTE]` and the lines under it as the author's own words. */
const ALERT = /^> ?\[![a-z]+\][^]*?(?=\n(?!>)|$(?!\n))/gim;

/** Every LF stays, so that lines can be counted. A line break that the markup adds is a CR. */
export function plainText(text: string, vocabulary: Vocabulary): string {
  if (!MARKUP.test(text)) return text;
  const link = (whole: string, label = '', target = ''): string =>
    linkText(label, target, vocabulary) + lineFeeds(whole).slice(lineFeeds(label).length);
  return text
    .replace(ALERT, (alert) => alert.replace(/^> ?(?:\[!\w+\])?/gm, ''))
    .replace(/<!--|-->/g, '\r\r')
    .replace(/<br ?\/?>(?=\n)/gi, '')
    .replace(/<a\s([^<>]*)>([^<>]*)<\/a>/gi, (whole, tag: string, label: string) =>
      link(whole, label, attribute(tag, 'href')),
    )
    .replace(/<\/?([a-z][a-z\d-]*)(?:\s[^<>]*|\/)?>/gi, (tag, name: string) =>
      tagText(tag, name.toLowerCase(), vocabulary),
    )
    .replace(/!\[([^[\]]*)\]\([^()\n]*\)/g, (_, alt: string) => imageText(alt, vocabulary))
    .replace(/\[(?<!\w.)([^[\]]*)\](?:\(([^()\n]*)\)|\[[\w -]*\])/g, (whole, label: string, target?: string) =>
      link(whole, label, target),
    )
    .replace(/\\(?=[!-/:-@[-`{-~\n])/g, '')
    .replace(/:(?<![\w:].)(\w{2,30}):|ℹ/g, (_, name?: string) => (name?.startsWith('robot') ? '🤖' : '✨'))
    .replace(/\*(?:(?! )|(?<=\S.))|_(?:(?<![\p{L}\p{N}].)|(?![\p{L}\p{N}@]))/gu, '')
    .replace(/~~(?<!~..)(?!~)/g, '"')
    .replace(/&(#?\w{1,8});/g, entityText);
}

/**
 * A link keeps its brackets, which show where a name ends. Its target is dropped, except for a mail address, or the
 * mark "AI" if the target is the named agent's site.
 */
function linkText(label: string, target: string, { sites }: Vocabulary): string {
  if (target.startsWith('mailto:')) return `${label} <${target.slice('mailto:'.length)}>`;
  const host = /^https?:\/\/(?:www\.|app\.)?([^/\s]+)/.exec(target)?.[1] ?? '';
  return sites.has(host) && host.startsWith(`${label.toLowerCase()}.`) ? `[${label} AI]` : `[${label}]`;
}

function tagText(tag: string, name: string, vocabulary: Vocabulary): string {
  const text = name === 'img' ? imageText(attribute(tag, 'alt'), vocabulary) : TAGS.get(name);
  return text === undefined ? tag : text + lineFeeds(tag);
}

/** A badge is a statement by itself, a product's logo stands for its name, and any other image is decoration. */
function imageText(alt: string, { hint }: Vocabulary): string {
  if (/\s(?:by|with)\s/i.test(alt)) return `\r\r${alt}\r\r`;
  return hint.test(alt.toLowerCase()) ? alt.replace(/ (?:logo|icon)$/i, '') : lineFeeds(alt);
}

function attribute(tag: string, name: 'href' | 'alt'): string {
  const pattern = name === 'href' ? /\bhref=(?:"([^"\n]*)|'([^'\n]*))/i : /\balt=(?:"([^"\n]*)|'([^'\n]*))/i;
  const [, double, single] = pattern.exec(tag) ?? [];
  return double ?? single ?? '';
}

function entityText(entity: string, name: string): string {
  const code = /^#(?:\d+|x[\da-f]+)$/i.test(name) ? Number(`0${name.slice(1)}`) : Infinity;
  if (code <= 0x10ffff) return code < 0x20 ? ' ' : asSeen(String.fromCodePoint(code));
  return ENTITIES.get(name) ?? entity;
}

function lineFeeds(text: string): string {
  return text.replace(/[^\n]+/g, '');
}
