import { keptOfReason, REASON_READ } from '../model/agent-reason.ts';
import { MASK } from '../secrets/hide.ts';
import type { GateContext } from './context.ts';
import { HIDE } from './masking.ts';
import type { RequestState } from './request-state.ts';
import { ownerOf } from './rule-on.ts';

/** The agent's reason as it is stored and recorded: without its own secrets, and those of the command and the script. */
export async function maskedAgentReason(state: RequestState, gate: GateContext): Promise<string | undefined> {
  const { incoming, ruling, script, fileSecrets: known } = state;
  const text = (ruling?.agentReason ?? incoming.agentReason)?.slice(0, REASON_READ).trim();
  if (!text) return undefined;
  const action = ruling?.plan?.action;
  const sent = incoming.action.kind === 'exec' ? incoming.action.command.toString() : '';
  const sources = [action?.kind === 'exec' ? action.command : sent, script?.toString() ?? ''];
  return gate.runTask(HIDE, { text, sources, known }, ownerOf(state, gate.policy)).then(keptOfReason, () => MASK);
}
