import { inertJson } from '../../audit/escape.ts';
import { EXIT } from '../../model/exit.ts';
import { visible } from '../../model/text.ts';
import { loadPolicy } from '../../config/load.ts';
import { readArguments, required, UsageError } from '../../model/arguments.ts';
import { EXIT_INCOMPLETE } from '../../history/log-files.ts';
import { readLog } from '../../history/read-log.ts';
import { Proposals, type LeftOut, type Proposal, type ProposedRule } from '../../history/proposals.ts';
import type { Usage } from '../help.ts';
import { LOG_OPTIONS } from '../options.ts';

export const usage: Usage = {
  summary: 'Propose narrow rules for past commands that no list matches; changes nothing',
  usage: ['hopgate suggest --config FILE [--file LOG] [--agent NAME] [--since TIME] [--until TIME] [--json]'],
  details: `Options:
  --config FILE          The policy
  --file LOG             The audit record. Default: the policy's audit.file
  --agent NAME           Only this agent's requests
  --since, --until TIME  2026-01-31, 2026-01-31T09:00Z, or an age such as 2h or 7d
  --json                 Print {"rules": [...], "leftOut": [...]}

It prints items for the policy's \`rules\`. Agents wrote those commands, so read each before you take it.

Exit status: 0 done, 2 could not read everything, 78 bad policy, 64 usage.`,
  example: 'hopgate suggest --config policy.yaml --since 7d',
};

/** JSON is YAML too. */
function quoted(value: unknown): string {
  return inertJson(JSON.stringify(value));
}

function times(count: number): string {
  return count === 1 ? 'once' : `${count} times`;
}

function asYaml({ id, allow, ask, ...selectors }: ProposedRule): string[] {
  const list = (key: string, proposals: readonly Proposal[]): string[] =>
    proposals.length === 0
      ? []
      : [`    ${key}:`, ...proposals.map(({ entry, count }) => `      - ${quoted(entry)} # ${times(count)}`)];
  return [
    `  - id: ${quoted(id)}`,
    ...Object.entries(selectors).flatMap(([key, names]: [string, unknown]) =>
      names ? `    ${key}: ${quoted(names)}` : [],
    ),
    ...list('allow', allow),
    ...list('ask', ask),
  ];
}

function asComment({ entry, count, why }: LeftOut): string {
  return `# Left out, since ${why} (${times(count)}): ${visible(entry)}`;
}

export async function run(args: readonly string[]): Promise<number> {
  const { options, rest } = readArguments(args, LOG_OPTIONS);
  if (rest) throw new UsageError('suggest takes nothing after --');
  const policy = loadPolicy(required(options.config, '--config'));
  const proposals = new Proposals(policy);
  const whole = await readLog(options, policy, (entry) => {
    if (entry.event === 'decision') proposals.take(entry);
  });
  if (proposals.overflowed)
    process.stderr.write('hopgate: too many different commands; narrow it with --since or --agent\n');

  const { rules, leftOut } = proposals.result;
  const entries = (proposed: readonly Proposal[]): string[] => proposed.map(({ entry }) => entry);
  const plain = rules.map((rule) => ({ ...rule, allow: entries(rule.allow), ask: entries(rule.ask) }));
  const heading =
    rules.length > 0 ? '# Agents wrote these commands. Read each, then add it under `rules`.' : '# Nothing to suggest.';
  const lines = options.json
    ? [quoted({ rules: plain, leftOut })]
    : [heading, ...rules.flatMap(asYaml), ...leftOut.map(asComment)];
  process.stdout.write(`${lines.join('\n')}\n`);
  return whole && !proposals.overflowed ? EXIT.ok : EXIT_INCOMPLETE;
}
