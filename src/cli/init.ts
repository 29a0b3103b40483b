import { EXIT } from '../model/exit.ts';
import { Refusal } from '../model/reasons.ts';
import { formatReasons } from '../model/report.ts';
import { UsageError } from '../model/arguments.ts';
import { addAgent } from '../setup/agent.ts';
import { deploy } from '../setup/deploy.ts';
import { makeFolder } from '../setup/folder.ts';
import { addTarget } from '../setup/target.ts';

export async function run(args: readonly string[]): Promise<number> {
  const [what, name, ...rest] = args;
  if (what === 'host' || what === 'bastion' || what === 'proxy') return deploy(what, args.slice(1));
  if (what !== 'agent' && what !== 'target') return makeFolder(args);
  if (name === undefined || name.startsWith('-')) throw new UsageError(`give the ${what}'s name after "${what}"`);
  if (what === 'agent') return addAgent(name, rest);
  try {
    return await addTarget(name, rest);
  } catch (error) {
    if (!(error instanceof Refusal) || error.reason.code !== 'target-unreachable') throw error;
    process.stderr.write(formatReasons([error.reason]));
    return EXIT.unreachable;
  }
}
