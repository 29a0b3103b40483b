import { newRequestId } from '../../gate/request-id.ts';
import { queryLine } from '../../model/address.ts';
import { keptOfReason, REASON_KEPT } from '../../model/agent-reason.ts';
import type { Caller } from '../../model/request.ts';
import { failure, idsOf, recordFailure, recordFirst, withoutSecrets } from '../approver-actions.ts';
import { approvalsOf, idIn, QueryUsageError, reasonIn, type Answer, type Command, type Query } from './command.ts';

async function giveReason({ who, service, gateway, args, text }: Query<Caller>): Promise<Answer> {
  const id = idIn(args);
  const given = reasonIn(text.slice(id.length));
  if (!given) throw new QueryUsageError('give the id of your request, and then your reason');
  if (given.length > REASON_KEPT) throw new QueryUsageError(`a reason has ${REASON_KEPT} characters at most`);
  const { agent, instance, keyFingerprint, source } = who;
  const approvals = approvalsOf(service);
  const now = await approvals.now();
  const about = await approvals.inTurn(agent, () => approvals.store.get(id));
  if (about?.agent !== agent || about.instance !== instance)
    return { status: 1, stderr: `hopgate: you have no request ${id}\n${queryLine(gateway, ['why'])}\n` };
  const message = `request ${id} has been answered or closed, so its reason cannot be changed`;
  if (about.state !== 'open' || about.votes.length > 0 || about.expiresAt <= now) return failure(message);

  const agentReason = keptOfReason(await withoutSecrets(service, given, about, agent));
  const by = { requestId: newRequestId(new Date()), agent, instance, keyFingerprint, source };
  const entry = { event: 'approval', action: 'reason', ...by, ...idsOf(about), agentReason } as const;
  const { log } = service;
  const store = (): Promise<boolean> =>
    approvals.inTurn(agent, () => approvals.store.setAgentReason(id, agentReason, now));
  if (await recordFirst(log, entry, store))
    return { stdout: `approvers see this with request ${id}, as your own claim\n` };
  recordFailure(log, entry, { code: 'already-answered', message });
  return failure(message);
}

export const reason: Command<Caller> = {
  usage: 'REQUEST TEXT',
  summary: "Tell the approvers why; or start the command itself with HOPGATE_REASON='why'",
  maxArgs: Infinity,
  answer: giveReason,
};
