import { accessSync, constants } from 'node:fs';
import { Refusal } from '../model/reasons.ts';
import type { AnyPermit } from '../gate/permit-copy.ts';

/** One process to start. Its stdout and stderr are always ours, inherited. */
export interface Launch {
  readonly program: string;
  readonly argv0?: string;
  readonly args: readonly string[];
  readonly env: Readonly<Record<string, string>>;
  readonly stdin:
    | 'inherit'
    /** No byte comes, and it ends when the client's does. */
    | 'silent'
    /** A script goes through a socket, which no command can reopen to add to it. */
    | { readonly text: string }
    /** Approved input is a file, since a command may open /dev/stdin, and a socket cannot be opened. */
    | { readonly bytes: Buffer };
}

export function stdinOf({ plan, input }: AnyPermit): Launch['stdin'] {
  if (plan.input !== undefined) return { text: plan.input };
  if (!input) return 'inherit';
  return input.open ? 'silent' : { bytes: input.bytes };
}

/** The inherited PATH is never searched: whoever can write one of its folders would choose the program. */
export function findProgram(name: string, folders: readonly string[]): string {
  const found = folders.map((folder) => `${folder}/${name}`).find(isExecutable);
  if (found !== undefined) return found;
  throw new Refusal('target-unreachable', `${name} is not installed on the gateway; looked in ${folders.join(', ')}`);
}

function isExecutable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}
