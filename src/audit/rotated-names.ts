import { existsSync } from 'node:fs';
import { basename, extname } from 'node:path';

const STAMP = /^-\d{8}T\d{6}\.\d{3}Z$/;

/**
 * Whether `sibling` is a rotated copy of the log. For audit.jsonl these are audit.jsonl.1, audit.jsonl-20260131,
 * audit.jsonl.old and audit-2026-01-31.jsonl, also with .gz. When logrotate finds a file in the place of one that it
 * would create, it adds an ending such as -2026013109.backup to that file's name.
 */
export function isRotated(file: string, sibling: string): boolean {
  const [base, extension, name] = [basename(file), extname(file), sibling.replace(/\.gz$/, '')];
  const original = /^(.+)-\d{10}\.backup$/.exec(name)?.[1];
  if (original !== undefined) return original === base || isRotated(file, original);
  if (name.startsWith(base)) return /^[._-](?:\d[\dTZ:._-]*|old)$/.test(name.slice(base.length));
  const stem = basename(file, extension);
  const middle = name.slice(stem.length, name.length - extension.length);
  return name === stem + middle + extension && /^[._-]\d{4}-?\d\d-?\d\d[\dTZ:._-]*$/.test(middle);
}

/** A free path for a file that hopgate rotates, such as audit.jsonl-20260131T090005.120Z. */
export function rotatedPath(file: string): string {
  for (let time = Date.now(); ; time++) {
    const path = `${file}-${new Date(time).toISOString().replace(/[-:]/g, '')}`;
    if (!existsSync(path) && !existsSync(`${path}.gz`)) return path;
  }
}

/** Whether `rotatedPath` gave this name. A file that another program rotated is that program's to compress. */
export function isOwnRotated(file: string, name: string): boolean {
  return name.startsWith(basename(file)) && STAMP.test(name.slice(basename(file).length));
}
