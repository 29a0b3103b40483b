/* How much of each word may be masked without hiding code. */
import type { CommandStep } from '../shell/step.ts';
import { baseName, textOf, valueOf } from '../shell/word.ts';
import type { Trace } from '../ssh/trace.ts';
import { codeIn, isSqlClient, type Code } from './code.ts';

/** What may be hidden in a word: nothing, a plain string of a program's text, any plain text, or all after a name. */
export type Leeway = 'nothing' | 'strings' | 'plain' | 'quoted';

/** `at` counts through `data`: the arguments, and then a here-document. */
function inCommand(step: CommandStep, code: Code, data: readonly string[], at: number, anyRunsData: boolean): Leeway {
  const [word = '', previous] = [data[at], data[at - 1]];
  const program = baseName(valueOf(step.words[0]) ?? '');
  const isInput = at === step.words.length - 1;
  if (code === 'runs-data') return 'nothing';
  const isLogin = !isInput && isSqlClient(step) && /^(?:-p|--password|\w+:\/\/\S*$|(?:\w+=[^\s,]* ?)+$)/.test(word);
  if (code === 'has-strings' && !isLogin) return 'strings';
  // What these are given goes on as text, of any language.
  const passesOn = isInput || program === 'echo' || program === 'printf';
  if (anyRunsData && (passesOn || step.inner)) return 'nothing';
  if (passesOn) return 'plain';
  // An interpreter that we do not know would take its text first, or after an option.
  const isSetting =
    /^--(?:env|set|build-arg)$/.test(previous ?? '') || (previous === '-e' && /^(?:docker|podman)/.test(program));
  const mayBeText = /^\w[\w.]*=/.test(word) && !isSetting && (previous ?? '-').startsWith('-');
  if (!mayBeText) return 'quoted';
  return /[;(){}]/.test(word) ? 'strings' : 'plain';
}

/** The leeway for each word of the traces, which depends on where else in the request its value may go. */
export function leewayIn(traces: readonly Trace[]): (trace: Trace, at: number) => Leeway {
  const commands = traces.flatMap(({ step }) => (step?.kind === 'command' && !step.transparent ? step : []));
  const paths = traces.flatMap(({ fixed, data }) =>
    fixed.endsWith(' tee') ? data : (/^write (.*)/s.exec(fixed)?.[1] ?? []),
  );
  const written = new Set(paths.map(baseName));
  const codes = new Map(commands.map((step) => [step, codeIn(step, (name) => written.has(name))]));
  const runners = commands.filter((step) => codes.get(step) === 'runs-data');
  const exported = new Set(runners.flatMap(({ env }) => [...env.keys()]));
  // The trace follows a known value to where it is used, but not an unknown one.
  const words = commands.flatMap(({ words, stdin }) => (stdin.kind === 'text' ? [...words, stdin.text] : words));
  const hasUnknown = words.some((word) => word.kind === 'unknown' && textOf(word).includes('$'));
  const splits = words.some((word) => word.kind === 'unknown' && word.splits);

  return ({ step, data }, at) => {
    if (step?.kind === 'command') return inCommand(step, codes.get(step) ?? 'none', data, at, runners.length > 0);
    if (step?.kind !== 'variable' && step?.kind !== 'words') return 'nothing';
    if (exported.has(step.name) || (hasUnknown && runners.length > 0)) return 'nothing';
    return splits && step.kind === 'words' ? 'plain' : 'quoted';
  };
}
