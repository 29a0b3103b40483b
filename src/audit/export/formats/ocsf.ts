import { isIP } from 'node:net';
import { posix } from 'node:path';
import { GATEWAY, unlessEmpty, type Facts, type Fields } from './facts.ts';
import { boundedFactsOf, withRecord } from './layout.ts';

const CLASS = { base: 0, file: 1001, process: 1007, log: 1008, authentication: 3002, lifecycle: 6002, api: 6003 };
const OTHER = 99;

/** Each event's class and activity. */
const ACTIVITIES = new Map<string, readonly [number, number]>([
  ['decision', [CLASS.process, 1]],
  ['end', [CLASS.process, 2]],
  ['file', [CLASS.file, OTHER]],
  ['preview', [CLASS.file, 2]],
  ['edit', [CLASS.file, 3]],
  ['login', [CLASS.authentication, 1]],
  ['login-failed', [CLASS.authentication, 1]],
  ['query', [CLASS.api, 2]],
  ['push', [CLASS.api, 3]],
  ['change', [CLASS.api, 3]],
  ['approval', [CLASS.api, 3]],
  ['retention', [CLASS.log, 2]],
  ['start', [CLASS.lifecycle, 3]],
  ['stop', [CLASS.lifecycle, 4]],
  ['reload', [CLASS.lifecycle, OTHER]],
  ['reload-failed', [CLASS.lifecycle, OTHER]],
]);

const FILE_ACTIVITIES = new Map(
  Object.entries({ mkdir: 1, read: 2, write: 3, delete: 4, rename: 5, setstat: 6, 'open-read': 14, 'open-write': 14 }),
);

const EDIT_ACTIVITIES = new Map(Object.entries({ 'edit:created': 1, 'edit:removed': 4, 'edit:unchanged': OTHER }));

const VERDICTS = new Map<string | undefined, Fields>([
  ['allow', { action_id: 1, action: 'Allowed', disposition_id: 1, disposition: 'Allowed' }],
  ['deny', { action_id: 2, action: 'Denied', disposition_id: 2, disposition: 'Blocked' }],
  ['ask', { action_id: OTHER, action: 'Held for approval', disposition_id: 14, disposition: 'Delayed' }],
]);

/** The longest value of the type `ip_t`. */
const IP_LENGTH = 40;
const SEVERITIES = { info: 1, notice: 2, warning: 3 };
const STATUSES = { unknown: 0, success: 1, failure: 2 };
const PRODUCT = { name: 'hopgate', vendor_name: 'hopgate' };

/** The machine that a command is for, where the record says; otherwise the gateway. */
function deviceOf({ host, target }: Facts): Fields {
  if (host === undefined) return { type_id: 0, name: target ?? GATEWAY };
  return { type_id: 0, name: target, [isIP(host) === 0 || host.length > IP_LENGTH ? 'hostname' : 'ip']: host };
}

function attributesOf(classUid: number, facts: Facts): Fields {
  const keys = facts.keyFingerprint === undefined ? undefined : [{ type: 'SSH Key', uid: facts.keyFingerprint }];
  const user = { name: facts.actor ?? 'unknown', uid: facts.instance, programmatic_credentials: keys };
  const actor = { user };
  const source = { ip: facts.sourceIp, name: facts.sourceIp === undefined ? 'unknown' : undefined };
  switch (classUid) {
    case CLASS.process: {
      const process = { uid: facts.requestId, user: unlessEmpty({ name: facts.user }), cmd_line: facts.command };
      return { actor, device: deviceOf(facts), process, exit_code: facts.exitCode };
    }
    case CLASS.file: {
      const file = { type_id: 0, name: posix.basename(facts.path ?? '') || '/', path: facts.path, size: facts.size };
      return { actor, device: deviceOf(facts), file };
    }
    case CLASS.log:
      return { actor: { app_name: 'hopgate' }, device: deviceOf(facts), log_name: 'audit', log_provider: 'hopgate' };
    case CLASS.authentication:
      return { user, src_endpoint: source, service: { name: 'hopgate' }, is_remote: true };
    case CLASS.api:
      return { actor, src_endpoint: source, api: { operation: facts.signature } };
    case CLASS.lifecycle:
      return { app: PRODUCT };
    default:
      return {};
  }
}

/** Converts a record to OCSF 1.8. OCSF's SSH Activity has no command and no user, so a command is Process Activity. */
export function toOcsf(entry: object): object {
  const facts = boundedFactsOf(entry);
  const [classUid, usual] = ACTIVITIES.get(facts.event) ?? [CLASS.base, OTHER];
  const activity = FILE_ACTIVITIES.get(facts.operation ?? '') ?? EDIT_ACTIVITIES.get(facts.signature) ?? usual;
  const verdict = VERDICTS.get(facts.decision);
  const mapped = {
    time: facts.time.getTime(),
    start_time: facts.since?.getTime(),
    category_uid: Math.floor(classUid / 1000),
    class_uid: classUid,
    activity_id: activity,
    activity_name: activity === OTHER ? (facts.operation ?? facts.event) : undefined,
    type_uid: classUid * 100 + activity,
    severity_id: SEVERITIES[facts.severity],
    status_id: STATUSES[facts.outcome],
    status_code: facts.codes[0],
    status_detail: facts.reason,
    message: facts.signature,
    duration: facts.durationMs,
    metadata: {
      version: '1.8.0',
      product: PRODUCT,
      profiles: verdict && ['security_control'],
      uid: facts.id,
      sequence: facts.seq,
      correlation_uid: facts.requestId,
      event_code: facts.event,
      logged_time: facts.written.getTime(),
      is_truncated: facts.shortenedFrom === undefined ? undefined : true,
    },
    ...verdict,
    policy: verdict && { name: facts.rule ?? 'hopgate', version: facts.policyVersion },
    ...attributesOf(classUid, facts),
  };
  return withRecord(mapped, 'unmapped', entry);
}
