import { once } from 'node:events';
import { annotation, findingAsJson, findingAsText, inert, jsonText } from '../../attribution/report.ts';
import { scanSources } from '../../git/scan-sources.ts';
import { messageOf } from '../../model/text.ts';
import { readWithOperands, UsageError } from '../../model/arguments.ts';
import type { Usage } from '../help.ts';

export const usage: Usage = {
  summary: 'Check that no commit or pull request credits an AI; needs no policy',
  usage: [
    'hopgate attribution [--repo DIR] [--pr-event FILE] [--vocabulary FILE] [--json] RANGE...',
    'hopgate attribution --message-file FILE [--vocabulary FILE] [--json]',
  ],
  details: `Options:
  --repo DIR           The repository. Default: the current folder
  --pr-event FILE      Also read the title and body in this GitHub pull request event
  --message-file FILE  Check the commit being made, from a commit-msg hook
  --vocabulary FILE    JSON that adds or removes names and switches rules
  --json               Print {"findings": [{"commit", "surface", "match"}], "scanned": N}

Exit status: 0 clean, 1 findings, 2 could not scan everything, 64 usage.`,
  example: 'hopgate attribution origin/main..HEAD',
};

const OPTIONS = {
  repo: 'string',
  'pr-event': 'string',
  'message-file': 'string',
  vocabulary: 'string',
  json: 'boolean',
} as const;

const STATUS = { clean: 0, findings: 1, incomplete: 2 } as const;

export async function run(args: readonly string[]): Promise<number> {
  const { options, operands: ranges } = readWithOperands(args, OPTIONS);
  const { repo, vocabulary: vocabularyFile, 'pr-event': eventFile, 'message-file': messageFile } = options;
  if (ranges.length === 0 && eventFile === undefined && messageFile === undefined) {
    throw new UsageError('give a range, such as origin/main..HEAD');
  }
  const sources = { repo, ranges, vocabularyFile, eventFile, messageFile };
  const inActions = process.env.GITHUB_ACTIONS === 'true';
  let [scanned, found] = [0, 0];
  let failure: string | undefined;

  // Findings are printed as they come, so that a history full of them takes no more memory than a clean one.
  if (options.json) await print(process.stdout, '{"findings":[');
  try {
    for await (const { commits, findings } of scanSources(sources)) {
      scanned += commits;
      for (const finding of findings) {
        if (options.json) await print(process.stdout, `${found > 0 ? ',' : ''}${findingAsJson(finding)}`);
        const text = findingAsText(finding);
        if (inActions) await print(options.json ? process.stderr : process.stdout, annotation(text));
        else if (!options.json) await print(process.stdout, `${text}\n`);
        found++;
      }
    }
  } catch (error) {
    failure = messageOf(error);
    const text = `could not scan everything: ${inert(failure)}`;
    await print(process.stderr, inActions ? annotation(text) : `hopgate: ${text}\n`);
  }

  const error = failure === undefined ? '' : `,"error":${jsonText(failure)}`;
  const summary = `scanned ${count(scanned, 'commit')}, ${count(found, 'finding')}${error && ', incomplete'}\n`;
  await print(process.stdout, options.json ? `],"scanned":${scanned}${error}}\n` : summary);
  if (failure !== undefined) return STATUS.incomplete;
  return found > 0 ? STATUS.findings : STATUS.clean;
}

async function print(stream: NodeJS.WriteStream, text: string): Promise<void> {
  if (!stream.write(text)) await once(stream, 'drain');
}

function count(number: number, noun: string): string {
  return `${number} ${noun}${number === 1 ? '' : 's'}`;
}
