// Parts of a pipeline that cannot make ssh run, whatever they spell and whatever the unreadable part turns out to be.

const VARIABLE = String.raw`\$\w|\$\{\w+(?::?-[\w./-]*)?\}`;
const UNQUOTED = String.raw`[\w@%+=:,./~*?>-]|(?<=>)&`;
const QUOTED = String.raw`'[^']*'|"(?:[^"\\\x60$]|\\.|${VARIABLE})*"`;

/** A pipe, or a word in which nothing can run or hide a pipe. */
const TOKEN = new RegExp(String.raw`[ \t]*(?:\||(?:${UNQUOTED}|${VARIABLE}|${QUOTED})+)`, 'gy');

/** These only pass text on. At the end of a pipeline they pass it to nothing that could run it. */
const FILTERS = new Set('cat cut egrep fgrep grep head less rg sort tail tee tr uniq wc'.split(' '));

const RELATIVE_PATH = /^[\w.][\w.-]*\/[\w./-]*$/;

/** From the right folder, `./ssh` and `bin/ssh` are the real one. */
const PROGRAM_PATH = /(?:bin|\.)\/+[\w.-]*$/;

/** The words of each stage. Undefined for any text but a plain pipeline of plain commands. */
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

/** An option, a plain value of one, a redirection and a path are no host. */
function couldBeHost(word: string, before: string): boolean {
  if (/^(?:-|\d?>)/.test(word) || before.endsWith('>') || RELATIVE_PATH.test(word)) return false;
  return !before.startsWith('-') || /[.@:$]/.test(word);
}

/** In `pytest test/ssh -q` the path is data. In `$SUDO tools/ssh db` it may be the program. */
function withoutPaths(words: readonly string[]): string[] {
  const lastHost = words.findLastIndex((word, at) => couldBeHost(word, words[at - 1] ?? ''));
  return words.filter((word, at) => at <= lastHost || !RELATIVE_PATH.test(word) || PROGRAM_PATH.test(word));
}

/** The source of a pipeline, less the filters at its end and the relative paths that its last command is given. */
export function pipelineWithoutInertWords(source: string): string {
  const stages = stagesOf(source);
  if (!stages) return source;
  const last = stages.findLastIndex(([program = '']) => !FILTERS.has(program));
  const kept = stages.slice(0, last + 1).map((words, at) => (at === last ? withoutPaths(words) : words));
  return kept.map((words) => words.join(' ')).join(' | ');
}

/** The text of one command, less the relative paths that it is given. */
export function commandWithoutInertWords(text: string): string {
  const words = stagesOf(text)?.flat();
  return words ? withoutPaths(words).join(' ') : text;
}
