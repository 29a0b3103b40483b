import { Refusal } from '../../model/reasons.ts';
import type { OptionSpec } from '../../shell/getopt.ts';
import {
  isSingle,
  known,
  literalStart,
  piecesOf,
  textOf,
  unknown,
  valueOf,
  wordOf,
  type Word,
} from '../../shell/word.ts';
import { hasOption, unknownWord } from './arguments.ts';
import { carriedInvocations, type InvocationTarget } from './build-invocation.ts';
import { readCopyArguments, readCopyOperand } from './copy-options.ts';
import type { Destination } from './destination.ts';
import type { CallReading, OptionPolicy, Remote } from './invocation.ts';
import type { Operand } from './operand.ts';
import { isInert, readPaths, transferOf, writtenPaths } from './transfer.ts';

const SPEC: OptionSpec = { short: '12346ABCTdfOpqRrstvD:F:J:P:S:c:i:l:o:X:' };

/** Each onward copy repeats the target, so an unbounded number of copies would take quadratic space. */
const MAX_ONWARD = 64;

function readFile(word: Word): Operand {
  const leadingColon = literalStart(word).startsWith(':') && !(word.kind === 'unknown' && word.splits);
  return leadingColon ? { path: word } : readCopyOperand('scp', word);
}

/** With -R the source's shell runs a second scp, which connects to the target. */
function onwardCopy(source: Word, { host, user, port }: Destination, path: Word): Remote {
  const address = `${user === undefined ? '' : `${user}@`}${host.includes(':') ? `[${host}]` : host}:`;
  const ports = port === undefined ? [] : [known('-P'), known(String(port))];
  const from = valueOf(source) === '' ? known('.') : source;
  return { kind: 'command', words: [known('scp'), ...ports, from, wordOf([address, ...piecesOf(path)])] };
}

export function readScp(args: readonly Word[], policy: OptionPolicy): CallReading {
  const { options, operands, placed, refusals } = readCopyArguments('scp', args, SPEC, policy);
  // -t and -f are the far end of a copy, which connects to nothing.
  if (hasOption(options, '-t', '-f')) return { invocations: [], refusals };
  const sources = operands.map(readFile);
  const target = sources.pop();
  if (!target) return { invocations: [], refusals };

  const recursive = hasOption(options, '-r');
  const legacy = hasOption(options, '-O');
  const onward = options.findLast(({ name }) => name === '-R' || name === '-3')?.name === '-R';
  // A glob in last place can vanish or multiply, which changes what is source and what is target.
  const certain = isSingle(target.path);
  if (onward && !certain) throw unknownWord(textOf(target.path), 'any number of files, which changes the target of -R');
  if (onward && target.destination && sources.filter(({ destination }) => destination).length > MAX_ONWARD) {
    throw new Refusal('limit-exceeded', `scp -R may name ${MAX_ONWARD} remote sources at most`);
  }
  if (onward && hasOption(options, '-P')) {
    throw new Refusal('carrier-denied', 'scp -R ignores -P when it connects to the source', { try: 'use -o Port' });
  }
  const copy = (mode: '-f' | '-t', path: Word, paths: Word[] | undefined): Remote[] =>
    legacy && !isInert(path)
      ? [{ kind: 'transfer' }, { kind: 'command', words: [known('scp'), known(mode), path] }]
      : [transferOf(certain ? paths : undefined, [mode === '-f' ? 'read' : 'write'], recursive)];

  const targets: InvocationTarget[] = [];
  const sent: Word[] = [];
  for (const { destination, path } of sources) {
    if (destination && onward && target.destination) {
      const read = transferOf(isInert(path) ? readPaths([path]) : undefined, ['read'], recursive);
      targets.push({ destination, remotes: [read, onwardCopy(path, target.destination, target.path)] });
      continue;
    }
    if (destination) targets.push({ destination, remotes: copy('-f', path, readPaths([path])) });
    sent.push(destination ? (readPaths([path])?.[0] ?? unknown(textOf(path))) : path);
  }
  if (target.destination && (sent.length > 0 || sources.length === 0)) {
    targets.push({
      destination: target.destination,
      remotes: copy('-t', target.path, writtenPaths(sent, target.path)),
    });
  }
  return { invocations: carriedInvocations(placed, targets), refusals };
}
