/* Which commands carry a program's text, in which something that looks like a secret may be code. */
import { awkObjection } from '../policy/presets/awk.ts';
import { sedObjection } from '../policy/presets/sed.ts';
import { readOptions } from '../shell/getopt.ts';
import type { CommandStep } from '../shell/step.ts';
import { baseName, textOf, valueOf, type Word } from '../shell/word.ts';

/**
 * `runs-data`: its text could run any value that reaches it, or is in a language whose strings cannot be told from its
 * code. `has-strings`: its text is code, in which a plain string is data. `none`: it is given no program's text.
 */
export type Code = 'runs-data' | 'has-strings' | 'none';

const WITH_STRINGS = /^(?:i?python|pypy|node|nodejs|bun|deno|tsx|ts-node)$/;
const DATABASES = /^(?:mongo|mongosh|psql|mysql|mariadb|sqlite|duckdb|clickhouse-client|sqlcmd|sqlplus)$/;
const OTHERS = new RegExp(
  `^(?:${`perl ruby irb raku php lua luajit tclsh wish expect R Rscript julia guile racket sbcl clisp groovy scala kotlin
  jshell pwsh osascript erl elixir iex ghc ghci octave gnuplot dc m4 make gmake gdb lldb vi vim nvim ex ed emacs
  bpftrace zsh fish csh tcsh ksh`.replace(/\s+/g, '|')})$`,
);

const EVALUATES =
  /eval|exec|system|spawn|popen|subprocess|child_process|compile|getattr|__\w+__|Function|pickle|\bvm\b/;

const STARTS_A_SHELL = /\\!|system\b(?<=(?:^|;|\n)\s*system)|\bprogram\s*'|\.(?:shell|system)\b|child_process/i;

/** -c, -e, -E, -p or -r, also in a bundle or with the text attached, and their long forms. */
const TAKES_TEXT = /^(?:-[A-Za-z]*[ceEpr]|--(?:eval|print|exec|command|run)|eval$)/;

/** These add the rest of their line to the output, and run nothing. */
const SED_TEXT = /^(?:\d+|\$|\/[^/\\[\n]*\/)? *[aic][^\n]*$/;

function sedOnlyEdits(args: readonly Word[]): boolean {
  const reading = readOptions(args, { short: 'nErsuzi::e:', long: 'in-place:: expression:', permute: true });
  if (reading.kind === 'failed') return false;
  const given = reading.options.flatMap(({ name, value }) => (/^-(?:e|-expression)$/.test(name) && value) || []);
  return (given.length > 0 ? given : reading.operands.slice(0, 1)).every((script) => {
    const rest = sedObjection(valueOf(script) ?? 'e');
    return rest === undefined || SED_TEXT.test(rest);
  });
}

function awkOnlyPrints(args: readonly Word[]): boolean {
  const reading = readOptions(args, { short: 'F:v:' });
  return reading.kind === 'read' && awkObjection(valueOf(reading.operands[0]) ?? 'system') === undefined;
}

function nameOf(word: Word | undefined): string {
  return baseName(valueOf(word) ?? '').replace(/(?<=[a-z])[\d.]+$/, '');
}

function isInterpreter(name: string): boolean {
  return WITH_STRINGS.test(name) || OTHERS.test(name);
}

/** Where an interpreter finds its program. Options after a script's name are the script's own. */
function sourceOf(args: readonly string[]): 'arguments' | 'stdin' | { readonly file: string } {
  const first = args.findIndex((word) => !/^(?:-[BOuw]+|--(?!eval|print)[\w-]+=.*|run)$/.test(word));
  const isFile = (word = ''): boolean => /^(?!-|\/dev\/|\/proc\/|eval$)[\w./~:-]+$/.test(word);
  if (!isFile(args[first]) && args.some((word) => TAKES_TEXT.test(word))) return 'arguments';
  const file = args.slice(first).find((word) => isFile(word));
  return file === undefined || args[first] === '-' ? 'stdin' : { file };
}

/** `isWritten` says whether the request may itself write a file of that name. */
export function codeIn(step: CommandStep, isWritten: (name: string) => boolean): Code {
  const { words, stdin } = step;
  // A runner that we do not know, such as `uv run`, has the interpreter among its arguments.
  const inner = words.findIndex(
    (word, at) => isInterpreter(nameOf(word)) && TAKES_TEXT.test(valueOf(words[at + 1]) ?? ''),
  );
  const [program, ...rest] = words.slice(isInterpreter(nameOf(words[0])) || step.inner ? 0 : Math.max(inner, 0));
  const name = nameOf(program);
  if (/^g?sed$/.test(name)) return sedOnlyEdits(rest) ? 'none' : 'runs-data';
  if (/^[gmn]?awk$/.test(name)) return awkOnlyPrints(rest) ? 'none' : 'runs-data';
  const input = stdin.kind === 'text' ? [stdin.text] : [];
  const [args, texts] = [rest.map(textOf), rest.concat(input).map(textOf)];
  if (DATABASES.test(name)) return texts.some((text) => STARTS_A_SHELL.test(text)) ? 'runs-data' : 'has-strings';
  if (!isInterpreter(name)) return 'none';
  // Every setting is text to make, unless it is plain.
  if (/make$/.test(name))
    return input.length === 0 && args.every((word) => /^(?!-[-E])[\w./=-]+$/.test(word)) ? 'none' : 'runs-data';

  const source = sourceOf(args);
  if (typeof source === 'object') return isWritten(baseName(source.file)) ? 'runs-data' : 'none';
  if (source === 'stdin' && stdin.kind !== 'text') return stdin.kind === 'hidden' ? 'runs-data' : 'none';
  const isKnown = rest.concat(input).every(({ kind }) => kind === 'known');
  const evaluates = texts.some((text) => !/^--eval$/.test(text) && EVALUATES.test(text));
  return WITH_STRINGS.test(name) && isKnown && !evaluates ? 'has-strings' : 'runs-data';
}

export function isDatabaseClient({ words }: CommandStep): boolean {
  return DATABASES.test(nameOf(words[0]));
}
