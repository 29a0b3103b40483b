import { Refusal } from '../model/reasons.ts';
import { messageOf, visible } from '../model/text.ts';
import { UsageError } from '../model/arguments.ts';
import { search } from './audit/search.ts';
import { verify } from './audit/verify.ts';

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
