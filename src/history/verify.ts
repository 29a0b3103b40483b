import { createPublicKey, type KeyObject } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { readHead } from '../audit/head.ts';
import { linesOf } from '../audit/lines.ts';
import { fingerprintOf } from '../audit/chain-record.ts';
import { closeSegments, contentOf, oldestFirst, openLog, openSegment, type Segment } from '../audit/rotation.ts';
import { verifyLines, type PlacedLine, type Report } from '../audit/verify.ts';
import { required } from '../model/arguments.ts';
import { filesOf } from './log-files.ts';

/** How long to wait for a half-written line to be completed. */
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

async function* numberedLines(segments: readonly Segment[]): AsyncGenerator<PlacedLine> {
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

export interface Verification {
  /** The policy that names the log. Without it, `paths` are the log's files. */
  readonly config?: string;
  readonly paths: readonly string[];
  /** A file of public keys. */
  readonly key?: string;
  /** The first record that must be present. */
  readonly from?: number;
}

export async function verifyLog({ config, paths, key: keyFile, from }: Verification): Promise<Report> {
  const files = config === undefined ? undefined : filesOf(config);
  const publicKeys = files?.keys.map((key) => `${key}.pub`);
  const keys = readKeys(required(keyFile ?? publicKeys?.find((path) => existsSync(path)) ?? publicKeys?.[0], '--key'));
  // The head is read first, since a running service may append to the log meanwhile.
  const head = files && readHead(files.headFile);
  const segments = await (files ? openLog(files.file) : openNamed(paths));
  const report = await verifyLines(numberedLines(segments), { keys, from, head }).finally(() =>
    closeSegments(segments),
  );
  if (files && !head) report.notes.push(`${files.headFile} is missing or out of reach, so a cut end would not show`);
  return report;
}
