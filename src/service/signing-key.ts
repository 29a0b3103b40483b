import { chmodSync, existsSync, mkdirSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import type { SigningKey } from '../audit/chain.ts';
import { syncFolder } from '../audit/file.ts';
import { isHalfWritten, keyBlobIn } from '../audit/public-keys.ts';
import { Refusal } from '../model/reasons.ts';
import { newKey } from '../ssh/keys/new-key.ts';
import { readPrivateKey } from '../transport/private-key.ts';

const TYPE = 'ssh-ed25519';

/** Throws a `policy-invalid` refusal. */
export function readSigningKey(file: string): SigningKey {
  const key = readPrivateKey(file);
  if (key.type !== TYPE) throw new Refusal('policy-invalid', `cannot sign the record with ${file}: it is not Ed25519`);
  return key;
}

/** A crash leaves the old file or the new one, and never a part. */
function replaceFile(file: string, text: string, mode: number): void {
  const draft = `${file}.new`;
  rmSync(draft, { force: true });
  writeFileSync(draft, text, { mode, flag: 'wx', flush: true });
  if (existsSync(file)) chmodSync(draft, statSync(file).mode & 0o777);
  renameSync(draft, file);
  syncFolder(dirname(file));
}

/** Lists the key, keeps the old ones, which older checkpoints need, and drops any line that is half written. */
function publish(file: string, blob: Buffer): void {
  const lines = existsSync(file) ? readFileSync(file, 'utf8').split('\n') : [];
  const listed = lines.some((line) => keyBlobIn(line)?.equals(blob));
  if (listed && !lines.some(isHalfWritten)) return;
  const kept = lines.filter((line) => line !== '' && !isHalfWritten(line));
  if (!listed) kept.push(`${TYPE} ${blob.toString('base64')} hopgate-audit`);
  try {
    replaceFile(file, `${kept.join('\n')}\n`, 0o666);
  } catch (error) {
    // A half-written line does no harm where it has to stay.
    if (!listed) throw error;
  }
}

/** Makes the key if there is none, and sees that FILE.pub lists it. */
export function ensureSigningKey(file: string): SigningKey {
  if (!existsSync(file)) {
    mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
    replaceFile(file, newKey('').privateText, 0o600);
  }
  const key = readSigningKey(file);
  publish(`${file}.pub`, key.blob);
  return key;
}
