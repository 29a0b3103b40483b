import { Refusal } from '../../model/reasons.ts';
import { literalStart, textOf, type Word } from '../../shell/word.ts';
import { requireKnown } from './arguments.ts';
import { decodePercents, destinationOf, type Destination } from './destination.ts';
import { namesHost } from './operand.ts';

export interface GitAddress {
  readonly destination: Destination;
  /** Quoted for the far shell, as git quotes it. */
  readonly path: string;
}

const SSH_SCHEMES = ['ssh', 'git+ssh', 'ssh+git'];
const OTHER_SCHEMES = ['https', 'http', 'git', 'file', 'ftp', 'ftps'];

/** No % is accepted before the path: git decodes a URL before it splits it, so `a%2f@b` connects to the host a. */
const URL_FORM =
  /^(?:(?<user>[^/[\]%]*)@)?(?:\[(?<inner>[\w.:-]+)\]|(?<host>[\w.-]+))(?::(?<port>\d+)?)?(?<path>\/.*)$/s;
const PORT_FORM = /^\[(?:(?<user>[\w.@+-]+)@)?(?<host>[\w.-]+)(?::(?<port>\d+))?\]:(?<path>.*)$/s;
const SCP_FORM = /^(?:(?<user>[^:/[\]]*)@)?(?:\[(?<inner>[\w.:-]+)\]|(?<host>[\w.-]+)):(?<path>.*)$/s;

function readSshAddress(word: Word, scheme?: string): GitAddress {
  const text = requireKnown(word, 'any host');
  const match = scheme
    ? URL_FORM.exec(text.slice(`${scheme}://`.length))
    : (PORT_FORM.exec(text) ?? SCP_FORM.exec(text));
  const { user, inner, host = '', port, path: written = '' } = match?.groups ?? {};
  const path = scheme ? decodePercents(written) : written;
  // git looks for the end of the host and of the scheme in the path too.
  if (!match || path.includes('@[') || path.includes('://')) {
    throw new Refusal('ssh-syntax', `${text} is not a plain git address, so its host is in doubt`);
  }
  // If the path's second character is a tilde, git drops the first, so that /~user/repo is expanded.
  const sent = path.charAt(1) === '~' ? path.slice(1) : path;
  return { destination: destinationOf(inner ?? host, user, port), path: `'${sent.replace(/['!]/g, "'\\$&'")}'` };
}

/** Whether the known start of a word looks like an ssh address, or like an address that is refused. */
export function showsHost(word: Word): boolean {
  const start = literalStart(word);
  return /^[^/]*:/.test(start) && !OTHER_SCHEMES.some((scheme) => start.startsWith(`${scheme}://`));
}

/**
 * Reads a git address. Returns undefined if it does not go over ssh: a path, the name of a remote, https and the like.
 */
export function readGitAddress(word: Word): GitAddress | undefined {
  const [, scheme, mark] = /^([A-Za-z0-9+.-]*)(::|:\/\/)/.exec(literalStart(word)) ?? [];
  if (scheme === undefined) return namesHost(word) ? readSshAddress(word) : undefined;
  if (mark === '://' && OTHER_SCHEMES.includes(scheme)) return undefined;
  if (mark === '://' && SSH_SCHEMES.includes(scheme)) return readSshAddress(word, scheme);
  throw new Refusal('carrier-denied', `${textOf(word)} makes git run a transport program that can connect anywhere`);
}
