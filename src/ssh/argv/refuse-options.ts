import { reasonInSetEnv } from '../../model/agent-reason.ts';
import { Refusal, type Reason } from '../../model/reasons.ts';
import type { Option } from '../../shell/getopt.ts';
import { isSingle, known, literalStart, piecesOf, textOf, type Word } from '../../shell/word.ts';
import { unknownWord } from './arguments.ts';
import type { OptionPolicy, SshOption } from './invocation.ts';
import { findOption, isPlainValue, whyRefused, type OptionRow } from './options.ts';

export interface CheckedOptions {
  readonly accepted: readonly SshOption[];
  /** Each refused option, with the reason as a sentence. */
  readonly refused: ReadonlyMap<Option, string>;
}

/** Each refusal repeats the command, so an unbounded number of refusals would take quadratic space. */
const MAX_REFUSALS = 8;

const PATH_KEYS = /^(?:ControlPath|IdentityFile|CertificateFile)=/i;

/**
 * Returns an option's value, in which only a tilde may be unknown. The tilde stays as written: it then matches no safe
 * value, user or port, but a policy can allow `-i ~/key`.
 */
function optionText(word: Word): string {
  if (piecesOf(word).some((piece) => typeof piece !== 'string' && piece.fill !== 'home')) {
    throw unknownWord(textOf(word), 'any value of an ssh option');
  }
  return textOf(word);
}

/**
 * Returns the path of a key or socket, with `*` for each unknown part, as in `-i "$HOME/key"`. The path must be one
 * word and have a slash, so that it cannot be `--`.
 */
function pathText({ name, value }: Option): string | undefined {
  if (value?.kind !== 'unknown' || !isSingle(value)) return undefined;
  const isPath = name === '-o' ? PATH_KEYS.test(literalStart(value)) : name === '-i' || name === '-S';
  const parts = value.pieces.map((piece) =>
    typeof piece === 'string' ? piece : piece.fill === 'home' ? piece.text : '*',
  );
  return isPath && parts.join('').includes('/') ? parts.join('') : undefined;
}

const isBlank = (character: string): boolean => character === ' ' || character === '\t';

/** Accepts only `Key=VALUE` and `Key VALUE`. ssh also takes many stranger spellings, such as `Host"name"x`. */
function splitLine(line: string): { key: string; value: string } {
  const [head, key] = /^[ \t]*([A-Za-z0-9]+)(?:[ \t]*=[ \t]*|[ \t]+|$)/.exec(line) ?? [];
  if (head === undefined || key === undefined) {
    throw new Refusal('ssh-syntax', `-o ${line} is not of the form Key=value`);
  }
  let end = line.length;
  while (end > head.length && isBlank(line.charAt(end - 1))) end--;
  return { key, value: line.slice(head.length, end) };
}

function valuesIn(row: OptionRow, text: string): string[] {
  if (row.name === 'sendenv' && !text.includes('"')) return text.split(/[ \t]+/);
  // RemoteCommand keeps its quotes, so "none" is a command.
  const quoted = row.name !== 'remotecommand' && text.length > 1 && text.startsWith('"') && text.endsWith('"');
  return [quoted ? text.slice(1, -1) : text];
}

function checkKey(line: string, policy: OptionPolicy): SshOption[] | string {
  const { key, value: text } = splitLine(line);
  const row = findOption(key);
  if (!row) return `-o ${key} is not an ssh option that hopgate knows`;
  const isReason = row.name === 'setenv' && reasonInSetEnv(text) !== undefined;
  if (isReason && !policy.deny.some(({ name }) => name === row.name)) return [{ name: row.name, value: text }];
  const values = valuesIn(row, text);
  for (const value of values) {
    const why = whyRefused(row, value, policy);
    if (why !== undefined) return why;
    // Whatever its tokens expand to, a ControlPath only names a socket.
    if (!isPlainValue(row.name === 'controlpath' ? value.replaceAll('%', '_') : value)) {
      throw new Refusal('ssh-syntax', `-o ${row.spelling} needs one word as its value, without quotes, \\, #, $ or %`);
    }
  }
  return values.map((value) => ({ name: row.name, value }));
}

function checkOption(option: Option, policy: OptionPolicy): SshOption[] | string {
  const value = option.value && (pathText(option) ?? optionText(option.value));
  // ssh looks for `--` in the previous word, so it would mistake this value for the end of the options.
  if (value === '--') throw new Refusal('ssh-syntax', `-- cannot be the value of ${option.name}`);
  if (option.name === '-o') return checkKey(value ?? '', policy);
  const row = findOption(option.name);
  if (!row) return `${option.name} is not an ssh option that hopgate knows`;
  return whyRefused(row, value, policy) ?? [value === undefined ? { name: row.name } : { name: row.name, value }];
}

/** Checks ssh options against the allowlist. */
export function checkOptions(options: readonly Option[], policy: OptionPolicy): CheckedOptions {
  const refused = new Map<Option, string>();
  const accepted = options.flatMap((option) => {
    const result = checkOption(option, policy);
    if (typeof result !== 'string') return result;
    refused.set(option, result);
    return [];
  });
  return { accepted, refused };
}

export function wordsOfOptions(options: readonly Option[]): Word[] {
  return options.flatMap(({ name, value }) => (value ? [known(name), value] : [known(name)]));
}

/** Turns the messages into refusals. `advise` is called only if there is at least one. */
export function optionRefusals(messages: Iterable<string>, advise: () => string | undefined): Reason[] {
  const distinct = [...new Set(messages)].slice(0, MAX_REFUSALS);
  const advice = distinct.length > 0 ? advise() : undefined;
  return distinct.map((message) => ({ code: 'ssh-option-denied', message, ...(advice && { try: advice }) }));
}
