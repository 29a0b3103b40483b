import { supervise } from '../../daemon/supervisor.ts';
import { readServeOptions } from './serve.ts';

export { usage } from './serve.ts';

/** `serve --systemd` has a file of its own so that its bundle is small, since a restart waits for it to load. */
export function run(args: readonly string[]): Promise<number> {
  const { config, debug } = readServeOptions(args);
  return supervise(['serve', `--config=${config}`, ...(debug ? ['--debug'] : [])]);
}
