import manifest from '../../package.json' with { type: 'json' };
import { COMMANDS } from './commands.ts';
import { helpFor, isHelpOption, overview } from './help.ts';
import { printHelp, printUsageError, start } from './start.ts';

/* The entry point for a command line that names no subcommand. bin/hopgate starts a subcommand's bundle directly. */

const [name, topic = ''] = process.argv.slice(2);

function main(): number {
  if (name === undefined) return printUsageError('no command given', overview(COMMANDS));
  if (name === '--version') return printHelp(`hopgate ${manifest.version}\n`);
  if (name === 'help' || isHelpOption(name)) {
    const usage = COMMANDS.get(topic);
    return printHelp(usage ? helpFor(usage) : overview(COMMANDS));
  }
  if (COMMANDS.has(name)) throw new Error(`the bundle of ${name} is missing; install hopgate again`);
  return printUsageError(`unknown command ${name}`, overview(COMMANDS));
}

start(main, COMMANDS.get(name ?? '')?.failure);
