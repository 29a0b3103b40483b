import type { Step } from '../shell/step.ts';
import type { Word } from '../shell/word.ts';

/** A command, with what a preset needs to know of its surroundings. */
export interface CommandContext {
  readonly words: readonly Word[];
  /** It has a terminal, on which a pager would take keys. */
  readonly pty?: boolean;
  /** What it does in a container. */
  readonly inner?: readonly Step[];
  /** The text changes folder somewhere. */
  readonly moved?: boolean;
  /** hopgate will put GIT_GUARD in its environment. */
  readonly guarded?: boolean;
}
