import { readSync } from 'node:fs';
import { resolve } from 'node:path';
import { answerHook, commandIn } from '../../doors/hook/hook.ts';
import { hookSettings } from '../../doors/hook/settings.ts';
import { isToolName, TOOLS } from '../../doors/hook/tools.ts';
import { EXIT } from '../../model/exit.ts';
import { identifyOffline } from '../../policy/identify.ts';
import { loadPolicy } from '../../config/load.ts';
import { readArguments, required, UsageError } from '../../model/arguments.ts';
import type { Usage } from '../help.ts';

export const usage: Usage = {
  summary: "Judge the ssh in a coding agent's shell command before it runs, as that agent's hook",
  usage: ['hopgate hook (claude|codex|gemini|cursor) --config FILE --agent NAME [--leave-asks] [--settings]'],
  details: `Options:
  --config FILE  A copy of the policy. It needs none of the keys
  --agent NAME   The agent that runs on this machine
  --settings     Print what to put in the coding agent's settings, and judge nothing
  --leave-asks   Pass what needs approval, since a gateway will ask for it
  --always-json  Print {} for a command that passes, in place of nothing

It reads the event on stdin, and prints a refusal in that agent's format.

Exit status: 0 judged; 2, which blocks the command, for any error at all.`,
  example: 'hopgate hook claude --config policy.yaml --agent build-bot --settings',
  failure: 2,
};

const OPTIONS = {
  config: 'string',
  agent: 'string',
  settings: 'boolean',
  'leave-asks': 'boolean',
  'always-json': 'boolean',
} as const;

/** Reads stdin directly, since a stream takes milliseconds to set up. Only a non-blocking pipe needs the stream. */
function readEvent(): Promise<Buffer> | Buffer {
  const chunks: Buffer[] = [];
  try {
    for (;;) {
      const chunk = Buffer.allocUnsafe(65536);
      const length = readSync(0, chunk);
      if (length === 0) return Buffer.concat(chunks);
      chunks.push(chunk.subarray(0, length));
    }
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'EAGAIN') throw error;
    return process.stdin.toArray().then((rest: Buffer[]) => Buffer.concat(chunks.concat(rest)));
  }
}

export async function run([name = '', ...args]: readonly string[]): Promise<number> {
  if (!isToolName(name)) throw new UsageError(`name the coding agent first: ${Object.keys(TOOLS).join(', ')}`);
  const { options, rest } = readArguments(args, OPTIONS);
  if (rest) throw new UsageError('hook reads its command from stdin, not after --');
  const [config, agent] = [required(options.config, '--config'), required(options.agent, '--agent')];
  const leaveAsks = options['leave-asks'] === true;

  if (options.settings) {
    identifyOffline(loadPolicy(config), agent, new Date());
    const { file, text } = hookSettings(name, resolve(config), agent, leaveAsks);
    process.stderr.write(`Merge this into ${file}:\n`);
    process.stdout.write(text);
    return EXIT.ok;
  }
  const tool = TOOLS[name];
  const command = commandIn(await readEvent(), tool);
  const answer =
    command === undefined ? undefined : answerHook({ tool, agent, leaveAsks }, loadPolicy(config), command);
  // There is no output to flush, so skip Node's slow shutdown.
  if (answer === undefined && !options['always-json']) process.exit(EXIT.ok);
  process.stdout.write(`${JSON.stringify(answer ?? {})}\n`);
  return EXIT.ok;
}
