import { spendOnExpansion } from './budget.ts';
import { joinBare, type Atom } from './fields.ts';
import { bashOnly, unproven, unseenCode, type Frame } from './frame.ts';

const MAX_WORDS = 256;
const MAX_LENGTH = 1024;

/** bash leaves a range that is too large for it as it is written. */
export const NUMBER_RANGE = /^\{-?\d{1,6}(?:\.\.-?\d{1,6}){1,2}\}$/;

function alternativesIn(inside: string): string[] | undefined {
  if (inside.includes(',')) return inside.split(',');
  const letters = /^(?:[a-z]\.\.[a-z]|[A-Z]\.\.[A-Z])$/.test(inside);
  const ends = letters || /^\d{1,9}\.\.\d{1,9}$/.test(inside) ? inside.split('..') : [];
  const [from = NaN, to = NaN] = ends.map((end) => (letters ? end.charCodeAt(0) : Number(end)));
  const [length, step] = [Math.abs(to - from) + 1, Math.sign(to - from)];
  if (!(length <= MAX_WORDS)) return undefined;
  const width = ends.some((end) => /^0\d/.test(end)) ? Math.max(...ends.map((end) => end.length)) : 0;
  const show = (code: number): string => (letters ? String.fromCharCode(code) : String(code).padStart(width, '0'));
  return Array.from({ length }, (_, at) => show(from + at * step));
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
 * Expands braces as bash does, for lists, `a{b,c}`, and ranges with no step, `{1..9}`, that are not nested. Returns
 * undefined for any other brace expansion, which may produce any words.
 */
export function expandBraces(frame: Frame, atoms: readonly Atom[], source: string): (readonly Atom[])[] | undefined {
  if (!source.includes('{')) return [atoms];
  // Each atom that is not bare is replaced by its index between NULs. Shell text never contains a NUL.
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
    // These braces could spell a path that `files.deny` does not see. A lone range cannot, and nor can docker's
    // `{{.A}},{{.B}}`.
    if (!NUMBER_RANGE.test(source) && /\.\.|(?<!\}\}),|,(?!\{\{\.)/.test(inside))
      unproven(frame, 'nested or irregular braces', source, 'write the words out');
    return undefined;
  }
  const size = atoms.reduce((sum, atom) => sum + (atom.kind === 'hole' ? 1 : atom.text.length), 0);
  spendOnExpansion(frame.reading.budget, frame.source, words.length * size);
  const atomAt = (text: string, at: number): Atom[] =>
    at % 2 === 1 ? atoms.slice(Number(text), Number(text) + 1) : text === '' ? [] : [{ kind: 'bare', text }];
  return words.map((word) => joinBare(word.split('\0').flatMap(atomAt)));
}
