import { visible } from '../model/text.ts';

/**
 * Markup that this program wrote. Only this module can create it, so any plain string that reaches a page is escaped.
 */
class Markup {
  readonly source: string;

  constructor(source: string) {
    this.source = source;
  }
}

export type { Markup };

type Part = Markup | string | number | false | undefined | readonly Part[];

function render(part: Part): string {
  if (part === undefined || part === false) return '';
  if (part instanceof Markup) return part.source;
  if (Array.isArray(part)) return part.map(render).join('');
  // A record in the log may hold anything where a string should be.
  const text = typeof part === 'object' ? JSON.stringify(part) : String(part);
  return visible(text).replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}

/**
 * A template tag that escapes each value into one line of text in which every character is visible. Put values only in
 * an element or a quoted attribute.
 */
export function html(literals: TemplateStringsArray, ...parts: readonly Part[]): Markup {
  return new Markup(literals.map((literal, at) => literal + render(parts[at])).join(''));
}

/** Escapes text for `pre`, and keeps its line breaks and tabs. */
export function preformatted(text: string): Markup {
  return new Markup(text.replace(/[^\n\t]+/g, render));
}
