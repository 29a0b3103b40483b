import { CHANGES_HEADING, changeText } from '../../audit/changes/describe.ts';
import { inertJson } from '../../audit/escape.ts';
import { readWithOperands, UsageError } from '../../model/arguments.ts';
import { EXIT } from '../../model/exit.ts';
import { visible } from '../../model/text.ts';
import type { Approver } from '../approver.ts';
import { DEFAULT_ROWS, DEFAULT_SINCE, listChanges, MAX_ROWS, type Listed } from '../changes.ts';
import { QueryUsageError, type Answer, type Command, type Query } from './command.ts';

const OPTIONS = {
  since: 'string',
  until: 'string',
  agent: 'string',
  target: 'string',
  request: 'string',
  decision: 'string',
  limit: 'string',
  json: 'boolean',
} as const;

/** As for `hopgate audit`. */
const EXIT_INCOMPLETE = 2;

function* table({ changes, defaultSince }: Listed, whole: boolean): Generator<string> {
  yield changes.length > 0 ? CHANGES_HEADING : `No changes${defaultSince ? ` in the last ${defaultSince}` : ''}.\n`;
  for (const change of changes) yield changeText(change, whole);
}

function* json({ changes }: Listed): Generator<string> {
  yield '[';
  for (const [at, change] of changes.entries()) yield `${at > 0 ? ',' : ''}${inertJson(JSON.stringify(change))}`;
  yield ']\n';
}

async function answer({ args, service, cancelled }: Query<Approver>): Promise<Answer> {
  const { options, operands } = readWithOperands(args, OPTIONS);
  if (operands.length > 0) throw new UsageError(`${operands.join(' ')} is not one of its options`);
  const listed = await listChanges(service, options, cancelled);
  const { changes, earlier, warnings } = listed;
  const more = `these are the latest ${changes.length} of ${changes.length + earlier} changes; for more, give --limit (up to ${MAX_ROWS}) or --until ${listed.earlierUntil ?? 'TIME'}`;
  return {
    pieces: options.json ? json(listed) : table(listed, options.request !== undefined),
    stderr: [...warnings, ...(earlier > 0 ? [more] : [])].map((text) => `hopgate: ${visible(text)}\n`).join(''),
    status: warnings.length > 0 ? EXIT_INCOMPLETE : EXIT.ok,
  };
}

export const CHANGES: Command<Approver> = {
  usage:
    '[--since TIME] [--until TIME] [--agent NAME] [--target NAME] [--request ID] [--decision deny] [--limit N] [--json]',
  summary: `What ran and was not a proven read: the latest ${DEFAULT_ROWS} of the last ${DEFAULT_SINCE}, by default`,
  maxArgs: Infinity,
  answer: (query) =>
    answer(query).catch((error: unknown) => {
      throw error instanceof UsageError ? new QueryUsageError(error.message) : error;
    }),
};
