import { parsePublicKey, type PublicKey } from '../ssh/keys/public-key.ts';
import type { Path, Report } from './errors.ts';
import type { NamedItems } from './labels.ts';
import { isLoopback } from '../policy/networks.ts';
import type { Agent, Policy } from '../policy/policy.ts';
import { selector } from './rules.ts';
import type { PolicyFile } from './schema.ts';
import { fileIn, readAgentName, readAll, readOne, readSeconds, refuseEmpty, type Reader } from './values.ts';

/** The size of a Unix socket's address, less the final NUL. */
const MAX_SOCKET_PATH = 107;

export function readApprovers(data: PolicyFile, agents: NamedItems<Agent>, report: Report): Policy['approvers'] {
  const entries = Object.entries(data.approvers ?? {});
  const owners = new Map<string, string>();
  if (entries.length > 0) {
    for (const { name, keys } of agents.byName.values())
      for (const key of keys) owners.set(key.fingerprint, `the agent ${name}`);
  }
  return new Map(
    entries.map(([name, { keys }]): [string, PublicKey[]] => {
      readOne(name, ['approvers', name], report, readAgentName);
      const claim: Reader<PublicKey> = (text) => {
        const key = parsePublicKey(text);
        if ('error' in key) return key;
        const self = `the approver ${name}`;
        const owner = owners.get(key.fingerprint) ?? self;
        owners.set(key.fingerprint, owner);
        return owner === self
          ? key
          : { error: `this key belongs to ${owner} already; give each approver a key of their own` };
      };
      return [name, readAll(keys, ['approvers', name, 'keys'], report, claim)];
    }),
  );
}

/** The message never quotes the URL, which may hold a secret. */
function urlOf(...schemes: string[]): Reader<string> {
  return (text) =>
    schemes.some((scheme) => text.startsWith(`${scheme}://`)) && (URL.canParse(text) || text.includes('@/'))
      ? text
      : { error: `this is not a URL that starts with ${schemes.join(':// or ')}://; correct it` };
}

/** The path of a Slack webhook is its token, and a notice quotes a command. */
const readWebhookUrl: Reader<string> = (text) => {
  const url = urlOf('https', 'http')(text);
  if (typeof url !== 'string' || url.startsWith('https:')) return url;
  return URL.canParse(url) && isLoopback(new URL(url).hostname)
    ? url
    : { error: "a webhook's URL is a token, which http:// would send in the clear; beyond loopback, use https://" };
};

export function readServiceSettings(
  data: PolicyFile,
  folder: string,
  agents: NamedItems<Agent>,
  report: Report,
): Pick<Policy, 'sockets' | 'state' | 'approvals' | 'recordingRetentionSeconds'> {
  const file = (text: string, path: Path): string => readOne(text, path, report, fileIn(folder)) ?? '';
  const paths = new Set<string>();
  const sockets = (data.sockets ?? []).map((socket, index) => {
    const at = (key: string): Path => ['sockets', index, key];
    const path = file(socket.path, at('path'));
    if (Buffer.byteLength(path) > MAX_SOCKET_PATH)
      report(at('path'), `a socket's path has at most ${MAX_SOCKET_PATH} bytes; shorten it`);
    if (paths.has(path)) report(at('path'), 'another socket has this path; list its agents there');
    paths.add(path);
    refuseEmpty(socket.agents, at('agents'), report);
    return {
      path,
      agents: new Set(readAll(socket.agents, at('agents'), report, selector(agents, 'agent', 'group', [])).flat()),
    };
  });

  const { waitSeconds = 20, expireSeconds = 900, webhook } = data.approvals ?? {};
  const stateful = (data.stateDir ?? data.database ?? data.approvers ?? data.repos) !== undefined;
  const database = readOne(data.database, ['database'], report, urlOf('postgres', 'postgresql'));
  return {
    sockets,
    state: stateful ? { folder: file(data.stateDir ?? 'state', ['stateDir']), database } : undefined,
    recordingRetentionSeconds: readOne(data.recordings?.retention, ['recordings', 'retention'], report, readSeconds),
    approvals: {
      waitSeconds,
      expireSeconds,
      webhook: webhook && {
        url: readOne(webhook.url, ['approvals', 'webhook', 'url'], report, readWebhookUrl) ?? '',
        secretFile: file(webhook.secretFile, ['approvals', 'webhook', 'secretFile']),
      },
    },
  };
}
