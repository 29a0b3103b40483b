import * as fs from 'node:fs';
import { dirname, resolve } from 'node:path';
import { Refusal } from '../model/reasons.ts';
import { messageOf } from '../model/text.ts';
import { addToPolicy, type Addition } from './edit-policy.ts';
import { readTrustedFile } from '../config/trusted-file.ts';
import { parsePublicKey, type PublicKey } from '../ssh/keys/public-key.ts';
import type { KeyFiles } from '../ssh/keys/new-key.ts';
import { UsageError } from '../model/arguments.ts';

export interface NewFile {
  readonly path: string;
  /** Without text, the path is a folder, which may exist already. */
  readonly text?: string;
  readonly mode: number;
}

export function keyPair(path: string, key: KeyFiles): NewFile[] {
  return [
    { path, text: key.privateText, mode: 0o600 },
    { path: `${path}.pub`, text: `${key.publicLine}\n`, mode: 0o644 },
  ];
}

export function setupError(what: string, error: unknown): Error {
  if (error instanceof Refusal || error instanceof UsageError) return error;
  return new Refusal('policy-invalid', `cannot ${what}: ${messageOf(error)}`);
}

/** Creates files and their folders, then runs `finish`. If any of that fails, all that was created is removed. */
export function createAll(files: readonly NewFile[], finish: () => void): void {
  const created: string[] = [];
  try {
    const taken = files.find(({ path, text }) => text !== undefined && fs.lstatSync(path, { throwIfNoEntry: false }));
    if (taken) throw new UsageError(`${taken.path} exists already, and init never overwrites`);
    for (const { path, text, mode } of files) {
      const folder =
        text === undefined
          ? fs.mkdirSync(path, { recursive: true, mode })
          : fs.mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
      if (folder !== undefined) created.push(folder);
      if (text === undefined) continue;
      const descriptor = fs.openSync(path, 'wx', mode);
      created.push(path);
      writeAndClose(descriptor, () => text);
    }
    finish();
  } catch (error) {
    for (const path of created.reverse()) fs.rmSync(path, { recursive: true, force: true });
    throw setupError('create the files', error);
  }
}

function writeAndClose(descriptor: number, text: () => string): void {
  try {
    fs.writeFileSync(descriptor, text());
    fs.fsyncSync(descriptor);
  } finally {
    fs.closeSync(descriptor);
  }
}

/** Replaces the policy in one step, with the same owner and mode. The draft is also a lock, so no edit is lost. */
export function extendPolicy(file: string, additions: readonly Addition[]): void {
  const real = fs.realpathSync(file);
  const lockFile = `${real}.lock`;
  let descriptor: number;
  try {
    descriptor = fs.openSync(lockFile, 'wx', 0o600);
  } catch (error) {
    const busy = (error as NodeJS.ErrnoException).code === 'EEXIST';
    throw setupError(`change ${file}`, busy ? `${lockFile} exists; remove it unless another init is running` : error);
  }
  try {
    writeAndClose(descriptor, () => {
      const { uid, gid, mode } = fs.statSync(real);
      fs.fchownSync(descriptor, uid, gid);
      fs.fchmodSync(descriptor, mode & 0o777);
      return addToPolicy(readTrustedFile(resolve(file)), file, additions);
    });
    fs.renameSync(lockFile, real);
  } catch (error) {
    fs.rmSync(lockFile, { force: true });
    throw setupError(`change ${file}`, error);
  }
}

/** The value of an option that takes a `.pub` file or the line in one. No error quotes it: it may be a private key. */
export function publicKeyFrom(value: string, option: string): PublicKey {
  let text = value;
  if (!/^\S+ AAAA|PRIVATE KEY/.test(value)) {
    try {
      text = fs.readFileSync(value, 'utf8');
    } catch (error) {
      throw new UsageError(`${option}: ${messageOf(error)}`);
    }
  }
  const key = parsePublicKey(text);
  if ('error' in key) throw new UsageError(`${option}: ${key.error}`);
  return key;
}
