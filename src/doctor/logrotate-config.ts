import { readFileSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { namesIn, wildcard, type Directive } from './config-file.ts';

/** logrotate's limit on nested includes. */
const MAX_DEPTH = 16;

const SCRIPTS = new Set(['firstaction', 'lastaction', 'prerotate', 'postrotate', 'preremove']);

/** The endings of the files that logrotate skips in an included folder. */
const TABOO = `,v .cfsaved .disabled .dpkg-bak .dpkg-del .dpkg-dist .dpkg-new .dpkg-old .rhn-cfg-tmp-* .rpmnew .rpmorig
  .rpmsave .swp .ucf-dist .ucf-new .ucf-old ~`.split(/\s+/);

/** A directive ends each of these, besides its own opposite. */
const REPLACES = new Map([
  ['copytruncate', 'renamecopy'],
  ['renamecopy', 'copytruncate'],
]);

export interface Stanza {
  readonly patterns: readonly string[];
  /** The line with the opening brace. */
  readonly opening: Directive;
  /** By keyword, those in force: its own, and the global ones before it. */
  readonly directives: Map<string, Directive>;
}

function wordsOf(text: string): string[] {
  const words = text.match(/(?:"(?:\\.|[^"\\])*"|'[^']*'|\\.|\S)+/g) ?? [];
  return words.map((word) =>
    word.replace(/"((?:\\.|[^"\\])*)"|'([^']*)'|\\(.)/g, (_, ...parts: (string | undefined)[]) =>
      parts.slice(0, 3).join(''),
    ),
  );
}

const pathOf = (word: string): string => resolve(word.replace(/^~(?=\/)/, homedir()));

class Parser {
  readonly stanzas: Stanza[] = [];
  readonly #global = new Map<string, Directive>();
  readonly #taboo = { tabooext: TABOO.map((ending) => `*${ending}`), taboopat: [] as string[] };

  include(path: string, depth: number): void {
    if (depth > MAX_DEPTH) throw new Error(`${path} is included more than ${MAX_DEPTH} deep`);
    const isTaboo = (name: string): boolean =>
      Object.values(this.#taboo).some((patterns) => patterns.some((pattern) => wildcard(pattern, true).test(name)));
    const files = statSync(path, { throwIfNoEntry: false })?.isDirectory()
      ? namesIn(path).flatMap((name) => (isTaboo(name) ? [] : [join(path, name)]))
      : [path];
    for (const file of files) if (statSync(file, { throwIfNoEntry: false })?.isFile()) this.#read(file, depth);
  }

  #read(file: string, depth: number): void {
    let patterns: string[] = [];
    let stanza: Stanza | undefined;
    let inScript = false;
    for (const [index, text] of readFileSync(file, 'utf8').split('\n').entries()) {
      const place = { file, line: index + 1, text };
      let rest = text.trim();
      if (inScript || rest === '' || rest.startsWith('#')) {
        inScript &&= !/^endscript\b/.test(rest);
        continue;
      }
      if (!stanza && (patterns.length > 0 || /^[/"'~]/.test(rest))) {
        const brace = rest.indexOf('{');
        patterns.push(...wordsOf(brace < 0 ? rest : rest.slice(0, brace)).map(pathOf));
        if (brace < 0) continue;
        stanza = { patterns, opening: { ...place, keyword: '{', values: [] }, directives: new Map(this.#global) };
        this.stanzas.push(stanza);
        [patterns, rest] = [[], rest.slice(brace + 1).trim()];
      }
      const [, keyword = '', values = ''] = /^([a-z]*)\s*=?(.*?)\}?$/s.exec(rest) ?? [];
      inScript = SCRIPTS.has(keyword);
      this.#apply({ ...place, keyword, values: wordsOf(values) }, stanza?.directives ?? this.#global, depth);
      if (rest.startsWith('}') || rest.endsWith('}')) stanza = undefined;
    }
  }

  #apply(directive: Directive, directives: Map<string, Directive>, depth: number): void {
    const { keyword, values } = directive;
    if (keyword === 'include') {
      this.include(pathOf(values[0] ?? ''), depth + 1);
    } else if (keyword === 'tabooext' || keyword === 'taboopat') {
      const list = values.join(' ');
      const given = list.match(/[^\s,+]+/g)?.map((word) => (keyword === 'tabooext' ? `*${word}` : word)) ?? [];
      this.#taboo[keyword] = list.startsWith('+') ? [...this.#taboo[keyword], ...given] : given;
    } else {
      directives.delete(keyword.startsWith('no') ? keyword.slice(2) : (REPLACES.get(keyword) ?? ''));
      directives.set(keyword, directive);
    }
  }
}

/** Reads a logrotate configuration, which is a file or a folder, with all that it includes. An absent one is empty. */
export function readStanzas(path: string): Stanza[] {
  const parser = new Parser();
  parser.include(path, 0);
  return parser.stanzas;
}
