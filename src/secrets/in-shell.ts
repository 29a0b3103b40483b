/** Finds the secrets in shell text: those that the detector finds, and those that only their use shows to be secrets. */
import { findSecrets, isSecretName, type Span } from './detect.ts';
import { findEditSecrets, withSplitSubstitutions } from './in-edits.ts';
import { literalAt } from './literal.ts';
import { findStdinSecrets } from './stdin.ts';

const USE = /\\{0,3}\$(?:\{(\w+)\}|([A-Za-z_]\w*))/g;
const ASSIGNMENT = /(?<![\w$./?-])([A-Za-z_]\w*)=/g;
/** Takes the place of a variable, so that the detector can say whether a secret stands there. */
const STAND_IN = 'Zq7Kw2Vx9J';
const MAX_CARRIERS = 64;

/** A setting that is quoted as a whole, as in `-e "PASSWORD=a b"`, or is a line of a here-document in quotes. */
const QUOTED_SETTING =
  /\s(?:-e|-var|--env|--build-arg|--from-literal|--set)[\s=]{1,8}(?:'([\w.-]{1,128})=([^'\n]+)'|"([\w.-]{1,128})=([^"\\$`\n]+)")/dg;
const SETTING_LINE = /^(?:export )?(\w{1,128})=(\w[\w@%+=:,./!^~*#?$-]*)$/dgm;

/** `"-pX"`, `"--password=X"` and `"--password"`: an option whose quote opens before its name. */
const QUOTED_OPTION = /(?<=\s)(["'])(--[\w-]{1,64}=?|-[A-Za-z])(\1?)/g;
const DEFAULT_VALUE = /\$\{(\w{1,128}):?[-=](\w[\w@%+=:,.!^#-]{0,256})\}/dg;
/** An assignment's value in several parts, as in `PASSWORD='a'"b"`, or continued on the next line. */
const IN_PARTS =
  /(?<=(?:^|[\s;])\w{1,64}=)(?:'[^'\s]{0,256}'|"[^"\s$`\\]{0,256}"|\\\n|[\w@%+=:,.!^#-]){2,256}(?=[\s;]|$)/y;

/** Sorts the spans, and joins those that overlap. */
export function merged(spans: readonly Span[]): Span[] {
  const result: Span[] = [];
  for (const { start, end } of spans.toSorted((a, b) => a.start - b.start)) {
    const last = result.at(-1);
    if (last && start < last.end) result[result.length - 1] = { start: last.start, end: Math.max(last.end, end) };
    else result.push({ start, end });
  }
  return result;
}

/** The values in which the shell's quotes make text of characters that would otherwise end or expand them. */
function quotedSettings(text: string): Span[] {
  const lines = /<<-?\s?["'\\]/.test(text) ? [...text.matchAll(SETTING_LINE)] : [];
  return [...text.matchAll(QUOTED_SETTING), ...lines].flatMap(({ 1: name, 3: other, indices }) => {
    const [start = 0, end = 0] = indices?.[2] ?? indices?.[4] ?? [];
    return isSecretName(name ?? other ?? '') && /[^-/.~$]/.test(text.charAt(start)) ? { start, end } : [];
  });
}

/** A value in single quotes goes on after a quote of its own, which is written `'\''`, and a bare one after `\ `. */
function pastQuotes(text: string, { start, end }: Span): Span {
  const isOpened = text[start - 1] === "'" && !/['"]/.test(text.charAt(start - 2));
  const more = isOpened ? /^(?:'(?:\\'|"'")'[^'\n]*)+(?=')/ : /^(?:\\ [\w@%+=:,.!^#-]+)+/;
  const rest = more.exec(text.slice(end, end + 256));
  return { start, end: end + (rest?.[0].length ?? 0) };
}

function allParts(text: string, span: Span): Span {
  const start = /["']/.test(text.charAt(span.start - 1)) ? span.start - 1 : span.start;
  IN_PARTS.lastIndex = start;
  const end = text[start - 1] === '=' && IN_PARTS.test(text) ? IN_PARTS.lastIndex : 0;
  return end > span.end + 1 ? { start, end } : span;
}

function defaults(text: string): Span[] {
  return [...text.matchAll(DEFAULT_VALUE)].flatMap(({ 1: name = '', indices }) => {
    const [start = 0, end = 0] = indices?.[2] ?? [];
    return isSecretName(name) ? { start, end } : [];
  });
}

/** Moves each option out of its quotes. Every value stays at its place. */
function withBareOptions(text: string): string {
  return text.replace(QUOTED_OPTION, (_, quote: string, option: string, closing: string) =>
    closing === '' ? option + quote : ` ${option} `,
  );
}

/** The secrets that the words around them give away. */
export function secretsInPlace(text: string): Span[] {
  const split = withSplitSubstitutions(text);
  return merged([
    ...[...new Set([split, withBareOptions(split)])]
      .flatMap((each) => findSecrets(each, 'command'))
      .map((span) => allParts(text, pastQuotes(text, span))),
    ...defaults(text),
    ...quotedSettings(text),
    ...findStdinSecrets(text),
    ...findEditSecrets(text),
  ]);
}

/** The variables that are used where a secret stands, as in `deploy --token $T`, if `user` is put before each. */
export function usedAsSecrets(text: string, user = ''): string[] {
  const uses: { readonly name: string; readonly at: number }[] = [];
  let shift = 0;
  const filled = text.replace(USE, (use: string, braced: string | undefined, bare: string, at: number) => {
    uses.push({ name: braced ?? bare, at: at + shift + user.length });
    shift += user.length + STAND_IN.length - use.length;
    return user + STAND_IN;
  });
  const spans = uses.length > 0 ? secretsInPlace(filled) : [];
  let next = 0;
  return uses.flatMap(({ name, at }) => {
    while ((spans[next]?.end ?? Infinity) <= at) next++;
    return (spans[next]?.start ?? Infinity) <= at ? name : [];
  });
}

/** The literals that are given to those variables, also by way of other variables. */
function carried(text: string): Span[] {
  const names = new Set(usedAsSecrets(text));
  // These hold a user's name too, as in `curl -u $LOGIN`.
  const pairs = new Set(usedAsSecrets(text, 'user:').filter((name) => !names.has(name)));
  for (const name of pairs) names.add(name);
  if (names.size === 0) return [];
  const values = new Map<string, number[]>();
  for (const { 0: whole, 1: name = '', index } of text.matchAll(ASSIGNMENT)) {
    if (!values.has(name)) values.set(name, []);
    values.get(name)?.push(index + whole.length);
  }
  const spans: Span[] = [];
  let followed = 0;
  // The loop also visits the names that it adds.
  for (const name of names) {
    if (values.has(name) && ++followed > MAX_CARRIERS) break;
    let read = 0;
    for (const at of values.get(name) ?? []) {
      const literal = at < read ? undefined : literalAt(text, at);
      if (!literal) continue;
      read = literal.next;
      const value = text.slice(literal.start, literal.end);
      const password = literal.start + (/^[\w.@+-]*:(?=[^/])/.exec(value)?.[0].length ?? 0);
      if (pairs.has(name)) {
        if (!literal.expands && password > literal.start) spans.push({ start: password, end: literal.end });
        continue;
      }
      // A path or an option shows what a command works on, and is no secret.
      if (!literal.expands && /^[^-/.~]/.test(value)) spans.push(literal);
      else if (!/\$\(|`/.test(value)) for (const use of value.matchAll(USE)) names.add(use[1] ?? use[2] ?? '');
    }
  }
  return spans;
}

/** The spans are sorted and do not overlap. A wildcard, as in a grant's `--token *`, is no secret, nor is printf's `%s`. */
export function findShellSecrets(text: string): Span[] {
  const spans = merged(secretsInPlace(text).concat(carried(text)));
  return spans.filter(({ start, end }) => !/^(?:\*+|%MASKED%|%s)$/.test(text.slice(start, end)));
}
