import type { Policy } from '../policy/policy.ts';
import type { Report } from './errors.ts';
import type { PolicyFile } from './schema.ts';
import { readOne, readSeconds } from './values.ts';

const DEFAULT_BYTES = 64 * 1024 * 1024;

export function readRotationSettings(
  { audit, listen, sockets }: PolicyFile,
  report: Report,
): Pick<Policy, 'rotate' | 'logRetentionSeconds'> {
  for (const key of ['rotate', 'retention'] as const) {
    if (!audit?.[key]) continue;
    if (audit.file === undefined) report(['audit', key], `${key} is for the local log; add audit.file`);
    else if (!listen && !sockets?.length)
      report(['audit', key], `${key} needs serve, and this policy has no listen or sockets; use logrotate`);
  }
  const rotate = audit?.rotate === true ? {} : audit?.rotate;
  return {
    rotate: rotate
      ? {
          bytes: rotate.bytes ?? DEFAULT_BYTES,
          seconds: readOne(rotate.every, ['audit', 'rotate', 'every'], report, readSeconds),
        }
      : undefined,
    logRetentionSeconds: readOne(audit?.retention, ['audit', 'retention'], report, readSeconds),
  };
}
