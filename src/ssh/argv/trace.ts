import { DEFAULT_LIMITS } from '../../model/limits.ts';
import { budgetFor, type Budget } from '../../shell/budget.ts';
import { readShellText } from '../../shell/read.ts';
import { withInner, type CommandStep, type Input, type Step } from '../../shell/step.ts';
import { textOf } from '../../shell/word.ts';
import { readCall } from './call.ts';
import type { OptionPolicy } from './invocation.ts';
import { remoteText } from './remote-text.ts';

/** One thing that a text does. `fixed` identifies the action and its place; `data` holds the arguments and input. */
export interface Trace {
  readonly fixed: string;
  readonly data: readonly string[];
  readonly step?: Step;
}

class UnreadableError extends Error {}

function hopsOf(step: CommandStep, options: OptionPolicy, budget: Budget, hop: number): Trace[] {
  const { invocations = [], refusals = [] } = (step.transparent ? undefined : readCall(step, options)) ?? {};
  if (hop > DEFAULT_LIMITS.hops || (refusals.length > 0 && invocations.length === 0)) throw new UnreadableError();
  return invocations.flatMap(({ host, users, remotes, stdin }) => [
    { fixed: `ssh ${users.join()} ${host}`, data: [] },
    ...remotes.flatMap((remote) => {
      if (remote.kind !== 'command' && remote.kind !== 'login') return [];
      const text = remote.kind === 'command' ? remoteText(remote.words, false) : undefined;
      if (remote.kind === 'command' && text === undefined) throw new UnreadableError();
      return follow(text, stdin === 'inherited' ? step.stdin : { kind: 'hidden' }, options, budget, hop + 1);
    }),
  ]);
}

function follow(text: string | undefined, stdin: Input, options: OptionPolicy, budget: Budget, hop: number): Trace[] {
  const traceStep = (step: Step): Trace[] => {
    switch (step.kind) {
      case 'command': {
        const [program = '', ...args] = step.words.map(textOf);
        const fixed = `run ${step.elevation.map(textOf).join(' ')} ${program}`;
        const hops = hopsOf(step, options, budget, hop);
        const input = step.stdin.kind === 'text' && !step.transparent ? [textOf(step.stdin.text)] : [];
        // The arguments of a wrapper, or of ssh with a command, are left out here: they are traced in the command that
        // is started.
        return [{ fixed, data: step.transparent || hops.length > 1 ? [] : args.concat(input), step }, ...hops];
      }
      case 'variable':
        return [{ fixed: `set ${step.name}`, data: [`${step.name}=${textOf(step.value)}`], step }];
      case 'redirect':
        return [{ fixed: `${step.access} ${textOf(step.path)}`, data: [] }];
      case 'words':
        return [{ fixed: `bind ${step.name}`, data: step.words.map((word) => `${step.name}=${textOf(word)}`), step }];
      case 'unreadable':
        // Sourcing a file by name hides no more than running a script does.
        if (/^(?:source|\.) (?!.*(?:dev|proc|fd)\/)[\dA-Z_./~-]*[a-z][\w./~-]*$/.test(step.text))
          return [{ fixed: step.text, data: [] }];
        throw new UnreadableError();
      default:
        return [{ fixed: step.kind, data: [] }];
    }
  };
  const steps = readShellText(text, { dialect: 'bash', stdin, budget, maxDepth: DEFAULT_LIMITS.nesting });
  return withInner(steps).flatMap(traceStep);
}

/**
 * Lists everything that a command does, on every hop and regardless of the rules. Without a command, it traces a shell
 * that runs `script`. Returns undefined if any part cannot be read.
 */
export function traceOf(
  command: string | undefined,
  script: string | undefined,
  options: OptionPolicy,
): Trace[] | undefined {
  try {
    return follow(
      command,
      { kind: 'request', script },
      options,
      budgetFor((command?.length ?? 0) + (script?.length ?? 0)),
      0,
    );
  } catch {
    return undefined;
  }
}
