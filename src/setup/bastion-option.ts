import { readBastion, type Bastion } from '../shim/plan.ts';
import { UsageError } from '../model/arguments.ts';

/** `source` is the option or variable that the text came from. */
export function bastionFrom(text: string | undefined, source: string): Bastion {
  if (!text) throw new UsageError('no bastion is named; set HOPGATE_BASTION, or give --bastion first');
  const bastion = readBastion(text);
  if (bastion) return bastion;
  throw new UsageError(`${source}: "${text}" is not [USER@]HOST[:PORT]; an IPv6 address goes in brackets`);
}
