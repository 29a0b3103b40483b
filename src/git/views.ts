// What an approver is shown of each version of a file. Files are read a block at a time, whatever their size.
import { createHash } from 'node:crypto';
import { isMostlyText, textWeight } from '../model/text.ts';
import { ByteReader, UnexpectedEnd } from '../transfer/bytes.ts';
import { readLine } from './blobs.ts';
import { git } from './command.ts';
import type { Version } from './commit-changes.ts';
import { needRoom, SMALL, tooMuch, type Draft } from './draft.ts';
import { COMPILED, CONTROL, MEDIA_NAME, PROGRAM_NAME, SCRIPT_NAMES } from './file-kinds.ts';
import { startGit } from './objects.ts';
import { Passages, scoreByChance } from './passages.ts';
import { writeBlobs, type Blob } from './patches.ts';
import { pause } from './pause.ts';
import { isBlob, isRegular } from './trees.ts';
import { needLargeTurn } from './turns.ts';

const MAX_READ_BYTES = 8 * 1024 ** 3;
const BLOCK = 64 * 1024;
/** A binary script of up to this size is shown byte for byte. */
const SMALL_SCRIPT = 4096;
/** Up to this size, a file without control characters is text in some older encoding. */
const LARGEST_OLD_TEXT = 1024 * 1024;
const INTERPRETER = /#! ?\/(?:usr|bin)\//;

/** The bytes of text that are shown of a program or of data: with a `#!` line, in other lines, and in other strings. */
const EXCERPTS = {
  program: { scripts: 64 * 1024, lines: 16 * 1024, strings: 2048 },
  data: { scripts: 64 * 1024, lines: 16 * 1024, strings: 0 },
};

/** The first three are shown as they are stored, and nothing is shown of `media`. */
export type Kind =
  'text' | 'link' | 'small script' | 'submodule' | 'padded text' | 'script' | 'program' | 'data' | 'media';

export interface View {
  readonly kind: Kind;
  /** The text that stands for the file in a diff. */
  readonly text: Blob;
  /** For a binary file: its size and digests. */
  readonly about?: string;
  /** For a binary file: how much of it `text` holds. */
  readonly extent?: string;
  /** git and other tools take it for binary, so it may never have been read. */
  readonly hasNul: boolean;
}

interface Facts {
  readonly size: number;
  sha256: string;
  head: string;
  weight: number;
  nuls: number;
  hasControl: boolean;
  hasInterpreter: boolean;
}

interface Reader {
  add(block: Buffer): void;
  end(): void;
}

/** Gives each blob to its reader. The blocks are of one size, so that the result does not depend on how git writes. */
async function readBlobs(
  { scratch }: Draft,
  oids: readonly string[],
  readerFor: (at: number) => Reader,
): Promise<void> {
  if (oids.length === 0) return;
  const cat = startGit(scratch, ['cat-file', '--buffer', '--batch=%(objectsize)']);
  const output = new ByteReader(cat.stdout);
  try {
    cat.stdin.end(oids.map((oid) => `${oid}\n`).join(''));
    for (const at of oids.keys()) {
      const reader = readerFor(at);
      for (let left = Number(await readLine(output)); left > 0; left -= BLOCK) {
        reader.add(await output.take(Math.min(left, BLOCK)));
        await pause();
      }
      if ((await output.byte()) !== 0x0a) throw new Error(`git cannot read ${oids[at] ?? ''}`);
      reader.end();
    }
    await cat.succeeded();
  } catch (error) {
    if (error instanceof UnexpectedEnd) await cat.succeeded();
    throw error;
  } finally {
    cat.stop();
  }
}

/** The size of each blob among these versions. Throws a Refusal if they are too much to read. */
export async function sizesOf({ scratch }: Draft, versions: readonly Version[]): Promise<Map<string, number>> {
  const oids = [...new Set(versions.filter(isBlob).map(({ oid }) => oid))];
  const input = oids.map((oid) => `${oid}\n`).join('');
  const sizes = (await git(scratch, ['cat-file', '--batch-check=%(objectsize)'], { input })).map(Number);
  const total = sizes.reduce((sum, size) => sum + size, 0);
  if (sizes.length !== oids.length || Number.isNaN(total)) throw new Error('a file is missing');
  if (total > MAX_READ_BYTES) throw tooMuch(`the files to review have more than ${MAX_READ_BYTES} bytes`);
  if (total > SMALL.read) needLargeTurn(scratch.turn);
  return new Map(oids.map((oid, at) => [oid, sizes[at] ?? 0]));
}

function measure(facts: Facts): Reader {
  const hash = createHash('sha256');
  let [tail, left] = ['', facts.size];
  return {
    add(block) {
      const text = block.toString('latin1');
      hash.update(block);
      // A slice would keep the whole block in memory.
      facts.head ||= block.toString('latin1', 0, 64);
      // Counting is slow, and stops once the rest could not make the file mostly text.
      if (facts.weight + left > 0) {
        facts.weight += textWeight(block);
        if (block.includes(0)) for (let at = 0; at < block.length; at++) if (block[at] === 0) facts.nuls++;
      }
      left -= block.length;
      facts.hasControl ||= CONTROL.test(text);
      facts.hasInterpreter ||= INTERPRETER.test(tail + text);
      tail = text.slice(-8);
    },
    end: () => (facts.sha256 = hash.digest('hex')),
  };
}

const isExecutable = ({ mode }: Version): boolean => (parseInt(mode, 8) & 0o111) !== 0;
const hasScriptName = ({ path }: Version): boolean => SCRIPT_NAMES.some((name) => name.test(path));

export function becomesRunnable(before: Version, after: Version): boolean {
  return [isExecutable, hasScriptName].some((test) => test(after) && !test(before));
}

function kindOf(version: Version, facts: Facts | undefined): Kind {
  if (!facts || !isBlob(version)) return 'submodule';
  if (!isRegular(version)) return 'link';
  const { size, head, weight, nuls, hasControl, hasInterpreter } = facts;
  const { path } = version;
  const isScript = head.startsWith('#!') || hasScriptName(version);
  if (weight > 0 || (!hasControl && size <= LARGEST_OLD_TEXT)) return nuls > size / 4 ? 'padded text' : 'text';
  // Anyone can write a program's first bytes, and `sh FILE` reads on past them.
  const isProgram = COMPILED.test(head) && !isScript && (isExecutable(version) || PROGRAM_NAME.test(path));
  if (isProgram || isScript || isExecutable(version))
    return size <= SMALL_SCRIPT ? 'small script' : isProgram ? 'program' : 'script';
  const startsAsText = !CONTROL.test(head.slice(0, 16)) && isMostlyText(Buffer.from(head.slice(0, 16), 'latin1'));
  return MEDIA_NAME.test(path) && !hasInterpreter && (!startsAsText || head.startsWith('%PDF-')) ? 'media' : 'data';
}

/** Text that is taken from a file, and the number of bytes of its text that did not fit. */
interface Excerpt {
  readonly pieces: string[];
  cut: number;
}

function extract(kind: Kind, { size }: Facts, excerpt: Excerpt, count: (bytes: number) => void): Reader {
  const keep = (text: string): void => {
    count(text.length);
    excerpt.pieces.push(text);
  };
  if (kind === 'padded text')
    return {
      add(block) {
        keep(block.toString('latin1').replace(/\0+/g, ''));
      },
      end: () => undefined,
    };
  const keepLines = (text: string): void => {
    keep(text.endsWith('\n') ? text : `${text}\n`);
  };
  if (kind === 'script') return new Passages(scoreByChance(size, 16), true, keepLines);
  const left = { ...EXCERPTS[kind === 'program' ? 'program' : 'data'] };
  return new Passages(scoreByChance(size, 0.001), false, (text) => {
    const sort = INTERPRETER.test(text) ? 'scripts' : text.includes('\n') && text.includes(' ') ? 'lines' : 'strings';
    if (kind === 'data' && sort === 'strings') return;
    const kept = text.slice(0, left[sort]);
    left[sort] -= kept.length;
    excerpt.cut += text.length - kept.length;
    if (kept) keepLines(kept);
  });
}

function aboutBinary(kind: Kind, oid: string, { size, sha256 }: Facts, text: Blob, cut = 0): Partial<View> {
  const shown: Partial<Record<Kind, string>> = {
    'small script': '; it CAN BE RUN, and is shown whole',
    'padded text': '; shown without its NULs',
    script: '; it CAN BE RUN, and only the text in it is shown',
    program: '; a COMPILED PROGRAM, and only text in it is shown',
    data: text.size > 0 ? '; only the lines of text in it are shown' : '',
    media: '',
  };
  const rest = cut > 0 ? `, but NOT ${cut} more bytes of text` : '';
  const how = shown[kind];
  return how === undefined
    ? {}
    : { about: `binary, ${size} bytes, SHA-256 ${sha256}, blob ${oid}`, extent: how + rest };
}

/** The view of each version. It follows the mode and the name too, so a file is shown when either lets it be run. */
export async function viewsOf(
  draft: Draft,
  versions: readonly Version[],
  sizes: ReadonlyMap<string, number>,
): Promise<Map<Version, View>> {
  const unknown = { sha256: '', head: '', weight: 0, nuls: 0, hasControl: false, hasInterpreter: false };
  const facts = new Map([...sizes].map(([oid, size]) => [oid, { ...unknown, size }]));
  const measured = [...facts.values()];
  await readBlobs(draft, [...facts.keys()], (at) => measure(measured[at] as Facts));

  const excerpts = new Map<string, Excerpt & { kind: Kind; oid: string }>();
  const kinds = new Map<Version, Kind>();
  for (const version of versions) {
    const [{ oid }, kind] = [version, kindOf(version, facts.get(version.oid))];
    const pieces = kind === 'submodule' ? [`Subproject commit ${oid}\n`] : [];
    kinds.set(version, kind);
    if (!['text', 'link', 'small script', 'media'].includes(kind))
      excerpts.set(`${kind} ${oid}`, { kind, oid, pieces, cut: 0 });
    await pause();
  }
  const toRead = [...excerpts.values()].filter(({ kind }) => kind !== 'submodule');
  let held = 0;
  await readBlobs(
    draft,
    toRead.map(({ oid }) => oid),
    (at) => {
      const excerpt = toRead[at] as (typeof toRead)[number];
      return extract(excerpt.kind, facts.get(excerpt.oid) as Facts, excerpt, (bytes) => {
        needRoom(draft, (held += bytes));
      });
    },
  );
  const written = await writeBlobs(
    draft.scratch,
    [...excerpts.values()].map(({ pieces }) => pieces.join('')),
  );
  const texts = new Map([...excerpts.keys()].map((key, at) => [key, written[at]]));

  const views = new Map<Version, View>();
  for (const [version, kind] of kinds) {
    const [{ oid }, key, known] = [version, `${kind} ${version.oid}`, facts.get(version.oid)];
    const stored = kind === 'media' ? { oid: draft.emptyBlob, size: 0 } : { oid, size: known?.size ?? 0 };
    const text = texts.get(key) ?? stored;
    const binary = known && aboutBinary(kind, oid, known, text, excerpts.get(key)?.cut);
    views.set(version, { kind, text, ...binary, hasNul: (known?.nuls ?? 0) > 0 });
    await pause();
  }
  return views;
}
