import { approve, deny, withdrawAnswer, type Vote } from '../service/answering.ts';
import { failure } from '../service/approver-actions.ts';
import { QueryUsageError, secondsIn, type Answer } from '../service/commands/command.ts';
import { lift, revoke } from '../service/revoking.ts';
import { undo } from '../service/undo.ts';
import { Refusal } from '../model/reasons.ts';
import type { Exchange, Handler } from './exchange.ts';
import { activityPage } from './pages/activity.ts';
import { changesPage } from './pages/changes.ts';
import { connectionsPage, connectionsPart } from './pages/connections.ts';
import { cardPart, queuePage, requestPage, requestText, waitingIds } from './pages/queue.ts';
import { castFile, recordingPage } from './pages/recording.ts';
import { tryPage } from './pages/try.ts';

/** Makes a handler that runs an action, and redirects to a page that shows the outcome. */
function action(next: string, act: (exchange: Exchange) => Promise<Answer>): Handler {
  return async (exchange) => {
    const { session } = exchange;
    session.notice = await act(exchange).catch((error: unknown) => {
      if (error instanceof QueryUsageError || error instanceof Refusal) return failure(error.message);
      throw error;
    });
    return { status: 303, headers: { location: session.base + next } };
  };
}

/** A form without a digest matches no request. */
function voteOf({ id, field }: Exchange): Vote {
  return {
    id,
    shown: { digest: field('digest') ?? '', deniedBy: field('deniedBy') },
    reason: field('reason')
      ?.trim()
      .replace(/(?<!\s)\s*[\r\n]\s*/g, ' '),
  };
}

async function approveRepeats(exchange: Exchange): Promise<Answer> {
  return approve(exchange, { ...voteOf(exchange), seconds: secondsIn(exchange.field('for')?.trim() ?? '') });
}

function scopeOf({ field }: Exchange): { agent: string; instance?: string } {
  const instance = field('instance');
  return { agent: field('agent') ?? '', instance: instance && Buffer.from(instance, 'base64url').toString() };
}

/** Every route needs a session, and every POST needs a form from that session. ID stands for a request's id. */
export const ROUTES: ReadonlyMap<string, Handler> = new Map([
  ['GET /', queuePage],
  ['GET /waiting', waitingIds],
  ['GET /requests/ID', requestPage],
  ['GET /requests/ID/card', cardPart],
  ['GET /requests/ID/text', requestText],
  ['POST /requests/ID/approve', action('/', (exchange) => approve(exchange, voteOf(exchange)))],
  ['POST /requests/ID/deny', action('/', (exchange) => deny(exchange, voteOf(exchange)))],
  ['POST /requests/ID/undo', action('/', (exchange) => undo(exchange, exchange.id))],
  ['POST /requests/ID/repeats', action('/', approveRepeats)],
  ['POST /requests/ID/withdraw', action('/', (exchange) => withdrawAnswer(exchange, voteOf(exchange)))],
  ['GET /activity', activityPage],
  ['GET /changes', changesPage],
  ['GET /recordings/ID', recordingPage],
  ['GET /recordings/ID/cast', castFile],
  ['GET /connections', connectionsPage],
  ['GET /connections/part', connectionsPart],
  ['POST /revoke', action('/connections', (exchange) => revoke(exchange, scopeOf(exchange)))],
  ['POST /lift', action('/connections', (exchange) => lift(exchange, scopeOf(exchange)))],
  ['GET /try', tryPage],
  ['POST /try', tryPage],
]);
