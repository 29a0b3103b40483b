/* Whether a script that a request names is destructive. The text is surveyed as if it had come on stdin. */
import { Refusal } from '../model/reasons.ts';
import { mayBeDestructive } from '../policy/patterns.ts';
import type { Policy } from '../policy/policy.ts';
import { budgetFor } from '../shell/budget.ts';
import { readShellText } from '../shell/read.ts';
import { withInner } from '../shell/step.ts';
import { lengthOf, type Task } from './task.ts';

const FOR_A_SHELL = /^#![^\n]{0,256}\b(?:a|ba|da|k|z)?sh\b/;

function isDestructive(script: string, { limits }: Policy): boolean {
  if (script.startsWith('\x7fELF')) return false;
  const budget = budgetFor(script.length);
  try {
    const steps = readShellText(script, { dialect: 'bash', stdin: { kind: 'none' }, budget, maxDepth: limits.nesting });
    return withInner(steps).some((step) => step.kind === 'command' && !step.transparent && mayBeDestructive(step));
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    // A shell runs the lines before one that it cannot parse. Other text that does not parse is in another language.
    return error.reason.code === 'limit-exceeded' || FOR_A_SHELL.test(script);
  }
}

export const DESTRUCTIVE_SCRIPT: Task<readonly string[], boolean> = {
  name: 'destructive script',
  isOwed: true,
  sizeOf: (scripts) => lengthOf(...scripts),
  run: (scripts, policy) => scripts.some((script) => isDestructive(script, policy)),
};
