import { realpathSync, statSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { UsageError } from '../model/arguments.ts';

/** Where the parts of one set-up are. Every path is absolute. */
export interface Layout {
  readonly dir: string;
  readonly policy: string;
  readonly logDir: string;
  readonly stateDir: string;
  /** Holds a folder for each login account's socket. */
  readonly runDir: string;
  /** The running Node and launcher, since neither sshd nor systemd has the caller's PATH. */
  readonly program: readonly [string, string];
  /** The installed package, which has the templates. */
  readonly home: string;
}

/** What hopgate.service hides with ProtectHome and PrivateTmp. */
const HIDDEN = /^\/(home|root|run\/user|tmp|var\/tmp)(?=\/|$)/;

/** sh, sshd and systemd each expand some of these even within double quotes. */
function spellable(path: string, what: string): string {
  if (!/["'`$%\\*?[\p{Cc}]/u.test(path)) return path;
  throw new UsageError(
    `${what}: sshd and systemd cannot be given the path ${path}; use one without quotes or \\ $ % * ? [`,
  );
}

/** A path as one word for sh, sshd_config, a unit and tmpfiles.d alike. */
export function spelled(path: string): string {
  return /^[\w./@+-]+$/.test(path) ? path : `"${path}"`;
}

export function layoutOf(folder: string, dataFolder: string | undefined): Layout {
  const dir = spellable(resolve(folder), '--dir');
  const data = dataFolder === undefined ? undefined : spellable(resolve(dataFolder), '--data-dir');
  const launcher = spellable(realpathSync(process.argv[1] ?? ''), 'where hopgate is installed');
  return {
    dir,
    policy: join(dir, 'policy.yaml'),
    logDir: data === undefined ? '/var/log/hopgate' : join(data, 'log'),
    stateDir: data === undefined ? '/var/lib/hopgate' : join(data, 'state'),
    runDir: data === undefined ? '/run/hopgate' : join(data, 'run'),
    program: [spellable(process.execPath, 'where Node is installed'), launcher],
    home: join(launcher, '..', '..'),
  };
}

export function socketOf({ runDir }: Layout, account: string): string {
  return join(runDir, account, 'socket');
}

function closedFolder(path: string): string | undefined {
  if (path === '/') return undefined;
  const mode = statSync(path, { throwIfNoEntry: false })?.mode;
  return closedFolder(dirname(path)) ?? (mode !== undefined && (mode & 0o001) === 0 ? path : undefined);
}

/** Why the service or the login account would not find its files. A trial in one account is none the worse for it. */
export function obstacles({ dir, runDir, program }: Layout): string[] {
  const found = [dir, runDir, ...program].flatMap((path) => {
    const [hidden, closed] = [HIDDEN.exec(path)?.[0], closedFolder(path)];
    if (hidden !== undefined) return [`the systemd unit cannot see ${path}, which is under ${hidden}`];
    return closed === undefined ? [] : [`other accounts cannot reach ${path}, since ${closed} is closed to them`];
  });
  return [...new Set(found)];
}
