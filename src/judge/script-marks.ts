/* Whether a script that a request names has a command in `@destructive`. */
import { Refusal } from '../model/reasons.ts';
import { mayBeDestructive } from '../policy/patterns.ts';
import type { Policy } from '../policy/policy.ts';
import { budgetFor } from '../shell/budget.ts';
import { readShellText } from '../shell/read.ts';
import { withInner, type CommandStep } from '../shell/step.ts';
import { known } from '../shell/word.ts';
import { lengthOf, type Task } from './task.ts';

interface Script {
  readonly path: string;
  readonly text: string;
}

function isForShell({ path, text }: Script): boolean {
  return /^#![^\n]{0,256}\b(?:a|ba|da|k|z)?sh\b/.test(text) || /\.(?:ba)?sh\b/.test(path);
}

/** Scripts are full of variables. If each could be an option, `rm -f "$log"` would mark one script in three. */
function withPlainOperands(step: CommandStep): CommandStep {
  const words = step.words.map((word) =>
    word.kind === 'known'
      ? word
      : known(word.pieces.map((piece) => (typeof piece === 'string' ? piece : 'x')).join('')),
  );
  return { ...step, words };
}

function isDestructive(script: Script, { limits }: Policy): boolean {
  const { text } = script;
  if (text.startsWith('\x7fELF')) return false;
  const setting = { dialect: 'bash', stdin: { kind: 'none' }, maxDepth: limits.nesting } as const;
  try {
    return withInner(readShellText(text, { ...setting, budget: budgetFor(text.length) })).some(
      (step) => step.kind === 'command' && !step.transparent && mayBeDestructive(withPlainOperands(step)),
    );
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    // A shell runs the lines before one that it cannot parse. Other text that does not parse is in another language.
    return error.reason.code === 'limit-exceeded' || isForShell(script);
  }
}

export const DESTRUCTIVE_SCRIPT: Task<readonly Script[], boolean> = {
  name: 'destructive script',
  isOwed: true,
  sizeOf: (scripts) => lengthOf(...scripts.map(({ text }) => text)),
  run: (scripts, policy) => scripts.some((script) => isDestructive(script, policy)),
};
