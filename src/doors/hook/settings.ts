import { known, showWords } from '../../shell/word.ts';
import { TOOLS, type ToolName } from './tools.ts';

/** What to merge into a coding agent's settings. `config` is the policy's path on that agent's machine. */
export function hookSettings(
  tool: ToolName,
  config: string,
  agent: string,
  leaveAsks = false,
): { readonly file: string; readonly text: string } {
  const words = ['hopgate', 'hook', tool, '--config', config, '--agent', agent];
  if (leaveAsks) words.push('--leave-asks');
  // Under failClosed, Cursor takes silence for a failure.
  if (tool === 'cursor') words.push('--always-json');
  // Only exit status 2 blocks the command. A hopgate that is missing or killed ends with something else.
  const command = `${showWords(words.map(known))} || exit 2`;
  return { file: TOOLS[tool].file, text: `${JSON.stringify(TOOLS[tool].settings(command), null, 2)}\n` };
}
