import { Refusal } from './reasons.ts';
import { visible } from './text.ts';

let translate = (frame: string): string => frame;

/** A bundle sets this at its start, to turn its own positions into those of the source. */
export function translateFramesWith(translator: (frame: string) => string): void {
  translate = translator;
}

/**
 * The frames of an unexpected error, as whole lines that are safe for a terminal. A Refusal is expected, and has none.
 * The message is left out, since it may hold an agent's text with lines that look like frames.
 */
export function formatStack(error: unknown): string {
  if (!(error instanceof Error) || error instanceof Refusal) return '';
  const [stack = '', heading] = [error.stack, `${Error.prototype.toString.call(error)}\n`];
  if (!stack.startsWith(heading)) return '';
  const frames = stack.slice(heading.length).split('\n');
  return frames.map((frame) => `${visible(translate(frame))}\n`).join('');
}
