/* What one command that starts no other does to files, to its stdin and to its stdout. */
import type { Content } from '../../model/file-use.ts';
import { mustBeInPreset } from '../../policy/presets/presets.ts';
import { hasOption, readOptions } from '../../shell/getopt.ts';
import type { Call } from '../../shell/outline.ts';
import { baseName, piecesOf, showWords, textOf, unknown } from '../../shell/word.ts';
import { valueOf, wordOf, type Word } from '../../shell/word.ts';
import { readInterpreter } from './interpreters.ts';
import { isStream, mayBeStream, placeOf, type Unknown } from './places.ts';
import { echoed, formatted } from './printed.ts';
import {
  addEdit,
  addScript,
  addStdinScript,
  COMPUTED,
  copyFiles,
  drain,
  FROM_FILE,
  print,
  UNKNOWN_OUTPUT,
} from './scene.ts';
import { whereabouts, writeOf, type Scene } from './scene.ts';
import { readSedEdit, type InPlace } from './sed-edit.ts';
import { CHOOSES_PROGRAM, HARMLESS, LEAVE_STDIN, SETS_LOCALE, TEE } from './tables.ts';

export function setBy({ env }: Call, names: RegExp): Unknown | undefined {
  const name = [...env.keys()].find((key) => names.test(key));
  return name === undefined
    ? undefined
    : { why: `The command sets ${name.slice(0, 32)}, which may change the result.` };
}

function printedBy(scene: Scene, call: Call, name: string): Content | Unknown {
  const args = call.words.slice(1).flatMap((word) => valueOf(word) ?? []);
  if (args.length < call.words.length - 1) return COMPUTED;
  const isBuiltin = call.lookup === 'builtins' && valueOf(call.words[0]) === name;
  if (name === 'true' && !isBuiltin && args.length > 0) return UNKNOWN_OUTPUT;
  const isBash = isBuiltin && (call.dialect === 'bash' || (call.dialect === 'chosen' && scene.choseBash));
  const text = name === 'echo' ? echoed(args, isBash) : name === 'printf' ? formatted(args) : '';
  return (isBuiltin ? undefined : setBy(call, CHOOSES_PROGRAM)) ?? (typeof text === 'string' ? [{ text }] : text);
}

function cat(scene: Scene, call: Call): Content | Unknown {
  const args = call.words.slice(1);
  if (args.length === 1 && valueOf(args[0]) === '/dev/null') return setBy(call, CHOOSES_PROGRAM) ?? [];
  if (args.length === 0 || (args.length === 1 && valueOf(args[0]) === '-')) {
    const { content, files = [] } = drain(scene.stdin);
    copyFiles(scene.stdout, files);
    return setBy(call, CHOOSES_PROGRAM) ?? content;
  }
  const files = args.filter((word) => !textOf(word).startsWith('-')).map((word) => placeOf(word, whereabouts(scene)));
  if (files.length < args.length || files.some(mayBeStream)) drain(scene.stdin);
  copyFiles(scene.stdout, files);
  return FROM_FILE;
}

function tee(scene: Scene, call: Call): Content | Unknown {
  const { words, elevation } = call;
  const input = drain(scene.stdin).content;
  const content = setBy(call, CHOOSES_PROGRAM) ?? input;
  const reading = readOptions(words.slice(1), TEE);
  const files = reading.kind === 'read' ? reading.operands : [unknown(showWords(words))];
  const appends = reading.kind === 'read' && hasOption(reading.options, '-a --append');
  const first = scene.ledger.entries.length;
  for (const file of files) if (!isStream(file)) addEdit(scene, file, writeOf(content, appends), elevation);
  scene.ledger.overlap(first);
  return files.some(isStream) ? UNKNOWN_OUTPUT : content;
}

function addInPlace(scene: Scene, call: Call, { files, edit, backup }: InPlace): void {
  const doubt = edit.kind === 'sed' ? (setBy(call, CHOOSES_PROGRAM) ?? setBy(call, SETS_LOCALE)) : undefined;
  for (const file of files) {
    if (backup) {
      // A star in the ending stands for the file's name.
      const name = wordOf([...piecesOf(file), ...piecesOf(backup)]);
      const copy = { kind: 'unknown', why: 'It becomes a backup of the edited file.' } as const;
      addEdit(scene, /[*/]/.test(textOf(backup)) ? unknown(textOf(name)) : name, copy, call.elevation);
    }
    addEdit(scene, file, doubt ? { kind: 'unknown', why: doubt.why } : edit, call.elevation);
  }
}

function mayReadStdin(name: string, args: readonly Word[]): boolean {
  const isVague = (word: Word): boolean =>
    piecesOf(word).some((piece) => typeof piece !== 'string' && piece.fill === 'value' && !piece.shape);
  const asks = (word: Word): boolean => isVague(word) || /^-\w*i|^--(?:int|std)|\b(?:dev|proc)\//i.test(textOf(word));
  return !LEAVE_STDIN.has(name) || args.some(asks);
}

/** For `cp f f.bak`, the start of the copy's name. */
function backupName(name: string, args: readonly Word[]): string | undefined {
  const [from, to, ...more] = args.filter((word) => !/^-[afpv]+$/.test(valueOf(word) ?? ''));
  if (name !== 'cp' || !from || !to || more.length > 0) return undefined;
  const [source, copy] = [textOf(from), textOf(to)];
  if (!copy.startsWith(source) || source.endsWith('/') || !/^[^/]+$/.test(copy.slice(source.length))) return undefined;
  // The name is known up to the first hole in it.
  return baseName(
    piecesOf(to)
      .map((piece) => (typeof piece === 'string' ? piece : '\0'))
      .join(''),
  ).split('\0')[0];
}

/** Follows a program of which nothing more is known than whether it only reads. */
export function followOther(scene: Scene, { words, stdin }: Call, name: string): void {
  const { ledger } = scene;
  ledger.surprises++;
  if (HARMLESS.has(name)) return;
  const args = words.slice(1);
  if (mayReadStdin(name, args)) drain(scene.stdin);
  if (name === '' || !mustBeInPreset('@read-only', { words, stdin, guarded: true }))
    ledger.noteChange(showWords(words.slice(0, 16)), backupName(name, args));
}

/** Lists what an interpreter runs and edits. Its folder does not matter, as with `.venv/bin/python`. */
export function followInterpreter(scene: Scene, call: Call, name: string): void {
  const { scripts = [], isGuess, runsStdin, inPlace } = readInterpreter(name, call.words) ?? {};
  for (const script of scripts) {
    const { notes } = addScript(scene, script);
    if (isGuess) notes.push('The options are not all known, so it is a guess that this file is the script.');
  }
  if (runsStdin) addStdinScript(scene);
  if (inPlace) addInPlace(scene, call, inPlace);
}

const PRINTERS = new Map([
  ...[':', 'true', 'echo', 'printf'].map((name) => [name, printedBy] as const),
  ['cat', cat],
  ['tee', tee],
]);

/** `name` is that of a builtin or of one of the system's own programs, and is empty for anything else. */
export function followProgram(scene: Scene, call: Call, name: string): void {
  const output = PRINTERS.get(name)?.(scene, call, name);
  if (output) {
    print(scene.stdout, output);
    if ('why' in output) scene.ledger.surprises++;
    return;
  }
  const inPlace = /^g?sed$/.test(baseName(valueOf(call.words[0]) ?? '')) ? readSedEdit(call.words) : undefined;
  const other = { kind: 'unknown', why: "Only the system's own sed is run before approval." } as const;
  if (inPlace) addInPlace(scene, call, name === 'sed' ? inPlace : { ...inPlace, edit: other });
  if (name !== 'sed' || inPlace?.edit.kind !== 'sed' || inPlace.files.length === 0) followOther(scene, call, name);
}
