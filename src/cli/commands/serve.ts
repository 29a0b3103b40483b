import { setFlagsFromString } from 'node:v8';
import { serve } from '../../daemon/serve.ts';
import { readArguments, required, UsageError } from '../../model/arguments.ts';
import type { Usage } from '../help.ts';

export const usage: Usage = {
  summary: 'Run the jump proxy',
  usage: ['hopgate serve --config FILE [--debug] [--systemd]'],
  details: `Options:
  --config FILE  The policy, with \`listen\` and \`audit\`
  --debug        Also log details for troubleshooting to stderr
  --systemd      Be the main process of the shipped unit, with the service as its child

SIGHUP reloads the policy; a bad file leaves the old one in force. SIGTERM lets running sessions finish,
and a successor can start at once.

Exit status: 0 after SIGTERM, 69 cannot listen, 74 cannot record, 78 bad policy or key, 64 usage.`,
  example: 'hopgate serve --config /etc/hopgate/policy.yaml',
};

/**
 * How far the heap may grow between full collections. V8 lets 32 MB of dead buffers pile up, and counts them as growth.
 * With less headroom than that, it collects continuously during a transfer, which takes half of the proxy's CPU time.
 */
const HEAP_GROWTH_PERCENT = 400;

export function readServeOptions(args: readonly string[]): { config: string; debug: boolean } {
  const { options, rest } = readArguments(args, { config: 'string', debug: 'boolean', systemd: 'boolean' });
  if (rest !== undefined) throw new UsageError('serve takes no command');
  return { config: required(options.config, '--config'), debug: options.debug ?? false };
}

/** With `--systemd`, bin/hopgate starts serve.systemd.ts instead. */
export async function run(args: readonly string[]): Promise<number> {
  const { config, debug } = readServeOptions(args);
  setFlagsFromString(`--heap-growing-percent=${HEAP_GROWTH_PERCENT}`);
  return serve(config, { debug });
}
