import { inertJson } from '../../audit/escape.ts';
import { EXIT } from '../../model/exit.ts';
import { formatReasons } from '../../model/report.ts';
import { visible } from '../../model/text.ts';
import { loadPolicy } from '../../config/load.ts';
import { readArguments, required, UsageError } from '../../model/arguments.ts';
import { EXIT_INCOMPLETE } from '../../history/log-files.ts';
import { Replay, type Change } from '../../history/replay.ts';
import { readLog } from '../../history/read-log.ts';
import type { Usage } from '../help.ts';
import { LOG_OPTIONS } from '../options.ts';

export const usage: Usage = {
  summary: 'Show which past requests a changed policy would answer differently; runs nothing',
  usage: ['hopgate replay --config FILE [--file LOG] [--agent NAME] [--since TIME] [--until TIME] [--json]'],
  details: `Options:
  --config FILE          The changed policy
  --file LOG             The audit record. Default: that policy's audit.file
  --agent NAME           Only this agent's requests
  --since, --until TIME  2026-01-31, 2026-01-31T09:00Z, or an age such as 2h or 7d
  --json                 One JSON object for each difference
  --exit-code            Exit 1 if any answer differs

Exit status: 0 done, 2 could not read everything, 78 bad policy, 64 usage.`,
  example: 'hopgate replay --config policy.new.yaml --since 7d',
};

const OPTIONS = { ...LOG_OPTIONS, 'exit-code': 'boolean' } as const;

function explain({ was, now, time, requestId, agent, target, command, masked, reasons }: Change): string {
  const head = `${was} -> ${now}  ${time}  ${requestId}  ${agent ?? '-'} on ${target ?? '-'}${masked ? ', masked' : ''}`;
  const why = formatReasons(reasons.slice(0, 1).map(({ code, message, rule }) => ({ code, message, rule })));
  return `${visible(head)}\n  ${visible(command)}\n${why.replace(/^hopgate:/, ' ')}`;
}

export async function run(args: readonly string[]): Promise<number> {
  const { options, rest } = readArguments(args, OPTIONS);
  if (rest) throw new UsageError('replay takes nothing after --');
  const policy = loadPolicy(required(options.config, '--config'));
  const replay = new Replay(policy);
  // A reader such as `head` may leave early.
  process.stdout.on('error', () => undefined);
  const whole = await readLog(options, policy, (entry) => {
    const change = replay.take(entry);
    if (change) process.stdout.write(options.json ? `${inertJson(JSON.stringify(change))}\n` : explain(change));
  });
  const { replayed, changed, skipped } = replay.counts;
  const others = skipped > 0 ? `; ${skipped} more cannot be judged from the record` : '';
  (options.json ? process.stderr : process.stdout).write(
    `${replayed} requests replayed, ${changed} answers differ${others}\n`,
  );
  if (!whole) return EXIT_INCOMPLETE;
  return options['exit-code'] && changed > 0 ? 1 : EXIT.ok;
}
