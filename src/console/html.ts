import { visible } from '../model/text.ts';

/** Markup that this program wrote. Only `html` makes one, so any string that reaches a page is text. */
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

/** Each value becomes one line of text in which every character can be seen. Put it in an element or a quoted attribute. */
export function html(literals: TemplateStringsArray, ...parts: readonly Part[]): Markup {
  return new Markup(literals.map((literal, at) => literal + render(parts[at])).join(''));
}

/** As text for `pre`, where line breaks and tabs stay what they are. */
export function preformatted(text: string): Markup {
  return new Markup(text.replace(/[^\n\t]+/g, render));
}
