/** Finds the secrets of `sed -i s/OLD/NEW/` that only the edited file gives away. */
import { substitutionsIn } from './in-edits.ts';
import { FileSecrets } from './in-file.ts';

const MAX_SUBSTITUTIONS = 64;
/** In one file. It bounds what the file can grow by. */
const MAX_REPLACED = 256;
/** A shorter text is likely to stand elsewhere in the command too. */
const MIN_LENGTH = 4;

/** What a half of `s` stands for if it is a literal, with one character to a byte, as the file has it. */
function literalOf(half: string): string {
  return Buffer.from(half.replace(/^\^|(?<!\\)\$$/g, '').replace(/\\+(\W)/g, '$1')).toString('latin1');
}

function secretsIn(text: string): string[] {
  return new FileSecrets(text.split(/(?<=\n)/)).valuesIn(0, Infinity).filter(({ length }) => length >= MIN_LENGTH);
}

/** Returns pieces of `source` that are secrets in one of the files, before the edit or after it. */
export function sedSecrets(source: string, files: readonly string[]): string[] {
  const pairs = substitutionsIn(source)
    .slice(0, MAX_SUBSTITUTIONS)
    .map(({ pattern, replacement }) => [pattern, replacement].map(({ start, end }) => source.slice(start, end)));
  if (pairs.length === 0) return [];
  const edited = (file: string): string => {
    let room = MAX_REPLACED;
    return pairs
      .map((pair) => pair.map(literalOf))
      .reduce((text, [old, next = '']) => (old ? text.replaceAll(old, () => (room-- > 0 ? next : old)) : text), file);
  };
  const secrets = [...new Set(files.flatMap((file) => [file, edited(file)]).flatMap(secretsIn))];
  const found = pairs.flat().flatMap((half) => {
    const literal = literalOf(half);
    return secrets
      .filter((secret) => literal.includes(secret))
      .map((secret) => (half.includes(secret) ? secret : half));
  });
  return [...new Set(found)].slice(0, 2 * MAX_SUBSTITUTIONS);
}
