/* Lists the files that a command edits and the scripts that it runs, for its approver. No verdict depends on this. */
import type { FileUse } from '../../model/file-use.ts';
import { Refusal } from '../../model/reasons.ts';
import { budgetFor } from '../../shell/budget.ts';
import type { Call, Part } from '../../shell/outline.ts';
import { outlineShellText } from '../../shell/read.ts';
import type { Dialect, Input } from '../../shell/step.ts';
import { readCall } from '../../ssh/argv/call.ts';
import { remoteText } from '../../ssh/argv/remote-text.ts';
import { sizeOf } from '../judge.ts';
import type { Judgement } from '../judgement.ts';
import { startOf } from '../start.ts';
import { clipped, Ledger } from './ledger.ts';
import type { Stream } from './scene.ts';
import { changesFolder } from './shapes.ts';
import { walkAll } from './walk.ts';

/** How many characters of content the list may have, beyond twice the size of the text. */
const SPARE_ROOM = 65_536;

function streamOf(stdin: Input, pty: boolean): Stream {
  if (stdin.kind !== 'request') return { content: [] };
  if (stdin.script !== undefined) return { content: { why: "The request's input is the script itself." } };
  return { content: pty ? { why: 'The input passes through a terminal, which may change it.' } : ['input'] };
}

export function fileUsesOf({ request, policy, plan }: Judgement): FileUse[] {
  if (plan?.kind !== 'command' || plan.action.kind === 'subsystem') return [];
  const start = startOf(request, policy);
  if (!('session' in start)) return [];
  const { dialect, pty } = start.session;
  const script = plan.script !== undefined && request.stdin.kind === 'script' ? request.stdin.text : undefined;
  const stdin: Input = start.session.stdin.kind === 'request' ? { kind: 'request', script } : start.session.stdin;
  const size = sizeOf(request);
  const budget = budgetFor(size);
  const outline = (text: string | undefined, reader: Dialect, input: Input): readonly Part[] =>
    outlineShellText(text, { dialect: reader, stdin: input, pty, budget, maxDepth: policy.limits.nesting });
  const sentBy = (call: Call): readonly Part[] =>
    (readCall(call, policy.ssh)?.invocations ?? []).flatMap((invocation) =>
      invocation.remotes.flatMap((remote) => {
        const text = remote.kind === 'command' ? remoteText(remote.words, false) : undefined;
        const input: Input = invocation.stdin === 'inherited' ? call.stdin : { kind: 'none' };
        return text !== undefined || remote.kind === 'login' ? outline(text, 'bash', input) : [];
      }),
    );
  const ledger = new Ledger();
  try {
    const parts = outline(plan.action.kind === 'exec' ? plan.action.command : undefined, dialect, stdin);
    const shell = { folder: {}, branch: { mayBeSkipped: false }, hasOwnHome: true, text: {} };
    const moves = changesFolder(parts);
    walkAll({ ledger, choseBash: plan.needsBash === true, moves, sentBy, shell, stdin: streamOf(stdin, pty) }, parts);
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    const why = `The text could not be followed: ${clipped(error.reason.message)}.`;
    return [{ kind: 'unlocated', role: 'edit', text: 'any file', why }];
  }
  return ledger.list(SPARE_ROOM + 2 * size);
}
