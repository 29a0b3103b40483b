import { UsageError } from '../model/arguments.ts';
import { EXIT } from '../model/exit.ts';
import { Refusal } from '../model/reasons.ts';
import { formatReasons } from '../model/report.ts';
import { formatStack } from '../model/stack.ts';
import { messageOf, visible } from '../model/text.ts';
import { helpFor, isHelpOption, usageOf, type Usage } from './help.ts';
import { mapStacksToSources } from './source-map.ts';

/** What each file in commands/ exports. */
export interface Command {
  readonly usage: Usage;
  readonly run: (args: readonly string[]) => Promise<number>;
}

/** The entry point of a subcommand's bundle. */
export function startCommand(command: Command): void {
  start(() => runCommand(command, process.argv.slice(3)), command.usage.failure);
}

/** Runs `main` and exits with its result. An error that nothing catches is reported with its stack. */
export function start(main: () => Promise<number> | number, crashStatus: number = EXIT.crashed): void {
  const crash = (error: unknown): never => {
    try {
      process.stderr.write(formatReasons([{ code: 'internal-error', message: messageOf(error) }]));
      process.stderr.write(formatStack(error));
    } finally {
      process.exit(crashStatus);
    }
  };
  // Node exits 0 when it runs out of work, even with a promise still pending. That must not read as success.
  process.exitCode = crashStatus;
  process.on('uncaughtException', crash);
  mapStacksToSources(__filename);
  Promise.resolve()
    .then(main)
    .then((status) => (process.exitCode = status), crash);
}

async function runCommand({ usage, run }: Command, args: readonly string[]): Promise<number> {
  // An agent's text follows `--`, and a `--help` in that text must not turn a refusal into exit status 0.
  const ownCount = usage.passesArguments ? 1 : args.includes('--') ? args.indexOf('--') : args.length;
  if (args.slice(0, ownCount).some(isHelpOption)) return printHelp(helpFor(usage));
  try {
    return await run(args);
  } catch (error) {
    if (error instanceof UsageError) return printUsageError(error.message, usageOf(usage), usage.failure);
    if (!(error instanceof Refusal)) throw error;
    process.stderr.write(formatReasons([error.reason]));
    return usage.failure ?? (error.reason.code === 'policy-invalid' ? EXIT.badPolicy : EXIT.denied);
  }
}

export function printHelp(text: string): number {
  process.stdout.write(text);
  return EXIT.ok;
}

export function printUsageError(problem: string, usage: string, status: number = EXIT.usage): number {
  process.stderr.write(`hopgate: ${visible(problem)}\n${usage}`);
  return status;
}
