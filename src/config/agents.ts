import type { Agent } from '../policy/policy.ts';
import { parsePublicKey } from '../ssh/keys/public-key.ts';
import type { Path, Report } from './errors.ts';
import { addLabels, type NamedItems } from './labels.ts';
import type { PolicyFile } from './schema.ts';
import {
  listOf,
  readAgentName,
  readAll,
  readDate,
  readLabel,
  readLine,
  readNetwork,
  readOne,
  refuseEmpty,
} from './values.ts';

export function readAgents(data: PolicyFile, report: Report): NamedItems<Agent> {
  const byName = new Map<string, Agent>();
  const byLabel = new Map<string, string[]>();
  const owners = new Map<string, string>();
  for (const [name, agent] of Object.entries(data.agents ?? {})) {
    const at = (key: string): Path => ['agents', name, key];
    const claim = <Value>(what: string, value: Value): Value | { error: string } => {
      const owner = owners.get(what) ?? name;
      owners.set(what, owner);
      return owner === name ? value : { error: `the ${what} belongs to ${owner} too; give each agent its own` };
    };
    readOne(name, ['agents', name], report, readAgentName);
    addLabels(byLabel, readAll(agent.groups, at('groups'), report, readLabel), name);
    refuseEmpty(agent.from, at('from'), report);
    if (listOf(agent.principals).length > 0 && listOf(data.trustedUserCAs).length === 0) {
      report(at('principals'), 'no certificate can prove a principal; add its authority under trustedUserCAs');
    }
    byName.set(name, {
      name,
      keys: readAll(agent.keys, at('keys'), report, (text) => {
        const key = parsePublicKey(text);
        return 'error' in key ? key : claim(`key ${key.fingerprint}`, key);
      }),
      principals: readAll(agent.principals, at('principals'), report, (text) => {
        const line = readLine(text);
        return typeof line === 'string' ? claim(`principal "${line}"`, line) : line;
      }),
      operator: readOne(agent.operator, at('operator'), report, readLine),
      from: agent.from === undefined ? undefined : readAll(agent.from, at('from'), report, readNetwork),
      expires: readOne(agent.expires, at('expires'), report, readDate),
    });
  }
  return { byName, byLabel };
}
