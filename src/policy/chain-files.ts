import { createHash } from 'node:crypto';
import { basename, dirname, join } from 'node:path';
import type { Policy } from './policy.ts';

export interface ChainFiles {
  readonly file: string;
  /** The first that exists is used, or else the first is made. So a stateDir that is added later changes no key. */
  readonly keys: readonly [string, ...string[]];
  readonly headFile: string;
}

const KEY_NAME = 'audit-signing-key';

/** What `serve` keeps for the chain of its log. Undefined where it has no log file. */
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
  return files ? [files.headFile, ...files.keys.flatMap((key) => [key, `${key}.pub`])] : [];
}

/** Where each sink's position is kept. Beside the log it is hidden, so that logrotate's patterns pass it by. */
export function feedsFolder(log: string, state?: { readonly folder: string }): string {
  return state ? join(state.folder, 'sinks') : join(dirname(log), `.${basename(log)}.sinks`);
}
