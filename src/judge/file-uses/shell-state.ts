/* How builtins change their shell, and where launchers start their commands. */
import { containedBy } from '../../shell/containers.ts';
import { changesFolder } from '../../shell/dispatch.ts';
import { hasOption } from '../../shell/getopt.ts';
import { LAUNCHERS, OTHER_SHELLS, SHELLS } from '../../shell/launchers.ts';
import type { Call } from '../../shell/outline.ts';
import { readShellFlags } from '../../shell/shells.ts';
import { isSudoOrDoas, readSudoArguments } from '../../shell/sudo.ts';
import { textOf, valueOf, type Word } from '../../shell/word.ts';
import { folderAfter, isStream, UNKNOWN_FOLDER } from './places.ts';
import { setBy } from './programs.ts';
import {
  addScript,
  addStdinScript,
  drain,
  inSubshell,
  print,
  UNKNOWN_OUTPUT,
  whereabouts,
  type Scene,
} from './scene.ts';
import { isJump, isMove, nameOf, type PartOf } from './shapes.ts';
import { AS_OTHER_USER, IN_OTHER_ROOT, IN_SAME_FOLDER, SETS_UP_SHELL } from './tables.ts';

const IN_CONTAINER = { why: 'The step runs in a container or under another root folder.' };
const ODD_OPTION = { why: 'A shell option or a trap changes what the steps do.' };

/** Whether the options of `set` or of a shell change what `>` or cd does, or keep commands from running. */
function hasOddOption(args: readonly Word[]): boolean {
  const { letters = '', names = [] } = readShellFlags(args.filter((word) => !/^--./.test(textOf(word)))) ?? {};
  return /[nCP]/.test(letters) || names.some((name) => /^(?:noclobber|noexec|physical)$/.test(name));
}

export function followBuiltin(scene: Scene, call: PartOf<'call'>): void {
  const { shell } = scene;
  const name = nameOf(call);
  const args = call.words.slice(1);
  const file = args[valueOf(args[0]) === '--' ? 1 : 0];
  if (isMove(call)) {
    const isFollowed = call.lookup === 'builtins' && (name === 'cd' || name === 'pushd');
    shell.folder = isFollowed ? folderAfter(call, whereabouts(scene)) : UNKNOWN_FOLDER;
  } else if (isJump(call)) {
    shell.branch = { mayBeSkipped: true, after: shell.branch };
    scene.ledger.surprises++;
  } else if (name === 'set') {
    const flags = ` ${args.map(textOf).join(' ')}`;
    shell.stopsOnError = !flags.includes(' +') && (shell.stopsOnError === true || / -[a-z]*e| errexit/.test(flags));
    if (hasOddOption(args)) shell.text.doubt = ODD_OPTION;
  } else if (name === 'trap') {
    if (args.some((word) => /^debug$/i.test(textOf(word)))) shell.text.doubt = ODD_OPTION;
  } else if ((name === 'source' || name === '.') && file && isStream(file)) addStdinScript(scene);
  else if ((name === 'source' || name === '.') && file) {
    const { notes } = addScript(scene, file);
    if (!textOf(file).includes('/')) notes.push('The shell looks for this name in PATH first.');
    if (!('why' in shell.folder))
      shell.folder = { ...shell.folder, note: 'A sourced file could change the folder first.' };
  }
}

/** The scene of what a launcher starts. Undefined if it is not known when, where and how often that runs. */
export function launchedBy(scene: Scene, name: string, call: Call): Scene | undefined {
  const args = call.words.slice(1);
  const sudo = isSudoOrDoas(name) ? readSudoArguments(name, args) : undefined;
  const options = sudo?.kind === 'read' ? sudo.options : [];
  if (IN_OTHER_ROOT.has(name) || containedBy(name, args) || hasOption(options, '-R -h'))
    return { ...inSubshell(scene), elsewhere: scene.elsewhere ?? IN_CONTAINER };
  if (hasOption(options, '-b')) return undefined;
  // sudo -S takes a password from stdin.
  if (hasOption(options, '-S')) drain(scene.stdin);
  const isShell = SHELLS.has(name) || OTHER_SHELLS.has(name);
  const logsIn = isShell && args.slice(0, 4).some((word) => /^(?:-[a-z]*[il][a-z]*|--login)$/.test(textOf(word)));
  // Start-up files may print.
  if (logsIn || AS_OTHER_USER.has(name) || hasOption(options, '-i')) print(scene.stdout, UNKNOWN_OUTPUT);
  if (AS_OTHER_USER.has(name) || hasOption(options, '-i -D') || (name === 'env' && changesFolder(name, args)))
    return inSubshell(scene, { folder: UNKNOWN_FOLDER });
  if (/^(?:builtin|command|eval)$/.test(name)) return scene;
  const doubt = isShell && (hasOddOption(args) ? ODD_OPTION : setBy(call, SETS_UP_SHELL));
  if (isShell) return inSubshell(scene, doubt ? { text: { doubt } } : {});
  return IN_SAME_FOLDER.has(name) || LAUNCHERS.get(name)?.wrapper ? inSubshell(scene) : undefined;
}
