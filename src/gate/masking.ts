/* Takes the secrets out of what is recorded. The work is done as tasks, since the agent chooses how long it takes. */
import { ensureDigestKey, keyedDigest } from '../audit/digest.ts';
import type { DecisionRecord } from '../audit/record.ts';
import { lengthOf, type RunTask, type Task, type TaskOwner } from '../judge/task.ts';
import type { Reason } from '../model/reasons.ts';
import type { Policy } from '../policy/policy.ts';
import { hideInReasons, hideSecrets, hidingSecretsOf } from '../secrets/hide.ts';
import { hideKnown, hidingWithKnown, sedSecrets } from '../secrets/in-sed.ts';
import { maskSecrets, maskUnread, type Texts } from '../secrets/mask.ts';

type Quoting = Pick<DecisionRecord, 'command' | 'commandBase64' | 'script' | 'reasons'>;

function lengthOfReasons(reasons: readonly Reason[]): number {
  return lengthOf(...reasons.flatMap((reason) => [reason.message, reason.at, reason.try]));
}

/** Its output is undefined if there is nothing to mask. With `isUnread` it takes linear time. */
export const MASK: Task<Quoting & Texts & { readonly isUnread: boolean }, Quoting | undefined> = {
  name: 'mask',
  isOwed: true,
  // The reasons are searched only if the texts have a secret.
  sizeOf: ({ command, script, reasons }) => lengthOf(command, script) + lengthOfReasons(reasons) / 8,
  run(input, { ssh }) {
    const masked = input.isUnread ? maskUnread(input) : maskSecrets(input, ssh);
    if (!masked) return undefined;
    const { commandBase64: bytes, reasons } = input;
    const commandBase64 = bytes && btoa(hideSecrets(hideKnown(atob(bytes), input.known)));
    return { command: masked.command, commandBase64, script: masked.script, reasons: masked.reasons(reasons) };
  },
};

interface Sources extends Pick<Texts, 'known'> {
  readonly sources: readonly string[];
}

/** Hides, in a text that nothing runs, its own secrets and those of the sources. */
export const HIDE: Task<Sources & { readonly text: string }, string> = {
  name: 'hide',
  isOwed: true,
  sizeOf: ({ text, sources }) => lengthOf(text, ...sources),
  run: ({ text, sources, known }) => hidingWithKnown(sources, known)(text),
};

export const HIDE_EACH: Task<{ readonly texts: readonly string[]; readonly source: string }, string[]> = {
  name: 'hide each',
  isOwed: true,
  sizeOf: ({ texts, source }) => lengthOf(source, ...texts),
  run: ({ texts, source }) => texts.map(hidingSecretsOf(source)),
};

export const HIDE_IN_REASONS: Task<Sources & { readonly reasons: readonly Reason[] }, Reason[]> = {
  name: 'hide in reasons',
  isOwed: true,
  sizeOf: ({ reasons, sources }) => lengthOf(...sources) + lengthOfReasons(reasons),
  run: ({ reasons, sources, known }) => hideInReasons(reasons, hidingWithKnown(sources, known)),
};

export const SED_SECRETS: Task<{ readonly source: string; readonly files: readonly string[] }, string[]> = {
  name: 'sed secrets',
  isOwed: true,
  sizeOf: ({ source, files }) => lengthOf(source, ...files),
  run: ({ source, files }) => sedSecrets(source, files),
};

/** Text that takes too much time or memory to read is masked like text that cannot be read. */
export async function mask(
  run: RunTask,
  texts: Quoting & Texts,
  owner: TaskOwner,
  isUnread = false,
): Promise<Quoting | undefined> {
  const unread = (): Promise<Quoting | undefined> => run(MASK, { ...texts, isUnread: true }, owner);
  return isUnread ? unread() : run(MASK, { ...texts, isUnread }, owner).catch(unread);
}

/** Undefined where there is no key. */
export function digestOf(data: string | Buffer, { audit }: Policy): string | undefined {
  if (audit?.file === undefined) return undefined;
  ensureDigestKey(audit.file);
  return keyedDigest(audit.file, data);
}

/** `wasRead` is false if judging did not read the texts. Masking must not spend more on them than judging did. */
export async function withoutSecrets(
  run: RunTask,
  record: DecisionRecord,
  owner: TaskOwner,
  wasRead: boolean,
  known?: readonly string[],
): Promise<DecisionRecord> {
  const { command, script, commandBase64, reasons, decision } = record;
  const texts = { command, commandBase64, script, reasons, denied: decision === 'deny', known };
  const masked = await mask(run, texts, owner, !wasRead);
  if (!masked) return record;
  const exact =
    commandBase64 === undefined
      ? [command, script].filter((text) => text !== undefined).join('\n')
      : Buffer.from(commandBase64, 'base64');
  return { ...record, ...masked, commandHmac: digestOf(exact, owner.policy) };
}
