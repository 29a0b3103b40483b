import { isIPv4 } from 'node:net';
import { visible } from '../../../model/text.ts';
import { factsOf, fieldsOf, GATEWAY } from './facts.ts';

const SEVERITIES = { info: 1, notice: 3, warning: 6 };

const ESCAPES = new Map([
  ['\\', '\\\\'],
  ['=', '\\='],
  ['\n', '\\n'],
  ['\r', '\\r'],
]);

type Pair = readonly [key: string, value: string | number | undefined];

/** CEF has no escape for other controls, so they are spelt out, with the backslash escaped. */
function escapeValue(value: string): string {
  return value.replace(/[\\=]|[^ -~]/gu, (found) => ESCAPES.get(found) ?? visible(found).replace('\\', '\\\\'));
}

function labelled(key: string, label: string, value: Pair[1]): Pair[] {
  if (value === undefined || value === '') return [];
  return [
    [`${key}Label`, label],
    [key, value],
  ];
}

/** Returns, as JSON, the fields that have no CEF key of their own. */
function remainder(entry: object): string | undefined {
  const mapped = new Set(['time', 'id', 'seq', 'event', 'requestId', 'agent', 'target', 'command', 'decision']);
  const rest = Object.entries(fieldsOf(entry)).filter(([key]) => !mapped.has(key));
  return rest.length > 0 ? JSON.stringify(Object.fromEntries(rest)) : undefined;
}

/** The header holds nothing that an agent wrote. */
export function toCef(entry: object): string {
  const facts = factsOf(entry);
  const { sourceIp } = facts;
  const pairs: Pair[] = [
    ['rt', facts.time.getTime()],
    ['externalId', facts.id],
    ['dvchost', GATEWAY],
    ['act', facts.decision],
    ['outcome', facts.outcome],
    ['suser', facts.actor],
    // `src` takes IPv4 only.
    ...(isIPv4(sourceIp ?? '') ? [['src', sourceIp] as const] : labelled('c6a2', 'Source IPv6 Address', sourceIp)),
    ['dhost', facts.host],
    ['dpt', facts.port],
    ['duser', facts.user],
    ['reason', facts.codes.join(',') || undefined],
    ...labelled('cn1', 'seq', facts.seq),
    ...labelled('cn2', 'exitCode', facts.exitCode),
    ...labelled('cs1', 'requestId', facts.requestId),
    ...labelled('cs2', 'agent', facts.agent),
    ...labelled('cs3', 'target', facts.target),
    ...labelled('cs4', 'approvers', facts.approvers.join(',')),
    ...labelled('cs5', 'command', facts.command),
    ['filePath', facts.path],
    ['fsize', facts.size],
    ['msg', facts.reason],
    ...labelled('cs6', 'otherFields', remainder(entry)),
  ];
  const signature = facts.signature.replace(/[^\w:-]/g, '_');
  const extension = pairs.flatMap(([key, value]) => (value === undefined ? [] : `${key}=${escapeValue(`${value}`)}`));
  return `CEF:0|hopgate|hopgate|1|${signature}|${signature.replace(':', ' ')}|${SEVERITIES[facts.severity]}|${extension.join(' ')}`;
}
