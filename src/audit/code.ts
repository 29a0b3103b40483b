/* Which commands carry a program's text, in which something that looks like a secret may be code. */
import { awkObjection } from '../policy/presets/awk.ts';
import { sedObjection } from '../policy/presets/sed.ts';
import { readOptions } from '../shell/getopt.ts';
import type { CommandStep } from '../shell/step.ts';
import { baseName, textOf, valueOf } from '../shell/word.ts';

/**
 * `runs-data`: its text could run any value that reaches it, or is in a language whose strings cannot be told from its
 * code. `has-strings`: its text is code, in which a plain string is data. `none`: it is given no program's text.
 */
export type Code = 'runs-data' | 'has-strings' | 'none';

const WITH_STRINGS = /^(?:i?python|pypy|node|nodejs|bun|deno|tsx|ts-node|mongo|mongosh)$/;
const SQL = /^(?:psql|mysql|mariadb|sqlite|duckdb|clickhouse-client|sqlcmd|sqlplus)$/;
const OTHERS = new RegExp(
  `^(?:${`perl ruby irb raku php lua luajit tclsh wish expect R Rscript julia guile racket sbcl clisp groovy scala kotlin
  jshell pwsh osascript erl elixir iex ghc ghci octave gnuplot dc m4 make gmake gdb lldb vi vim nvim ex ed emacs
  bpftrace zsh fish csh tcsh ksh`.replace(/\s+/g, '|')})$`,
);

const EVALUATES =
  /eval|exec|system|spawn|popen|subprocess|child_process|compile|getattr|__\w+__|Function|pickle|\bvm\b/;

/** These add the rest of their line to the output, and run nothing. */
const SED_TEXT = /^(?:\d+|\$|\/[^/\\[\n]*\/)? *[aic][^\n]*$/;

function sedOnlyEdits({ words }: CommandStep): boolean {
  const reading = readOptions(words.slice(1), { short: 'nErsuzi::e:', long: 'in-place:: expression:', permute: true });
  if (reading.kind === 'failed') return false;
  const given = reading.options.flatMap(({ name, value }) => (/^-(?:e|-expression)$/.test(name) && value) || []);
  return (given.length > 0 ? given : reading.operands.slice(0, 1)).every((script) => {
    const rest = sedObjection(valueOf(script) ?? 'e');
    return rest === undefined || SED_TEXT.test(rest);
  });
}

function awkOnlyPrints({ words }: CommandStep): boolean {
  const reading = readOptions(words.slice(1), { short: 'F:v:' });
  return reading.kind === 'read' && awkObjection(valueOf(reading.operands[0]) ?? 'system') === undefined;
}

/** The module or script file that an interpreter is given in place of text. */
function scriptOf(args: readonly string[]): string | undefined {
  const [first = '', second] = args.slice(args.findIndex((word) => !/^-[BOuw]+$/.test(word)));
  if (first === '-m') return second;
  return /^(?!-|\/dev\/|\/proc\/)[\w./~-]*\.\w+$/.test(first) ? first : undefined;
}

/** `isWritten` says whether the request may itself write a file of that name. */
export function codeIn(step: CommandStep, isWritten: (name: string) => boolean): Code {
  const [program = '', ...args] = step.words.map(textOf);
  const name = baseName(program).replace(/(?<=[a-z])[\d.]+$/, '');
  if (/^g?sed$/.test(name)) return sedOnlyEdits(step) ? 'none' : 'runs-data';
  if (/^[gmn]?awk$/.test(name)) return awkOnlyPrints(step) ? 'none' : 'runs-data';
  const { stdin } = step;
  const text = [...args, stdin.kind === 'text' ? textOf(stdin.text) : ''].join(' ');
  if (SQL.test(name)) return /\\!|\bsystem\b|\bprogram\b|\.shell/i.test(text) ? 'runs-data' : 'has-strings';
  if (!WITH_STRINGS.test(name) && !OTHERS.test(name)) return 'none';

  const script = scriptOf(args);
  if (script !== undefined) return isWritten(baseName(script)) ? 'runs-data' : 'none';
  // Targets and plain settings give make no text to run.
  if (/make$/.test(name) && args.every((word) => /^(?!-[-E])[\w./=-]+$/.test(word)) && stdin.kind !== 'text')
    return 'none';
  const isShown = stdin.kind === 'text' || args.some((word) => /^(?:-\w*[cep]|--eval|--print)/.test(word));
  const isKnown =
    step.words.every(({ kind }) => kind === 'known') && (stdin.kind !== 'text' || stdin.text.kind === 'known');
  return WITH_STRINGS.test(name) && isShown && isKnown && !EVALUATES.test(text) ? 'has-strings' : 'runs-data';
}

export function isSqlClient({ words }: CommandStep): boolean {
  return SQL.test(baseName(valueOf(words[0]) ?? '').replace(/\d+$/, ''));
}
