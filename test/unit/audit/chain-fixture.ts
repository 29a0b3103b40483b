import { generateKeyPairSync, sign } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Chain, type SigningKey } from '../../../src/audit/chain.ts';
import { ensureSigningKey } from '../../../src/service/signing-key.ts';
import { tempFolder } from '../../support/paths.ts';
import { decision } from './records.ts';

export function linesIn(file: string): string[] {
  return readFileSync(file, 'utf8').split('\n').slice(0, -1);
}

export function writeLines(file: string, lines: readonly string[]): void {
  writeFileSync(file, lines.map((line) => `${line}\n`).join(''));
}

export function recordLine(command: string, more: object = {}): string {
  return JSON.stringify({ time: new Date().toISOString(), ...decision(`R-${command.length}`, command), ...more });
}

/** A chain in a folder of its own. */
export function newChain(): { chain: Chain; folder: string; file: string; headFile: string; publicKey: string } {
  const folder = tempFolder();
  const [file, headFile, key] = [join(folder, 'audit.jsonl'), join(folder, 'head'), join(folder, 'key')];
  const chain = new Chain({ file, headFile, key: () => ensureSigningKey(key) });
  return { chain, folder, file, headFile, publicKey: `${key}.pub` };
}

const pair = generateKeyPairSync('ed25519');
export const { publicKey } = pair;
export const signingKey: SigningKey = { blob: Buffer.from('a key'), sign: (data) => sign(null, data, pair.privateKey) };

/** A chain whose key is in memory. */
export function chainIn(folder = tempFolder()): { chain: Chain; folder: string; file: string; headFile: string } {
  const [file, headFile] = [join(folder, 'audit.jsonl'), join(folder, 'var', 'state', 'head')];
  return { chain: new Chain({ file, headFile, key: () => signingKey }), folder, file, headFile };
}
