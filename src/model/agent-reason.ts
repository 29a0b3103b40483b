/* How an agent gives its reason for an action. No decision rests on it. */
import type { Action } from './request.ts';

export const REASON_VARIABLE = 'HOPGATE_REASON';

/** The characters of a reason that are kept. */
export const REASON_KEPT = 500;

/** More is read than kept, since half a secret may not look like one. */
export const REASON_READ = 8192;

/** One piece of a word in which a shell expands nothing. */
const PIECE = /'([^']*)'|"((?:[^"$`\\]|\\[$`"\\])*)"|\\([^\n])|([^\s'"\\$`;&|<>()~])/g;

/** The variable in front of a command, or set or exported as a command of its own. */
const PREFIX = new RegExp(
  `^\\s*(?<exported>export[ \\t]+)?${REASON_VARIABLE}=(?<word>(?:${PIECE.source})*)(?:[ \\t]*(?<end>;|&&|\\n)\\s*|[ \\t]+)(?=[^\\s;&|#])`,
);

function unquoted(word: string): string {
  return word.replace(
    PIECE,
    (_, single?: string, double?: string, escaped?: string, plain?: string) =>
      single ?? double?.replace(/\\(.)/g, '$1') ?? escaped ?? plain ?? '',
  );
}

/** Takes `HOPGATE_REASON='why'` off the start of a command. */
export function splitReason(action: Action): { action: Action; reason?: string; rest?: string } {
  const match = action.kind === 'exec' ? PREFIX.exec(action.command.slice(0, REASON_READ)) : null;
  const { exported, word = '', end } = match?.groups ?? {};
  if (action.kind !== 'exec' || !match || (exported && !end)) return { action };
  const rest = action.command.slice(match[0].length);
  return { action: { kind: 'exec', command: rest }, reason: unquoted(word), rest };
}

/** ssh splits the value of SetEnv at blanks outside quotes, and from 10.0 on expands `${NAME}` in it. */
const SET_ENV = new RegExp(
  `^(?:${REASON_VARIABLE}=(?:"([^"]*)"|'([^']*)'|([^\\s"']*))|"${REASON_VARIABLE}=([^"]*)"|'${REASON_VARIABLE}=([^']*)')$`,
);

/** The reason, if this value of ssh's SetEnv sets it and nothing else. */
export function reasonInSetEnv(text: string): string | undefined {
  return /\\|\$\{|\p{Cc}/u.test(text) ? undefined : SET_ENV.exec(text)?.slice(1).join('');
}

/** For a reason whose secrets have been masked. */
export function keptOfReason(reason: string): string {
  return reason.length > REASON_KEPT ? `${reason.slice(0, REASON_KEPT).replace(/[\ud800-\udbff]$/, '')} [cut]` : reason;
}
