import { detailOf } from '../../approvals/approvals.ts';
import { nameOfScope } from '../../approvals/revocation.ts';
import type { Scope } from '../../approvals/store.ts';
import type { Permit } from '../../gate/gate.ts';
import { targetName } from '../../judge/plan.ts';
import type { Caller } from '../../model/request.ts';
import { within } from '../../model/within.ts';
import { approvalsOf } from '../../service/commands/command.ts';
import type { ClientConnection } from '../../service/connection.ts';
import type { Exchange, Reply } from '../exchange.ts';
import { html, type Markup } from '../html.ts';
import type { Session } from '../sign-in.ts';
import { form, page, time } from './frame.ts';

const MAX_ROWS = 200;
const MAX_COMMANDS = 5;
const COMMAND_LENGTH = 200;
/** This page is the way to revoke, so it does not wait for a database that hangs. */
const DATABASE_WAIT_MS = 400;

/** An instance name may hold characters that a page must not contain, so the form carries it in base64url. */
function button(session: Session, path: string, label: string, { agent, instance }: Scope): Markup {
  return form(
    session,
    path,
    html`<input type="hidden" name="agent" value="${agent}" />
      <input type="hidden" name="instance" value="${instance && Buffer.from(instance).toString('base64url')}" />
      <button class="${path === '/revoke' && 'deny'}">${label}</button>`,
  );
}

function table(
  title: string,
  none: string,
  headings: readonly string[],
  rows: readonly (readonly (Markup | string | undefined)[])[],
): Markup {
  const more = rows.length - MAX_ROWS;
  const body = rows.slice(0, MAX_ROWS).map(
    (cells) =>
      html`<tr>
        ${cells.map((cell) => html`<td>${cell}</td>`)}
      </tr>`,
  );
  return html`<h2>${title}</h2>
    ${
      rows.length === 0
        ? html`<p class="quiet">${none}</p>`
        : html`<table>
            <thead>
              <tr>
                ${headings.map((name) => html`<th scope="col">${name}</th>`)}
              </tr>
            </thead>
            <tbody>
              ${body}
            </tbody>
          </table>`
    }
    ${more > 0 && html`<p class="quiet">And ${more} more.</p>`}`;
}

function running({ plan: { place, action } }: Permit): Markup {
  const what = action.kind === 'exec' ? action.command : action.kind === 'shell' ? 'a shell' : action.name;
  const shown = what.length > COMMAND_LENGTH ? `${what.slice(0, COMMAND_LENGTH)} [and more]` : what;
  return html`<div>${targetName(place)}: <code>${shown}</code></div>`;
}

/** One row for each agent and instance, since that is what can be revoked. */
function connected({ service, session }: Exchange): (Markup | string | undefined)[][] {
  const groups = new Map<string, { caller: Caller; connections: ClientConnection[] }>();
  for (const connection of service.connections) {
    const { caller } = connection;
    if (caller && !groups.get(nameOfScope(caller))?.connections.push(connection))
      groups.set(nameOfScope(caller), { caller, connections: [connection] });
  }
  return [...groups.values()].map(({ caller, connections }) => {
    const requests = connections.flatMap((connection) => [...connection.requests]);
    const permits = requests.flatMap(({ permit }) => permit ?? []);
    const sources = [...new Set(connections.map((connection) => connection.caller?.source))]
      .slice(0, MAX_COMMANDS)
      .join(', ');
    return [
      nameOfScope(caller),
      caller.operator,
      `${connections.length} from ${sources}`,
      html`${permits.slice(0, MAX_COMMANDS).map(running)}<span class="quiet"
          >${permits.length} running, ${requests.length - permits.length} held</span
        >`,
      html`${caller.instance !== undefined && button(session, '/revoke', 'Revoke this instance', caller)}
      ${button(session, '/revoke', `Revoke ${caller.agent}`, { agent: caller.agent })}`,
    ];
  });
}

/** Without the database, the grants that something runs under here can still be ended. */
async function grantsTable({ session, service }: Exchange): Promise<Markup> {
  const headings = ['Agent', 'Targets', 'Terms', 'Ends (UTC)', 'Action'];
  const end = (id: string): Markup => button(session, '/revoke', 'End this grant', { agent: id });
  const { store, watch } = approvalsOf(service);
  const grants = service.databaseUp
    ? await within(DATABASE_WAIT_MS, store.list('granted', watch.now())).catch(() => 'late' as const)
    : 'late';
  if (grants !== 'late') {
    const rows = grants.map((grant) => {
      const { target, command } = detailOf(grant);
      return [nameOfScope(grant), target, command, time(grant.expiresAt), end(grant.id)];
    });
    return table('Grants in force', 'None.', headings, rows);
  }
  const inUse = new Map(
    service.requests.flatMap(({ permit }) =>
      permit?.grantId ? [[permit.grantId, permit.request.caller] as const] : [],
    ),
  );
  const rows = [...inUse].map(([id, caller]) => [nameOfScope(caller), id, end(id)]);
  return html`${table('Grants in use', 'None.', ['Agent', 'Grant', 'Action'], rows)}
    <p class="quiet">The database does not answer, so other grants cannot be listed.</p>`;
}

async function tables(exchange: Exchange): Promise<Markup> {
  const { session, service } = exchange;
  const { revocations } = approvalsOf(service);
  const grants = await grantsTable(exchange);
  const revoked = revocations.all.map((each) => [
    nameOfScope(each),
    each.by,
    time(each.at),
    button(session, '/lift', 'Lift', each),
  ]);
  const doubtful = service.stops.doubtful.map((stop) => [
    nameOfScope(stop),
    stop.target,
    stop.requestId,
    time(stop.at),
    stop.why,
  ]);
  return html`${doubtful.length > 0 && table('Stopped, but may still be running', '', ['Agent', 'Host', 'Request', 'Stopped (UTC)', 'Why'], doubtful)}
  ${table('Live at this gateway', 'No agent is connected.', ['Agent', 'Operator', 'Connections', 'Doing', 'Action'], connected(exchange))}
  ${grants}
  ${table('Revoked', revocations.admitsAgents ? 'Nobody.' : 'Not known yet, so no agent is admitted.', ['Agent', 'By', 'Since (UTC)', 'Action'], revoked)}`;
}

export async function connectionsPage(exchange: Exchange): Promise<Reply> {
  const about = "Revoking closes an agent's connections, voids its approvals and grants, and lasts until it is lifted.";
  return page(
    exchange,
    'Connections',
    html`<p class="quiet">${about}</p>
      <div id="connections">${await tables(exchange)}</div>`,
  );
}

export async function connectionsPart(exchange: Exchange): Promise<Reply> {
  return { body: await tables(exchange) };
}
