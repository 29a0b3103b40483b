/** Finds the secrets of `sed -i s/OLD/NEW/` that only the edited file gives away. */
import { linesOf } from '../model/text.ts';
import type { Span } from './detect.ts';
import { hidingSecretsOf, replaceSpans, type Hide } from './hide.ts';
import { substitutionsIn } from './in-edits.ts';
import { FileSecrets } from './in-file.ts';
import { merged } from './in-shell.ts';
import { isTokenLike } from './maskable.ts';

const MAX_SUBSTITUTIONS = 64;
/** In one file. It bounds what the file can grow by. */
const MAX_REPLACED = 256;
/** A shorter text is likely to stand elsewhere in the command too. */
const MIN_LENGTH = 4;

function halvesIn(text: string): [pattern: Span, replacement: Span][] {
  return substitutionsIn(text)
    .slice(0, MAX_SUBSTITUTIONS)
    .map(({ pattern, replacement }) => [pattern, replacement]);
}

/** What a half of `s` stands for if it is a literal, with one character to a byte, as the file has it. */
function literalOf(half: string): string {
  return Buffer.from(half.replace(/^\^|\\[b<>]|(?<!\\)\$$/g, '').replace(/\\+(\W)/g, '$1')).toString('latin1');
}

function secretsIn(text: string): string[] {
  return new FileSecrets(linesOf(text)).valuesIn(0, Infinity);
}

/** What stands in `other` where `literal` has the secret. A file that is edited already has only the new one. */
function counterpart(secret: string, literal: string, other: string): string {
  const [before = '', after = ''] = literal.split(secret);
  const isAlike = other.startsWith(before) && other.endsWith(after) && !other.includes('.*');
  return isAlike ? other.slice(before.length, other.length - after.length) : '';
}

/** Returns pieces of `source` that are secrets in one of the files, before the edit or after it. */
export function sedSecrets(source: string, files: readonly string[]): string[] {
  const pairs = halvesIn(source).map((pair) => pair.map(({ start, end }) => source.slice(start, end)));
  if (pairs.length === 0) return [];
  const edited = (file: string): string => {
    let room = MAX_REPLACED;
    return pairs
      .map((pair) => pair.map(literalOf))
      .reduce((text, [old, next = '']) => (old ? text.replaceAll(old, () => (room-- > 0 ? next : old)) : text), file);
  };
  const isLong = ({ length }: string): boolean => length >= MIN_LENGTH;
  const secrets = [...new Set(files.flatMap((file) => [file, edited(file)]).flatMap(secretsIn))].filter(isLong);
  const found = pairs.flatMap((pair) => {
    const literals = pair.map(literalOf);
    const values = literals.flatMap((literal, at) =>
      secrets
        .filter((secret) => literal.includes(secret))
        .flatMap((secret) => [secret, counterpart(secret, literal, literals[1 - at] ?? '')].filter(isLong)),
    );
    return pair.flatMap((half, at) =>
      values.filter((value) => literals[at]?.includes(value)).map((value) => (half.includes(value) ? value : half)),
    );
  });
  return [...new Set(found)].slice(0, 2 * MAX_SUBSTITUTIONS);
}

/**
 * Where to mask what `sedSecrets` found. A password may be `touch` or `postgres`, so outside sed's `s` only a whole
 * word that looks like a token counts. Escapes and other marks stay, since they may mean something to sed or the shell.
 */
export function placesOfKnown(text: string, known: readonly string[] = []): Span[] {
  const halves = known.length > 0 ? halvesIn(text).flat() : [];
  const places = known.flatMap((secret) => {
    const spans: Span[] = [];
    for (let at = text.indexOf(secret); at >= 0; at = text.indexOf(secret, at + secret.length)) {
      const end = at + secret.length;
      const isToken = isTokenLike(secret) && !/[\w/]/.test(text.charAt(at - 1) + text.charAt(end));
      if (!isToken && !halves.some((half) => half.start <= at && end <= half.end)) continue;
      for (const { 1: run, index } of secret.matchAll(/\\[^]|([\w@%+=:.!~#-]+)/g))
        if (run) spans.push({ start: at + index, end: at + index + run.length });
    }
    return spans;
  });
  return merged(places);
}

export function hideKnown(text: string, known?: readonly string[]): string {
  return replaceSpans(text, placesOfKnown(text, known));
}

/** Like `hidingSecretsOf`, with what `sedSecrets` found. */
export function hidingWithKnown(sources: readonly string[], known?: readonly string[]): Hide {
  const hide = hidingSecretsOf(...sources);
  return (text) => hide(hideKnown(text, known));
}
