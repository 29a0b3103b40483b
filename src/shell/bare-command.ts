import { DEFAULT_LIMITS } from '../model/limits.ts';
import { Refusal } from '../model/reasons.ts';
import { budgetFor } from './budget.ts';
import { expandWord } from './expand.ts';
import { Facts } from './names.ts';
import { parseInLinearTime } from './parse.ts';
import { topFrame } from './read.ts';
import { NESTED_READERS } from './survey.ts';
import type { Word } from './word.ts';

/**
 * The words of a text that is exactly one simple command: no assignment, redirection, operator, comment or
 * substitution, and nothing that bash and dash read differently. Undefined for any other text.
 */
export function readBareCommand(text: string): readonly Word[] | undefined {
  try {
    return wordsOf(text);
  } catch (error) {
    if (error instanceof Refusal) return undefined;
    throw error;
  }
}

function wordsOf(text: string): readonly Word[] | undefined {
  const { commands, errors = [] } = parseInLinearTime(text, DEFAULT_LIMITS.nesting);
  const command = commands[0]?.command;
  if (errors.length > 0 || command?.type !== 'Command' || !command.name || command.prefix.length > 0) return undefined;
  if (!/^[ \t\n]*$/.test(text.slice(0, command.pos) + text.slice(command.end)) || text.includes('\0')) return undefined;
  const nodes = command.suffix.filter((node) => node.type === 'Word');
  if (nodes.length < command.suffix.length) return undefined;

  const reading = {
    budget: budgetFor(text.length),
    maxDepth: DEFAULT_LIMITS.nesting,
    nested: NESTED_READERS,
    facts: new Facts(),
  };
  const frame = { ...topFrame(reading, { dialect: 'sh', stdin: { kind: 'none' } }), source: text };
  const words = [command.name, ...nodes].flatMap((node) => expandWord(frame, node));
  return frame.steps.length > 0 ? undefined : words;
}
