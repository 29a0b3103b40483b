/**
 * Recognises the subset of sed that only prints. It leaves out the commands w, W and e, the flags of s with those
 * letters, and everything that takes the rest of its line (a, i, c, r, comments), since seds differ on where such a
 * line ends.
 */

const GAP = /[ \t\n;]*/y;
const LINE = /[+~]?\d+(?:~\d+)?|\$/y;
const COMMA = /[ \t]*,[ \t]*/y;
const NEGATION = /[ \t]*!?[ \t]*/y;
const PLAIN = /[}=dDFgGhHnNpPxz]|[lqQ] ?\d*|[:btT] ?\w*(?=[;\n]|$)/y;
const END = /[ \t]*(?=[;\n}]|$)/y;
const FLAGS = /[gpiImM\d]*/y;
const DELIMITER = /[/|#,:@!%~_]/y;
/**
 * In brackets, a backslash is a literal to some seds and an escape to others, so it is accepted only where both
 * readings end the brackets at the same place.
 */
const BRACKETS = /\[(?:\^|(?!\^))(?:\]|(?!\]))(?:\[:[a-z]+:\]|\[(?![:.=])|\\[a-z./\\\-"' ]|[^[\]\\\n])*\]/y;

/** Returns the script from the first command outside the print-only subset, or undefined if all of it is inside. */
export function unprovenSedPart(script: string): string | undefined {
  let at = 0;
  /** To BSD's sed a label runs to the end of its line, so the next line is a command even after a backslash. */
  let hasLabel = false;
  const take = (pattern: RegExp): string | undefined => {
    pattern.lastIndex = at;
    const found = pattern.exec(script)?.[0];
    at += found?.length ?? 0;
    return found;
  };
  const skip = (char: string): boolean => script.charAt(at) === char && ++at > 0;

  /** Reads up to the closing delimiter, and past it. */
  function delimited(delimiter: string, isRegex: boolean): boolean {
    while (!skip(delimiter)) {
      const char = script.charAt(at);
      if (char === '' || char === '\n' || (hasLabel && script.startsWith('\\\n', at))) return false;
      if (char !== '[' || !isRegex) at += char === '\\' ? 2 : 1;
      else if (take(BRACKETS) === undefined) return false;
    }
    return true;
  }

  /** Reads an optional address. Returns false only if the address is malformed. */
  function address(): boolean {
    if (take(LINE) !== undefined) return true;
    const delimiter = skip('/') ? '/' : skip('\\') ? (take(DELIMITER) ?? '') : undefined;
    if (delimiter === undefined) return true;
    if (delimiter === '' || !delimited(delimiter, true)) return false;
    skip('I');
    return true;
  }

  function command(): boolean {
    if (!address() || (take(COMMA) !== undefined && !address())) return false;
    take(NEGATION);
    if (skip('{')) return true;
    hasLabel ||= /[:btT]/.test(script.charAt(at));
    const substitutes = skip('s');
    if (substitutes || skip('y')) {
      const delimiter = take(DELIMITER);
      if (delimiter === undefined || !delimited(delimiter, substitutes) || !delimited(delimiter, false)) return false;
      if (substitutes) take(FLAGS);
    } else if (take(PLAIN) === undefined) return false;
    return take(END) !== undefined;
  }

  for (take(GAP); at < script.length; take(GAP)) {
    const start = at;
    if (!command()) return script.slice(start);
  }
  return undefined;
}
