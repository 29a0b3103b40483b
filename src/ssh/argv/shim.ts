import { baseName, dropStart, literalStart, valueOf, type Word } from '../../shell/word.ts';
import { requireKnown } from './arguments.ts';
import type { OptionPolicy, SshOption } from './invocation.ts';

/**
 * Among an invocation's options, this one marks a connection that `hopgate ssh` makes. Its value is the bastion, if one
 * is named.
 */
export const SHIM = '--bastion';

/**
 * Reads a call of `hopgate ssh` or `hopgate-ssh`, and returns the ssh arguments in it. Returns undefined for any other
 * command.
 */
export function readShim(
  words: readonly Word[],
  { shim }: OptionPolicy,
): { readonly option: SshOption; readonly args: readonly Word[] } | undefined {
  const name = shim ? baseName(valueOf(words[0]) ?? '') : '';
  const skipped = name === 'hopgate-ssh' ? 1 : name === 'hopgate' && valueOf(words[1]) === 'ssh' ? 2 : 0;
  if (skipped === 0) return undefined;
  const args = words.slice(skipped);
  const [first, second] = args;
  const named = (bastion: Word, length: number) => ({
    option: { name: SHIM, value: requireKnown(bastion, 'any host') },
    args: args.slice(length),
  });
  if (second && valueOf(first) === SHIM) return named(second, 2);
  if (first && literalStart(first).startsWith(`${SHIM}=`)) return named(dropStart(first, SHIM.length + 1), 1);
  return { option: { name: SHIM }, args };
}
