/** Finds the commands that are given program text, in which something that looks like a secret may be code. */
import { unprovenAwkPart } from '../shell/awk.ts';
import { readSedScript } from '../shell/sed.ts';
import { readOptions } from '../shell/getopt.ts';
import { OPAQUE_LAUNCHERS, SHELLS } from '../shell/launchers.ts';
import type { CommandStep } from '../shell/step.ts';
import { baseName, textOf, valueOf, type Word } from '../shell/word.ts';

/**
 * What kind of program text a command is given.
 * `runs-data`: the text could run any value that reaches it, or is in a language whose strings cannot be told from its
 * code.
 * `has-strings`: the text is code, in which a plain string is data.
 * `none`: the command is given no program text.
 */
export type Code = 'runs-data' | 'has-strings' | 'none';

const WITH_STRINGS = /^(?:i?python|pypy|node|nodejs|bun|deno|tsx|ts-node)$/;
const DATABASES = /^(?:mongo|mongosh|psql|mysql|mariadb|sqlite|duckdb|clickhouse-client|sqlcmd|sqlplus)$/;
/** Like WITH_STRINGS, these interpreters pass the words after a script's name to the script. */
const WITH_SCRIPTS = /^(?:perl|ruby|raku|php|lua|luajit|tclsh|Rscript|julia|groovy|zsh|fish|t?csh|ksh)$/;
/** These may take code in any of their words. */
const OTHERS = new RegExp(
  `^(?:${`irb wish expect R guile racket sbcl clisp scala kotlin jshell pwsh osascript erl elixir iex ghc ghci octave
  gnuplot dc m4 make gmake gdb lldb vi vim nvim ex ed emacs bpftrace`.replace(/\s+/g, '|')})$`,
);

/** Ways to run a string, or to find a function by its name. */
const EVALUATES = new RegExp(
  String.raw`eval|exec|system|spawn|popen|subprocess|child_process|compile|getattr|__\w+__|Function|pickle|\bvm\b|` +
    String.raw`\]\s*\(|\b(?:vars|globals|locals|attrgetter|methodcaller|import_module|Reflect)\b`,
);

const STARTS_A_SHELL = /\\!|system\b(?<=(?:^|;|\n)\s*system)|\bprogram\s*'|\.(?:shell|system)\b|child_process/i;

/** -c, -e, -E, -p or -r, also in a bundle or with the text attached, and their long forms. */
const TAKES_TEXT = /^(?:-\w*[ceEpr]|--(?:eval|print|exec|command|run)|eval$)/;

function sedOnlyEdits(args: readonly Word[]): boolean {
  const reading = readOptions(args, { short: 'nErsuzi::e:', long: 'in-place:: expression:', permute: true });
  if (reading.kind === 'failed') return false;
  const given = reading.options.flatMap(({ name, value }) => (/^-(?:e|-expression)$/.test(name) && value) || []);
  const scripts = (given.length > 0 ? given : reading.operands.slice(0, 1)).map((script) => valueOf(script));
  return !scripts.includes(undefined) && readSedScript(scripts.join('\n'), true).unproven === undefined;
}

function awkOnlyPrints(args: readonly Word[]): boolean {
  const reading = readOptions(args, { short: 'F:v:' });
  return reading.kind === 'read' && unprovenAwkPart(valueOf(reading.operands[0]) ?? 'system') === undefined;
}

function nameOf(word: Word | undefined): string {
  return baseName(valueOf(word) ?? '').replace(/(?<=[a-z])[\d.]+$/, '');
}

export function isInterpreter(name: string): boolean {
  return WITH_STRINGS.test(name) || WITH_SCRIPTS.test(name) || OTHERS.test(name);
}

const FILE = /^(?!-|\/dev\/|\/proc\/|eval$)[\w./~:-]+$/;

/** Where an interpreter finds its program. Any word before a script's name may be code, unless it is plain. */
function sourceOf(name: string, args: readonly string[]): 'arguments' | 'stdin' | 'file' {
  const isPython = name.includes('py');
  if (isPython && args.some((word) => /^(?:-\w*m)?(?:timeit|pdb)$/.test(word))) return 'arguments';
  const flags = isPython ? /^-[BOum]+$/ : /^(?:-w|--(?!eval|print)[\w-]+=[\w./,-]*|run)$/;
  const first = args.findIndex((word) => !flags.test(word));
  const rest = first < 0 ? args : args.slice(first);
  if (FILE.test(rest[0] ?? '')) return 'file';
  if (rest.some((word) => TAKES_TEXT.test(word) || !/^[\w./~=,-]*$/.test(word))) return 'arguments';
  return rest[0] !== '-' && rest.some((word) => FILE.test(word)) ? 'file' : 'stdin';
}

/** The names of the files that a command may run. */
export function filesRunBy({ words }: CommandStep): string[] {
  const [program = '', ...args] = words.map(textOf);
  const name = nameOf(words[0]);
  if (/make$/.test(name)) return ['Makefile', 'makefile', 'GNUmakefile', ...args];
  const runsScripts = isInterpreter(name) || SHELLS.has(name) || name === 'source' || name === '.';
  if (!runsScripts) return program.includes('/') ? [program] : [];
  return /^(?:[-+]|run$)/.test(args[0] ?? '') ? args.flatMap((word) => [word, `${word}.py`]) : args.slice(0, 1);
}

export function codeIn(step: CommandStep): Code {
  const { words, stdin } = step;
  // An unknown launcher, such as `uv run`, has the interpreter among its arguments.
  const inner = words.findIndex(
    (word, at) => isInterpreter(nameOf(word)) && TAKES_TEXT.test(valueOf(words[at + 1]) ?? ''),
  );
  const [program, ...rest] = words.slice(isInterpreter(nameOf(words[0])) || step.inner ? 0 : Math.max(inner, 0));
  const name = nameOf(program);
  if (OPAQUE_LAUNCHERS.has(name)) return 'runs-data';
  if (/^g?sed$/.test(name)) return sedOnlyEdits(rest) ? 'none' : 'runs-data';
  if (/^[gmn]?awk$/.test(name)) return awkOnlyPrints(rest) ? 'none' : 'runs-data';
  const input = stdin.kind === 'text' ? [stdin.text] : [];
  const [args, texts] = [rest.map(textOf), rest.concat(input).map(textOf)];
  if (DATABASES.test(name)) return texts.some((text) => STARTS_A_SHELL.test(text)) ? 'runs-data' : 'has-strings';
  if (!isInterpreter(name)) return 'none';
  // make can run any variable that it is given, so all its arguments must be plain words.
  if (/make$/.test(name))
    return input.length === 0 && args.every((word) => /^(?!-[-E])[\w./=-]+$/.test(word)) ? 'none' : 'runs-data';
  if (OTHERS.test(name)) return 'runs-data';

  const source = sourceOf(name, args);
  if (source === 'file') return 'none';
  if (source === 'stdin' && stdin.kind !== 'text') return stdin.kind === 'hidden' ? 'runs-data' : 'none';
  const isKnown = rest.concat(input).every(({ kind }) => kind === 'known');
  const evaluates = texts.some((text) => !/^--eval$/.test(text) && EVALUATES.test(text));
  return WITH_STRINGS.test(name) && isKnown && !evaluates ? 'has-strings' : 'runs-data';
}

export function isDatabaseClient({ words }: CommandStep): boolean {
  return DATABASES.test(nameOf(words[0]));
}
