/* Follows an outline in order, and keeps track of the folder, stdin and stdout. */
import { programOf } from '../../shell/dispatch.ts';
import type { Part } from '../../shell/outline.ts';
import { baseName, isSystemProgram, textOf } from '../../shell/word.ts';
import { branchAfter } from './ledger.ts';
import { isStream, reached, UNKNOWN_FOLDER } from './places.ts';
import { followInterpreter, followOther, followProgram } from './programs.ts';
import { redirect, type Opened } from './redirections.ts';
import { addScript, addStdinScript, drain, ifCertain, inSubshell, print, UNKNOWN_INPUT } from './scene.ts';
import { UNKNOWN_OUTPUT, writeOf, type Scene, type Stream } from './scene.ts';
import { changesFolder, exits, mayJump, mayLeaveLoop, mayTakeInput, nameOf, starts, type PartOf } from './shapes.ts';
import { followBuiltin, launchedBy } from './shell-state.ts';

const ON_OTHER_HOST = { why: 'The step runs on a further host.' };
const CUT_SHORT = { kind: 'unknown', why: 'The write stops if a later command of the pipeline ends first.' } as const;
const REPEATS = { why: 'The step is in a loop, a function or the like, and may run any number of times.' };

/** Follows parts that may or may not run. */
function branch(scene: Scene, parts: readonly Part[]): void {
  const { shell, ledger } = scene;
  const { folder, branch: outer } = shell;
  shell.branch = { mayBeSkipped: true, after: outer };
  walkAll(scene, parts);
  if (shell.folder !== folder) shell.folder = UNKNOWN_FOLDER;
  shell.branch = mayJump(parts) ? branchAfter(outer) : outer;
  ledger.surprises++;
}

function loop(scene: Scene, parts: readonly Part[]): void {
  const { shell, ledger } = scene;
  const [{ folder }, first] = [shell, ledger.entries.length];
  if (changesFolder(parts)) shell.folder = UNKNOWN_FOLDER;
  walkAll({ ...scene, repeats: REPEATS }, parts);
  if (shell.folder !== folder) shell.folder = UNKNOWN_FOLDER;
  ledger.overlap(first);
  ledger.surprises++;
}

/** Follows parts that may run while the rest of the text goes on. */
function detached(scene: Scene, parts: readonly Part[]): void {
  const first = scene.ledger.entries.length;
  walkAll(
    { ...inSubshell(scene, { branch: branchAfter(scene.shell.branch) }), stdin: { content: UNKNOWN_INPUT } },
    parts,
  );
  scene.ledger.overlap(first, Infinity);
  scene.ledger.surprises++;
}

/** Follows the body of a function or a trap. */
function later(scene: Scene, parts: readonly Part[]): void {
  const folder = scene.moves ? UNKNOWN_FOLDER : scene.shell.folder;
  detached({ ...inSubshell(scene, { folder, branch: { mayBeSkipped: true } }), repeats: REPEATS }, parts);
  scene.shell.mayMove ||= changesFolder(parts);
}

/** Follows `a && b || c`. */
function chain(scene: Scene, { parts, operators }: PartOf<'statement'>): void {
  const { shell, ledger } = scene;
  const [{ folder: before, branch: outer }, { surprises }] = [shell, ledger];
  // `shell.folder` holds while all goes well, and `anyway` whatever has failed.
  let anyway = before;
  for (const [at, part] of parts.entries()) {
    const entered = shell.folder;
    if (operators[at - 1] === '||') {
      shell.folder = at === 1 && anyway !== before ? UNKNOWN_FOLDER : anyway;
      shell.branch = outer;
      branch(scene, [part]);
      shell.branch = branchAfter(outer);
      anyway = exits(part) ? entered : changesFolder([part]) ? UNKNOWN_FOLDER : anyway;
      shell.folder = anyway;
      continue;
    }
    if (at > 0 && shell.branch === outer && ledger.surprises !== surprises) shell.branch = branchAfter(outer);
    walk(scene, part);
    if (shell.folder === entered) continue;
    anyway = at === 0 ? shell.folder : UNKNOWN_FOLDER;
    if (part.kind === 'command' && part.type === 'Command') shell.folder = reached(shell.folder);
  }
  if (parts.length > 1 || !shell.stopsOnError) shell.folder = anyway;
  if (parts.length > 1) shell.branch = mayJump(parts) ? branchAfter(outer) : outer;
}

function pipeline(scene: Scene, { parts, operators, isNegated }: PartOf<'pipeline'>): void {
  const { shell, ledger } = scene;
  const [{ folder }, first] = [shell, ledger.entries.length];
  for (const part of parts) if (part.kind !== 'command') walk(scene, part);
  const stages = parts.filter(({ kind }) => kind === 'command');
  let [{ stdin }, cutUntil] = [scene, first];
  for (const [at, stage] of stages.entries()) {
    const pipe: Stream = { content: operators[at] === '|&' ? UNKNOWN_OUTPUT : [] };
    const [{ surprises }, isLast] = [ledger, at === stages.length - 1];
    const own = stages.length > 1 ? inSubshell(scene) : scene;
    const [{ content }, earlier] = [stdin, ledger.entries.length];
    walk({ ...own, stdin, stdout: isLast ? scene.stdout : pipe }, stage);
    if (ledger.surprises !== surprises) print(pipe, UNKNOWN_OUTPUT);
    const readsAll = stdin.content !== content && ledger.surprises === surprises;
    if (!readsAll && ('why' in content || content.length > 0)) cutUntil = earlier;
    // With lastpipe, and in zsh, the last stage runs in the shell itself.
    if (isLast && (isNegated || own !== scene) && own.shell.folder !== folder) shell.folder = UNKNOWN_FOLDER;
    stdin = pipe;
  }
  for (const entry of ledger.entries.slice(first, cutUntil))
    if (entry.edit && entry.edit.kind !== 'unknown') entry.edit = CUT_SHORT;
  if (stages.length > 1) ledger.overlap(first);
  if (isNegated) ledger.surprises++;
}

/** A file's content is known only if every step that ran while it was open printed something known. */
function command(outer: Scene, { type, parts }: PartOf<'command'>): void {
  const { ledger } = outer;
  const opened: Opened[] = [];
  let [scene, { surprises }] = [outer, ledger];
  for (const part of parts) {
    if (part.kind === 'redirection') scene = redirect(scene, part, opened);
    // Shells differ on whether a substitution in an assignment gets the redirected stdin.
    if (part.kind === 'substitution' && mayTakeInput(part.parts)) drain(outer.stdin);
    walk(scene, part);
    if (part.kind === 'redirection' || part.kind === 'substitution') ({ surprises } = ledger);
  }
  const staysOpen = parts.some((part) => nameOf(part) === 'exec' && !starts(part));
  if (staysOpen && scene.stdin !== outer.stdin) outer.stdin.content = UNKNOWN_INPUT;
  for (const { entry, stream, appends } of opened) {
    if (ledger.surprises !== surprises) print(stream, UNKNOWN_OUTPUT);
    entry.edit = ifCertain(scene, writeOf(stream.content, appends));
    entry.openUntil = staysOpen ? Infinity : ledger.entries.length;
  }
  // An assignment or a test may fail.
  const isCall = type === 'Command' && (opened.length > 0 || parts.some(({ kind }) => kind === 'call'));
  if (!isCall && !/^(?:BraceGroup|Subshell|Redirected|For)$/.test(type)) ledger.surprises++;
}

function call(scene: Scene, part: PartOf<'call'>): void {
  const { words, lookup, parts } = part;
  const [first] = words;
  if (!first) return;
  const program = programOf(first);
  const name = program !== undefined && isSystemProgram(program) && lookup !== 'function' ? baseName(program) : '';
  const isLocal = program?.startsWith('/usr/local/') === true;
  if (isLocal || (name === '' && textOf(first).includes('/'))) addScript(scene, first);
  // A name that is not known could be cd.
  if (program === undefined && lookup === 'builtins' && !textOf(first).includes('/'))
    scene.shell.folder = UNKNOWN_FOLDER;
  followInterpreter(scene, part, baseName(program ?? ''));
  const inner = starts(part) ? launchedBy(scene, name, part) : undefined;
  if (inner || !starts(part)) walkAll(inner ?? scene, parts);
  else if (name === 'trap') later(scene, parts);
  else detached({ ...inSubshell(scene, { folder: UNKNOWN_FOLDER }), repeats: REPEATS }, parts);
  const sent = scene.sentBy(part);
  if (sent.length > 0) detached({ ...scene, elsewhere: ON_OTHER_HOST }, sent);
  if (lookup !== 'programs') followBuiltin(scene, part);
  if (!inner) followProgram(scene, part, isLocal ? '' : name);
  // A container, or a shell that runs a file, does more than the parts say.
  else if (inner.elsewhere !== scene.elsewhere || !parts.some(({ kind }) => /^(?:call|shell|statement)$/.test(kind)))
    followOther(scene, part, name);
}

function walk(scene: Scene, part: Part): void {
  const { shell } = scene;
  switch (part.kind) {
    case 'shell': {
      const hasOwnHome = shell.hasOwnHome && part.inherits;
      walkAll(inSubshell(scene, { hasOwnHome, stopsOnError: false, text: { ...shell.text } }), part.parts);
      return;
    }
    case 'statement':
      if (part.background) {
        drain(scene.stdin);
        detached(scene, [{ ...part, background: false }]);
      } else chain(scene, part);
      return;
    case 'pipeline':
      pipeline(scene, part);
      return;
    case 'command':
      if (part.type === 'Function' || part.type === 'Coproc') later(scene, part.parts);
      else if (/^(?:While|ArithmeticFor|Select)$/.test(part.type)) loop(scene, part.parts);
      else command(part.type === 'Subshell' ? inSubshell(scene) : scene, part);
      return;
    case 'for':
      if (part.isListed && !mayLeaveLoop(part.parts)) walkAll(scene, part.parts);
      else loop(scene, part.parts);
      return;
    case 'branch':
      branch(scene, part.parts);
      return;
    case 'substitution':
      if (mayTakeInput(part.parts)) drain(scene.stdin);
      detached({ ...scene, stdout: undefined }, part.parts);
      return;
    case 'call':
      call(scene, part);
      return;
    case 'script':
      if (!part.file || isStream(part.file)) addStdinScript(scene);
      else addScript(scene, part.file);
      return;
    case 'doubt':
      shell.text.doubt = { why: `The text is not fully understood: ${part.why}.` };
      shell.folder = UNKNOWN_FOLDER;
      scene.ledger.surprises++;
      return;
    case 'redirection':
  }
}

export function walkAll(scene: Scene, parts: readonly Part[]): void {
  for (const part of parts) walk(scene, part);
}
