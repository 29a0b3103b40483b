import { randomBytes } from 'node:crypto';
import { derivedKey } from '../audit/digest.ts';
import type { RedactionCause } from '../judge/redaction.ts';
import { REDACTION_OFF } from '../judge/rules.ts';
import type { Ruling } from '../judge/ruling.ts';
import { visible } from '../model/text.ts';
import type { Policy } from '../policy/policy.ts';

/** What an executor needs in order to redact a command's output. */
export interface Redaction {
  /** Keys the markers. */
  readonly key: Buffer;
  /** The line that the client gets on stderr with the first marker. */
  readonly notice: string;
}

let keyOfProcess: Buffer | undefined;

/** Without a key beside the log, equal secrets look equal only for as long as this process runs. */
export function markerKeyOf({ audit }: Policy): Buffer {
  const derived = audit?.file === undefined ? undefined : derivedKey(audit.file, 'redaction marker');
  return derived ?? (keyOfProcess ??= randomBytes(32));
}

function wayToOriginal({ running }: Ruling, cause: RedactionCause, canAsk: boolean): string {
  if (cause.kind === 'rule')
    return `ask this gateway's operator, since the rule ${visible(cause.rule)} has redact: true`;
  const { name, value } = REDACTION_OFF;
  const decision = running?.redactionOff;
  const prefix = `start the remote command with "export ${name}=${value};"`;
  if (decision === 'allow') return prefix;
  if (decision === 'ask' && canAsk) return `${prefix}, which asks for approval`;
  return "ask this gateway's operator for an allow entry that names the command";
}

/** `canAsk` says whether this door could put a request to an approver. */
export function redactionFor(ruling: Ruling, cause: RedactionCause, canAsk: boolean): Redaction {
  const notice =
    'hopgate: secrets in this output are redacted. A %REDACTED:xxxxxxxx% marker is not the real value, which is ' +
    `unchanged on the target: never use a marker or write it back. To get the original, ${wayToOriginal(ruling, cause, canAsk)}` +
    ` (request ${ruling.request.id})\n`;
  return { key: markerKeyOf(ruling.policy), notice };
}
