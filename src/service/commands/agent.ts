import { adviceFor } from '../../judge/guidance.ts';
import { formatAdvice } from '../../model/report.ts';
import type { Caller } from '../../model/request.ts';
import { visible } from '../../model/text.ts';
import type { Answer, Command, Query } from './command.ts';
import { PLAIN_QUERIES } from './plain.ts';
import { reason } from './reason.ts';
import { request, wait } from './request.ts';

function why({ who, service, args: [requestId] }: Query<Caller>): Answer {
  const stdout = service.refusals.explain(who, requestId, (reasons) =>
    formatAdvice(adviceFor(reasons, service.policy)),
  );
  if (stdout !== undefined) return { stdout };
  if (requestId === undefined) return { stdout: 'Nothing of yours has been refused lately.\n' };
  return { status: 1, stderr: `hopgate: ${visible(requestId)} is not among your recent refusals\n` };
}

export const AGENT_COMMANDS: ReadonlyMap<string, Command<Caller>> = new Map([
  ...Array.from(PLAIN_QUERIES, ([name, { usage, summary, print }]): [string, Command<Caller>] => [
    name,
    {
      usage,
      summary,
      maxArgs: 0,
      answer: ({ who, service, gateway }) => ({ stdout: print(who, service.policy, gateway) }),
    },
  ]),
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
  ['reason', reason],
]);
