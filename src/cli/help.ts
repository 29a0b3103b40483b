export interface Usage {
  readonly summary: string;
  readonly usage: readonly string[];
  /** Options and exit statuses. */
  readonly details: string;
  readonly example: string;
  /** The arguments belong to another program, so `--help` is hopgate's only when it comes first. */
  readonly passesArguments?: true;
  /** The exit status for every error, for a caller that would take any other status for success. */
  readonly failure?: number;
}

export function usageOf(command: Usage): string {
  return `Usage: ${command.usage.join('\n       ')}\n`;
}

export function helpFor(command: Usage): string {
  return `${command.summary}.\n\n${usageOf(command)}\n${command.details}\n\nExample:\n  ${command.example}\n`;
}

export function overview(commands: ReadonlyMap<string, Usage>): string {
  const width = Math.max(...[...commands.keys()].map((name) => name.length));
  return [
    'hopgate, an SSH gateway for AI coding agents.',
    '',
    'Usage: hopgate COMMAND [OPTIONS]',
    '       hopgate COMMAND --help',
    '       hopgate --version',
    '',
    'Commands:',
    ...[...commands].map(([name, { summary }]) => `  ${name.padEnd(width)}  ${summary}`),
    '',
    'Examples:',
    ...[...commands.values()].map(({ example }) => `  ${example}`),
    '',
  ].join('\n');
}

export function isHelpOption(word: string): boolean {
  return word === '--help' || word === '-h';
}
