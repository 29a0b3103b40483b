import type { IncomingRequest } from '../../gate/incoming-request.ts';
import type { Caller } from '../../model/request.ts';
import { answerQuery, isQuery } from '../../service/commands/dispatch.ts';
import type { Answer, Query } from '../../service/commands/command.ts';

/** How the gateway's own commands are spelled at the proxy. */
const AT_PROXY = 'ssh hopgate@GATEWAY';

const INTRODUCTION = `This account is guarded by hopgate. Each command is judged against a policy and recorded.

  ssh HOST COMMAND              Run a command here
  ssh HOST ssh TARGET COMMAND   Or on a target, where this is a bastion

Exit status: the command's own if it ran; otherwise 77 denied, 75 waiting for approval, 69 unreachable,
74 could not record. After 75, wait for the request and run the same command again.

`;

export function reworded(text: string): string {
  return text.replaceAll(AT_PROXY, 'ssh HOST hopgate');
}

/** What follows `hopgate`, if the service answers it. Anything else is a command like any other. */
export function queryIn({ action }: IncomingRequest): string | undefined {
  const command = action.kind === 'exec' ? action.command.toString().trim() : '';
  const rest = /^hopgate(?:\s|$)/.test(command) ? command.slice('hopgate'.length).trim() : undefined;
  return rest !== undefined && isQuery(rest) ? rest : undefined;
}

/** Takes a Caller and no Approver, so an approver's commands are refused. */
export async function answerAgent(query: string, context: Omit<Query<Caller>, 'text' | 'args'>): Promise<Answer> {
  const answer = await answerQuery(query, context);
  const list = /^(?:$|help|--help)/.test(query) ? (answer.stdout?.indexOf(`After ${AT_PROXY}:`) ?? -1) : -1;
  return list < 0 ? answer : { ...answer, stdout: INTRODUCTION + (answer.stdout?.slice(list) ?? '') };
}
