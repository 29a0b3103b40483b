import { posix } from 'node:path';
import { changed, deeper, emit, unproven, unreadable, type Frame } from './frame.ts';
import { Names } from './names.ts';
import { scriptIn } from './splice.ts';
import type { Dialect } from './step.ts';
import {
  baseName,
  hasHole,
  isSingle,
  literalStart,
  mayBeOption,
  mayVanish,
  piecesOf,
  showWords,
  textOf,
  unknown,
  valueOf,
  type Word,
} from './word.ts';

const LONG_OPTIONS = new Set(['--norc', '--noprofile', '--login', '--noediting', '--verbose']);

/** Options that do not change what later text means. -k, -H, -B and `posix` do change it. */
const SAFE_LETTERS = 'efuvxnhpCETP';
const SAFE_NAMES = /^(?:errexit|errtrace|functrace|nounset|pipefail|xtrace|verbose|noclobber|noglob|noexec|physical)$/;
const LETTER_OF = new Map([
  ['allexport', 'a'],
  ['monitor', 'm'],
  ['notify', 'b'],
]);

interface ShellFlags {
  readonly letters: string;
  /** The values of `-o`. */
  readonly names: readonly string[];
  readonly operands: readonly Word[];
}

/**
 * Reads the options of a shell or of `set`, which start with `-` or `+`. Returns undefined if an unknown word may be an
 * option.
 */
export function readShellFlags(args: readonly Word[]): ShellFlags | undefined {
  let letters = '';
  const names: string[] = [];
  let at = 0;
  for (let word = args[0]; word; word = args[at]) {
    if (word.kind === 'unknown' && (mayBeOption(word) || mayVanish(word) || literalStart(word).startsWith('+')))
      return undefined;
    if (word.kind === 'unknown' || !/^[-+]/.test(word.value)) break;
    at++;
    if (word.value === '-' || word.value === '--') break;
    for (const letter of word.value.slice(1)) {
      // The shells differ on +c and +s. To dash, `sh +s file` runs the file.
      if (letter !== 'o') letters += word.value.startsWith('+') && 'cs'.includes(letter) ? '?' : letter;
      // Unlike getopt, the shells give each o the next word, wherever it stands in the bundle.
      else if (at < args.length) names.push(valueOf(args[at++]) ?? '?');
    }
  }
  return { letters, names, operands: args.slice(at) };
}

export function areSafeFlags({ letters, names }: ShellFlags, moreLetters: string): boolean {
  const isSafe = (letter = '?'): boolean => (SAFE_LETTERS + moreLetters).includes(letter);
  return (
    letters.split('').every((letter) => isSafe(letter)) &&
    names.every((name) => SAFE_NAMES.test(name) || isSafe(LETTER_OF.get(name)))
  );
}

/** Returns the frame for a child shell, in which none of the parent's values is known. */
export function inNewShell(frame: Frame, dialect: Dialect): Frame {
  return deeper(frame, { dialect, names: new Names(true), runs: frame.runs === 'once' ? 'once' : 'repeatedly' });
}

/** Reads the script of a shell that takes its commands from stdin. */
export function readStdinScript(frame: Frame, dialect: Dialect, text: string): void {
  const { stdin } = frame;
  frame.reading.outline?.add({ kind: 'script' });
  if (stdin.kind === 'hidden') {
    frame.pipeline.push(frame.reading.facts.literalsOf('<'));
    unreadable(frame, 'the shell would run text from a pipe or a file', text);
    return;
  }
  emit(frame, { kind: 'stdin-shell', text, stdin, inLoop: frame.runs !== 'once' });
  const shell = inNewShell(frame, dialect);
  if (stdin.kind === 'request' && stdin.script !== undefined) {
    // The script is delivered inside a { } group, which fish and tcsh do not know.
    if (dialect === 'unknown') {
      unproven(frame, 'a script on the stdin of a shell that may be zsh, fish or tcsh', text, 'give it to sh -s');
    }
    frame.reading.nested.readProgram(changed(shell, { stdin: { kind: 'none' } }), stdin.script);
  }
  if (stdin.kind !== 'text') return;
  const script = scriptIn(stdin.text);
  if (script !== undefined) frame.reading.nested.readProgram(changed(shell, { stdin: { kind: 'hidden' } }), script);
  else unreadable(frame, 'an unknown value is spliced into the script', textOf(stdin.text));
}

/**
 * Whether the word names an ordinary script file, which is judged like any other program. A name that may lead to a
 * descriptor does not.
 */
export function isScriptFile(word: Word): boolean {
  // Whatever the folder is, a name with an extension is no descriptor's.
  const last = piecesOf(word).at(-1);
  if (isSingle(word) && typeof last === 'string' && /\/[\w.-]*\.(?:sh|bash|env)$|\/bin\/activate$/.test(last))
    return true;
  const isVague = !isSingle(word) || hasHole(word, 'value') || hasHole(word, 'number');
  if (isVague || (word.kind === 'unknown' && textOf(word).includes('..'))) return false;
  return !/(?:^|\/)(?:stdin|stdout|stderr|fd\/\d+|environ|cmdline)$|^\d+$/.test(posix.normalize(textOf(word)));
}

/**
 * Reads the text that a shell would run. Returns true if the shell does nothing else, and so needs no entry of its own.
 */
export function readShell(frame: Frame, dialect: Dialect, words: readonly Word[]): boolean {
  const text = showWords(words);
  const [program = '', only] = words.length === 2 ? words.map(valueOf) : [];
  if (only === '--version' && /^a?sh$/.test(baseName(program)) && frame.stdin.kind !== 'none')
    unreadable(frame, "BusyBox's shell ignores --version and runs its input, unless that is </dev/null", text);
  if (only === '--version' || only === '--help') return false;
  let first = 1;
  while (LONG_OPTIONS.has(valueOf(words[first]) ?? '')) first++;
  const flags = readShellFlags(words.slice(first));
  const file = flags ? flags.operands[0] : words.find(({ kind }) => kind === 'unknown');
  // -O and some long options take a value, so the first operand need not be the script.
  if (/[-O]/.test(flags?.letters ?? '')) frame.reading.outline?.add({ kind: 'script', file: unknown(text) });
  else if (file && !/[cs]/.test(flags?.letters ?? '')) frame.reading.outline?.add({ kind: 'script', file });
  if (!flags || !areSafeFlags(flags, 'csil')) {
    const why = flags ? 'this shell option changes how text is read' : 'the shell would run text that is not known';
    unreadable(frame, why, text);
    return true;
  }
  const { letters, operands } = flags;
  const [operand] = operands;
  frame.reading.facts.noteLiterals('@', letters.includes('c') ? operands.slice(1) : operands);
  if (letters.includes('c')) {
    const script = scriptIn(operand);
    if (script !== undefined) frame.reading.nested.readProgram(inNewShell(frame, dialect), script);
    else unreadable(frame, 'the shell would run text that is not known', text);
  } else if (operand && !letters.includes('s')) {
    if (!isScriptFile(operand)) unreadable(frame, 'the shell would run text from a file that is not known', text);
    return false;
  }
  // Given both -c and -s, dash does both.
  if (!letters.includes('c') || letters.includes('s')) readStdinScript(frame, dialect, text);
  // An interactive shell also reads rc files, and expands history and aliases.
  return !letters.includes('i');
}
