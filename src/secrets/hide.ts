/** Hides secrets in text that nothing runs, such as a reason or a closed request. mask.ts is for text that may run. */
import type { Reason } from '../model/reasons.ts';
import type { Span } from './detect.ts';
import { findShellSecrets } from './in-shell.ts';

export const MASK = '%MASKED%';

export type Hide = (text: string) => string;

/** A shorter secret is likely to be part of other words too, and is hidden only where it stands alone. */
const MIN_WITHIN_WORDS = 6;
/** Further secrets, and longer ones, are hidden only where the detector finds them again. */
const MAX_REPEATED = 256;
const MAX_REPEATED_LENGTH = 4096;

/** `spans` are sorted and do not overlap. */
export function replaceSpans(text: string, spans: readonly Span[], by: (index: number) => string = () => MASK): string {
  const pieces = spans.map(({ start }, index) => text.slice(spans[index - 1]?.end ?? 0, start) + by(index));
  return pieces.join('') + text.slice(spans.at(-1)?.end ?? 0);
}

export function hideSecrets(text: string): string {
  return replaceSpans(text, findShellSecrets(text));
}

/** A secret as it is written, as the shell reads it, and as a reason quotes it. */
function spellingsOf(secret: string): string[] {
  const read = secret.replace(/'\\''|'"'"'/g, "'").replace(/\\(.)/g, '$1');
  return [secret, read, read.replaceAll("'", `'\\''`)];
}

function patternOf(secret: string): string {
  const escaped = secret.replace(/\W/g, '\\$&');
  return secret.length >= MIN_WITHIN_WORDS ? escaped : `(?<![\\w%-])${escaped}(?![\\w%-])`;
}

/** Returns a function that hides these secrets wherever a text repeats them, and any other secret in that text. */
export function hiding(secrets: Iterable<string>): Hide {
  const repeated = [...new Set(secrets)].filter(({ length }) => length <= MAX_REPEATED_LENGTH).slice(0, MAX_REPEATED);
  const spellings = [...new Set(repeated.flatMap(spellingsOf))].sort((a, b) => b.length - a.length);
  if (spellings.length === 0) return hideSecrets;
  const pattern = new RegExp(spellings.map(patternOf).join('|'), 'g');
  return (text) => hideSecrets(text).replace(pattern, MASK);
}

export function secretsOf(sources: readonly string[]): string[] {
  return sources.flatMap((text) => findShellSecrets(text).map(({ start, end }) => text.slice(start, end)));
}

/** Like `hiding`, for all the secrets in `sources`. */
export function hidingSecretsOf(...sources: readonly string[]): Hide {
  return hiding(secretsOf(sources));
}

/** The word at which a long reason was cut off may be the start of a secret, which nothing would recognise. */
const CUT_WORD = /(?<!\S)\S+(?=\[\.\.\. \d+ characters in all\]$)/;

export function hideInReasons(reasons: readonly Reason[], hideWhole: Hide): Reason[] {
  const hide = (text: string): string => hideWhole(text.replace(CUT_WORD, ''));
  return reasons.map((reason) => ({
    ...reason,
    message: hide(reason.message),
    at: reason.at && hide(reason.at),
    try: reason.try && hide(reason.try),
  }));
}
