import { readOptions } from '../../shell/getopt.ts';
import { baseName, piecesOf, textOf, valueOf, type Hole, type Word } from '../../shell/word.ts';
import type { RemotePath } from './invocation.ts';
import { readRsyncServer, type RsyncCall } from './rsync-server.ts';

export interface ScpCall {
  readonly protocol: 'scp';
  readonly program: string;
  /** The target sends the files. */
  readonly sends: boolean;
  readonly options: readonly string[];
  readonly paths: readonly Word[];
}

/** The far end of a file transfer. */
export type ServerCall = { readonly protocol: 'sftp' } | ScpCall | RsyncCall;

export interface ServerReading {
  /** The call, or the reason why hopgate cannot follow it. */
  readonly call: ServerCall | string;
  /** The paths on the command line. */
  readonly paths: readonly RemotePath[];
}

export function isHome({ fill, text }: Hole): boolean {
  return fill === 'home' || text === '$HOME' || text === '${HOME}';
}

/** hopgate expands a leading tilde and globs itself, since no shell may see a path after it has been judged. */
function isExpandable(word: Word): boolean {
  return piecesOf(word).every(
    (piece, at) => typeof piece === 'string' || piece.fill === 'glob' || (at === 0 && isHome(piece)),
  );
}

function readScpServer(program: string, args: readonly Word[]): ServerReading | undefined {
  const reading = readOptions(args, { short: 'dfpqrtv', long: '' });
  if (reading.kind === 'failed') {
    const isServer = args.some((word) => /^-[dpqrv]*[ft]/.test(valueOf(word) ?? ''));
    return isServer ? { call: 'scp -t and -f take only -d, -p, -q, -r and -v', paths: [] } : undefined;
  }
  const options = [...new Set(reading.options.map(({ name }) => name))];
  const [sends, receives] = [options.includes('-f'), options.includes('-t')];
  if (!sends && !receives) return undefined;
  const { operands } = reading;
  const recursive = options.includes('-r');
  const paths = operands.map((path): RemotePath => ({ access: sends ? 'read' : 'write', path, recursive }));
  if (sends && receives) return { call: 'scp takes -t or -f, not both', paths };
  if (operands.length === 0 || (receives && operands.length > 1))
    return { call: 'scp needs one path; quote a blank in it for the far shell', paths };
  return { call: { protocol: 'scp', program, sends, options, paths: operands }, paths };
}

/** Reads the command that sftp, scp or rsync starts on the far side. Undefined for any other command. */
export function readServerCall(words: readonly Word[]): ServerReading | undefined {
  const program = valueOf(words[0]) ?? '';
  const name = baseName(program);
  if (name === 'sftp-server' || program === 'internal-sftp') return { call: { protocol: 'sftp' }, paths: [] };
  if (name !== 'scp' && name !== 'rsync') return undefined;
  const reading = (name === 'scp' ? readScpServer : readRsyncServer)(program, words.slice(1));
  const hidden = reading?.paths.find(({ path }) => !isExpandable(path));
  return reading && hidden ? { ...reading, call: `the value of ${textOf(hidden.path)} is not known` } : reading;
}
