import { usage as attribution } from './commands/attribution.ts';
import { usage as audit } from './commands/audit.ts';
import { usage as backup } from './commands/backup.ts';
import { usage as check } from './commands/check.ts';
import { usage as clientConfig } from './commands/client-config.ts';
import { usage as doctor } from './commands/doctor.ts';
import { usage as force } from './commands/force.ts';
import { usage as hook } from './commands/hook.ts';
import { usage as init } from './commands/init.ts';
import { usage as reload } from './commands/reload.ts';
import { usage as replay } from './commands/replay.ts';
import { usage as serve } from './commands/serve.ts';
import { usage as ssh } from './commands/ssh.ts';
import { usage as suggest } from './commands/suggest.ts';
import { usage as sweep } from './commands/sweep.ts';
import type { Usage } from './help.ts';

/** The subcommands, in the order of the overview. The build makes a bundle of each file in commands/. */
export const COMMANDS: ReadonlyMap<string, Usage> = new Map([
  ['init', init],
  ['client-config', clientConfig],
  ['doctor', doctor],
  ['check', check],
  ['serve', serve],
  ['reload', reload],
  ['sweep', sweep],
  ['force', force],
  ['hook', hook],
  ['ssh', ssh],
  ['audit', audit],
  ['backup', backup],
  ['suggest', suggest],
  ['replay', replay],
  ['attribution', attribution],
]);
