/** Finds the secrets in a whole file, so that a line can be shown without the lines that give its secret away. */
import { findSecrets, type Span } from './detect.ts';
import { replaceSpans } from './hide.ts';
import { findShellSecrets, merged } from './in-shell.ts';

/** A shorter value that only the eager search finds, such as `on`, is not hidden again in other lines. */
const MIN_EAGER_VALUE = 8;

const KEY_EDGE = /-{4}[- ](BEGIN|END) [A-Z\d ]{0,32}(?:PRIVATE|SECRET) KEY(?: BLOCK)?[- ]-{4}/g;

/** All that lies between a key's BEGIN and END lines. The detector stops at a line that an edit has damaged. */
function keyBodies(text: string): Span[] {
  const spans: Span[] = [];
  let start: number | undefined;
  for (const { 0: whole, 1: edge, index } of text.matchAll(KEY_EDGE)) {
    if (edge === 'END' && start !== undefined) spans.push({ start, end: index });
    start = edge === 'BEGIN' ? index + whole.length : undefined;
  }
  return spans;
}

/** Its values are secrets under any name. */
export function holdsKubernetesSecret(text: string): boolean {
  return /\bkind"?: {0,8}["']?Secret\b/.test(text) && /\b(?:data|stringData)"?:/.test(text);
}

/** The parts of the spans that lie in each line, by the line's index and with offsets within it. */
function byLine(lines: readonly string[], spans: readonly Span[]): Map<number, Span[]> {
  const parts = new Map<number, Span[]>();
  let [at, offset] = [0, 0];
  for (const span of spans) {
    for (; at < lines.length; offset += lines[at++]?.length ?? 0) {
      const line = lines[at] ?? '';
      if (offset + line.length <= span.start) continue;
      const start = Math.max(0, span.start - offset);
      const part = line.slice(start, span.end - offset);
      // Indentation and the line's end stay. To `trim`, some bytes of UTF-8 would be blanks too.
      const [from, to] = [part.search(/[^ \t\r\n]/), part.replace(/\r?\n$/, '').length];
      if (from >= 0) {
        if (!parts.has(at)) parts.set(at, []);
        parts.get(at)?.push({ start: start + from, end: start + to });
      }
      if (span.end <= offset + line.length) break;
    }
  }
  return parts;
}

/** A file may be settings or a script, so it is read both as output is and as a command is. */
export class FileSecrets {
  readonly #lines: readonly string[];
  readonly #masked: Map<number, Span[]>;
  readonly #repeated: Map<number, Span[]>;

  /** Each line has its newline, and one character to a byte. */
  constructor(lines: readonly string[]) {
    const text = lines.join('');
    const [sure, eager] = [findSecrets(text, 'output'), findShellSecrets(text)];
    this.#lines = lines;
    this.#masked = byLine(lines, merged([...sure, ...eager, ...keyBodies(text)]));
    this.#repeated = byLine(
      lines,
      merged([...sure, ...eager.filter(({ start, end }) => end - start >= MIN_EAGER_VALUE)]),
    );
  }

  masked(at: number): string {
    return replaceSpans(this.#lines[at] ?? '', this.#masked.get(at) ?? []);
  }

  /** The secrets of these lines that are worth hiding wherever else they stand. */
  valuesIn(from: number, to: number): string[] {
    return this.#lines
      .slice(from, to)
      .flatMap((line, at) => (this.#repeated.get(from + at) ?? []).map(({ start, end }) => line.slice(start, end)));
  }
}
