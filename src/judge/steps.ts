/* Puts each step of a text to the rules of the account where it would run. */
import type { AccountRules } from '../policy/accounts.ts';
import type { Exposure } from '../policy/command-context.ts';
import type { Rule } from '../policy/policy.ts';
import { GIT_GUARD } from '../shell/environment.ts';
import { withInner, wordsOf, type CommandStep, type Step, type UnprovenStep } from '../shell/step.ts';
import { baseName, showWords, valueOf, type Word } from '../shell/word.ts';
import { readServerCall } from '../ssh/argv/server-call.ts';
import { excuseTaskFolderWork, isTaskFolderWork } from './ansible.ts';
import type { JudgeContext, ShellContext } from './context.ts';
import { exposureReason, transferWarning } from './exposures.ts';
import { fallBack } from './fallback.ts';
import {
  foldersEntered,
  forbiddenWord,
  judgeRedirect,
  judgeTransfer,
  showRedirect,
  withoutSedScripts,
} from './files.ts';
import type { StepResult } from './judgement.ts';
import { judgeCommand, judgeVariable, showCommand } from './rules.ts';
import type { AnswerStep } from './verdict-builder.ts';

/** Where no rule states `unreadable`, the answer of `otherwise` stands in for it, if `standsIn` takes that answer. */
export function unreadable(
  context: JudgeContext,
  account: AccountRules,
  why: string,
  text: string,
  standsIn?: (otherwise: StepResult) => boolean,
): void {
  const reason = {
    code: 'unreadable',
    message: why,
    at: `${account.name}: ${text}`,
    try: 'write the command out in plain words',
  } as const;
  context.builder.consult(account, (rules) => {
    const own = fallBack(rules, 'unreadable', reason);
    if (!standsIn || own.reason.rule !== undefined) return own;
    const otherwise = fallBack(rules, 'otherwise', reason);
    return standsIn(otherwise) ? otherwise : own;
  });
}

/** A sourced file hides no more than a script does. */
const forSourcedFile = ({ decision, observed }: StepResult): boolean => decision !== 'deny' && !observed;

/** A person who would be asked about a command is asked about what it hides in a container too. */
const inContainer = ({ decision }: StepResult): boolean => decision === 'ask';

export function unwrapped(context: JudgeContext, account: AccountRules, text: string): void {
  const message = 'a command in this script could read the rest of it and so change what runs';
  const reason = {
    code: 'script-unwrapped',
    message,
    at: `${account.name}: ${text}`,
    try: 'pass the script as the command, or to bash -c',
  } as const;
  context.builder.consult(account, (rules) => fallBack(rules, 'otherwise', reason));
}

function judgeStdinShell(
  context: JudgeContext,
  { pty }: ShellContext,
  account: AccountRules,
  step: Step & { kind: 'stdin-shell' },
): void {
  const { stdin, text } = step;
  if (stdin.kind === 'text') unwrapped(context, account, text);
  if (stdin.kind === 'request' && context.canReadStdin && !pty) {
    context.stdinShared ||= step.inLoop;
    context.scriptShells.push({ account, text });
  } else if (pty || stdin.kind !== 'text') {
    context.stdinShared = true;
    const message = 'what is typed into an interactive shell cannot be judged';
    const reason = {
      code: 'interactive-shell',
      message,
      at: `${account.name}: ${text}`,
      try: 'give ssh the command to run',
    } as const;
    context.builder.consult(account, (rules) => fallBack(rules, 'shell', reason));
  }
}

function unproven(context: JudgeContext, account: AccountRules, { construct, text, try: instead }: UnprovenStep): void {
  const reason = {
    code: 'unproven',
    message: `no entry can allow text with ${construct}`,
    at: `${account.name}: ${text}`,
    try: instead ?? 'write the command without it',
  } as const;
  context.builder.consult(account, (rules) => fallBack(rules, 'otherwise', reason));
}

/** Holds the words of the steps to `files.deny`, in containers too. */
export function judgeWords(
  context: JudgeContext,
  account: AccountRules,
  steps: readonly Step[],
  stores?: ReadonlySet<Word>,
): void {
  const folders = foldersEntered(steps);
  // A wrapper and what it starts have the same words.
  const seen = new Set<Word>();
  for (const step of steps) {
    const words = wordsOf(step);
    const at = (): string => `${account.name}: ${'path' in step ? showRedirect(step) : showWords(words.slice(0, 64))}`;
    for (const word of withoutSedScripts(words)) {
      if (seen.has(word)) continue;
      seen.add(word);
      context.builder.consult(account, (rules) => forbiddenWord(rules, word, context.isOwn, at, folders, stores));
    }
  }
}

/** A preset allows git only where GIT_GUARD reaches it. The guard is set only if the answer depends on it. */
function judgeCommandStep(
  context: JudgeContext,
  { isOurs }: ShellContext,
  account: AccountRules,
  step: CommandStep & { readonly exposure?: Exposure },
): void {
  if (step.exposure) context.builder.warn(exposureReason(step.exposure, showCommand(account.name, step)));
  const reaches = isOurs && step.inherits && !step.env.has(GIT_GUARD.name);
  const canGuard = reaches && baseName(valueOf(step.words[0]) ?? '') === 'git';
  const answer: AnswerStep = (rules) => {
    const plain = judgeCommand(rules, step, account.name);
    if (!canGuard) return plain;
    const guarded = judgeCommand(rules, { ...step, guarded: true }, account.name);
    if (guarded?.reason.code !== plain?.reason.code) context.needs.guardsGit = true;
    return guarded;
  };
  if (!isTaskFolderWork(step)) {
    context.builder.consult(account, answer, step);
    return;
  }
  // The excuse has no subject, so that no pattern of a grant covers it.
  const excuse = (rules: readonly Rule[]): StepResult | undefined => excuseTaskFolderWork(rules, step, account.name);
  context.builder.consult(account, (rules) => (excuse(rules) ? undefined : answer(rules)), step);
  context.builder.consult(account, excuse);
}

/** The far end of a transfer, where it is not the whole request and so its bytes do not pass through a filter. */
function judgeTransferServer(context: JudgeContext, account: AccountRules, step: CommandStep): void {
  const { words, elevation, transparent } = step;
  const paths = transparent ? undefined : readServerCall(words)?.paths;
  if (!paths) return;
  const at = `${account.name}: ${showWords(elevation.concat(words.slice(0, 64)))}`;
  context.builder.warn(transferWarning(paths, at));
  const answer: AnswerStep = (rules) => judgeTransfer(rules, paths, { firstHop: false, isOwn: context.isOwn, at });
  context.builder.consult(account, answer, step);
}

/** The lists judge a command together with what it does in a container. This is what they do not cover there. */
function judgeInContainer(context: JudgeContext, session: ShellContext, account: AccountRules, step: Step): void {
  if (step.kind === 'unreadable')
    unreadable(context, account, step.why, step.text, step.isNamedFile ? forSourcedFile : inContainer);
  else if (step.kind === 'stdin-shell' && step.stdin.kind !== 'none') judgeStdinShell(context, session, account, step);
}

export function judgeStep(context: JudgeContext, session: ShellContext, account: AccountRules, step: Step): void {
  switch (step.kind) {
    case 'command':
      judgeCommandStep(context, session, account, step);
      judgeTransferServer(context, account, step);
      for (const inner of withInner(step.inner ?? [])) judgeInContainer(context, session, account, inner);
      return;
    case 'words':
      return;
    case 'variable':
      context.builder.consult(
        account,
        (rules) => judgeVariable(rules, step.name, step.value, account.name),
        undefined,
        step,
      );
      return;
    case 'redirect':
      context.stdinShared ||= step.access === 'read' && valueOf(step.path) !== '/dev/null';
      context.builder.consult(
        account,
        (rules) => judgeRedirect(rules, step, context.isOwn, account.name),
        undefined,
        step,
      );
      return;
    case 'unproven':
      unproven(context, account, step);
      return;
    case 'unreadable':
      context.stdinShared = true;
      unreadable(context, account, step.why, step.text, step.isNamedFile && forSourcedFile);
      return;
    case 'stdin-shell':
      judgeStdinShell(context, session, account, step);
      return;
    case 'needs-bash':
      context.needs.needsBash = true;
  }
}
