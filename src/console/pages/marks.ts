import type { Reason } from '../../model/reasons.ts';
import { html, preformatted, type Markup } from '../html.ts';

/** The words of a reason's `at`, without the name of the place. */
export function partOf({ at = '' }: Reason): string {
  return at.slice(at.indexOf(': ') + 1).trim();
}

/**
 * Removes quotes, escapes and runs of blanks from the text, and gives the original offset of each remaining character.
 */
function plain(text: string): { readonly text: string; readonly places: readonly number[] } {
  const kept: string[] = [];
  const places: number[] = [];
  for (let at = 0; at < text.length; at++) {
    const character = /\s/.test(text.charAt(at)) ? ' ' : text.charAt(at);
    const spacing = character === ' ' && (kept.at(-1) ?? ' ') === ' ';
    if (spacing || '\'"\\'.includes(character)) continue;
    kept.push(character);
    places.push(at);
  }
  return { text: kept.join(''), places };
}

/**
 * Highlights each place in the text that spells one of the parts. This is only a visual aid: it can miss a part that is
 * written with a variable or an unusual spelling, so a page also lists the parts as they were judged.
 */
export function marked(text: string, parts: readonly string[]): Markup {
  const { text: haystack, places } = plain(text);
  const flags = new Uint8Array(text.length + 1);
  for (const part of new Set(parts)) {
    const whole = plain(part).text;
    // Options of sudo are respelled, and a redirection may have a blank in it.
    const spellings = [
      whole,
      whole.replace(/^([<>])/, '$1 '),
      whole.replace(/^(?:sudo|doas)(?: -u \S+| -\S+)* |^[<>]/, ''),
    ];
    const needle = spellings.find((each) => each !== '' && haystack.includes(each));
    if (needle === undefined) continue;
    for (let at = haystack.indexOf(needle); at >= 0; at = haystack.indexOf(needle, at + needle.length)) {
      const inWord = /[\w-]/.test(haystack.charAt(at - 1) + haystack.charAt(at + needle.length));
      if (!inWord) flags.fill(1, places[at], (places[at + needle.length - 1] ?? 0) + 1);
    }
  }
  const pieces: Markup[] = [];
  for (let from = 0, to: number; from < text.length; from = to) {
    to = flags.indexOf(flags[from] === 1 ? 0 : 1, from);
    if (to < 0) to = text.length;
    const piece = preformatted(text.slice(from, to));
    pieces.push(flags[from] === 1 ? html`<mark>${piece}</mark>` : piece);
  }
  return html`${pieces}`;
}
