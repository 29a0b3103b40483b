import { FORMATS } from '../../audit/export/formats/format.ts';
import type { Report } from '../../audit/verify.ts';
import { logsOf } from '../../history/logs.ts';
import { searchLogs } from '../../history/search.ts';
import { verifyLog } from '../../history/verify.ts';
import { readArguments, readWithOperands, UsageError } from '../../model/arguments.ts';
import { EXIT } from '../../model/exit.ts';
import { Refusal } from '../../model/reasons.ts';
import { messageOf, visible } from '../../model/text.ts';
import type { Usage } from '../help.ts';

export const usage: Usage = {
  summary: 'Search or export the audit record, or verify that it is whole',
  usage: [
    'hopgate audit (--config FILE | --file LOG)... [FILTERS] [--changes] [--follow] [--json | --format ecs|ocsf|cef]',
    'hopgate audit verify (--config FILE | --key PUBLIC LOG...) [--from NUMBER]',
  ],
  details: `Filters, of which all must match:
  --agent NAME, --target NAME, --request ID, --event NAME, --decision allow|ask|deny
  --since, --until TIME  2026-01-31, 2026-01-31T09:00Z, or an age such as 90s, 15m, 2h or 7d
  --command TEXT         Part of a command, script or ansible module, or the whole original of a masked one
  --stdin FILE           The whole of a script or of approved input; - reads it from stdin

--target, --request, --command and --stdin find all records of a request, with its approval.
--decision deny also finds what was refused after it had been allowed or held.

Several logs are merged by time. Rotated files are read too. Output is a table, unless --json or --format is given.
  --changes      One row for each thing that ran and was not a proven read, with its diff or its files
  --follow       Go on printing new records

Verifying:
  --key PUBLIC   The public half of audit.signingKey
  --from NUMBER  Records before this one were retired on purpose

Exit status: 0 done or whole, 1 not whole, 2 could not read everything, 78 bad policy, 64 usage.`,
  example: 'hopgate audit --config policy.yaml --agent build-bot --decision deny --since 2h',
};

const SEARCH_OPTIONS = {
  config: 'list',
  file: 'list',
  agent: 'string',
  target: 'string',
  request: 'string',
  event: 'string',
  decision: 'string',
  since: 'string',
  until: 'string',
  command: 'string',
  stdin: 'string',
  format: 'string',
  changes: 'boolean',
  follow: 'boolean',
  json: 'boolean',
} as const;

const VERIFY_OPTIONS = { config: 'string', key: 'string', from: 'string' } as const;

const EXIT_NOT_WHOLE = 1;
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

function search(args: readonly string[]): Promise<number> {
  const { options, rest } = readArguments(args, SEARCH_OPTIONS);
  if (rest !== undefined) throw new UsageError('audit takes nothing after --');
  if (options.json && options.format !== undefined) throw new UsageError('give --json or --format, not both');
  const format = options.json ? 'json' : FORMATS.find((name) => name === options.format);
  if (options.format !== undefined && !format) throw new UsageError(`--format is one of ${FORMATS.join(', ')}`);
  const logs = logsOf(options.config ?? [], options.file ?? []);
  return searchLogs({ ...logs, filter: options, format, changes: options.changes, follow: options.follow ?? false });
}

async function verify(args: readonly string[]): Promise<number> {
  const { options, operands } = readWithOperands(args, VERIFY_OPTIONS);
  // The glob `audit.jsonl*` also matches the file that holds the HMAC key.
  const paths = operands.filter((path) => !path.endsWith('.hmac-key'));
  if ((options.config === undefined) === (paths.length === 0)) {
    throw new UsageError('give either --config, or --key and the files of the log');
  }
  if (!/^[1-9]\d{0,14}$/.test(options.from ?? '1')) throw new UsageError("--from takes a record's number");
  const from = options.from === undefined ? undefined : Number(options.from);

  const report = await verifyLog({ config: options.config, paths, key: options.key, from });
  process.stdout.on('error', () => undefined);
  process.stdout.write(`${describe(report).map(visible).join('\n')}\n`);
  return report.findings.length > 0 ? EXIT_NOT_WHOLE : EXIT.ok;
}

function describe({ findings, notes, first, last, signed }: Report): string[] {
  const unsigned = (last?.seq ?? 0) - (signed?.seq ?? 0);
  const reach = signed
    ? `signed up to record ${signed.seq} at ${signed.time}${unsigned > 0 ? `; the ${unsigned} after it could be forged` : ''}`
    : 'nothing is signed';
  return [
    ...findings.map(({ fault, message }) => `${fault}: ${message}`),
    ...notes.map((note) => `note: ${note}`),
    `${findings.length > 0 ? 'NOT WHOLE:' : `whole: records ${first} to ${last?.seq},`} ${reach}`,
  ];
}
