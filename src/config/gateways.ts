import { OWN_NAME } from '../model/queries.ts';
import type { Gateway } from '../policy/policy.ts';
import type { Report } from './errors.ts';
import type { PolicyFile } from './schema.ts';
import { readAll, readHost, readOne, readUser, type Problem } from './values.ts';

function readName(text: string): string | Problem {
  return text.includes('*') ? { error: 'a gateway is one machine; write its name without *' } : readHost(text);
}

export function readGateways({ gateways = [] }: PolicyFile, report: Report): Gateway[] {
  return gateways.map(({ host, port = 22, aliases, user, kind }, index) => ({
    host: readOne(host, ['gateways', index, 'host'], report, readName) ?? '',
    port,
    // The default alias is the name that `client-config` gives the proxy.
    aliases: readAll(
      aliases ?? ((kind ?? 'proxy') === 'proxy' ? OWN_NAME : []),
      ['gateways', index, 'aliases'],
      report,
      readName,
    ),
    user: readOne(user, ['gateways', index, 'user'], report, readUser),
    kind,
  }));
}
