import { createHash } from 'node:crypto';
import { basename, dirname, join } from 'node:path';
import type { Policy } from './policy.ts';

export interface ChainFiles {
  readonly file: string;
  /**
   * The first key that exists is used; if none does, the first is created. So adding a stateDir later does not change
   * the key.
   */
  readonly keys: readonly [string, ...string[]];
  readonly headFile: string;
}

const KEY_NAME = 'audit-signing-key';

/** Returns the files that `serve` keeps for its log's hash chain, or undefined if there is no log file. */
export function chainFiles({ audit, state }: Pick<Policy, 'audit' | 'state'>): ChainFiles | undefined {
  if (audit?.file === undefined) return undefined;
  const { file, signingKey } = audit;
  const folder = state?.folder ?? dirname(file);
  // Logs in different folders may share a name and a stateDir.
  const tag = state ? `.${createHash('sha256').update(file).digest('hex').slice(0, 8)}` : '';
  return {
    file,
    keys: signingKey === undefined ? [join(folder, KEY_NAME), join(dirname(file), KEY_NAME)] : [signingKey],
    headFile: join(folder, `.${basename(file)}${tag}.head`),
  };
}

export function ownChainFiles(policy: Pick<Policy, 'audit' | 'state' | 'listen' | 'sockets'>): string[] {
  const files = policy.listen || policy.sockets.length > 0 ? chainFiles(policy) : undefined;
  if (!files) return [];
  const kept = ['', '.turn', '.open', '.open.new'].map((suffix) => files.headFile + suffix);
  return [...kept, ...files.keys.flatMap((key) => [key, `${key}.pub`])];
}

/**
 * Returns the folder for the sinks' cursors. Beside the log it is a hidden folder, so that logrotate's patterns skip
 * it.
 */
export function feedsFolder(log: string, state?: { readonly folder: string }): string {
  return state ? join(state.folder, 'sinks') : join(dirname(log), `.${basename(log)}.sinks`);
}
