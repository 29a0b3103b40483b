import { ensureDigestKey, keyedDigest } from '../audit/digest.ts';
import type { DecisionRecord } from '../audit/record.ts';
import type { Policy } from '../policy/policy.ts';
import { maskSecrets, type Masked, type Texts } from '../secrets/mask.ts';
import { WATCHED_FROM, within } from './time-limit.ts';

/** If masking takes too long, nothing is masked: a secret in the record is the lesser harm. */
export function maskInTime(texts: Texts, { ssh, limits }: Policy): Masked | undefined {
  const work = (): Masked | undefined => maskSecrets(texts, ssh);
  try {
    return (texts.command?.length ?? 0) + (texts.script?.length ?? 0) < WATCHED_FROM
      ? work()
      : within(limits.judgeSeconds, work);
  } catch {
    return undefined;
  }
}

export function withoutSecrets(record: DecisionRecord, policy: Policy): DecisionRecord {
  const { command, script, commandBase64 } = record;
  const masked = commandBase64 === undefined ? maskInTime({ command, script }, policy) : undefined;
  if (!masked) return record;
  const file = policy.audit?.file;
  if (file !== undefined) ensureDigestKey(file);
  const commandHmac = file && keyedDigest(file, [command, script].filter((text) => text !== undefined).join('\n'));
  return {
    ...record,
    command: masked.command,
    script: masked.script,
    reasons: masked.reasons(record.reasons),
    commandHmac,
  };
}
