/* Proves, for the record, that a request changes nothing. The policy's answer plays no part in that. */
import { BASH_SOCKETS, mayStartWith } from '../policy/dev-tcp.ts';
import { compilePatterns, mustMatch, mustMatchVariable } from '../policy/patterns.ts';
import { hasOption, removesSources } from '../ssh/argv/rsync-server.ts';
import type { ServerCall } from '../ssh/argv/server-call.ts';
import type { JudgedStep, Judgement } from './judgement.ts';
import { restsOnPreset } from './redaction.ts';

const READS = compilePatterns(['', 'sudo ', 'sudo -u * ', 'doas ', 'doas -u * '].map((sudo) => `${sudo}@read-only`));

function isRead(step: JudgedStep): boolean {
  const { subject, setting } = step;
  if (setting?.kind === 'redirect')
    return setting.access === 'read' && !BASH_SOCKETS.some((prefix) => mayStartWith(setting.path, prefix));
  if (setting)
    return step.turnsRedactionOff === true || mustMatchVariable(READS, setting.name, setting.value) !== undefined;
  if (!subject) return false;
  // To print a secret is to read.
  const isProven = (guarded: boolean): boolean =>
    mustMatch(READS, { ...subject, exposure: undefined, guarded }) !== undefined;
  // GIT_GUARD is certain to be set only where a preset needs it.
  return subject.transparent === true || isProven(false) || (restsOnPreset(step) && isProven(true));
}

/** What an SFTP session does is known only from its `file` records. */
function isDownload(call: ServerCall): boolean {
  if (call.protocol === 'rsync') return hasOption(call, '-n') || (call.sends && !removesSources(call));
  return call.protocol === 'scp' && call.sends;
}

/** A step that may have an effect always gets an answer, so the answers are all that has to be looked at. */
export function onlyReads({ plan, steps }: Judgement): boolean {
  if (plan?.kind === 'transfer') return isDownload(plan.call);
  return plan?.kind === 'fetch' || (plan?.kind === 'command' && steps.every(isRead));
}
