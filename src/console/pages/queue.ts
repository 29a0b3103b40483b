import type { ApprovalRequest } from '../../approvals/store.ts';
import { reasonOf } from '../../gate/context.ts';
import { waitingRequests } from '../../service/approver-actions.ts';
import { approvalsOf } from '../../service/commands/command.ts';
import { showRequest } from '../../service/commands/show.ts';
import { HttpError, type Exchange, type Reply } from '../exchange.ts';
import { html, type Markup } from '../html.ts';
import { card } from './card.ts';
import { page } from './frame.ts';
import { undoSection } from './undo.ts';

/** The oldest requests are shown first, and each answer makes room for the next. */
const MAX_SHOWN = 50;

async function requestOf({ service, id }: Exchange): Promise<ApprovalRequest> {
  const stored = await approvalsOf(service).store.get(id);
  if (stored) return stored;
  throw new HttpError(404, `There is no request ${id}.`);
}

function summary({ length }: readonly ApprovalRequest[]): string {
  if (length === 0) return 'Nothing is waiting. New requests appear here by themselves.';
  return `${length} waiting${length > MAX_SHOWN ? `, of which the oldest ${MAX_SHOWN} are shown` : ''}.`;
}

/** A sign-in leads here, so without the database this page still has the way to the others. */
export async function queuePage(exchange: Exchange): Promise<Reply> {
  const unavailable = (): Reply => ({
    ...page(
      exchange,
      'Approvals',
      html`<p class="notice deny">
        The database does not answer (database-unavailable). Agents can still be revoked under Connections.
      </p>`,
    ),
    status: 503,
  });
  if (!exchange.service.databaseUp) return unavailable();
  return queue(exchange).catch((error: unknown) => {
    if (reasonOf(error).code === 'database-unavailable') return unavailable();
    throw error;
  });
}

async function queue(exchange: Exchange): Promise<Reply> {
  const waiting = await waitingRequests(exchange.service);
  const cards: Markup[] = [];
  for (const stored of waiting.slice(0, MAX_SHOWN)) cards.push(await card(exchange, stored, true));
  return page(
    exchange,
    'Approvals',
    html`<p id="summary" class="quiet" aria-live="polite">${summary(waiting)}</p>
      <div id="queue">${cards}</div>`,
  );
}

/** The queue page polls this route. */
export async function waitingIds({ service }: Exchange): Promise<Reply> {
  const waiting = await waitingRequests(service);
  const answer = {
    summary: summary(waiting),
    count: waiting.length,
    ids: waiting.slice(0, MAX_SHOWN).map(({ id }) => id),
  };
  return { headers: { 'content-type': 'application/json' }, body: [JSON.stringify(answer)] };
}

export async function cardPart(exchange: Exchange): Promise<Reply> {
  return { body: await card(exchange, await requestOf(exchange), true) };
}

export async function requestPage(exchange: Exchange): Promise<Reply> {
  const undo = await undoSection(exchange);
  // The id may be that of the request that ran, which has no row of its own.
  const stored = undo ? await approvalsOf(exchange.service).store.get(exchange.id) : await requestOf(exchange);
  const shown = stored && (await card(exchange, stored, false));
  const link = `${exchange.session.base}/activity?request=${exchange.id}`;
  return page(
    exchange,
    'Request',
    html`${shown}${undo}
      <p><a href="${link}">Its records</a></p>`,
  );
}

export async function requestText(exchange: Exchange): Promise<Reply> {
  const { service } = exchange;
  const { store, watch } = approvalsOf(service);
  return { body: await showRequest(store, await requestOf(exchange), service.policy, watch.now()) };
}
