import type { Step } from '../shell/step.ts';
import type { Word } from '../shell/word.ts';

/** A command, with the context that a preset needs in order to match it. */
export interface CommandContext {
  readonly words: readonly Word[];
  /** The command has a terminal, on which a pager would take keys. */
  readonly pty?: boolean;
  /** The steps that the command runs in a container. */
  readonly inner?: readonly Step[];
  /** The text changes folder somewhere. */
  readonly moved?: boolean;
  /** hopgate will put GIT_GUARD in the command's environment. */
  readonly guarded?: boolean;
}
