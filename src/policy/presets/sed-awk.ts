import type { Option } from '../../shell/getopt.ts';
import { isSingle, literalStart, piecesOf, textOf, type Word } from '../../shell/word.ts';
import { GAWK_SOCKETS, mayStartWith } from '../dev-tcp.ts';
import { unprovenAwkPart } from '../../shell/awk.ts';
import { unknownWord, type Mismatch } from './mismatch.ts';
import { unprovenSedPart } from '../../shell/sed.ts';

interface Language {
  readonly unprovenPart: (script: string) => string | undefined;
  /** The text that replaces an unknown number when the script is checked. */
  readonly number: string;
  readonly hint: string;
}

const SED: Language = {
  unprovenPart: unprovenSedPart,
  number: '1',
  hint: 'keep to addresses, p, d, q and s without its flags w and e',
};

const AWK: Language = {
  unprovenPart: unprovenAwkPart,
  // A sign ends the name before it: `print$n > "f"` compares if n is 1, and writes if it is -1.
  number: '-1',
  hint: 'leave out system, getline, | and > after print; put a comparison in parentheses, and / outside brackets',
};

function scriptMismatch(script: Word | undefined, { unprovenPart, number, hint }: Language): Mismatch | undefined {
  if (!script) return { why: 'it has no script' };
  const pieces = piecesOf(script);
  if (!isSingle(script) || pieces.some((piece) => typeof piece !== 'string' && piece.fill !== 'number')) {
    return { why: `the script ${textOf(script)} is not known`, try: `write it out in single quotes` };
  }
  const rest = unprovenPart(pieces.map((piece) => (typeof piece === 'string' ? piece : number)).join(''));
  if (rest === undefined) return undefined;
  return { why: `its script may do more than print, at ${JSON.stringify(rest.slice(0, 40))}`, try: hint };
}

export function sedMismatch(
  options: readonly Option[],
  operands: readonly Word[],
  args: readonly Word[],
): Mismatch | undefined {
  const given = options.flatMap(({ value }) => value ?? []);
  for (const script of given.length > 0 ? given : [operands[0]]) {
    const mismatch = scriptMismatch(script, SED);
    if (mismatch) return mismatch;
  }
  // BSD's sed reads no option after an operand, so to it that operand is the script.
  const early = args.slice(0, operands[0] ? args.indexOf(operands[0]) : undefined);
  if (given.length > 0 && !early.some((word) => /^-(?:\w*e|-expression)/.test(literalStart(word)))) {
    return { why: 'seds differ on whether -e may follow a file', try: 'put the options first' };
  }
  return undefined;
}

export function awkMismatch([program, ...files]: readonly Word[]): Mismatch | undefined {
  const socket = files.find((file) => mayStartWith(file, GAWK_SOCKETS));
  if (socket) return socket.kind === 'known' ? { why: `${socket.value} is a socket` } : unknownWord(socket);
  return scriptMismatch(program, AWK);
}
