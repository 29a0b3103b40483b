import { Refusal } from '../../model/reasons.ts';
import type { Option } from '../../shell/getopt.ts';
import { dropStart, isSingle, known, literalStart, textOf, valueOf, wordOf, type Word } from '../../shell/word.ts';
import { hasOption, readArguments, requireKnown, valuesOf } from './arguments.ts';
import { carriedInvocations, type InvocationTarget } from './build-invocation.ts';
import { readUri, type Destination } from './destination.ts';
import { isSet } from './environment.ts';
import type { Call, CallReading, OptionPolicy, Remote } from './invocation.ts';
import { readOperand, type Operand } from './operand.ts';
import * as table from './rsync-table.ts';
import { isInert, readPaths, transferOf, writtenPaths } from './transfer.ts';
import { readSshCommand } from './ssh-command.ts';

interface File extends Operand {
  /** `host::module` or `rsync://`, which use ssh only with -e. */
  readonly daemon?: boolean;
}

/** rsync reads option aliases from $HOME/.popt. The two POSIX variables end its options at the first operand. */
const CHANGE_OPTIONS = ['HOME', 'POSIXLY_CORRECT', 'POSIX_ME_HARDER'];

/** Treats an unquoted `--exclude=*.log` as one word, since every word that it expands to is the same option. */
function quoteFilterGlob(word: Word): Word {
  if (word.kind === 'known' || !/^--(?:exclude|include)=/.test(literalStart(word))) return word;
  return wordOf(
    word.pieces.map((piece) => (typeof piece === 'string' ? piece : { ...piece, fill: 'value' })),
    word.splits,
  );
}

/** rsync splits -e itself: blanks separate, both quotes group, and a doubled quote is a literal one. */
function splitShell(source: string, text: string): Word[] {
  const words: Word[] = [];
  let word: string | undefined;
  let quote = '';
  for (let at = 0; at < text.length; at++) {
    const character = text.charAt(at);
    if (quote === '' && character === ' ') {
      if (word !== undefined) words.push(known(word));
      word = undefined;
      continue;
    }
    word ??= '';
    if (quote === '' && (character === '"' || character === "'")) quote = character;
    else if (character !== quote) word += character;
    else if (text.charAt(at + 1) === quote) word += text.charAt(++at);
    else quote = '';
  }
  if (quote !== '') throw new Refusal('ssh-syntax', `${source} has an unclosed quote`);
  return word === undefined ? words : [...words, known(word)];
}

/** Returns every remote shell that the command names, starting with the effective one. */
function shellsOf(args: readonly Word[], options: readonly Option[], env: Call['env']): [string, string][] {
  const whole = new Set(args);
  const given = options.flatMap(({ name, value }): [string, string][] => {
    if (!value || (name !== '-e' && name !== '--rsh')) return [];
    const text = requireKnown(value, 'any program in place of ssh');
    // popt drops the = of -e=X.
    return [[`rsync ${name}`, name === '-e' && !whole.has(value) ? text.replace(/^=/, '') : text]];
  });
  const variable = given.length === 0 && isSet(env, 'RSYNC_RSH') ? env.get('RSYNC_RSH') : undefined;
  return variable ? [['RSYNC_RSH', requireKnown(variable, 'any program in place of ssh')]] : given.reverse();
}

function readFiles(operands: readonly Word[]): File[] {
  let previous: Destination | undefined;
  return operands.map((word): File => {
    const start = literalStart(word);
    const url = /^rsync:\/\/([^/]*)(\/)?/i.exec(start);
    if (url) {
      if (!url[2] || (word.kind === 'unknown' && word.splits)) requireKnown(word, 'any host');
      // The port is the daemon's, and does not reach ssh.
      previous = { ...readUri(url[1] ?? '').destination, port: undefined };
      return { destination: previous, path: word, daemon: true };
    }
    // `host:a :b` names two files on one host.
    const again = previous && start.startsWith(':') && !(word.kind === 'unknown' && word.splits);
    const { destination, path } = again ? { destination: previous, path: dropStart(word, 1) } : readOperand(word);
    previous = destination ?? previous;
    return { destination, path, daemon: destination && literalStart(path).startsWith(':') };
  });
}

function transferFor(options: readonly Option[], sources: readonly Word[], target: Word | undefined): Remote {
  const has = (names: readonly string[]): boolean => hasOption(options, ...names);
  if (has(table.HIDES_PATHS) || (target && has(table.HIDES_WRITES))) return { kind: 'transfer' };
  const paths = target ? writtenPaths(sources, target) : readPaths(sources);
  const access = target ? 'write' : 'read';
  const deletes = has(target ? table.DELETES_AT_TARGET : table.DELETES_AT_SOURCE);
  return transferOf(paths, deletes ? [access, 'delete'] : [access], has(table.RECURSIVE));
}

/** Escapes an argument for the remote shell as rsync does, which leaves wildcards for that shell to expand. */
function escaped(word: Word): Word {
  if (word.kind === 'unknown') return word;
  return known(word.value.replace(/[^\w@%+=:,./~*?[\]\P{ASCII}-]/gu, '\\$&') || '.');
}

/** Returns the remote shell's command, if the caller can influence its text. rsync's own flags are left out. */
function commandFor(options: readonly Option[], env: Call['env'], paths: readonly Word[], sender: boolean): Remote[] {
  const program = valuesOf(options, '--rsync-path').at(-1);
  const unescaped =
    hasOption(options, '--old-args') || (isSet(env, 'RSYNC_OLD_ARGS') && valueOf(env.get('RSYNC_OLD_ARGS')) !== '0');
  if (!program && !unescaped) return [];
  const loose = options.find(({ name, value }) => value && !isInert(value) && !table.VALUE_NOT_SENT.includes(name));
  if (loose) {
    throw new Refusal(
      'carrier-denied',
      `with --rsync-path or --old-args, the far shell could run the value of ${loose.name}`,
    );
  }
  if (!program && paths.every(isInert)) return [];
  // rsync puts no `--` after the host.
  if (program && requireKnown(program, 'an option of ssh, or any command').startsWith('-')) {
    throw new Refusal('carrier-denied', `ssh would read --rsync-path=${textOf(program)} as its own option`);
  }
  const server = (sender ? ['--server', '--sender', '.'] : ['--server', '.']).map(known);
  return [
    { kind: 'command', words: [program ?? known('rsync'), ...server, ...(unescaped ? paths : paths.map(escaped))] },
  ];
}

/**
 * rsync makes one connection, and rejects operands that name a second host. Such hosts are still listed, so that they
 * are judged.
 */
function targetsOf(files: readonly File[], options: readonly Option[], env: Call['env']): InvocationTarget[] {
  const target = files.length > 1 ? files.at(-1) : undefined;
  const sources = target ? files.slice(0, -1) : files;
  const fetched = sources.filter(({ destination }) => destination);
  const [first, ...others] = fetched.concat(target?.destination ? [target] : []);
  if (!first?.destination) return [];
  const sender = fetched.length > 0;
  const paths = (sender ? fetched : [first]).map(({ path }) => path);
  const command = commandFor(options, env, paths, sender);
  // A glob in last place can vanish or multiply, which changes what is source and what is target.
  const hidden = first.daemon === true || files.slice(-1).some(({ path }) => !isSingle(path));
  const transfer: Remote =
    hidden || (command.length > 0 && !paths.every(isInert))
      ? { kind: 'transfer' }
      : transferFor(options, sender ? paths : sources.map(({ path }) => path), sender ? undefined : first.path);
  const rest = others.flatMap(({ destination }) => (destination ? [{ destination, remotes: [] }] : []));
  return [{ destination: first.destination, remotes: [transfer, ...command] }, ...rest];
}

export function readRsync(given: readonly Word[], env: Call['env'], policy: OptionPolicy): CallReading {
  const args = given.map(quoteFilterGlob);
  const { options, operands } = readArguments('rsync', args, table.RSYNC_SPEC);
  // The far end of a copy connects to nothing, and its -e holds capabilities.
  const files = valueOf(args[0]) === '--server' ? [] : readFiles(operands);
  const remote = files.filter(({ destination }) => destination);
  if (remote.length === 0) return { invocations: [], refusals: [] };

  const variable = CHANGE_OPTIONS.find((name) => env.has(name));
  if (variable) throw new Refusal('carrier-denied', `${variable} changes how rsync reads its options`);
  if (remote.every(({ daemon }) => daemon) && !hasOption(options, '-e', '--rsh')) {
    if (isSet(env, 'RSYNC_CONNECT_PROG')) {
      throw new Refusal('carrier-denied', "RSYNC_CONNECT_PROG runs a program of the caller's choosing");
    }
    return { invocations: [], refusals: [] };
  }
  const transports = shellsOf(args, options, env).map(([source, text]) =>
    readSshCommand(source, splitShell(source, text), policy),
  );
  const placed = { before: transports[0]?.options ?? [], after: [] };
  return {
    invocations: carriedInvocations(placed, targetsOf(files, options, env)),
    refusals: transports.flatMap((transport) => transport.refusals),
  };
}
