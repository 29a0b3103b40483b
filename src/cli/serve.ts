import { setFlagsFromString } from 'node:v8';
import { serve } from '../daemon/serve.ts';
import { readArguments, required, UsageError } from '../model/arguments.ts';

/**
 * How far the heap may grow between full collections. V8 lets 32 MB of spent buffers gather, and counts them. With less
 * room than that above our 10 MB, it marks the whole heap without pause during a transfer, at half of the proxy's CPU.
 */
const HEAP_GROWTH_PERCENT = 400;

export async function run(args: readonly string[]): Promise<number> {
  const { options, rest } = readArguments(args, { config: 'string' });
  if (rest !== undefined) throw new UsageError('serve takes no command');
  setFlagsFromString(`--heap-growing-percent=${HEAP_GROWTH_PERCENT}`);
  return serve(required(options.config, '--config'));
}
