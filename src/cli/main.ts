import manifest from '../../package.json' with { type: 'json' };
import { EXIT } from '../model/exit.ts';
import { Refusal } from '../model/reasons.ts';
import { formatReasons } from '../model/report.ts';
import { messageOf, visible } from '../model/text.ts';
import { UsageError } from '../model/arguments.ts';
import { COMMANDS } from './commands.ts';
import { helpFor, overview, usageOf } from './help.ts';

/** EX_SOFTWARE. Not 77, which promises that nothing ran. */
const EXIT_INTERNAL = 70;

const FAILURE = COMMANDS.get(process.argv[2] ?? '')?.failure;

async function dispatch([name, ...args]: readonly string[]): Promise<number> {
  if (name === undefined) return misuse('no command given', overview());
  if (name === '--version') return print(`hopgate ${manifest.version}\n`);
  if (name === 'help' || isHelp(name)) {
    const topic = COMMANDS.get(args[0] ?? '');
    return print(topic ? helpFor(topic) : overview());
  }
  const command = COMMANDS.get(name);
  if (command === undefined) return misuse(`unknown command ${name}`, overview());
  // After `--` comes an agent's text, and a `--help` in it must not turn a refusal into exit status 0.
  const own = command.passesArguments ? 1 : args.includes('--') ? args.indexOf('--') : args.length;
  if (args.slice(0, own).some(isHelp)) return print(helpFor(command));

  try {
    const { run } = await command.load();
    return await run(args);
  } catch (error) {
    if (error instanceof UsageError) return misuse(error.message, usageOf(command));
    if (!(error instanceof Refusal)) throw error;
    process.stderr.write(formatReasons([error.reason]));
    return FAILURE ?? (error.reason.code === 'policy-invalid' ? EXIT.badPolicy : EXIT.denied);
  }
}

function isHelp(word: string): boolean {
  return word === '--help' || word === '-h';
}

function print(text: string): number {
  process.stdout.write(text);
  return EXIT.ok;
}

function misuse(problem: string, usage: string): number {
  process.stderr.write(`hopgate: ${visible(problem)}\n${usage}`);
  return FAILURE ?? EXIT.usage;
}

function crash(error: unknown): never {
  try {
    process.stderr.write(formatReasons([{ code: 'internal-error', message: messageOf(error) }]));
  } finally {
    process.exit(FAILURE ?? EXIT_INTERNAL);
  }
}

// No stack is ever shown, and capturing one is most of what a Refusal costs.
Error.stackTraceLimit = 0;
// Node exits 0 when it runs out of work, even with a promise still pending. That must not read as success.
process.exitCode = FAILURE ?? EXIT_INTERNAL;
process.on('uncaughtException', crash);
dispatch(process.argv.slice(2)).then((status) => (process.exitCode = status), crash);
