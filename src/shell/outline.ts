/* Steps say nothing of order. An outline adds the order and nesting, for a reader that follows one run of the text. */
import type { CommandNode, Redirection } from 'unbash';
import { Refusal } from '../model/reasons.ts';
import type { CommandStep, Dialect, Elevation } from './step.ts';
import type { Word } from './word.ts';

/** A command with its words. Its parts are what it starts. */
export interface Call extends Pick<CommandStep, 'words' | 'elevation' | 'env' | 'stdin'> {
  readonly kind: 'call';
  readonly dialect: Dialect;
  /** What the name is looked up as first. */
  readonly lookup: 'function' | 'builtins' | 'programs';
}

export interface Opening {
  readonly kind: 'redirection';
  readonly operator: Redirection['operator'];
  /** -1 stands for `{name}`. */
  readonly descriptor: number;
  /** The file or descriptor, or the text of a here-document or here-string. */
  readonly target: Word;
  readonly elevation: Elevation;
}

export type Heading =
  | Call
  | Opening
  /** A new shell. `inherits` says that it has the first shell's environment. */
  | { readonly kind: 'shell'; readonly inherits: boolean }
  /** Its parts are pipelines, with the operators between them. */
  | { readonly kind: 'statement'; readonly operators: readonly string[]; readonly background: boolean }
  /** Its parts are the stages. */
  | { readonly kind: 'pipeline'; readonly operators: readonly string[]; readonly isNegated: boolean }
  | { readonly kind: 'command'; readonly type: CommandNode['type'] }
  /** The body of a `for`. If `isListed`, it is there once for each value. */
  | { readonly kind: 'for'; readonly isListed: boolean }
  | { readonly kind: 'branch' | 'substitution' }
  /** A shell runs this file, or its stdin if there is no file. */
  | { readonly kind: 'script'; readonly file?: Word }
  /** From here on, the shell may not do what the outline says. */
  | { readonly kind: 'doubt'; readonly why: string };

export type Part = Heading & { readonly parts: readonly Part[] };

/** An outline takes several times the memory of the steps. A simple command has about three parts. */
const MAX_PARTS = 30_000;

export class Outline {
  readonly parts: Part[] = [];
  readonly #open: Part[][] = [this.parts];
  #count = 0;

  /** All that is added until `close` lies within this part. */
  open(heading: Heading): void {
    if (++this.#count > MAX_PARTS) throw new Refusal('limit-exceeded', 'it has too many commands');
    const parts: Part[] = [];
    this.#open.at(-1)?.push({ ...heading, parts });
    this.#open.push(parts);
  }

  close(): void {
    this.#open.pop();
  }

  add(heading: Heading): void {
    this.open(heading);
    this.close();
  }
}
