import { rulesForRepo } from '../../judge/git.ts';
import type { Caller } from '../../model/request.ts';
import { visible } from '../../model/text.ts';
import { rulesOf } from '../../policy/accounts.ts';
import { coversUser } from '../../policy/policy.ts';
import { lines, type Answer, type Command, type Query } from './command.ts';
import { request, wait } from './request.ts';

function whoami({ who }: Query<Caller>): Answer {
  const { agent, instance, operator, keyFingerprint: key, source } = who;
  return { stdout: lines({ agent, instance, operator, key, source }) };
}

function texts(entries: readonly { readonly text: string }[]): string {
  return [...new Set(entries.map(({ text }) => text))].join(', ');
}

/** What is permitted, and not what is denied: a deny list can name the very things that it protects. */
function targets({ who, service: { policy } }: Query<Caller>): Answer {
  const blocks = [...rulesOf(policy, who.agent)].flatMap(([name, rules]) => {
    const target = policy.targets.get(name);
    if (target && target.identityFile === undefined) return [];
    const users = target?.users.filter((user) => rules.some((rule) => coversUser(rule, user)));
    const paths = (access: 'read' | 'write' | 'delete'): string =>
      texts(rules.flatMap(({ files }) => files?.[access] ?? []));
    const details = {
      allow: texts(rules.flatMap(({ allow }) => [...allow.entries, ...allow.exceptions])),
      ask: texts(rules.flatMap(({ ask }) => [...ask.entries, ...ask.exceptions])),
      otherwise: ['deny', 'ask', 'allow'].find((decision) => rules.some(({ otherwise }) => otherwise === decision)),
      read: paths('read'),
      write: paths('write'),
      delete: paths('delete'),
    };
    const where = target
      ? `${users?.join(',') ?? ''}@${target.host}:${target.port}`
      : "the account that a guarded host's sshd logs you in to";
    return `${name}  ${where}\n${lines(details, '  ')}`;
  });
  const repos = [...policy.repos.keys()].flatMap((name) => {
    const rules = rulesForRepo(policy, who.agent, name);
    const refs = (decision: 'allow' | 'ask'): string =>
      texts(rules.flatMap(({ push }) => push?.refs[decision].entries ?? []));
    return rules.length > 0
      ? `${name}  git@GATEWAY:${name}\n${lines({ push: refs('allow'), ask: refs('ask') }, '  ')}`
      : [];
  });
  return { stdout: blocks.concat(repos).join('') || 'No rule gives you a target.\n' };
}

function why({ who, service, args: [requestId] }: Query<Caller>): Answer {
  const stdout = service.refusals.explain(who, requestId);
  if (stdout !== undefined) return { stdout };
  if (requestId === undefined) return { stdout: 'Nothing of yours has been refused lately.\n' };
  return { status: 1, stderr: `hopgate: ${visible(requestId)} is not among your recent refusals\n` };
}

export const AGENT_COMMANDS: ReadonlyMap<string, Command<Caller>> = new Map([
  ['targets', { usage: '', summary: 'Where you may go, and what you may run there', maxArgs: 0, answer: targets }],
  ['whoami', { usage: '', summary: 'The agent that your key stands for', maxArgs: 0, answer: whoami }],
  [
    'why',
    {
      usage: '[REQUEST]',
      summary: 'Explain your last refusal, which sftp and scp cannot show',
      maxArgs: 1,
      answer: why,
    },
  ],
  ['wait', wait],
  ['request', request],
]);
