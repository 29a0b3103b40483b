// Removes the parts of a pipeline that cannot make ssh run, whatever they spell and whatever the unreadable part turns
// out to be. remote-text.ts searches the rest for mentions of ssh.

const VARIABLE = String.raw`\$\w|\$\{\w+(?::?-[\w./-]*)?\}`;
const UNQUOTED = String.raw`[\w@%+=:,./~*?>-]|(?<=>)&`;
const QUOTED = String.raw`'[^']*'|"(?:[^"\\\x60$]|\\.|${VARIABLE})*"`;

/** A pipe, or a word in which nothing can run or hide a pipe. */
const TOKEN = new RegExp(String.raw`[ \t]*(?:\||(?:${UNQUOTED}|${VARIABLE}|${QUOTED})+)`, 'gy');

/** These programs only pass text on. At the end of a pipeline, nothing after them can run that text. */
const FILTERS = new Set('cat cut egrep fgrep grep head less rg sort tail tee tr uniq wc'.split(' '));

const RELATIVE_PATH = /^[\w.][\w.-]*\/[\w./-]*$/;

/** In the right folder, `./ssh` and `bin/ssh` are the real ssh. */
const PROGRAM_PATH = /(?:bin|\.)\/+[\w.-]*$/;

/**
 * Splits a pipeline into the words of each stage. Returns undefined unless the text is a plain pipeline of plain
 * commands.
 */
function stagesOf(text: string): string[][] | undefined {
  const tokens = text.match(TOKEN) ?? [];
  if (tokens.join('') !== text) return undefined;
  const stages: string[][] = [[]];
  for (const token of tokens.map((each) => each.trim())) {
    if (token === '|') stages.push([]);
    else stages.at(-1)?.push(token);
  }
  return stages;
}

/** An option, an option's plain value, a redirection and a path cannot be a host. */
function couldBeHost(word: string, before: string): boolean {
  if (/^(?:-|\d?>)/.test(word) || before.endsWith('>') || RELATIVE_PATH.test(word)) return false;
  return !before.startsWith('-') || /[.@:$]/.test(word);
}

/** In `pytest test/ssh -q` the path is data. In `$SUDO tools/ssh db` it may be the program. */
function withoutPaths(words: readonly string[]): string[] {
  const lastHost = words.findLastIndex((word, at) => couldBeHost(word, words[at - 1] ?? ''));
  return words.filter((word, at) => at <= lastHost || !RELATIVE_PATH.test(word) || PROGRAM_PATH.test(word));
}

/**
 * Returns the source of a pipeline without the filters at its end, and without the relative paths among its last
 * command's arguments.
 */
export function pipelineWithoutInertWords(source: string): string {
  const stages = stagesOf(source);
  if (!stages) return source;
  const last = stages.findLastIndex(([program = '']) => !FILTERS.has(program));
  const kept = stages.slice(0, last + 1).map((words, at) => (at === last ? withoutPaths(words) : words));
  return kept.map((words) => words.join(' ')).join(' | ');
}

/** Returns the text of one command without the relative paths among its arguments. */
export function commandWithoutInertWords(text: string): string {
  const words = stagesOf(text)?.flat();
  return words ? withoutPaths(words).join(' ') : text;
}
