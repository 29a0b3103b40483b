import { spend } from './budget.ts';
import { joinBare, type Atom } from './fields.ts';
import { bashOnly, unproven, unseenCode, type Frame } from './frame.ts';

const MAX_WORDS = 256;
const MAX_LENGTH = 1024;

function alternativesIn(inside: string): string[] | undefined {
  if (inside.includes(',')) return inside.split(',');
  const letters = /^(?:[a-z]\.\.[a-z]|[A-Z]\.\.[A-Z])$/.test(inside);
  const ends = letters || /^(?:0|[1-9]\d{0,8})\.\.[1-9]\d{0,8}$/.test(inside) ? inside.split('..') : [];
  const [from = NaN, to = NaN] = ends.map((end) => (letters ? end.charCodeAt(0) : Number(end)));
  if (!(from <= to && to - from < MAX_WORDS)) return undefined;
  return Array.from({ length: to - from + 1 }, (_, at) =>
    letters ? String.fromCharCode(from + at) : String(from + at),
  );
}

function multiply(outline: string): string[] | undefined {
  let words = [''];
  for (const [at, part] of outline.split(/\{([^{}]*)\}/).entries()) {
    const choices = at % 2 === 1 ? alternativesIn(part) : /[{}]/.test(part) ? undefined : [part];
    if (!choices || words.length * choices.length > MAX_WORDS) return undefined;
    words = words.flatMap((word) => choices.map((choice) => word + choice));
  }
  return words;
}

/**
 * The words that bash's brace expansion makes of lists, `a{b,c}`, and rising ranges, `{1..9}`, that are not nested.
 * Undefined for any other use of it, which may make any words.
 */
export function expandBraces(frame: Frame, atoms: readonly Atom[], source: string): (readonly Atom[])[] | undefined {
  if (!source.includes('{')) return [atoms];
  // An atom that is not bare stands as its index between NULs, which no text holds.
  const outline = atoms.map((atom, index) => (atom.kind === 'bare' ? atom.text : `\0${index}\0`)).join('');
  const [open, close] = [outline.indexOf('{'), outline.lastIndexOf('}')];
  const inside = open >= 0 && close > open ? outline.slice(open + 1, close) : '';
  if (!/,|\.\./.test(inside)) return [atoms];

  bashOnly(frame, 'brace expansion', source, 'words');
  // {$,}{x@P} forms an expansion, and the range {Z..a} has a backslash and a backquote in it.
  if (outline.includes('$') || /[A-Z]\.\.[a-z]|[a-z]\.\.[A-Z]/.test(inside)) {
    unseenCode(frame, 'these braces could form another expansion', source);
    return undefined;
  }
  // In $a{b,c} the variables are ab and ac.
  const words = source.length > MAX_LENGTH || /\$\w+(?:\\\n)*[{,}]/.test(source) ? undefined : multiply(outline);
  if (!words) {
    // Such a list could spell a path that `files.deny` does not see. docker's `{{.A}},{{.B}}` is no list.
    if (/(?<!\}\}),|,(?!\{\{\.)/.test(inside))
      unproven(frame, 'nested or irregular braces', source, 'write the words out');
    return undefined;
  }
  const size = atoms.reduce((sum, atom) => sum + (atom.kind === 'hole' ? 1 : atom.text.length), 0);
  spend(frame.reading.budget, words.length * size);
  const atomAt = (text: string, at: number): Atom[] =>
    at % 2 === 1 ? atoms.slice(Number(text), Number(text) + 1) : text === '' ? [] : [{ kind: 'bare', text }];
  return words.map((word) => joinBare(word.split('\0').flatMap(atomAt)));
}
