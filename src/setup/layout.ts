import { realpathSync, statSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { UsageError } from '../model/arguments.ts';

/** Where the parts of one set-up are. Every path is absolute. */
export interface Layout {
  readonly dir: string;
  readonly policy: string;
  /** The log, the state and the sockets share one folder, in place of the system's usual three. */
  readonly hasDataDir: boolean;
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
const HIDDEN_BY_UNIT = /^\/(home|root|run\/user|tmp|var\/tmp)(?=\/|$)/;

/** Refuses a path with a character that sh, sshd or systemd would expand even within double quotes. */
function requireQuotable(path: string, what: string): string {
  if (!/["'`$%\\*?[\p{Cc}]/u.test(path)) return path;
  throw new UsageError(
    `${what}: sshd and systemd cannot be given the path ${path}; use one without quotes or \\ $ % * ? [`,
  );
}

/** A path as one word for sh, sshd_config, a unit and tmpfiles.d alike. */
export function quotePath(path: string): string {
  return /^[\w./@+-]+$/.test(path) ? path : `"${path}"`;
}

export function layoutOf(folder: string, dataFolder: string | undefined): Layout {
  const dir = requireQuotable(resolve(folder), '--dir');
  const data = dataFolder === undefined ? undefined : requireQuotable(resolve(dataFolder), '--data-dir');
  const launcher = requireQuotable(realpathSync(process.argv[1] ?? ''), 'where hopgate is installed');
  return {
    dir,
    policy: join(dir, 'policy.yaml'),
    hasDataDir: data !== undefined,
    logDir: data === undefined ? '/var/log/hopgate' : join(data, 'log'),
    stateDir: data === undefined ? '/var/lib/hopgate' : join(data, 'state'),
    runDir: data === undefined ? '/run/hopgate' : join(data, 'run'),
    program: [requireQuotable(process.execPath, 'where Node is installed'), launcher],
    home: join(launcher, '..', '..'),
  };
}

export function socketOf({ runDir }: Layout, account: string): string {
  return join(runDir, account, 'socket');
}

function firstPrivateFolder(path: string): string | undefined {
  if (path === '/') return undefined;
  const mode = statSync(path, { throwIfNoEntry: false })?.mode;
  return firstPrivateFolder(dirname(path)) ?? (mode !== undefined && (mode & 0o001) === 0 ? path : undefined);
}

/** Warns of paths that the service or the login account could not reach. A trial within one account still works. */
export function accessWarnings({ dir, runDir, program }: Layout): string[] {
  const found = [dir, runDir, ...program].flatMap((path) => {
    const [hidden, closed] = [HIDDEN_BY_UNIT.exec(path)?.[0], firstPrivateFolder(path)];
    if (hidden !== undefined) return [`the systemd unit cannot see ${path}, which is under ${hidden}`];
    return closed === undefined ? [] : [`other accounts cannot reach ${path}, since ${closed} is closed to them`];
  });
  return [...new Set(found)];
}
