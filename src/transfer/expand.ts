import { isUtf8 } from 'node:buffer';
import { Refusal } from '../model/reasons.ts';
import { showPath, toBytes } from '../policy/file-scope.ts';
import { ANY, matchSequence, NO, POSSIBLE } from '../policy/wildcard.ts';
import { piecesOf, type Piece, type Word } from '../shell/word.ts';
import { isHome } from '../ssh/argv/server-call.ts';
import type { Guard } from './guard.ts';
import { kindOf } from './sftp-wire.ts';

/* Expands a path as the target's shell would. hopgate does this itself, so that each result can be judged. */

type Token = typeof ANY | ((character: string) => boolean);

/** One name of a path. */
interface Part {
  text: string;
  isGlob: boolean;
  readonly tokens: Token[];
}

const MAX_MATCHES = 20_000;

function bracket(inside: string): Token {
  const negated = /^[!^]/.test(inside);
  const ranges = [...inside.slice(negated ? 1 : 0).matchAll(/(.)(?:-(.))?/gsu)];
  return (character) => ranges.some(([, from = '', to = from]) => from <= character && character <= to) !== negated;
}

function globTokens(text: string): Token[] {
  if (text.includes('[:')) throw new Refusal('transfer-denied', `the character class in ${text} is not understood`);
  return (text.match(/\[[!^]?\]?[^\]]{0,256}\]|./gsu) ?? []).map((token) => {
    if (token === '*') return ANY;
    if (token.startsWith('[') && token.length > 2) return bracket(token.slice(1, -1));
    return (character) => token === '?' || character === token;
  });
}

function partsOf(pieces: readonly Piece[]): Part[] {
  let part: Part = { text: '', isGlob: false, tokens: [] };
  const parts = [part];
  for (const piece of pieces) {
    if (typeof piece !== 'string') {
      part.text += piece.text;
      part.isGlob = true;
      for (const token of globTokens(piece.text)) part.tokens.push(token);
      continue;
    }
    for (const literal of piece) {
      if (literal === '/') parts.push((part = { text: '', isGlob: false, tokens: [] }));
      else {
        part.text += literal;
        part.tokens.push((character) => character === literal);
      }
    }
  }
  return parts;
}

function matches({ text, tokens }: Part, name: string): boolean {
  if (name.startsWith('.') && !text.startsWith('.')) return false;
  const characters = Buffer.from(name, 'latin1').toString();
  return matchSequence(tokens, characters, (token, character) => (token(character) ? POSSIBLE : NO)) !== NO;
}

/** A glob sees only what a listing would show. */
async function matchesIn(guard: Guard, prefix: string, part: Part, last: boolean): Promise<string[]> {
  const folder = await guard.tree.resolve(prefix, true);
  if (kindOf(folder.mode) !== 'folder' || guard.unlistable(folder)) return [];
  return ((await guard.tree.list(folder.path)) ?? [])
    .filter((entry) => matches(part, entry.name) && guard.shows(folder.path, entry))
    .filter(({ mode }) => last || kindOf(mode) !== 'file')
    .map(({ name }) => prefix + name)
    .sort();
}

async function expandWord(guard: Guard, word: Word): Promise<string[]> {
  const pieces = piecesOf(word);
  const [first = ''] = pieces;
  const tilde = typeof first !== 'string' && isHome(first) ? first.text.replace(/^\$.*/, '~') : undefined;
  const home = tilde === undefined ? '' : await guard.tree.expandTilde(tilde);
  const parts = partsOf(pieces.slice(tilde === undefined ? 0 : 1));
  const typed = home + toBytes(parts.map(({ text }) => text).join('/'));
  if (!parts.some(({ isGlob }) => isGlob)) return [typed];

  let paths = [home];
  for (const [at, part] of parts.entries()) {
    const next: string[] = [];
    for (const path of paths) {
      const prefix = at === 0 ? path : `${path}/`;
      if (!part.isGlob) next.push(prefix + toBytes(part.text));
      else for (const match of await matchesIn(guard, prefix, part, at === parts.length - 1)) next.push(match);
      checkCount(next);
    }
    paths = next;
  }
  if (parts.at(-1)?.isGlob === false) {
    const found = await Promise.all(paths.map((path) => guard.tree.resolve(path, false)));
    paths = paths.filter((_, at) => found[at]?.mode !== undefined);
  }
  return paths.length > 0 ? paths : [typed];
}

function checkCount(paths: readonly string[]): void {
  if (paths.length <= MAX_MATCHES) return;
  throw new Refusal('limit-exceeded', `a glob matches more than ${MAX_MATCHES} names`, { try: 'copy their folder' });
}

export async function expandPaths(guard: Guard, words: readonly Word[]): Promise<string[]> {
  const paths: string[] = [];
  for (const word of words) {
    for (const path of await expandWord(guard, word)) paths.push(path);
    checkCount(paths);
  }
  return paths;
}

export async function expandDestination(guard: Guard, words: readonly Word[]): Promise<string> {
  const [path, ...more] = await expandPaths(guard, words);
  if (path !== undefined && more.length === 0) return path;
  throw new Refusal('transfer-denied', 'the destination matches more than one name');
}

/** Resolved paths as text for a command line. Throws a Refusal if one is not UTF-8. */
export function pathArguments(paths: readonly string[]): string[] {
  const odd = paths.find((path) => !isUtf8(Buffer.from(path, 'latin1')));
  if (odd !== undefined)
    throw new Refusal('bad-encoding', `${showPath(odd)} is not valid UTF-8`, { try: 'copy its folder, or use sftp' });
  return paths.map(showPath);
}
