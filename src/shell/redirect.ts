import type { HereDoc, Redirect, Redirection } from 'unbash';
import { assign } from './assign.ts';
import { checkContinuedNames, expandValue, expandWord, partsAtoms } from './expand.ts';
import { singleWord, withSplicedHoles } from './fields.ts';
import { bashOnly, changed, emit, malformed, shellsDiffer, sourceOf, unseenCode, type Frame } from './frame.ts';
import { isName } from './names.ts';
import { prove } from './proof.ts';
import { hasPlaceholder, maySpell, piecesIn, withoutPlaceholders } from './splice.ts';
import type { Input } from './step.ts';
import { piecesOf, textOf, unknown, valueOf, wordOf, type Word } from './word.ts';

function hereDocument(frame: Frame, node: HereDoc): Word {
  const { delimiter, closing, body } = node;
  const opening = sourceOf(frame, node);
  if (!delimiter || !closing) throw malformed('a here-document has no closing line', opening);
  // The shells end the here-document in different places if its last line is `EOF)`, or if its delimiter is unusual.
  const endsLine = /^\n?$/.test(frame.source.charAt(closing.end));
  if (!endsLine || /[$`\n]/.test(delimiter.text)) shellsDiffer(frame, opening);
  frame.pipeline.push(body.text);
  const strip = (text: string): string => (node.operator === '<<-' ? text.replace(/^\t+|(?<=\n)\t+/g, '') : text);
  if (hasPlaceholder(delimiter.text + body.text)) {
    const lines = [body.text, body.text.replaceAll('\\\n', '')].flatMap((text) => strip(text).split('\n'));
    if (hasPlaceholder(delimiter.text) || lines.some((line) => maySpell(line, delimiter.value)))
      unseenCode(frame, 'a spliced value could end the here-document', opening);
  }
  if (delimiter.quoted) return wordOf(piecesIn(strip(body.text)));

  // Only bash joins continued lines before it looks for the closing one.
  if (frame.source.slice(body.end, closing.end).includes('\\\n')) shellsDiffer(frame, opening);
  if (body.text.includes('\\\n')) {
    const lines = [body.text, body.text.replaceAll('\\\n', '')].flatMap((text) => strip(text).split('\n'));
    if (lines.includes(delimiter.value) || body.text.endsWith('\\\n')) shellsDiffer(frame, opening);
  }
  const literal = { type: 'Literal', pos: 0, end: 0, text: body.text, value: body.text } as const;
  const parts = body.parts ?? [literal];
  // The body ends in a newline, so an expansion that comes last is unclosed. dash looks for its end past the closing
  // line.
  if (parts.at(-1)?.type !== 'Literal') shellsDiffer(frame, opening);
  checkContinuedNames(frame, parts);
  // `<<-` strips tabs before anything is expanded, so the tabs in a variable's value stay.
  const atoms = parts.flatMap((part, index) => {
    if (part.type !== 'Literal') return partsAtoms(frame, [part], 'heredoc');
    const text = index === 0 ? part.text : `.${part.text}`;
    const value = strip(text.replace(/\\([$`\\])|\\\n/g, '$1')).slice(index === 0 ? 0 : 1);
    return partsAtoms(frame, [{ ...part, value }], 'heredoc');
  });
  return singleWord(atoms.flatMap(withSplicedHoles), { home: 'value', where: 'elsewhere' });
}

function openFile(frame: Frame, operator: Redirect['operator'], path: Word): void {
  const { elevation } = frame;
  if (operator.startsWith('<')) emit(frame, { kind: 'redirect', access: 'read', path, elevation });
  if (operator.includes('>')) emit(frame, { kind: 'redirect', access: 'write', path, elevation });
}

function outlineRedirect({ reading, elevation }: Frame, { operator, descriptor }: Redirection, target: Word): void {
  const usual = operator.startsWith('<') ? 0 : 1;
  const number = descriptor ? (descriptor.type === 'FileDescriptor' ? descriptor.value : -1) : usual;
  reading.outline?.add({ kind: 'redirection', operator, descriptor: number, target, elevation });
}

/** Reads a redirection to a file or descriptor. Returns the input that the descriptor has afterwards. */
function redirectFile(frame: Frame, node: Redirect): Input {
  const { operator, target } = node;
  if (!target) throw malformed('a redirection has no target', sourceOf(frame, node));
  // The shells end the word at the dash, and take the rest for an argument.
  if (operator.endsWith('&') && /^(?:\\\n)*-./s.test(target.text))
    throw malformed('text follows a closed descriptor', sourceOf(frame, node));
  const paths = expandWord(frame, target);
  outlineRedirect(frame, node, (paths.length === 1 ? paths[0] : undefined) ?? unknown(target.text));
  if (target.parts?.length === 1 && target.parts[0]?.type === 'ProcessSubstitution') return { kind: 'hidden' };
  const only = paths.length === 1 ? valueOf(paths[0]) : undefined;
  if (operator === '<&' || operator === '>&') {
    // When bash runs as sh, it does not split the word.
    if (only !== undefined && valueOf(expandValue(frame, target, 'elsewhere')) !== only) {
      unseenCode(frame, 'bash expands this word twice', sourceOf(frame, node));
    }
    // The dash in `1-` moves a descriptor only if it is unquoted. A closed descriptor is reused by the next pipe or
    // file.
    if (/^(?:\d+|-)$/.test(only ?? '') || /^\d+-$/.test(target.text)) return { kind: 'hidden' };
    // bash takes any other word for a file, and expands it a second time.
    if (!/^[\w/.-]+$/.test(only ?? '')) unseenCode(frame, 'bash expands this word twice', sourceOf(frame, node));
  }
  // dash does not split the target, and nor does bash when it runs as sh.
  const split = paths.length !== 1 || target.parts?.some((part) => /^(?:Simple|Parameter)Expansion$/.test(part.type));
  if (split && !/[`(]/.test(target.text)) paths.push(expandValue(frame, target, 'elsewhere'));
  for (const path of new Map(paths.map((word) => [`${word.kind} ${textOf(word)}`, word])).values()) {
    openFile(frame, operator, path);
  }
  return only === '/dev/null' ? { kind: 'none' } : { kind: 'hidden', paths };
}

function readRedirect(frame: Frame, node: Redirection): Input {
  if (node.type === 'HereDoc') return { kind: 'text', text: hereDocument(frame, node) };
  const target = node.target?.text ?? '';
  if (hasPlaceholder(target) && /^(?:\\\n)*$/.test(withoutPlaceholders(target, () => '')))
    unseenCode(frame, 'if the spliced value is empty, the redirection takes the next word', sourceOf(frame, node));
  if (node.type === 'Redirect') return redirectFile(frame, node);
  if (!node.target) throw malformed('a here-string has no text', sourceOf(frame, node));
  // dash has no here-strings.
  const text = expandValue(frame, node.target, 'assignment');
  return { kind: 'text', text: wordOf([...piecesOf(text), '\n']) };
}

/** Reads redirections from left to right. Returns the stdin that they give the command, if they give one. */
export function readRedirects(frame: Frame, nodes: readonly Redirection[]): Input | undefined {
  let stdin: Input | undefined;
  for (const node of nodes) {
    const { descriptor } = node;
    // The shells join the lines first, so the number at the end of one is the descriptor of the next.
    const before = frame.source.slice(
      Math.max(0, node.pos - 64),
      node.pos + (descriptor ? descriptor.end - node.pos : 0),
    );
    if (/[\d}](?:\\\n)+\d*$|\{\w*(?:\\\n\w*)+\}$|(?:\\\n){30}$/.test(before)) {
      throw malformed('a line continuation splits a redirection', sourceOf(frame, node));
    }
    // To bash, a number that does not fit an int is an argument.
    if (descriptor?.type === 'FileDescriptor' && descriptor.value > 2 ** 31 - 1) {
      throw malformed('the descriptor is too large', sourceOf(frame, node));
    }
    // To dash, {fd} and 10 are arguments.
    if (descriptor && descriptor.end - descriptor.pos > 1) {
      bashOnly(frame, 'a long descriptor', sourceOf(frame, node), 'commands');
    }
    prove(frame, node);
    if (descriptor?.type === 'FileDescriptorVariable') {
      if (isName(descriptor.name)) assign(frame, descriptor.name);
      else unseenCode(frame, 'bash evaluates the subscript', sourceOf(frame, node));
    }
    // A substitution in a later redirection already gets its stdin from the earlier redirection.
    const input = readRedirect(stdin ? changed(frame, { stdin: { kind: 'hidden' } }) : frame, node);
    if (input.kind === 'text') outlineRedirect(frame, node, input.text);
    const isStdin = descriptor
      ? descriptor.type === 'FileDescriptor' && descriptor.value === 0
      : node.operator.startsWith('<');
    // 3<&0- closes stdin.
    const moved = node.type === 'Redirect' && node.operator.endsWith('&') ? node.target?.text : undefined;
    if (isStdin) stdin = input;
    else if (/^(?!(?:[1-9]\d*)?-$).*-(?:\\\n)*$/s.test(moved ?? '')) stdin = { kind: 'hidden' };
  }
  return stdin;
}
