import { Refusal } from '../../model/reasons.ts';
import { messageOf, visible } from '../../model/text.ts';
import { UsageError } from '../../model/arguments.ts';
import { search } from '../../history/search.ts';
import { verify } from '../../history/verify.ts';
import type { Usage } from '../help.ts';

export const usage: Usage = {
  summary: 'Search or export the audit record, or verify that it is whole',
  usage: [
    'hopgate audit (--config FILE | --file LOG) [FILTERS] [--follow] [--json | --format ecs|ocsf|cef]',
    'hopgate audit verify (--config FILE | --key PUBLIC LOG...) [--from NUMBER]',
  ],
  details: `Filters, of which all must match:
  --agent NAME, --target NAME, --request ID, --event NAME, --decision allow|ask|deny
  --since, --until TIME  2026-01-31, 2026-01-31T09:00Z, or an age such as 90s, 15m, 2h or 7d
  --command TEXT         Part of a command or script, or the whole original of a masked one

Output is a table, unless --json or --format is given. Rotated files are read too.
  --follow       Go on printing new records

Verifying:
  --key PUBLIC   The public half of audit.signingKey
  --from NUMBER  Records before this one were retired on purpose

Exit status: 0 done or whole, 1 not whole, 2 could not read everything, 78 bad policy, 64 usage.`,
  example: 'hopgate audit --config policy.yaml --agent build-bot --decision deny --since 2h',
};

const EXIT_UNREADABLE = 2;

export async function run(args: readonly string[]): Promise<number> {
  try {
    return await (args[0] === 'verify' ? verify(args.slice(1)) : search(args));
  } catch (error) {
    if (error instanceof UsageError || error instanceof Refusal) throw error;
    process.stderr.write(`hopgate: cannot read the record: ${visible(messageOf(error))}\n`);
    return EXIT_UNREADABLE;
  }
}
