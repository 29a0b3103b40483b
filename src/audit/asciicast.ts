import { closeSync, mkdirSync, openSync, writeSync } from 'node:fs';
import { dirname } from 'node:path';
import { StringDecoder } from 'node:string_decoder';
import { Refusal } from '../model/reasons.ts';
import { messageOf } from '../model/text.ts';
import { inertJson } from './escape.ts';

export interface Screen {
  readonly cols: number;
  readonly rows: number;
  readonly type?: string;
}

export interface CastBudget {
  /** Throws a Refusal if the recording may not grow by so much. */
  spend(bytes: number): void;
  close(): void;
}

const [ESCAPE, DOT] = [0x1b, 0x2e];
/** Backspace, tab, newline and carriage return, as bits. */
const LAYOUT = (1 << 8) | (1 << 9) | (1 << 10) | (1 << 13);

/** True for what was not UTF-8, and for a control character that lays out no text. JSON needs up to six bytes for each. */
function isUnprintable(unit: number, next: number): boolean {
  if (unit === ESCAPE) return !(next >= 0x20 && next < 0x7f);
  if (unit < 0x20) return (LAYOUT & (1 << unit)) === 0;
  return (unit >= 0x7f && unit <= 0x9f) || unit === 0xfffd;
}

/**
 * Where more than a quarter of the output is unprintable, each such character becomes a dot. All that can be read stays,
 * so binary data hides no text. A regular expression would take ten times as long over binary data.
 */
function withoutBinary(text: string): string {
  const dotted = new Uint16Array(text.length);
  let dots = 0;
  for (let at = 0; at < text.length; at++) {
    const unit = text.charCodeAt(at);
    const hidden = isUnprintable(unit, at + 1 < text.length ? text.charCodeAt(at + 1) : 0);
    dotted[at] = hidden ? DOT : unit;
    if (hidden) dots++;
  }
  return dots > 16 + text.length / 4 ? Buffer.from(dotted.buffer).toString('utf16le') : text;
}

/**
 * Records a session's output as asciicast v3. Input is left out, since it holds passwords that a terminal does not
 * echo. Every method but `close` throws a Refusal if the recording cannot go on.
 */
export class Cast {
  readonly #file: string;
  readonly #budget: CastBudget;
  #fd: number | undefined;
  #last = performance.now();
  /** A character may be split between two chunks of one stream. */
  readonly #decoders = { stdout: new StringDecoder(), stderr: new StringDecoder() };

  /** The agent's name is the title, by which the file is counted after a restart. */
  constructor(file: string, agent: string, term: Screen, budget: CastBudget) {
    this.#file = file;
    this.#budget = budget;
    this.#attempt(() => {
      mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
      this.#fd = openSync(file, 'wx', 0o600);
    });
    this.#write({ version: 3, title: agent, term, timestamp: Math.floor(Date.now() / 1000) });
  }

  output(stream: 'stdout' | 'stderr', chunk: Buffer, hasTerminal: boolean): void {
    const text = withoutBinary(this.#decoders[stream].write(chunk));
    // A player acts as a terminal, so output that did not pass through a pty needs carriage returns added.
    if (text !== '') this.#event('o', hasTerminal ? text : text.replaceAll('\n', '\r\n'));
  }

  resize(cols: number, rows: number): void {
    this.#event('r', `${cols}x${rows}`);
  }

  /** Never throws, since the end record has the exit status too. */
  close(status: number): void {
    try {
      this.#event('x', String(status));
    } catch {
      // The failed write has already closed the file.
    }
    this.#release();
  }

  #event(code: string, data: string): void {
    // Whole milliseconds, with the remainder carried over, so that the times add up.
    const elapsed = Math.floor(performance.now() - this.#last);
    this.#last += elapsed;
    this.#write([elapsed / 1000, code, data]);
  }

  #write(value: unknown): void {
    const fd = this.#fd;
    if (fd === undefined) return;
    const line = Buffer.from(`${inertJson(JSON.stringify(value))}\n`);
    this.#attempt(() => {
      this.#budget.spend(line.length);
      if (writeSync(fd, line) < line.length) throw new Error('the disk is full');
    });
  }

  #attempt(step: () => void): void {
    try {
      step();
    } catch (error) {
      this.#release();
      if (error instanceof Refusal) throw error;
      throw new Refusal('audit-failed', `cannot record this session in ${this.#file}: ${messageOf(error)}`);
    }
  }

  #release(): void {
    if (this.#fd !== undefined) closeSync(this.#fd);
    this.#fd = undefined;
    this.#budget.close();
  }
}
