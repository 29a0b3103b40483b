import { readArguments, UsageError } from '../model/arguments.ts';

export async function run(args: readonly string[]): Promise<never> {
  // All that it writes is written by then, and taking Node apart piece by piece would only keep the client waiting.
  return process.exit(await serveSession(args));
}

/** The build gives each of the two forms a bundle without the other's modules. */
async function serveSession(args: readonly string[]): Promise<number> {
  const { options, rest } = readArguments(args, { config: 'string', socket: 'string', agent: 'string' });
  if (rest !== undefined) throw new UsageError('force takes its command from sshd, in SSH_ORIGINAL_COMMAND');
  if (options.socket !== undefined) {
    if (options.config !== undefined) throw new UsageError('give --config or --socket, not both');
    return (await import('../doors/socket/wrapper.ts')).wrap(options.socket, options.agent);
  }
  if (options.config === undefined) throw new UsageError('--config is required, or --socket');
  const [{ force }, { loadPolicy }] = await Promise.all([
    import('../doors/force/force.ts'),
    import('../config/load.ts'),
  ]);
  return force(loadPolicy(options.config), options.agent);
}
