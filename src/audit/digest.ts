import { createHmac, hkdfSync, randomBytes } from 'node:crypto';
import { existsSync, linkSync, readFileSync, rmSync, writeFileSync } from 'node:fs';

const KEY_BYTES = 32;

function keyFileOf(auditFile: string): string {
  return `${auditFile}.hmac-key`;
}

/**
 * Creates the key if it is absent. The key is hard-linked into place, so that processes which start at once all get the
 * same complete key.
 */
export function ensureDigestKey(auditFile: string): void {
  const file = keyFileOf(auditFile);
  if (existsSync(file)) return;
  const draft = `${file}.${process.pid}`;
  try {
    writeFileSync(draft, randomBytes(KEY_BYTES), { mode: 0o600, flag: 'wx', flush: true });
    linkSync(draft, file);
  } catch {
    // Another process was first, or the folder is not writable. In the second case `keyedDigest` finds no key.
  } finally {
    rmSync(draft, { force: true });
  }
}

/**
 * Returns an HMAC of the text, so that only a holder of the key beside the log can test guesses. Returns undefined if
 * there is no key.
 */
export function keyedDigest(auditFile: string, text: string | Buffer): string | undefined {
  return keyedHash(auditFile)?.update(text).digest('hex');
}

/** Like `keyedDigest`, for data that comes in parts. */
export function keyedHash(auditFile: string): ReturnType<typeof createHmac> | undefined {
  const key = readKey(auditFile);
  return key && createHmac('sha256', key);
}

/** Returns a key for another purpose, which tells its holder nothing of the key beside the log. */
export function derivedKey(auditFile: string, purpose: string): Buffer | undefined {
  ensureDigestKey(auditFile);
  const key = readKey(auditFile);
  return key && Buffer.from(hkdfSync('sha256', key, '', purpose, KEY_BYTES));
}

function readKey(auditFile: string): Buffer | undefined {
  try {
    const key = readFileSync(keyFileOf(auditFile));
    return key.length === KEY_BYTES ? key : undefined;
  } catch {
    return undefined;
  }
}
