import { appendFileSync, existsSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import type { SigningKey } from '../audit/chain.ts';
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

/** Makes the key if there is none. FILE.pub gains a line for a new key and keeps the old, which older checkpoints need. */
export function ensureSigningKey(file: string): SigningKey {
  if (!existsSync(file)) {
    mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
    const draft = `${file}.new`;
    rmSync(draft, { force: true });
    writeFileSync(draft, newKey('').privateText, { mode: 0o600, flag: 'wx', flush: true });
    renameSync(draft, file);
  }
  const key = readSigningKey(file);
  const [publicFile, line] = [`${file}.pub`, `${TYPE} ${key.blob.toString('base64')}`];
  const known = existsSync(publicFile) ? readFileSync(publicFile, 'utf8') : '';
  const separator = known === '' || known.endsWith('\n') ? '' : '\n';
  if (!known.includes(line)) appendFileSync(publicFile, `${separator}${line} hopgate-audit\n`, { flush: true });
  return key;
}
