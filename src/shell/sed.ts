/**
 * Recognises the subset of sed that only prints. It leaves out the commands w, W and e, the flags of s with those
 * letters, and everything that takes the rest of its line (a, i, c, r, comments), since seds differ on where such a
 * line ends. A preview also takes the forms of a, i and c in which no sed finds a command within the text.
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

/** The start of a, i or c, whose text begins on this line or after a backslash on the next. */
const TEXT_START = /[aic][ \t]*(?:\\\n|\\(?![ \t]*(?:\n|$))|(?![ \t]*(?:[\\\n]|$)))/y;
const TEXT_LINE = /[^\n]*/y;

export interface SedReading {
  /** The letter of each command, and a comma for each range of lines. */
  readonly commands: string;
  /** The script from the first command outside the print-only subset. Absent if all of it is inside. */
  readonly unproven?: string;
}

/** Returns the script from the first command outside the print-only subset, or undefined if all of it is inside. */
export function unprovenSedPart(script: string): string | undefined {
  return readSedScript(script, false).unproven;
}

/** `takesText` adds a, i and c to the subset. */
export function readSedScript(script: string, takesText: boolean): SedReading {
  let at = 0;
  let commands = '';
  /** To BSD's sed a label runs to the end of its line, so the next line is a command even after a backslash. */
  let hasLabel = false;
  const take = (pattern: RegExp): string | undefined => {
    pattern.lastIndex = at;
    const found = pattern.exec(script)?.[0];
    at += found?.length ?? 0;
    return found;
  };
  const skip = (char: string): boolean => script.charAt(at) === char && ++at > 0;

  /** BusyBox's sed ends the brackets with their first class, such as `[:alpha:]`, and reads on as if outside them. */
  function brackets(delimiter: string): boolean {
    const found = take(BRACKETS);
    if (found === undefined) return false;
    const afterClass = /\[:[a-z]+:\](.*)/s.exec(found)?.[1]?.replace(/\\.|\[:[a-z]+:\]/g, '') ?? '';
    return !afterClass.includes('[') && !afterClass.includes(delimiter);
  }

  /** Reads up to the closing delimiter, and past it. To BusyBox's sed alone, the source of y can have brackets. */
  function delimited(delimiter: string, part: 'regex' | 'source' | 'replacement'): boolean {
    while (!skip(delimiter)) {
      const char = script.charAt(at);
      if (char === '' || char === '\n' || (hasLabel && script.startsWith('\\\n', at))) return false;
      if (char !== '[' || part === 'replacement') at += char === '\\' ? 2 : 1;
      else if (part === 'source' || !brackets(delimiter)) return false;
    }
    return true;
  }

  /** Reads an optional address. Returns false only if the address is malformed. */
  function address(): boolean {
    if (take(LINE) !== undefined) return true;
    const delimiter = skip('/') ? '/' : skip('\\') ? (take(DELIMITER) ?? '') : undefined;
    if (delimiter === undefined) return true;
    if (delimiter === '' || !delimited(delimiter, 'regex')) return false;
    skip('I');
    return true;
  }

  /** One backslash continues a line to every sed. Seds differ on more, and on one at the very end. */
  function text(start: string): boolean {
    if (hasLabel && start.endsWith('\n')) return false;
    for (;;) {
      const line = take(TEXT_LINE) ?? '';
      if (!line.endsWith('\\')) return start.endsWith('\n') ? script.length > at - line.length : line.trim() !== '';
      if (hasLabel || script.charAt(at - 2) === '\\' || !skip('\n') || at === script.length) return false;
    }
  }

  function command(): boolean {
    if (!address()) return false;
    const isRange = take(COMMA) !== undefined;
    if (isRange && !address()) return false;
    take(NEGATION);
    commands += (isRange ? ',' : '') + script.charAt(at);
    if (skip('{')) return true;
    const start = takesText ? take(TEXT_START) : undefined;
    if (start !== undefined) return text(start);
    hasLabel ||= /[:btT]/.test(script.charAt(at));
    const substitutes = skip('s');
    if (substitutes || skip('y')) {
      const delimiter = take(DELIMITER);
      if (delimiter === undefined || !delimited(delimiter, substitutes ? 'regex' : 'source')) return false;
      if (!delimited(delimiter, 'replacement')) return false;
      if (substitutes) take(FLAGS);
    } else if (take(PLAIN) === undefined) return false;
    return take(END) !== undefined;
  }

  for (take(GAP); at < script.length; take(GAP)) {
    const start = at;
    if (!command()) return { commands, unproven: script.slice(start) };
  }
  return { commands };
}
