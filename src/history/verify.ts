import { createPublicKey, type KeyObject } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { readHead } from '../audit/head.ts';
import { linesOf } from '../audit/lines.ts';
import { fingerprintOf } from '../audit/chain-record.ts';
import { closeSegments, contentOf, oldestFirst, openLog, openSegment, type Segment } from '../audit/rotation.ts';
import { verifyLines, type PlacedLine, type Report } from '../audit/verify.ts';
import { visible } from '../model/text.ts';
import { readArguments, required, UsageError } from '../model/arguments.ts';
import { filesOf } from './log-files.ts';

const EXIT_NOT_WHOLE = 1;
/** For a write that is under way to finish. */
const SETTLE_MS = 100;

/** One key on each line, so that a log can outlive a key. */
function readKeys(file: string): Map<string, KeyObject> {
  const lines = readFileSync(file, 'utf8').split('\n');
  const keys = lines
    .filter((line) => line.trim() !== '' && !line.startsWith('#'))
    .map((line): [string, KeyObject] => {
      const encoded = /^ssh-ed25519 (AAAAC3NzaC1lZDI1NTE5AAAAI[\w+/]{43})(?:\s|$)/.exec(line)?.[1];
      if (encoded === undefined) throw new Error(`${file} has a line that is not a public key of type ssh-ed25519`);
      const blob = Buffer.from(encoded, 'base64');
      const jwk = { kty: 'OKP', crv: 'Ed25519', x: blob.subarray(-32).toString('base64url') };
      return [fingerprintOf(blob), createPublicKey({ format: 'jwk', key: jwk })];
    });
  if (keys.length === 0) throw new Error(`${file} holds no key`);
  return new Map(keys);
}

async function openNamed(paths: readonly string[]): Promise<Segment[]> {
  const segments: Segment[] = [];
  for (const path of paths) {
    const segment = await openSegment(path);
    if (!segment) throw new Error(`${path} is missing, or not a regular file`);
    segments.push(segment);
  }
  const sorted = await oldestFirst(segments);
  await closeSegments(segments.filter((segment) => !sorted.includes(segment)));
  return sorted;
}

async function* placedLines(segments: readonly Segment[]): AsyncGenerator<PlacedLine> {
  for (const segment of segments) {
    let [number, offset] = [0, 0];
    for await (let line of linesOf(contentOf(segment))) {
      if (!line.ended) {
        await sleep(SETTLE_MS);
        for await (line of linesOf(contentOf(segment, offset))) break;
      }
      offset += line.size;
      yield { ...line, where: `${segment.path}:${++number}` };
    }
  }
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

export async function verify(args: readonly string[]): Promise<number> {
  const end = args.includes('--') ? args.indexOf('--') : args.length;
  // Every option here takes a value.
  const isPath = (word: string, at: number): boolean =>
    at < end && !word.startsWith('-') && !/^--[^=]*$/.test(args[at - 1] ?? '');
  const words = args.filter((word, at) => !isPath(word, at));
  const { options, rest = [] } = readArguments(words, { config: 'string', key: 'string', from: 'string' });
  // `audit.jsonl*` takes in the key of the digests.
  const paths = [...args.filter(isPath), ...rest].filter((path) => !path.endsWith('.hmac-key'));
  if ((options.config === undefined) === (paths.length === 0)) {
    throw new UsageError('give either --config, or --key and the files of the log');
  }
  if (!/^[1-9]\d{0,14}$/.test(options.from ?? '1')) throw new UsageError("--from takes a record's number");
  const from = options.from === undefined ? undefined : Number(options.from);

  const files = options.config === undefined ? undefined : filesOf(options.config);
  const halves = files?.keys.map((key) => `${key}.pub`);
  const keys = readKeys(required(options.key ?? halves?.find((half) => existsSync(half)) ?? halves?.[0], '--key'));
  // Before the log, which a running service makes longer.
  const head = files && readHead(files.headFile);
  const segments = await (files ? openLog(files.file) : openNamed(paths));
  const report = await verifyLines(placedLines(segments), { keys, from, head }).finally(() => closeSegments(segments));
  if (files && !head) report.notes.push(`${files.headFile} is missing or out of reach, so a cut end would not show`);
  process.stdout.on('error', () => undefined);
  process.stdout.write(`${describe(report).map(visible).join('\n')}\n`);
  return report.findings.length > 0 ? EXIT_NOT_WHOLE : 0;
}
