/** Decides how much of each word may be masked without hiding code. */
import type { CommandStep } from '../shell/step.ts';
import { baseName, textOf, valueOf } from '../shell/word.ts';
import type { Trace } from '../ssh/argv/trace.ts';
import { codeIn, filesRunBy, isDatabaseClient, type Code } from './code.ts';

/**
 * What may be hidden in a word: `nothing`, only the plain `strings` of a program's text, any `plain` text, or the whole
 * `quoted` value after a name.
 */
export type Maskable = 'nothing' | 'strings' | 'plain' | 'quoted';

/** A value without any of these characters can be little more than a name, in any language. */
const CODE_PUNCTUATION = /[\s;(){}`'"]/;

/** `at` is an index into `data`, which has the arguments and then any here-document. */
function inCommand(step: CommandStep, code: Code, data: readonly string[], at: number, anyRunsData: boolean): Maskable {
  const [word = '', previous] = [data[at], data[at - 1]];
  const program = baseName(valueOf(step.words[0]) ?? '');
  const isInput = at === step.words.length - 1;
  if (code === 'runs-data') return 'nothing';
  const isLogin =
    !isInput &&
    isDatabaseClient(step) &&
    (/^(?:-p|--password)$/.test(previous ?? '') ||
      /^(?:-p|--password|[\w+]+:\/\/\S*$|(?:\w+=[^\s,]*(?: |$))+$)/.test(word));
  if (code === 'has-strings' && !isLogin) return 'strings';
  // Input, and the arguments of echo and printf, are passed on as text, which may be in any language.
  const passesOn = isInput || program === 'echo' || program === 'printf';
  if (anyRunsData && (passesOn || step.inner)) return 'nothing';
  if (passesOn) return 'plain';
  // To an unknown program, `name=...` may be an assignment in the program's own language.
  const isSetting =
    /^--(?:env|build-arg)$/.test(previous ?? '') || (previous === '-e' && /^(?:docker|podman)/.test(program));
  const isOption =
    /^-(?:-|p)/.test(word) ||
    (/^-(?:[apu]$|-)/.test(previous ?? '') && !/^[\w.]*(?:=|(?:token|password|secret):)/i.test(word));
  return isSetting || isOption || !CODE_PUNCTUATION.test(word)
    ? 'quoted'
    : /^[\w.-]*[=:]\S/.test(word) && /[;(){}]/.test(word)
      ? 'strings'
      : 'plain';
}

/** Whether the request runs a file by a name under which it writes one, or under which it copies or moves one. */
function runsWhatItWrites(traces: readonly Trace[]): boolean {
  const wordsOf = (programs: RegExp): string[] =>
    traces.flatMap(({ fixed, data }) => (programs.test(fixed) ? data.map((word) => word.replace(/^of=/, '')) : []));
  const paths = traces.flatMap(({ fixed }) => /^write (?!\/dev\/null$)(.*)/s.exec(fixed)?.[1] ?? []);
  const written = paths.concat(wordsOf(/[ /](?:tee|dd)$/));
  const names = new Set(written.concat(wordsOf(/[ /](?:cp|mv|ln|install)$/)).map(baseName));
  const run = traces.flatMap(({ step }) => (step?.kind === 'command' ? filesRunBy(step) : []));
  const findsOthers = traces.some(({ fixed }) => /^set (?:PATH|BASH_ENV)$/.test(fixed));
  return written.length > 0 && (findsOthers || run.some((path) => names.has(baseName(path))));
}

/**
 * Returns a function that says how much of each word of the traces may be masked. That depends on where else in the
 * request the word's value may go.
 */
export function maskableIn(traces: readonly Trace[]): (trace: Trace, at: number) => Maskable {
  if (runsWhatItWrites(traces)) return () => 'nothing';
  const commands = traces.flatMap(({ step }) => (step?.kind === 'command' && !step.transparent ? step : []));
  const codes = new Map(commands.map((step) => [step, codeIn(step)]));
  const runners = commands.filter((step) => codes.get(step) === 'runs-data');
  const namesFor = (code: Code): Set<string> =>
    new Set(
      commands.flatMap((step) => (codes.get(step) === code && !isDatabaseClient(step) ? [...step.env.keys()] : [])),
    );
  const [exported, seenByCode] = [namesFor('runs-data'), namesFor('has-strings')];
  // The trace follows a known value to where it is used, but not an unknown one.
  const words = commands.flatMap(({ words, stdin }) => (stdin.kind === 'text' ? [...words, stdin.text] : words));
  const hasUnknown = words.some((word) => word.kind === 'unknown' && textOf(word).includes('$'));
  const splits = words.some((word) => word.kind === 'unknown' && word.splits);

  return ({ step, data }, at) => {
    if (step?.kind === 'command') return inCommand(step, codes.get(step) ?? 'none', data, at, runners.length > 0);
    if (step?.kind !== 'variable' && step?.kind !== 'words') return 'nothing';
    if (exported.has(step.name) || (hasUnknown && runners.length > 0)) return 'nothing';
    if (seenByCode.has(step.name) && CODE_PUNCTUATION.test(data[at] ?? '')) return 'nothing';
    return splits && step.kind === 'words' ? 'plain' : 'quoted';
  };
}
