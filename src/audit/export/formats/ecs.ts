import { GATEWAY, unlessEmpty, type Facts } from './facts.ts';
import { boundedFactsOf, withRecord } from './layout.ts';

/** Each event's categories, then its type. */
const KINDS = new Map<string, readonly [readonly string[], string]>([
  ['decision', [['process', 'intrusion_detection'], 'info']],
  ['end', [['process'], 'end']],
  ['file', [['file', 'intrusion_detection'], 'info']],
  ['preview', [['file'], 'access']],
  ['edit', [['file'], 'change']],
  ['push', [['configuration'], 'change']],
  ['change', [['configuration'], 'change']],
  ['login', [['authentication'], 'start']],
  ['login-failed', [['authentication'], 'start']],
  ['approval', [['iam'], 'change']],
  ['query', [['api'], 'access']],
  ['retention', [['file'], 'deletion']],
  ['start', [['process'], 'start']],
  ['stop', [['process'], 'end']],
  ['reload', [['configuration'], 'change']],
  ['reload-failed', [['configuration'], 'change']],
]);

const EDIT_TYPES = new Map(
  Object.entries({ 'edit:created': 'creation', 'edit:removed': 'deletion', 'edit:unchanged': 'info' }),
);

/** The scale of Elastic's detection rules. */
const SEVERITIES = { info: 0, notice: 21, warning: 47 };

function typesOf({ event, decision, signature }: Facts, type: string): string[] {
  if (decision === 'allow') return [event === 'decision' ? 'start' : 'access', 'allowed'];
  return decision === 'deny' ? ['denied'] : [EDIT_TYPES.get(signature) ?? type];
}

/**
 * Converts a record to Elastic Common Schema 9. In ECS, `agent.*` is the log shipper, so hopgate's agent goes in
 * `user`.
 */
export function toEcs(entry: object): object {
  const facts = boundedFactsOf(entry);
  const [category, type] = KINDS.get(facts.event) ?? [['host'], 'info'];
  const mapped = {
    '@timestamp': facts.time.toISOString(),
    ecs: { version: '9.1.0' },
    message: facts.signature,
    event: {
      kind: 'event',
      module: 'hopgate',
      dataset: 'hopgate.audit',
      id: facts.id,
      sequence: facts.seq,
      created: facts.written.toISOString(),
      start: facts.since?.toISOString(),
      action: facts.event,
      category,
      type: typesOf(facts, type),
      outcome: facts.outcome,
      severity: SEVERITIES[facts.severity],
      code: facts.codes[0],
      reason: facts.reason,
      duration: facts.durationMs === undefined ? undefined : facts.durationMs * 1e6,
    },
    observer: { vendor: 'hopgate', product: 'hopgate', type: 'proxy', hostname: GATEWAY },
    user: unlessEmpty({ name: facts.actor, target: unlessEmpty({ name: facts.user }) }),
    gen_ai: unlessEmpty({ agent: unlessEmpty({ name: facts.agent, id: facts.instance }) }),
    source: unlessEmpty({ ip: facts.sourceIp }),
    destination: unlessEmpty({ address: facts.host, port: facts.port }),
    service: unlessEmpty({ target: unlessEmpty({ name: facts.target }) }),
    process: unlessEmpty({ command_line: facts.command, exit_code: facts.exitCode }),
    file: unlessEmpty({ size: facts.size, path: facts.path, target_path: facts.otherPath }),
    rule: unlessEmpty({ id: facts.rule, version: facts.policyVersion }),
    transaction: unlessEmpty({ id: facts.requestId }),
  };
  return withRecord(mapped, 'hopgate', entry);
}
