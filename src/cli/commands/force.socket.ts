import { wrap } from '../../doors/socket/wrapper.ts';
import { required } from '../../model/arguments.ts';
import { readForceOptions } from './force.ts';

export { usage } from './force.ts';

/** `force --socket` has a file of its own so that its bundle leaves out the policy loader, the judge and the log. */
export async function run(args: readonly string[]): Promise<never> {
  const { socket, agent } = readForceOptions(args);
  return process.exit(await wrap(required(socket, '--socket'), agent));
}
