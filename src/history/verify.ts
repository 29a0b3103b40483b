import { createPublicKey, type KeyObject } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { readHead } from '../audit/head.ts';
import { linesOf } from '../audit/lines.ts';
import { arrange, filesIn, GoneError, LogFolder, type Copy } from '../audit/log-folder.ts';
import { fingerprintOf } from '../audit/chain-record.ts';
import { isHalfWritten, keyBlobIn } from '../audit/public-keys.ts';
import { verifyLines, type PlacedLine, type Report } from '../audit/verify.ts';
import { required } from '../model/arguments.ts';
import type { ChainFiles } from '../policy/chain-files.ts';
import { filesOf } from './log-files.ts';

/** How long to wait for a half-written line to be completed. */
const SETTLE_MS = 100;
/** How often verifying begins, where files are deleted before it has read them. */
const ATTEMPTS = 5;

/** One key on each line, so that a log can outlive a key. */
function blobsIn(file: string, lines: readonly string[]): Buffer[] {
  return lines
    .filter((line) => line.trim() !== '' && !line.startsWith('#') && !isHalfWritten(line))
    .map((line) => {
      const blob = keyBlobIn(line);
      if (!blob) throw new Error(`${file} has a line that is not a public key of type ssh-ed25519`);
      return blob;
    });
}

/** Where the `.pub` file lacks the current key, the private half has it. Not all who verify can read that. */
async function currentBlob(privateFile: string): Promise<Buffer[]> {
  const { readPrivateKey } = await import('../transport/private-key.ts');
  try {
    return [readPrivateKey(privateFile).blob];
  } catch {
    return [];
  }
}

async function readKeys(given: string | undefined, files: ChainFiles | undefined): Promise<Map<string, KeyObject>> {
  const own = files?.keys.find((key) => existsSync(`${key}.pub`)) ?? files?.keys[0];
  const file = required(given ?? (own && `${own}.pub`), '--key');
  const lines = readFileSync(file, 'utf8').split('\n');
  const blobs = blobsIn(file, lines);
  if (given === undefined && own !== undefined && (blobs.length === 0 || lines.some(isHalfWritten)))
    blobs.push(...(await currentBlob(own)));
  if (blobs.length === 0) throw new Error(`${file} holds no whole key; serve writes it anew when it starts`);
  return new Map(
    blobs.map((blob) => {
      const jwk = { kty: 'OKP', crv: 'Ed25519', x: blob.subarray(-32).toString('base64url') };
      return [fingerprintOf(blob), createPublicKey({ format: 'jwk', key: jwk })];
    }),
  );
}

/** The paths may come from a pattern such as audit.jsonl*, which a shell expanded while files were being compressed. */
async function namedFiles(folder: LogFolder, paths: readonly string[], mayBeGone: boolean): Promise<Copy[]> {
  const copies: Copy[] = [];
  for (const path of paths.filter((path) => !path.endsWith('.hmac-key'))) {
    const copy = (await folder.copyAt(path)) ?? (await folder.copyAt(`${path}.gz`));
    if (copy) copies.push(copy);
    else if (!mayBeGone) throw new Error(`${path} is missing, or not a regular file`);
  }
  // No name tells which file is the newest.
  return filesIn('', arrange('', copies));
}

async function* numberedLines(folder: LogFolder, copies: readonly Copy[]): AsyncGenerator<PlacedLine> {
  for (const copy of copies) {
    let [number, offset] = [0, 0];
    for await (let line of linesOf(folder.wholeContent(copy))) {
      if (!line.ended) {
        await sleep(SETTLE_MS);
        for await (line of linesOf(folder.wholeContent(copy, offset))) break;
      }
      offset += line.size;
      yield { ...line, where: `${copy.path}:${++number}`, beginsFile: number === 1 };
    }
  }
}

export interface Verification {
  /** The policy that names the log. Without it, `paths` are the log's files. */
  readonly config?: string;
  readonly paths: readonly string[];
  /** A file of public keys. */
  readonly key?: string;
  /** The first record that must be present. */
  readonly from?: number;
}

export async function verifyLog({ config, paths, key, from }: Verification): Promise<Report> {
  const files = config === undefined ? undefined : filesOf(config);
  const keys = await readKeys(key, files);
  // The head is read first, since a running service may append to the log meanwhile.
  const head = files && readHead(files.headFile);
  // A named file that is rotated meanwhile is looked for beside the shortest name, which is the log's own.
  const folder = new LogFolder(files?.file ?? paths.toSorted((a, b) => a.length - b.length)[0] ?? '');
  for (let attempt = 1; ; attempt++) {
    try {
      const copies = await (files ? folder.files() : namedFiles(folder, paths, attempt > 1));
      const report = await verifyLines(numberedLines(folder, copies), { keys, from, head });
      if (files && !head)
        report.notes.push(`${files.headFile} is missing or out of reach, so a cut end would not show`);
      return report;
    } catch (error) {
      if (!(error instanceof GoneError) || attempt === ATTEMPTS) throw error;
    }
  }
}
