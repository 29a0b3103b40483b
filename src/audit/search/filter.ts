import type { Decision } from '../../model/verdict.ts';

/** A record must match every field that is given. */
export interface Filter {
  agent?: string;
  target?: string;
  decision?: Decision;
  /** Checkpoints show only where this asks for them. */
  event?: string;
  /** Also matches `approvalId` and `grantId`. */
  requestId?: string;
  /** Part of a command, script, path, ref or ansible module. Case counts. */
  text?: string;
  /** Whether there is a recording. */
  recorded?: boolean;
  /** In milliseconds since the epoch, inclusive. */
  since?: number;
  /** Exclusive. */
  until?: number;
}

/** A record as read. Anybody who can write the file decides what its members are. */
export type Fields = Readonly<Record<string, unknown>> & { readonly time: string; readonly event: string };

export function textsOf({ command, script, path, paths, otherPath, ref, updates, ansibleModule }: Fields): string[] {
  const refs = Array.isArray(updates) ? updates.map((update) => (update as Partial<Fields> | null)?.ref) : [];
  const read: unknown[] = Array.isArray(paths) ? paths : [];
  return [command, script, path, otherPath, ref, ansibleModule, ...refs, ...read].filter(
    (text) => typeof text === 'string',
  );
}

/**
 * A quick test that saves parsing most lines in a text search. Only a JSON escape can spell the text in another way.
 */
export function mayHold(line: string, text: string | undefined): boolean {
  return !text || line.includes(text) || line.includes('\\');
}

/**
 * Checks the record itself against the parts of the filter that the index holds only as a fingerprint, or not at all.
 */
export function confirms(record: Fields, { agent, target, event, requestId, text }: Filter): boolean {
  return (
    (agent === undefined || record.agent === agent) &&
    (target === undefined || record.target === target) &&
    (event === undefined || record.event === event) &&
    (requestId === undefined || [record.requestId, record.approvalId, record.grantId].includes(requestId)) &&
    (!text || textsOf(record).some((whole) => whole.includes(text)))
  );
}
