import { hasControl } from '../model/text.ts';
import { dropStart, hasHole, literalStart, piecesOf, wordOf, type Piece, type Word } from '../shell/word.ts';
import {
  ANY,
  EVIDENT,
  matchPieces,
  matchSequence,
  matchesText,
  NO,
  POSSIBLE,
  type MatchLevel,
  type Wildcard,
} from './wildcard.ts';

/** An entry of a `files` list. */
export interface PathPattern {
  readonly text: string;
  readonly segments: readonly (Wildcard | typeof ANY)[];
}

function errorIn(text: string, names: readonly string[]): string | undefined {
  if (hasControl(text)) return 'holds a control character; remove it';
  if (text !== text.trim()) return 'starts or ends with a blank; remove it';
  if (/[ ,;](?:\*\*)?\//.test(text)) return 'looks like several paths; give each its own entry';
  if (names.some((name) => name !== '**' && name.includes('**'))) {
    return 'has ** inside a name; give it a segment of its own, as in "**/*.pem"';
  }
  if (!text.startsWith('/') && names[0] !== '**')
    return 'is not absolute; start it with / or, for any folder, with **/';
  if (names.includes('.') || names.includes('..')) return 'has a . or .. segment; write the path that it leads to';
  if (text.endsWith('/') && text !== '/') return 'ends in a slash; add ** for the folder with all that is in it';
  return undefined;
}

export function compilePath(text: string): PathPattern | { error: string } {
  const names = text.split('/').filter((name) => name !== '');
  const problem = errorIn(text, names);
  if (problem !== undefined) return { error: `the path ${JSON.stringify(text)} ${problem}` };
  return { text, segments: names.map((name) => (name === '**' ? ANY : name.split('*'))) };
}

/** Extends the pattern to match everything inside a folder that it matches. */
export function withContents({ text, segments }: PathPattern): PathPattern {
  return { text, segments: [...segments, ANY] };
}

/** The path is absolute and has no `.` or `..` segments. */
export function pathMatches(pattern: PathPattern, path: string): boolean {
  const names = path.split('/').filter((name) => name !== '');
  const match = (wildcard: Wildcard, name: string): MatchLevel => (matchesText(wildcard, name) ? POSSIBLE : NO);
  return matchSequence<Wildcard, string>(pattern.segments, names, match) !== NO;
}

interface Segment {
  /** Text and globs. */
  readonly pieces: readonly Piece[];
  /**
   * The segment is a guess at a folder that the word does not spell out, so a match on it is no evidence that the word
   * names the path.
   */
  readonly guessed?: boolean;
}

/** Stands for text that is not known. No pattern contains a NUL, so only a star matches it. */
const OPAQUE = '\0';

const SOME_FOLDER: Segment = { pieces: [OPAQUE] };
const HOMES: readonly (readonly Segment[])[] = [
  [{ pieces: ['root'], guessed: true }],
  [{ pieces: ['home'], guessed: true }, { pieces: [{ fill: 'glob', text: '*' }] }],
];

/** Appends the path in `pieces` to the folder `from`. `.` and `..` are resolved by their text alone. */
function walk(from: readonly Segment[], pieces: readonly Piece[]): Segment[] {
  const segments = [...from];
  let current: Piece[] = [];
  const close = (): void => {
    const name = current.length === 1 ? current[0] : undefined;
    if (name === '..') segments.pop();
    else if (name !== '.' && current.length > 0) segments.push({ pieces: current });
    current = [];
  };
  for (const piece of pieces) {
    if (typeof piece !== 'string') {
      current.push(piece.fill === 'glob' ? piece : OPAQUE);
      continue;
    }
    for (const [at, name] of piece.split('/').entries()) {
      if (at > 0) close();
      if (name !== '') current.push(name);
    }
  }
  close();
  return segments;
}

function matchSegment(wildcard: Wildcard, { pieces, guessed }: Segment): MatchLevel {
  if (pieces.every((piece) => typeof piece === 'string')) {
    if (!matchesText(wildcard, pieces.join(''))) return NO;
    return guessed || wildcard.every((part) => part === '') ? POSSIBLE : EVIDENT;
  }
  // A shell glob does not match a leading dot.
  if (typeof pieces[0] !== 'string' && wildcard[0]?.startsWith('.')) return NO;
  return matchPieces(wildcard, pieces);
}

/**
 * Whether a word may name a path that matches a `files.deny` pattern, or something inside such a folder. This is only a
 * guard rail: it uses the known parts of the word, so a wholly unknown word matches nothing.
 */
export function pathMayMatch(pattern: PathPattern, word: Word): boolean {
  const pieces = piecesOf(word);
  if (!pieces.some((piece) => typeof piece === 'string' && piece !== '')) return false;
  const [last, contents, isGlob] = [pattern.segments.at(-1), withContents(pattern).segments, hasHole(word, 'glob')];
  // In `/etc/*/x`, a bare star is no sign that the folder is /etc/shadow.
  const matchFolder = (wildcard: Wildcard, segment: Segment): MatchLevel =>
    wildcard === last && segment.pieces.every((piece) => typeof piece !== 'string')
      ? NO
      : matchSegment(wildcard, segment);
  const reaches = (from: readonly Segment[], rest: readonly Piece[], needed: MatchLevel): boolean => {
    const path = walk(from, rest);
    if (matchSequence<Wildcard, Segment>(contents, path, matchFolder) >= needed) return true;
    return (
      (isGlob || from.length > 1) && matchSequence<Wildcard, Segment>(pattern.segments, path, matchSegment) >= needed
    );
  };
  // Any bare `*` could expand to `id_rsa`, so a glob counts only where its own text takes part in the match.
  const needed = isGlob ? EVIDENT : POSSIBLE;
  const [first = ''] = pieces;
  if (typeof first === 'string' && first.startsWith('/')) return reaches([], pieces, needed);
  // One `..` leads from SOME_FOLDER to the root, because enough of them lead to the root from any folder.
  if (reaches([SOME_FOLDER], pieces, needed)) return true;
  if (typeof first === 'string' || first.fill === 'glob') {
    // An ssh command starts in the home folder.
    return HOMES.some((home) => reaches(home, pieces, EVIDENT));
  }
  if (first.fill !== 'home' && !/^\$(HOME|\{HOME\})$/.test(first.text)) return false;
  const rest = pieces.slice(1);
  const user = /^~([\w.-]+)$/.exec(first.text)?.[1];
  if (user !== undefined) return reaches([], [user === 'root' ? '/root' : `/home/${user}`, ...rest], needed);
  return HOMES.some((home) => reaches(home, rest, EVIDENT));
}

/** Whether a relative path has a name that the pattern spells out, and so could complete a match from some folder. */
export function mayContinue({ segments }: PathPattern, word: Word): boolean {
  const names = walk([], piecesOf(word));
  return segments.some(
    (wildcard) => wildcard !== ANY && names.some((name) => matchSegment(wildcard, name) === EVIDENT),
  );
}

/** A file name that starts with a letter is looked for after at most this many bundled options. */
const MAX_BUNDLE = 6;

/**
 * The paths that a word may hold: itself, what is attached to a short option (`-f.env`, `-rf.env`), and what stands
 * after or between separators (`--file=PATH`, `@PATH`, `HEAD:PATH`, `PATH:/mnt`, `a,PATH`).
 */
export function pathsIn(word: Word): Word[] {
  const start = literalStart(word);
  const letters = /^-\w+/.exec(start)?.[0].length ?? 0;
  const cuts = Array.from({ length: Math.min(letters - 2, MAX_BUNDLE) }, (_, at) => at + 2);
  if (letters > 0) cuts.push(letters);
  const prefix = /^[^/]*?[=:@]+/.exec(start)?.[0];
  const parts: Piece[][] = [[]];
  for (const piece of piecesOf(word)) {
    for (const [at, text] of (typeof piece === 'string' ? piece.split(/[=:@,]/) : [piece]).entries()) {
      if (at > 0) parts.push([]);
      parts.at(-1)?.push(text);
    }
  }
  return [
    word,
    ...(prefix === undefined ? cuts : [...cuts, prefix.length]).map((cut) => dropStart(word, cut)),
    ...(parts.length > 1 ? parts.map((part) => wordOf(part)) : []),
  ];
}
