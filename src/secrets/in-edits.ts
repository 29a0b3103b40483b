/** Finds the secrets in the commands that change a setting, which keep a value apart from its name. */
import { baseName } from '../shell/word.ts';
import { findSecrets, isSecretName, type Span } from './detect.ts';
import { looksRandom } from './shapes.ts';

const SED = /\b(?:g?sed|perl)\s(?:'[^']{0,4096}'|"(?:[^"\\]|\\.){0,4096}"|\\.|[^\n;&|'"\\]){0,4096}/gs;
const PART = String.raw`((?:\\.|(?!\1)[^\\\n]){0,1024})`;
const SUBSTITUTION = new RegExp(String.raw`(?<![A-Za-z_.\\-])s([/|#,:@!%~])${PART}\1${PART}\1`, 'dg');
/** A replacement that leaves the name as it is, as `\1new` and `= new` do. */
const ONLY_VALUE = /^(?:\\\d|\$\d|\$\{\d\}|[=: ]|\\?["'])+([^\s"'\\]+)/d;

const WORD = String.raw`'([^']{0,256})'|"([^"\\$\x60]{0,256}(?:\\n[^"\\$\x60]{0,256}){0,16})"|([^\s;&|<>()'"\\$\x60]{1,256})`;
const WORDS = new RegExp(WORD, 'dg');
const PRINTER = new RegExp(String.raw`\b(echo(?: -n)?|printf(?: --)?)((?:[ \t]{1,8}(?:${WORD})){1,16})`, 'dg');
const INTO_FILE = / {0,8}(?:>>?|\| {0,8}(?:sudo )?tee(?: -a)? ) {0,8}["']?([\w./~$-]{1,256})/y;

/** Whether the file is named like one secret, as `db_password` and `api-token.txt` are. */
export function isSecretFile(path: string): boolean {
  const name = baseName(path).replace(/\.txt$/, '');
  return name !== 'passwd' && isSecretName(name);
}

function spanOf([start, end]: readonly [number, number] = [0, 0], offset: number): Span {
  return { start: offset + start, end: offset + end };
}

/** The secrets in a text that is made of pieces. A piece is a span of `text`, or a string that is only context. */
function secretsAmong(text: string, pieces: readonly (Span | string)[]): Span[] {
  const texts = pieces.map((piece) => (typeof piece === 'string' ? piece : text.slice(piece.start, piece.end)));
  const found = findSecrets(texts.join(''), 'command').concat(findSecrets(texts.join(''), 'output'));
  let end = 0;
  return pieces.flatMap((piece, at) => {
    const start = end;
    end += texts[at]?.length ?? 0;
    if (typeof piece === 'string') return [];
    const inside = found.filter((span) => span.start < end && span.end > start);
    return inside.map((span) => spanOf([Math.max(span.start, start), Math.min(span.end, end)], piece.start - start));
  });
}

interface Substitution {
  /** All of the command since the substitution before. */
  readonly lead: string;
  readonly pattern: Span;
  readonly replacement: Span;
}

export function substitutionsIn(text: string): Substitution[] {
  return [...text.matchAll(SED)].flatMap(({ 0: command, index: offset }) => {
    let from = 0;
    return [...command.matchAll(SUBSTITUTION)].map(({ 0: whole, index, indices }) => {
      const lead = command.slice(from, index);
      from = index + whole.length;
      return { lead, pattern: spanOf(indices?.[2], offset), replacement: spanOf(indices?.[3], offset) };
    });
  });
}

/** Puts each half of sed's `s` on a line of its own, so that no value runs on into the next half. Nothing moves. */
export function withSplitSubstitutions(text: string): string {
  const ends = substitutionsIn(text).flatMap(({ pattern, replacement }) => [pattern.end, replacement.end]);
  return [...ends, text.length].map((end, at) => text.slice((ends[at - 1] ?? -1) + 1, end)).join('\n');
}

function inSubstitution(text: string, { lead, pattern, replacement }: Substitution): Span[] {
  const textOf = ({ start, end }: Span): string => text.slice(start, end);
  const [old, next] = [textOf(pattern), textOf(replacement)];
  const spans = [pattern, replacement].flatMap((half) => {
    const within = (regex: RegExp): Span[] =>
      [...textOf(half).matchAll(regex)].map(({ indices }) => spanOf(indices?.[0], half.start));
    // Nothing names the values in s/old/new/. A digest or a commit has only one case, and stays.
    const isRandom = (word: string): boolean => /[a-z]/.test(word) && /[A-Z]/.test(word) && looksRandom(word);
    const random = within(/[\w+-]{16,}/dg).filter((word) => isRandom(textOf(word)));
    // A backslash before a letter or a digit stays, and so does a regular expression's `.*`.
    const named = secretsAmong(text, within(/(?:[^\\]|\\\w)+/dg)).filter((span) => /\w/.test(textOf(span)));
    return random.concat(named);
  });
  const name = `${lead} ${old}`.match(/[A-Za-z][\w-]*/g)?.findLast(isSecretName);
  const value = name && !/[A-Za-z]\w*["']? ?[=:]/.test(next) && ONLY_VALUE.exec(next)?.indices?.[1];
  return value ? spans.concat(secretsAmong(text, [`${name}=`, spanOf(value, replacement.start)])) : spans;
}

/** `printf 'TOKEN=%s' abc`, and `echo abc > token.txt`. */
function printed(text: string): Span[] {
  return [...text.matchAll(PRINTER)].flatMap(({ 0: whole, 1: program = '', 2: rest = '', index }) => {
    const offset = index + program.length;
    const words = [...rest.matchAll(WORDS)].map(({ indices }) =>
      spanOf(indices?.[1] ?? indices?.[2] ?? indices?.[3], offset),
    );
    INTO_FILE.lastIndex = index + whole.length;
    const last = words.at(-1);
    if (last && isSecretFile(INTO_FILE.exec(text)?.[1] ?? '')) return secretsAmong(text, ['password=', last]);
    const [format, ...values] = words;
    if (!program.startsWith('printf') || !format) return [];
    const parts = text.slice(format.start, format.end).replaceAll('\\n', '\n').split('%s');
    const [first = '', ...later] = parts;
    // printf repeats its format, and a long one would multiply the work.
    const rounds = Math.ceil(256 / (format.end - format.start));
    const pieces = values.slice(0, rounds * later.length).flatMap((value, at) => {
      const place = at % later.length;
      return [place === 0 ? first : '', value, later[place] ?? ''];
    });
    return later.length > 0 ? secretsAmong(text, pieces) : [];
  });
}

export function findEditSecrets(text: string): Span[] {
  return substitutionsIn(text)
    .flatMap((each) => inSubstitution(text, each))
    .concat(printed(text));
}
