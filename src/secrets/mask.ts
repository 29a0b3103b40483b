import type { Reason } from '../model/reasons.ts';
import type { OptionPolicy } from '../ssh/argv/invocation.ts';
import { traceOf, type Trace } from '../ssh/argv/trace.ts';
import { maskableIn, type Maskable } from './maskable.ts';
import { hideSecrets, MASK, type MaskMode } from './patterns.ts';

export interface Texts {
  readonly command?: string;
  readonly script?: string;
}

export interface Masked extends Texts {
  reasons(reasons: readonly Reason[]): Reason[];
}

const OTHER_MASK = '%OTHER%';
/** A shorter secret is likely to be part of other words too. */
const MIN_REPLACED = 6;
const MAX_REPLACED = 64;

/** Whether each mask stands for a word at the end of a string, or for the password of a URL. */
function hidesOnlyStrings(word: string, masked: string): boolean {
  const [start = '', ...rest] = masked.split(MASK);
  const hidden = /\w[\w@!#%^./=:~+-]*/y;
  let at = start.length;
  return rest.every((after) => {
    const before = word.slice(Math.max(0, at - 4), at);
    hidden.lastIndex = at;
    const value = hidden.exec(word)?.[0] ?? '';
    const inUrl = after.startsWith('@') && value.includes('@');
    at += (inUrl ? value.lastIndexOf('@') : value.length) + after.length;
    return word.endsWith(after, at) && (inUrl || (/^\\?["']/.test(after) && !/[=:] ?$/.test(before)));
  });
}

/**
 * Whether the masked word differs from the word only by hidden secrets. A secret in the shell's quotes runs to the end
 * of its word. Any other quotes belong to a language that hopgate does not parse, so within a word only plain text may
 * be hidden.
 */
function hidesOnlySecrets(word: string, masked: string, previous: string, maskable: Maskable): boolean {
  if (word === masked || maskable === 'nothing') return word === masked;
  const head = masked.slice(0, -MASK.length);
  if (maskable === 'quoted' && masked.endsWith(MASK) && word.startsWith(head) && /^[\w.@-]*[=:]?$/.test(head))
    return true;
  if (maskable === 'strings' && !hidesOnlyStrings(word, masked)) return false;
  return hideSecrets(`${previous} ${word}`, 'plain') === hideSecrets(`${previous} ${masked}`, 'plain');
}

/** Whether the two traces do the same things, and differ only by masks in the places of secrets. */
function sameButForSecrets(before: readonly Trace[], after: readonly Trace[]): boolean {
  const maskableOf = maskableIn(before);
  const alike = (trace: Trace, index: number): boolean => {
    const { fixed, data } = trace;
    const masked = after[index];
    if (masked?.fixed !== fixed || masked.data.length !== data.length) return false;
    const isSafe = (word: string, at: number): boolean =>
      hidesOnlySecrets(word, masked.data[at] ?? '', masked.data[at - 1] ?? '', maskableOf(trace, at));
    return data.every(isSafe) && !hideSecrets(`${fixed} ${masked.data.join(' ')}`, 'plain', OTHER_MASK).includes(MASK);
  };
  return before.length === after.length && before.every(alike);
}

function attempt({ command, script }: Texts, mode: MaskMode, options: OptionPolicy): Masked | undefined {
  const found = new Set<string>();
  const masked = {
    command: command && hideSecrets(command, mode, MASK, found),
    script: script && hideSecrets(script, mode, MASK, found),
  };
  if (found.size === 0) return undefined;
  const before = traceOf(command, script, options);
  const after = before && traceOf(masked.command, masked.script, options);
  if (!after || !sameButForSecrets(before, after)) return undefined;

  const secrets = [...found].filter(({ length }) => length >= MIN_REPLACED).slice(0, MAX_REPLACED);
  const hide = (text: string): string =>
    hideSecrets(
      secrets.reduce((result, secret) => result.replaceAll(secret, MASK), text),
      mode,
    );
  const reasons = (all: readonly Reason[]): Reason[] =>
    all.map((reason) => ({
      ...reason,
      message: hide(reason.message),
      at: reason.at && hide(reason.at),
      try: reason.try && hide(reason.try),
    }));
  return { ...masked, reasons };
}

/**
 * Masks the secrets in the texts. Returns undefined if there is nothing to mask, or if masking would hide an action.
 * The masked texts are read again, and must do all that the originals do, so `TOKEN=reboot; $TOKEN` stays unmasked. So
 * does any text with unreadable code in it, since its data could be that code.
 */
export function maskSecrets(texts: Texts, options: OptionPolicy): Masked | undefined {
  return attempt(texts, 'all', options) ?? attempt(texts, 'plain', options);
}
