import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { errorCode } from './finding.ts';

/** One line of an sshd_config or ssh_config. */
export interface Directive {
  readonly file: string;
  readonly line: number;
  readonly text: string;
  /** In lower case. */
  readonly keyword: string;
  readonly values: readonly string[];
  /** The Match line that it stands under. */
  readonly block?: Directive;
}

/** OpenSSH's limit on nested Include lines. */
const MAX_DEPTH = 16;

const literal = (text: string): string => text.replace(/\W/g, '\\$&');

/** A range that runs backwards holds nothing, where a regular expression would throw. */
function classOf(members: string): string {
  return members.replace(/(.)(?:-(.))?/gs, (_, from: string, to: string | undefined = from) =>
    from <= to ? `${literal(from)}-${literal(to)}` : '',
  );
}

/** Compiles a pattern with `*` and `?`, and with `classes` also `[a-z]`. */
export function wildcard(pattern: string, classes = false): RegExp {
  const parts = classes ? /\[(!|(?!!))(.[^\]]*)\]|\W/gs : /()()\W/g;
  const source = pattern.replace(parts, (part, negated?: string, members?: string) => {
    if (part === '*' || part === '?') return part === '*' ? '.*' : '.';
    return members ? `[${negated ? '^' : ''}${classOf(members)}]` : literal(part);
  });
  return new RegExp(`^${source}$`, 's');
}

/** A folder that is not there is empty. */
export function namesIn(folder: string): string[] {
  try {
    return readdirSync(folder).sort();
  } catch (error) {
    if (errorCode(error) === 'ENOENT' || errorCode(error) === 'ENOTDIR') return [];
    throw error;
  }
}

export function textIfPresent(file: string): string {
  try {
    return readFileSync(file, 'utf8');
  } catch (error) {
    if (errorCode(error) === 'ENOENT' || errorCode(error) === 'ENOTDIR') return '';
    throw error;
  }
}

/** The paths that an absolute pattern stands for. Parts without a wildcard need not exist. */
export function glob(pattern: string): string[] {
  const expand = (folder: string, part: string): string[] => {
    if (!/[*?[]/.test(part)) return [join(folder, part)];
    const fits = wildcard(part, true);
    const names = namesIn(folder).filter((name) => fits.test(name) && (part.startsWith('.') || !name.startsWith('.')));
    return names.map((name) => join(folder, name));
  };
  return pattern.split('/').reduce((folders, part) => folders.flatMap((folder) => expand(folder, part)), ['/']);
}

/** Splits values as OpenSSH does: only at spaces and tabs, and with escapes inside either kind of quotes. */
function valuesOf(text: string): string[] {
  const part = /(["'])((?:\\.|(?!\1)[^\\])*)\1|\\([ "'\\])/gs;
  const trimmed = text.replace(/[ \t\r\f]+$/, '');
  const words = trimmed.match(new RegExp(`(?:${part.source}|[^ \\t])+`, 'gs')) ?? [];
  const comment = words.findIndex((word) => word.startsWith('#'));
  const unquote = (_: string, __?: string, quoted = '', escaped?: string): string =>
    escaped ?? quoted.replace(/\\(["'\\])/g, '$1');
  return words.slice(0, comment < 0 ? undefined : comment).map((word) => word.replace(part, unquote));
}

/** Every line, with included files in their places. `locate` makes the pattern after Include absolute. */
export function readConfig(
  file: string,
  locate: (pattern: string) => string,
  outer?: Directive,
  depth = 0,
): Directive[] {
  if (depth > MAX_DEPTH) throw new Error(`${file} is included more than ${MAX_DEPTH} deep`);
  const directives: Directive[] = [];
  let block = outer;
  for (const [index, text] of textIfPresent(file).split('\n').entries()) {
    const [, name, rest = ''] = /^[ \t\r]*"?(\w+)"?[ \t\r]*=?(.*)/s.exec(text) ?? [];
    if (name === undefined) continue;
    const directive = { file, line: index + 1, text, keyword: name.toLowerCase(), values: valuesOf(rest), block };
    directives.push(directive);
    if (directive.keyword === 'match') block = directive;
    if (directive.keyword !== 'include') continue;
    for (const included of directive.values.map(locate).flatMap(glob))
      directives.push(...readConfig(included, locate, block, depth + 1));
  }
  return directives;
}
