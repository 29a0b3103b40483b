/**
 * Recognises the subset of awk that only prints to stdout. The program is split into tokens, never parsed. It is
 * refused where awks differ on whether a slash divides or starts a regular expression, or on where a regular expression
 * ends.
 */

const TOKEN =
  /[ \t]+|#[^\n]*|"(?:[^"\\\n]|\\[^\n])*"|[A-Za-z_]\w*|[\d.]+(?:e\d+)?(?![\w.])|\|\||\+\+|--|[-+*/%^!<>=~?:&$,;(){}[\]\n]/y;
const REGEX = /\/(?:\\[^\n]|\[(?:\^|(?!\^))(?:\[:[a-z]+:\]|\\[^\n/]|[^[\]\\/\n])+\]|[^[\\/\n])*\//y;

/** These run a command, load code, or choose a file to open, which in gawk may be a socket. */
const FORBIDDEN = new Set(['system', 'getline', 'extension', 'ARGV', 'SYMTAB']);
const CONDITIONS = new Set(['if', 'while', 'for', 'switch']);
const PRINTS = new Set(['print', 'printf']);
/** After these tokens, awks disagree on whether a slash divides or starts a regular expression. */
const AMBIGUOUS = new Set(
  `++ -- $ length case default do else exit return in delete break continue next nextfile func function
  BEGIN END BEGINFILE ENDFILE if while for switch`.split(/\s+/),
);

/** How a slash would be read at the current position. */
type Slash = 'divides' | 'regex' | 'unsure';

function slashAfter(token: string): Slash {
  if (AMBIGUOUS.has(token)) return 'unsure';
  return /^[\w."\]]/.test(token) && !PRINTS.has(token) ? 'divides' : 'regex';
}

/** Returns the program from the first token outside the print-only subset, or undefined if all of it is inside. */
export function unprovenAwkPart(program: string): string | undefined {
  /** For each open parenthesis, whether it holds the condition of a statement. */
  const open: boolean[] = [];
  /** How many parentheses were open when the current print statement began. */
  let printing: number | undefined;
  let slash: Slash = 'regex';
  let previous = '';
  for (let at = 0; at < program.length;) {
    const isSlash = program.charAt(at) === '/';
    const pattern: RegExp = isSlash && slash === 'regex' ? REGEX : TOKEN;
    pattern.lastIndex = at;
    const token = pattern.exec(program)?.[0];
    // To gawk, `/=` starts a regular expression after anything that cannot be assigned to.
    const unclear = isSlash && (slash === 'unsure' || (slash === 'divides' && program.charAt(at + 1) === '='));
    const redirects = token === '>' && printing !== undefined && open.length <= printing;
    if (token === undefined || FORBIDDEN.has(token) || redirects || unclear) {
      return program.slice(at);
    }
    at += token.length;
    if (/^[ \t#]/.test(token)) continue;

    if (PRINTS.has(token)) printing = open.length;
    // After a comma or an operator, the statement goes on in the next line.
    const ends = token === ';' || token === '}' || (token === '\n' && slash === 'divides');
    if (ends && open.length <= (printing ?? 0)) printing = undefined;
    if (token === '(') open.push(CONDITIONS.has(previous));
    if (token === ')') slash = open.pop() === false ? 'divides' : 'unsure';
    else slash = pattern === REGEX ? 'unsure' : slashAfter(token);
    previous = token;
  }
  return undefined;
}
