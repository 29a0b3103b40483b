import { exitFor, reasonOf, record } from '../../gate/context.ts';
import { HIDE } from '../../gate/masking.ts';
import { newRequestId } from '../../gate/request-id.ts';
import type { RunTask, TaskOwner } from '../../judge/task.ts';
import { queryLine } from '../../model/address.ts';
import { EXIT } from '../../model/exit.ts';
import { splitQuery } from '../../model/queries.ts';
import type { Reason } from '../../model/reasons.ts';
import { formatAnswer } from '../../model/report.ts';
import type { Caller } from '../../model/request.ts';
import { visible } from '../../model/text.ts';
import { MASK } from '../../secrets/hide.ts';
import { APPROVERS, type Approver } from '../approver.ts';
import { AGENT_COMMANDS } from './agent.ts';
import { APPROVER_COMMANDS } from './approver.ts';
import { QueryUsageError, type Answer, type Command, type Query } from './command.ts';
import { helpText, usageText } from './plain.ts';
import { valuesIn } from './request.ts';

/** A command's words are read on the event loop. */
const MAX_TEXT = 8192;

async function dispatch<Who extends Caller | Approver>(
  commands: ReadonlyMap<string, Command<Who>>,
  name: string,
  query: Query<Who>,
): Promise<Answer> {
  const command = commands.get(name);
  if (!command) return { stdout: usageText(commands, query.gateway), status: name === 'help' ? EXIT.ok : EXIT.usage };
  try {
    if (query.text.length > MAX_TEXT) throw new QueryUsageError(`more than ${MAX_TEXT} characters follow ${name}`);
    if (query.args.length > command.maxArgs) throw new QueryUsageError(`too many words after ${name}`);
    return await command.answer(query);
  } catch (error) {
    if (error instanceof QueryUsageError) {
      const next = 'agent' in query.who ? `${queryLine(query.gateway, ['help'])}\n` : '';
      return {
        status: EXIT.usage,
        stderr: `hopgate: ${visible(error.message)}\nusage: ${name} ${command.usage}\n${next}`,
      };
    }
    throw error;
  }
}

const MAX_RECORDED = 1024;

/** A reason may quote a secret of the request, which nothing here could recognise. So it is left to the `approval` record. */
function withoutReason(command: string): string {
  const { name, text } = splitQuery(command);
  return ['approve', 'deny', 'withdraw', 'reason'].includes(name)
    ? `${name} ${text.split(/\s/, 1).join()}`.trim()
    : command;
}

/** `said` without the secrets of `command`. It is cut last, since half a secret may not look like one. */
async function recorded(run: RunTask, said: string, command: string, owner: TaskOwner): Promise<string> {
  const { name, text } = splitQuery(command);
  const sources = [command, ...(name === 'request' ? valuesIn(text.slice(0, MAX_TEXT)) : [])];
  const masked = await run(HIDE, { text: said, sources }, owner).catch(() => MASK);
  return masked.slice(0, MAX_RECORDED);
}

/** Records and answers a command for the gateway itself. It never rejects. */
export async function answerQuery(
  command: string,
  context: Omit<Query<Caller | Approver>, 'text' | 'args'>,
): Promise<Answer> {
  const { who, gateway, service } = context;
  const { name, text } = splitQuery(command);
  const words = { text, args: text === '' ? [] : text.split(/\s+/) };
  const forbidden = 'agent' in who && APPROVER_COMMANDS.has(name) && !AGENT_COMMANDS.has(name);
  const reasons: Reason[] | undefined = forbidden
    ? [{ code: 'not-approver', message: `${name} is for approvers, and this key is an agent's` }]
    : undefined;
  const owner = { name: 'agent' in who ? who.agent : APPROVERS, policy: service.policy };
  const kept = withoutReason(command);
  const masked = await recorded(service.runTask, kept, kept, owner);
  const by = 'agent' in who ? { agent: who.agent, instance: who.instance } : { agent: null, approver: who.approver };
  const requestId = newRequestId(new Date());
  const entry = { event: 'query', requestId, ...by, source: who.source, command: masked } as const;
  // The gateway's own commands for agents are of no use to an approver.
  const explain = (all: readonly Reason[]): string => formatAnswer(all, 'agent' in who ? { gateway } : {});
  // `why` and `revoke` have to work when the log does not.
  const unrecorded = record(service.log, { ...entry, reasons });
  if (unrecorded?.code === 'limit-exceeded') return { status: EXIT.denied, stderr: explain([unrecorded]) };
  if (reasons) return { status: EXIT.denied, stderr: explain(reasons) };
  // The first record cannot wait for the answer, which may take as long as an approver does.
  const refused = async (error: unknown): Promise<Answer> => {
    const reason = reasonOf(error);
    const message = await recorded(service.runTask, reason.message, kept, owner);
    record(service.log, { ...entry, reasons: [{ code: reason.code, message }] });
    return { status: exitFor(reason), stderr: explain([reason]) };
  };
  if (!('agent' in who)) return dispatch(APPROVER_COMMANDS, name, { ...context, who, ...words }).catch(refused);
  if (name === 'help') return { stdout: helpText(gateway) + usageText(AGENT_COMMANDS, gateway) };
  return dispatch(AGENT_COMMANDS, name, { ...context, who, ...words }).catch(refused);
}
