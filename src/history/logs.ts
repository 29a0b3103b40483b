import { basename, dirname, resolve } from 'node:path';
import { isRotated } from '../audit/rotated-names.ts';
import { loadPolicy } from '../config/load.ts';
import { UsageError } from '../model/arguments.ts';
import type { Target } from '../policy/policy.ts';
import { filesOf } from './log-files.ts';

export interface Log {
  readonly file: string;
  /** The path without the folders that all logs of the search share. */
  readonly label: string;
}

export const MAX_LOGS = 1000;

/** hopgate's other files beside a log, which a glob also matches. */
const KEY_FILE = /(?:\.hmac-key|\/audit-signing-key(?:\.pub)?)$/;

function withLabels(files: readonly string[]): Log[] {
  let shared = dirname(files[0] ?? '/');
  while (shared !== '/' && !files.every((file) => file.startsWith(`${shared}/`))) shared = dirname(shared);
  return files.map((file) => ({ file, label: shared === '/' ? file : file.slice(shared.length + 1) }));
}

/** Leaves out the files that are read as part of another log. */
function withoutRotated(files: readonly string[]): string[] {
  const logs: string[] = [];
  // The name of a log is shorter than those of its rotated files.
  for (const file of files.toSorted((a, b) => a.length - b.length)) {
    if (logs.some((log) => dirname(log) === dirname(file) && isRotated(log, basename(file)))) continue;
    if (logs.push(file) > MAX_LOGS) throw new UsageError(`one search reads ${MAX_LOGS} logs at most`);
  }
  return files.filter((file) => logs.includes(file));
}

/** The logs that the arguments name, each once, and the targets of the policies. */
export function logsOf(configs: readonly string[], paths: readonly string[]): { logs: Log[]; targets: Target[] } {
  const policies = configs.map((config) => loadPolicy(config));
  const files = [
    ...policies.map((policy) => filesOf(policy.file, policy).file),
    ...paths.map((path) => resolve(path)).filter((path) => !KEY_FILE.test(path)),
  ];
  if (files.length === 0) throw new UsageError('give --config, or --file with a log');
  const targets = policies.flatMap((policy) => [...policy.targets.values()]);
  return { logs: withLabels(withoutRotated([...new Set(files)])), targets };
}
