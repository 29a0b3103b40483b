import { isIP } from 'node:net';
import { contains, parseNetwork } from '../policy/networks.ts';
import { wildcard, type Directive } from './config-file.ts';

/** The fields of `sshd -C`, without the user. */
export type Connection = Readonly<Record<string, string>>;

/** What `sshd -T` prints: the values of each keyword. */
export type Settings = ReadonlyMap<string, readonly string[]>;

export function setting(settings: Settings, keyword: string): string {
  return settings.get(keyword.toLowerCase())?.join(' ') ?? '';
}

/** Documentation addresses, which stand for a client that no Match line names. They are never dialled. */
const UNMATCHED_ADDRESSES = ['203.0.113.77', '2001:db8:77::77'];

/** The first and the last address of a network, since another block may cover one end of it. */
function addressesIn(pattern: string): string[] {
  const network = parseNetwork(pattern);
  if (!network) {
    const filled = pattern.replace(/[*?]/g, '1');
    const endings = ['', '.1', '.1.1', '.1.1.1', '::1'];
    return endings
      .map((ending) => filled + ending)
      .filter((address) => isIP(address) !== 0)
      .slice(0, 1);
  }
  const [first = ''] = pattern.split('/');
  if (network.hostBits === 0n) return [first];
  const digits = (network.address | ((1n << network.hostBits) - 1n)).toString(16).padStart(32, '0');
  const last = isIP(first) === 4 ? Buffer.from(digits.slice(-8), 'hex').join('.') : digits.replace(/.{4}(?!$)/g, '$&:');
  return [first, last];
}

/** One connection for each combination of what the Match lines and the lists of users tell apart. */
export function connectionsFor(directives: readonly Directive[], base: Settings): Connection[] {
  const patterns = (criterion: string): string[] =>
    directives
      .filter(({ keyword }) => keyword === 'match')
      .flatMap(({ values }) => {
        const words = values.flatMap((value) => value.split('=')).filter((word) => word !== '');
        return words.filter((_, at) => words[at - 1]?.toLowerCase() === criterion);
      })
      .flatMap((list) => list.split(',').map((pattern) => pattern.replace(/^!/, '')));
  const origins = directives
    .filter(({ keyword }) => keyword === 'allowusers' || keyword === 'denyusers')
    .flatMap(({ values }) => values.flatMap((value) => value.split('@')[1]?.split(',') ?? []));
  const hosts = patterns('host').concat(origins);
  const addresses = patterns('address').concat(hosts).flatMap(addressesIn);
  const local = patterns('localaddress').flatMap(addressesIn);
  const ports = patterns('localport');
  const listening = base.get('listenaddress')?.flatMap((address) => /:(\d+)(?: |$)/.exec(address)?.[1] ?? []) ?? [];
  const domains = patterns('rdomain');
  // Without UseDNS, a client's name is its address.
  const names = setting(base, 'UseDNS') === 'yes' ? hosts.map((pattern) => pattern.replace(/[*?]/g, 'a')) : [];

  const choices: Record<string, readonly string[]> = {
    addr: addresses.length > 0 ? [...UNMATCHED_ADDRESSES, ...addresses] : [],
    host: names.length > 0 ? ['elsewhere.invalid', ...names] : [],
    laddr: local.length > 0 ? [...UNMATCHED_ADDRESSES, ...local] : [],
    lport: ports.length > 0 ? [...listening, ...ports] : [],
    rdomain: domains.length > 0 ? ['elsewhere', ...domains] : [],
  };
  let connections: Connection[] = [{}];
  for (const [field, values] of Object.entries(choices)) {
    if (values.length === 0) continue;
    connections = connections.flatMap((known) => [...new Set(values)].map((value) => ({ ...known, [field]: value })));
  }
  return connections;
}

export function formatConnection(connection: Connection): string {
  return Object.entries(connection)
    .map(([field, value]) => `${field}=${value}`)
    .join(',');
}

/** Fills in the missing fields, since `sshd -T` fails on a Match line that tests a field that -C left out. */
export function withDefaults(connection: Connection): Connection {
  const addr = connection.addr ?? '127.0.0.1';
  return { host: addr, addr, laddr: '127.0.0.1', lport: '22', ...connection };
}

/** False only if sshd is certain to refuse the account on this connection, whose settings then do not matter. */
export function allowsLogin(settings: Settings, user: string, connection: Connection): boolean {
  const { addr = '', host = '' } = withDefaults(connection);
  const covers = (origin: string): boolean => {
    const network = parseNetwork(origin);
    return network ? contains(network, addr) : [addr, host].some((name) => wildcard(origin).test(name));
  };
  const names = (entry: string): boolean => {
    const [name = '', list = '*'] = entry.split('@');
    const origins = list.split(',');
    const excepted = origins.some((origin) => origin.startsWith('!') && covers(origin.slice(1)));
    return wildcard(name).test(user) && !excepted && origins.some(covers);
  };
  if (setting(settings, 'RefuseConnection') === 'yes' || settings.get('denyusers')?.some(names)) return false;
  return settings.get('allowusers')?.some(names) ?? true;
}
