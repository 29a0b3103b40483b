import { environmentOf, withVariables } from './assign.ts';
import { runBuiltin } from './builtins.ts';
import { containedBy, type Contained } from './containers.ts';
import { deeper, emit, misleading, unproven, unreadable, type Frame } from './frame.ts';
import { hasOption } from './getopt.ts';
import { launchOf, type Launch } from './launch.ts';
import { inNewShell, readShell, readStdinScript } from './shells.ts';
import { OPAQUE_LAUNCHERS, OTHER_SHELLS, SHELLS, USER_SHELL } from './launchers.ts';
import type { Step } from './step.ts';
import { isSudoOrDoas, readSudoArguments } from './sudo.ts';
import { baseName, isSystemProgram, known, literalStart, showWords, textOf, valueOf, type Word } from './word.ts';

/**
 * Where a command's name is looked up first. Functions are ignored here, because the survey lists every function's body
 * anyway.
 */
type Lookup = 'builtins' | 'programs';

/** On Fedora and macOS these are also programs, which start a shell to run the builtin of their name. */
const ALSO_PROGRAMS = new Set('alias command fc getopts hash jobs read wait'.split(' '));

function emitCommand(frame: Frame, words: readonly Word[], transparent: boolean, inner?: readonly Step[]): void {
  const { elevation, inherits, stdin, pty, pipeline, runs } = frame;
  const env = environmentOf(frame);
  const inLoop = runs !== 'once';
  const moved = frame.reading.facts.has('changes folder');
  const kind = 'command';
  emit(frame, { kind, words, elevation, transparent, env, inherits, moved, stdin, pty, inLoop, pipeline, inner });
}

function unclear(frame: Frame, word: string, words: readonly Word[]): void {
  unreadable(frame, `with ${word} it is not clear which command starts`, showWords(words));
}

/**
 * Returns the program's name. A program under the home folder is named as written (`~/bin/x`); a literal name that only
 * looks like that is treated as unknown.
 */
export function programOf(word: Word): string | undefined {
  if (word.kind === 'known') return /^(?:~|\$\{?HOME)/.test(word.value) ? undefined : word.value;
  const [home, rest] = word.pieces;
  // To env, a word with = in it is a setting.
  const underHome =
    typeof home === 'object' && home.fill === 'home' && typeof rest === 'string' && /^\/[^=]*$/.test(rest);
  return underHome && word.pieces.length === 2 && !word.splits && !home.text.includes('PWD') ? textOf(word) : undefined;
}

/**
 * `sudo -s` and `sudo -i` pass the words to a user's shell. sudo escapes everything but the dollar sign, and drops
 * empty words.
 */
function runInUserShell(frame: Frame, words: readonly Word[], text: string): void {
  const shell = inNewShell(frame, 'unknown');
  if (words.every((word) => !/[$\n]/.test(valueOf(word) ?? '$'))) {
    frame.reading.nested.readProgram(shell, showWords(words.filter((word) => valueOf(word) !== '')));
    return;
  }
  misleading(frame, 'the shell that sudo starts expands these words again', text);
  runCommand(shell, words, 'builtins');
}

function elevate(frame: Frame, program: string, words: readonly Word[]): void {
  const reading = readSudoArguments(program, words.slice(1));
  if (reading.kind === 'failed') {
    unclear(frame, reading.text, words);
    return;
  }
  const { options, settings, command } = reading;
  const flags = options.flatMap(({ name, value }) => (value ? [known(name), value] : [known(name)]));
  const elevation = [...frame.elevation, known(program), ...flags];
  // -S reads a password from stdin, and leaves the command whatever follows it.
  const stdin = hasOption(options, '-S') && frame.stdin.kind !== 'none' ? ({ kind: 'hidden' } as const) : frame.stdin;
  const inner = withVariables(deeper(frame, { elevation, stdin, inherits: false }), settings);
  const runsNothing = hasOption(options, baseName(program) === 'sudo' ? '-e -l -v -V -K --help' : '-C -L');
  const viaShell = hasOption(options, '-i -s');
  const before = frame.steps.length;
  if (runsNothing || command.length === 0) {
    emitCommand(inner, command, false);
    if (viaShell && !runsNothing) readStdinScript(inner, 'unknown', showWords(words));
  } else if (viaShell) runInUserShell(inner, command, showWords(words));
  else runCommand(inner, command, 'programs');
  // A use of sudo always needs an `allow` entry, so add a step for it if the inner command added none that needs one.
  const pending = frame.stdin.kind === 'request' && frame.stdin.script === undefined;
  const named = frame.steps
    .slice(before)
    .some((step) => (step.kind === 'command' ? !step.transparent : step.kind === 'stdin-shell' && pending));
  if (!named) emitCommand(inner, command, false);
}

function launch(frame: Frame, words: readonly Word[], started: Launch, lookup: Lookup): void {
  if (started.unclear !== undefined) unclear(frame, started.unclear, words);
  if (started.unproven !== undefined) unproven(frame, started.unproven, showWords(words), 'put it in double quotes');
  const inherits = frame.inherits && started.keepsEnv === true;
  const inner = withVariables(deeper(frame, { stdin: started.stdin, inherits }), started.settings ?? []);
  for (const command of started.commands) runCommand(inner, command, lookup);
}

function stepsInContainer(frame: Frame, words: readonly Word[], contained: Contained): Step[] | undefined {
  if ('unclear' in contained) {
    unclear(frame, contained.unclear, words);
    return undefined;
  }
  const stdin = contained.takesStdin ? frame.stdin : ({ kind: 'none' } as const);
  const inner = deeper(frame, { steps: [], elevation: [], stdin, pty: frame.pty || contained.pty, inherits: false });
  for (const command of [contained.words, contained.otherwise ?? []]) runCommand(inner, command, 'programs');
  return inner.steps;
}

/** The options with which a program starts its command in a different folder. */
const FOLDER_OPTIONS = new Map([
  ['env', /^(?:-\w*C|--chdir)/],
  ['sudo', /^(?:-\w*D|--chdir)/],
  ['find', /^-(?:exec|ok)dir$/],
  ...['docker', 'docker-compose', 'podman'].map((name) => [name, /^(?:-\w*w|--workdir)/] as const),
]);

export function changesFolder(name: string, args: readonly Word[]): boolean {
  const option = FOLDER_OPTIONS.get(name);
  return option ? args.some((word) => option.test(literalStart(word))) : /^(?:cd|pushd|popd)$/.test(name);
}

/** Lists a command, and everything that it is known to start. */
export function runCommand(frame: Frame, words: readonly Word[], lookup: Lookup): void {
  const { outline, facts } = frame.reading;
  outline?.open({
    kind: 'call',
    words,
    elevation: frame.elevation,
    env: environmentOf(frame),
    stdin: frame.stdin,
    dialect: frame.dialect,
    lookup: lookup === 'builtins' && facts.has(`function: ${valueOf(words[0]) ?? ''}`) ? 'function' : lookup,
  });
  dispatch(frame, words, lookup);
  outline?.close();
}

function dispatch(frame: Frame, words: readonly Word[], lookup: Lookup): void {
  const [first, ...args] = words;
  if (!first) return;
  const program = programOf(first);
  if (program === undefined) {
    const why = 'the name of the program is not known';
    emit(frame, { kind: 'unreadable', why, text: showWords(words), pipeline: frame.pipeline, program: first });
    // The unknown command could be a builtin that assigns variables.
    if (lookup === 'builtins') frame.names.forgetAll(frame);
    return;
  }
  const all = first.kind === 'known' ? words : [known(program), ...args];
  if (changesFolder(baseName(program), args)) frame.reading.facts.mark('changes folder');
  if (isSudoOrDoas(program)) {
    elevate(frame, program, all);
    return;
  }
  const name = baseName(program);
  const isSystem = isSystemProgram(program);
  if (SHELLS.has(name) || OTHER_SHELLS.has(name)) {
    const onlyRuns = readShell(frame, (first !== USER_SHELL && SHELLS.get(name)) || 'unknown', all);
    emitCommand(frame, all, onlyRuns && isSystem && SHELLS.has(name));
    return;
  }
  if (OPAQUE_LAUNCHERS.has(name)) unreadable(frame, `${name} runs shell text that cannot be seen`, showWords(all));
  const inShell = (lookup === 'builtins' && name === program) || (isSystem && ALSO_PROGRAMS.has(name));
  const started = launchOf(name, args, frame.pty, frame.stdin);
  if (started) {
    emitCommand(
      frame,
      started.args ? [known(program), ...started.args] : all,
      isSystem && started.transparent === true,
    );
    launch(frame, all, started, inShell && (name === 'command' || name === 'builtin') ? 'builtins' : 'programs');
    return;
  }
  const contained = containedBy(name, args);
  const inner = contained && stepsInContainer(frame, all, contained);
  emitCommand(frame, all, inShell && runBuiltin(frame, name, args), inner);
}
