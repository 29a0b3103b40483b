import type { ParsedScript, Word as WordNode } from 'unbash';
import { Refusal } from '../model/reasons.ts';
import { spend, type Budget } from './budget.ts';
import type { Atom, Quoting } from './fields.ts';
import type { Facts, Names, Runs } from './names.ts';
import type { Outline } from './outline.ts';
import { withoutPlaceholders } from './splice.ts';
import type { Dialect, Elevation, Input, Pipeline, Step } from './step.ts';
import type { Word } from './word.ts';

/**
 * Shell syntax is recursive: a word can hold commands, and a command can run more text. The modules that read words and
 * commands call back into the survey through these functions, so that no import is circular.
 */
export interface NestedReaders {
  readProgram(shell: Frame, text: string): void;
  readText(outer: Frame, text: string): void;
  readSubstitution(outer: Frame, script: ParsedScript | undefined, text: string, stdin: Input): void;
  atomsOf(frame: Frame, node: WordNode, quoting: Quoting): Atom[];
}

/** One pass over a text and all the texts within it. */
export interface Reading {
  readonly budget: Budget;
  readonly maxDepth: number;
  readonly nested: NestedReaders;
  /** Kept between passes. */
  readonly facts: Facts;
  /** Absent while a request is judged. */
  readonly outline?: Outline;
}

/** The context of the piece of syntax that is being read. */
export interface Frame {
  readonly reading: Reading;
  readonly steps: Step[];
  readonly names: Names;
  /** The text that positions refer to. */
  readonly source: string;
  /**
   * The shape of the enclosing `$(...)` or `<(...)`, if this text has one; see reprint.ts. A chain has only simple
   * commands.
   */
  readonly reprinted: 'nothing' | 'one chain' | 'more';
  readonly dialect: Dialect;
  readonly stdin: Input;
  readonly pty: boolean;
  readonly elevation: Elevation;
  /** The variables that are set for the enclosing command alone: `NAME=value sh -c ...`. */
  readonly env: ReadonlyMap<string, Word>;
  readonly inherits: boolean;
  readonly pipeline: Pipeline;
  /** True inside a stage of a pipeline, whose other stages may supply its input. */
  readonly piped: boolean;
  readonly runs: Runs;
  /** True for a simple command at the top level of its shell, with no redirection that could fail. */
  readonly topLevel: boolean;
  readonly depth: number;
}

export function tooDeep(maxDepth: number): Refusal {
  return new Refusal('limit-exceeded', `the text nests deeper than ${maxDepth} levels (limits.nesting)`);
}

/**
 * Works like `{ ...frame, ...changes }`, except that `topLevel` is not inherited. A spread would give V8 frames of many
 * layouts, which slows every function that reads a frame.
 */
export function changed(frame: Frame, changes: Partial<Frame>): Frame {
  return {
    reading: frame.reading,
    steps: changes.steps ?? frame.steps,
    names: changes.names ?? frame.names,
    source: changes.source ?? frame.source,
    reprinted: changes.reprinted ?? frame.reprinted,
    dialect: changes.dialect ?? frame.dialect,
    stdin: changes.stdin ?? frame.stdin,
    pty: changes.pty ?? frame.pty,
    elevation: changes.elevation ?? frame.elevation,
    env: changes.env ?? frame.env,
    inherits: changes.inherits ?? frame.inherits,
    pipeline: changes.pipeline ?? frame.pipeline,
    piped: changes.piped ?? frame.piped,
    runs: changes.runs ?? frame.runs,
    topLevel: changes.topLevel ?? false,
    depth: changes.depth ?? frame.depth,
  };
}

export function deeper(frame: Frame, changes: Partial<Frame> = {}): Frame {
  if (frame.depth >= frame.reading.maxDepth) throw tooDeep(frame.reading.maxDepth);
  return changed(changed(frame, changes), { depth: frame.depth + 1 });
}

export function emit(frame: Frame, step: Step): void {
  spend(frame.reading.budget, step.kind === 'command' ? 8 + step.words.length + step.env.size : 8);
  frame.steps.push(step);
}

export function unproven(frame: Frame, construct: string, text: string, instead?: string): void {
  emit(frame, {
    kind: 'unproven',
    construct: withoutPlaceholders(construct),
    text: withoutPlaceholders(text),
    try: instead && withoutPlaceholders(instead),
  });
}

export function unreadable(frame: Frame, why: string, text: string): void {
  emit(frame, { kind: 'unreadable', why, text: withoutPlaceholders(text), pipeline: frame.pipeline });
}

/** Reports unreadable code after which the rest of the text may not do what it seems to say. */
export function misleading(frame: Frame, why: string, text: string): void {
  unreadable(frame, why, text);
  frame.reading.outline?.add({ kind: 'doubt', why });
}

/** Reports unreadable code that runs in the current shell, and so may also have changed any variable. */
export function unseenCode(frame: Frame, why: string, text: string): void {
  misleading(frame, why, text);
  frame.names.forgetAll(frame);
}

export function shellsDiffer(frame: Frame, text: string): void {
  misleading(frame, 'bash and dash would run different commands here', text);
}

/**
 * Reports a construct that only bash has. The survey reads as bash does; `differing` says whether dash would only see
 * other words, or would run other commands.
 */
export function bashOnly(frame: Frame, construct: string, text: string, differing: 'words' | 'commands'): void {
  if (frame.dialect === 'bash') return;
  if (frame.dialect === 'chosen') emit(frame, { kind: 'needs-bash' });
  else if (differing === 'commands') shellsDiffer(frame, text);
  else {
    unproven(frame, `${construct} in a shell that may not be bash`, text, 'give the text to bash -c');
    frame.reading.outline?.add({ kind: 'doubt', why: 'the shell may not be bash, and only bash reads it so' });
  }
}

export function malformed(what: string, near: string): Refusal {
  return new Refusal('shell-syntax', `this is not valid shell: ${withoutPlaceholders(what)}`, {
    at: withoutPlaceholders(near),
  });
}

export function sourceOf(frame: Frame, node: { readonly pos: number; readonly end: number }): string {
  return frame.source.slice(node.pos, node.end);
}
