/**
 * The proof: defines the language that an entry can allow. Each construct in the language has its reason here: it runs
 * no data, and does not change what a later word means. The survey calls `prove` on every node. builtins.ts has the
 * same kind of list for builtins.
 */
import type { Assignment, CommandNode, ParameterExpansionPart, Redirection, WordPart } from 'unbash';
import { mayAssign } from './arithmetic.ts';
import { sourceOf, unproven, type Frame } from './frame.ts';

type Node = CommandNode | WordPart | Assignment | Redirection;

/** Matches a command name with no expansion, except that it may start with $HOME. */
const LITERAL_NAME = /^(?:"?\$(?:HOME|\{HOME\})(?!\w))?[^$`{]*$/;

function unprovenExpansion({ prefix, index, operation }: ParameterExpansionPart): string | undefined {
  if (index) return 'an array';
  if (prefix === '!') return 'indirect expansion';
  // These only choose or shorten text. The result is an unknown word.
  if (!operation || operation.type === 'Remove') return undefined;
  if (operation.type === 'Default' && !operation.operator.endsWith('=')) return undefined;
  return `the operator ${operation.operator} in a parameter expansion`;
}

/** The name of the construct, or undefined if it is in the language. */
function unprovenConstruct(node: Node): string | undefined {
  switch (node.type) {
    // These only group and order commands, each of which is judged. So do `;`, `&`, `&&`, `||`, `|`, `!` and `time`.
    case 'BraceGroup':
    case 'Subshell':
    case 'If':
    case 'Case':
    case 'For':
    case 'While':
    case 'Redirected':
      return undefined;
    case 'Command':
      return LITERAL_NAME.test(node.name?.text ?? '') ? undefined : 'a command whose name is not literal';
    // `[[ ]]` compares strings and looks at files. The survey checks its numeric operands as it checks arithmetic.
    case 'TestCommand':
      return undefined;
    case 'Function':
      return 'a function';
    case 'ArithmeticCommand':
      return 'the command (( ))';
    case 'ArithmeticFor':
      return 'the loop for (( ))';
    case 'Select':
      return 'select';
    case 'Coproc':
      return 'coproc';

    case 'Assignment':
      if (node.index ?? node.value.type === 'ArrayValue') return 'an array';
      return node.append ? 'the operator +=' : undefined;

    // The file is judged by the `files` rules, whether its name is known or not. Input is data, unless a shell reads
    // it; then the survey reads it as a script.
    case 'Redirect':
    case 'HereDoc':
    case 'HereString':
      return node.descriptor?.type === 'FileDescriptorVariable' ? 'a descriptor in a variable' : undefined;

    // These give text, which the shell does not read again.
    case 'Literal':
    case 'SingleQuoted':
    case 'DoubleQuoted':
    case 'AnsiCQuoted':
    case 'Glob':
    case 'BraceExpansion':
    case 'SimpleExpansion':
      return undefined;
    case 'ParameterExpansion':
      return unprovenExpansion(node);
    // The commands inside these substitutions are proven separately, and run in a subshell.
    case 'ProcessSubstitution':
      return undefined;
    case 'CommandExpansion':
      return /^`.*\\/s.test(node.text) ? 'a backslash between backquotes' : undefined;
    // The survey reports arithmetic as unreadable unless every operand is a number.
    case 'ArithmeticExpansion':
      return mayAssign(node.text) ? 'an assignment within arithmetic' : undefined;
    case 'LocaleString':
      return 'a translated string, $"..."';
    case 'ExtendedGlob':
      return 'an extended glob';
  }
}

export function prove(frame: Frame, node: Node): void {
  const construct = unprovenConstruct(node);
  if (construct !== undefined) unproven(frame, construct, 'text' in node ? node.text : sourceOf(frame, node));
}
