import { inertJson } from '../audit/escape.ts';
import { EXIT } from '../model/exit.ts';
import { formatReasons } from '../model/report.ts';
import { visible } from '../model/text.ts';
import { loadPolicy } from '../config/load.ts';
import { readArguments, required, UsageError } from '../model/arguments.ts';
import { EXIT_INCOMPLETE } from './audit/files.ts';
import { Replay, type Change } from '../history/changes.ts';
import { LOG_OPTIONS, readLog } from './audit/read-log.ts';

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
