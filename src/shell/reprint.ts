/*
 * Since 5.2, bash does not run the text of `$(...)` or `<(...)`. It parses the text, prints the result, and runs that.
 * These are the places in its print_cmd.c where the printed text means something else.
 */
import type { CommandNode, HereDoc, Statement } from 'unbash';
import { sourceOf, unreadable, type Frame } from './frame.ts';

/**
 * bash prints redirections last and `time` first, so a command with such a name may move to where it is a keyword, or
 * an option of `time`.
 */
const KEYWORD =
  /^(?:-.*|[!{}]|\[\[|\]\]|case|coproc|do|done|elif|else|esac|fi|for|function|if|in|select|then|time|until|while)$/s;

function joined(text: string): string {
  return text.replaceAll('\\\n', '');
}

export function shapeOf([first, second]: readonly Statement[]): Frame['reprinted'] {
  if (!first || second) return 'more';
  const pipelines = first.command.type === 'AndOr' ? first.command.commands : [first.command];
  const commands = pipelines.flatMap((node) => (node.type === 'Pipeline' ? node.commands : node));
  return commands.every(({ type }) => type === 'Command') ? 'one chain' : 'more';
}

/**
 * When bash reprints a here-document, it drops a later `;` and prints `<< -E` as `<<-E`. A line that only starts with
 * the delimiter may also end the here-document.
 */
function whyHereDocumentChanges({ reprinted }: Frame, { delimiter, body }: HereDoc): string | undefined {
  const word = delimiter?.value ?? '';
  if (reprinted !== 'one chain') return 'a here-document next to other statements';
  if (!/^\w[\w.-]*$/.test(word)) return 'a here-document with an unusual delimiter';
  const lines = joined(body.text).split('\n');
  const mayClose = (line: string): boolean => line.trimStart().startsWith(word) && line.includes(')');
  return lines.some(mayClose) ? 'a line that starts with the delimiter of its here-document' : undefined;
}

function whyChanged(frame: Frame, node: CommandNode): string | undefined {
  if (node.type === 'Command' && KEYWORD.test(joined(node.name?.text ?? ''))) return 'this name of a command';
  // bash drops the parenthesis in front of the pattern, which then reads as the keyword.
  if (node.type === 'Case' && node.items.some(({ pattern }) => joined(pattern[0]?.text ?? '') === 'esac')) {
    return 'the pattern esac';
  }
  for (const redirect of 'redirects' in node ? node.redirects : []) {
    // 1<>file is printed as <>file, which is stdin.
    if (redirect.operator === '<>') return 'the redirection <>';
    const why = redirect.type === 'HereDoc' ? whyHereDocumentChanges(frame, redirect) : undefined;
    if (why !== undefined) return why;
  }
  return undefined;
}

export function checkReprint(frame: Frame, node: CommandNode): void {
  const why = frame.reprinted === 'nothing' ? undefined : whyChanged(frame, node);
  if (why !== undefined) unreadable(frame, `within $(...) or <(...), bash misreads ${why}`, sourceOf(frame, node));
}
