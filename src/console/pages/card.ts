import type { ActionDetail } from '../../approvals/action.ts';
import { detailOf } from '../../approvals/approvals.ts';
import type { GrantDetail } from '../../approvals/grants.ts';
import { countedVotes, describeRequirements, mayAnswer } from '../../approvals/quorum.ts';
import { whyNotRepeated } from '../../approvals/repeats.ts';
import { nameOfScope } from '../../approvals/revocation.ts';
import { keptPreviews, NO_FILES, ONLY_THESE, shownFiles, whyNotKept } from '../../approvals/shown-files.ts';
import { INPUT_GONE, type ApprovalRequest } from '../../approvals/store.ts';
import { MARKS } from '../../model/marks.ts';
import { MAX_REASON } from '../../service/answering.ts';
import { approvalsOf } from '../../service/commands/command.ts';
import { CLAIM, describeGrantScope, describeStdin, stateOf } from '../../service/commands/show.ts';
import { HttpError, type Exchange } from '../exchange.ts';
import { html, type Markup } from '../html.ts';
import { colouredDiff } from './diff.ts';
import { code, cutNotice, fileSections, textOf } from './files.ts';
import { facts, form, time } from './frame.ts';
import { marked, partOf } from './marks.ts';

/** A longer request is only named in the queue, and must be answered on its own page. */
const QUEUE_BYTES = 16 * 1024;

/** The most lines to colour. Each coloured line takes some hundred bytes of markup, however short it is. */
const COLOURED_LINES = { queue: 500, page: 5000 };

/** Longer stdin, and longer previews, are shown in full only on the plain-text page, which is streamed. A longer push takes several pages. */
const PAGE_BYTES = 1024 * 1024;

function chain(stored: ApprovalRequest, { target, account, hops }: ActionDetail): Markup {
  const spelled = hops.map(({ user, host, port }) => `${user ? `${user}@` : ''}${host}${port ? `:${port}` : ''}`);
  // The bastion form lists the target as its first hop.
  const onward = spelled[0] === account ? spelled.slice(1) : spelled;
  const steps = [nameOfScope(stored), `${target} (${account})`, ...onward];
  return html`<ol class="chain" aria-label="The chain of hops">
    ${steps.map((step) => html`<li>${step}</li>`)}
  </ol>`;
}

/** Which part of a push's review the page shows, and how many parts there are. Anything else has one part. */
function paging({ field }: Exchange, detail: ActionDetail | GrantDetail): { part: number; parts: number } {
  const parts = detail.kind === 'action' && detail.isPush ? Math.ceil(detail.stdinBytes / PAGE_BYTES) : 1;
  const part = Number(field('part') ?? 1);
  if (Number.isInteger(part) && part >= 1 && part <= parts) return { part, parts };
  throw new HttpError(404, 'This request has no such part.');
}

function pushReview(exchange: Exchange, link: string, detail: ActionDetail, bytes: Buffer, inQueue: boolean): Markup {
  const { part, parts } = paging(exchange, detail);
  // A later part may start within a line. The ellipsis keeps the rest of that line from being read as a heading.
  const text = (part > 1 ? '…' : '') + textOf(bytes.subarray((part - 1) * PAGE_BYTES, part * PAGE_BYTES));
  const notice =
    parts > 1 &&
    html`<p class="notice ask">
      This is part ${part} of ${parts}. An approval covers them all, and is given on the last.
      ${part < parts && html`<a href="${link}?part=${part + 1}">Read the next part</a>.`}
      <a href="${link}/text">Read the whole as text</a>.
    </p>`;
  return html`${notice}${colouredDiff(text, COLOURED_LINES[inQueue ? 'queue' : 'page'])}${notice}`;
}

async function input(
  exchange: Exchange,
  { id }: ApprovalRequest,
  detail: ActionDetail,
  inQueue: boolean,
): Promise<Markup> {
  const { isPush, stdinBytes, reasons } = detail;
  if (stdinBytes === 0) return html`<p class="quiet">It has no input.</p>`;
  const heading = isPush
    ? html`<h3>Commits and diffs</h3>`
    : html`<h3>Stdin <span class="quiet">${describeStdin(detail)}</span></h3>`;
  const bytes = await approvalsOf(exchange.service).store.stdinOf(id);
  if (!bytes)
    return html`${heading}
      <p class="quiet">No longer kept.</p>`;
  const link = `${exchange.session.base}/requests/${id}`;
  if (isPush) return html`${heading}${pushReview(exchange, link, detail, bytes, inQueue)}`;
  const shown = bytes.subarray(0, PAGE_BYTES);
  const cut = cutNotice(shown.length, bytes.length, link);
  return html`${heading}${cut}${code(marked(textOf(shown), reasons.map(partOf)))}${cut}`;
}

function files(exchange: Exchange, stored: ApprovalRequest, previews: Buffer | undefined, inQueue: boolean): Markup {
  const { service, session } = exchange;
  if (!previews)
    return html`<p class="notice ask">Preview: ${whyNotKept(stored, approvalsOf(service).watch.now())}.</p>`;
  const link = `${session.base}/requests/${stored.id}`;
  const sections = fileSections(shownFiles(previews), link, PAGE_BYTES, COLOURED_LINES[inQueue ? 'queue' : 'page']);
  return html`<p class="quiet">Preview: ${ONLY_THESE}.</p>
    ${sections}`;
}

async function action(
  exchange: Exchange,
  stored: ApprovalRequest,
  detail: ActionDetail,
  previews: Buffer | undefined,
  inQueue: boolean,
): Promise<Markup> {
  const { command, reasons, isPush } = detail;
  const why = reasons.map(
    ({ message, rule, at }) =>
      html`<li>
        ${at && html`<code>${at}</code><br />`}<span class="quiet">${message}${rule && ` (rule ${rule})`}</span>
      </li>`,
  );
  const parts = isPush
    ? command
        .split('\n')
        .map((line) => line.split(' ')[1] ?? '')
        .filter((ref) => reasons.some(({ message }) => message.includes(` ${ref} `)))
    : reasons.map((reason) => partOf(reason) || command);
  return html`${chain(stored, detail)}
    <h3>${isPush ? 'Push' : 'Command'}</h3>
    ${code(marked(command, parts))}
    <h3>What needs approval</h3>
    <ul class="why">
      ${why}
    </ul>
    ${detail.files === 0 && html`<p class="quiet">Preview: ${NO_FILES}.</p>`}
    ${(detail.files ?? 0) > 0 && files(exchange, stored, previews, inQueue)}
    ${await input(exchange, stored, detail, inQueue)}`;
}

function grant(stored: ApprovalRequest, { places, command, reason }: GrantDetail): Markup {
  const scope =
    stored.repeatOf === undefined
      ? 'This is a grant, not one action: the agent may do all of this, with any input, unasked.'
      : describeGrantScope(stored);
  return html`<p class="notice ask">${scope}</p>
    ${facts({ terms: command, targets: places.map(([name, accounts]) => `${name} (${accounts})`).join(', '), "the agent's reason": reason })}`;
}

/**
 * Each button carries the digest of the action that this card shows. The fields are textareas, so that Enter does not
 * submit the form.
 */
function buttons({ session, who }: Exchange, stored: ApprovalRequest, waits: boolean, offersApproval: boolean): Markup {
  const { id, digest, state, closedBy, votes } = stored;
  const path = `/requests/${id}`;
  const button = (route: string, label: string, kind = ''): Markup =>
    html`<button class="${kind}" name="digest" value="${digest}" formaction="${session.base}${path}/${route}">
      ${label}
    </button>`;
  const isDenied = state === 'denied';
  const offersRepeats = offersApproval && !isDenied && whyNotRepeated(stored, detailOf(stored)) === undefined;
  const repeats = html`<div class="answer">
    <div class="field">
      <label for="for-${id}">Time for repeats</label>
      <textarea id="for-${id}" name="for" rows="1" maxlength="8">10m</textarea>
    </div>
    ${button('repeats', 'Allow it and its repeats')}
  </div>`;
  return form(
    session,
    `${path}/deny`,
    html`<div class="answer">
        <div class="field">
          <label for="reason-${id}">Reason</label>
          <textarea id="reason-${id}" name="reason" rows="1" maxlength="${MAX_REASON}"></textarea>
        </div>
        ${isDenied ? html`<input type="hidden" name="deniedBy" value="${closedBy}" />` : html`<button class="deny" name="digest" value="${digest}">Deny</button>`}
        ${offersApproval && waits && button('approve', 'Approve', 'allow')}
        ${offersApproval && isDenied && button('approve', 'Reverse the denial and approve', 'allow')}
        ${(closedBy === who.approver || votes.includes(who.approver)) && button('withdraw', 'Withdraw my answer')}
      </div>
      ${offersRepeats && repeats}`,
  );
}

/** Renders one request. The card has buttons only if it shows the request that they would answer. */
export async function card(exchange: Exchange, stored: ApprovalRequest, inQueue: boolean): Promise<Markup> {
  const { service, session, who } = exchange;
  const { id } = stored;
  const detail = detailOf(stored);
  const { store, watch } = approvalsOf(service);
  const state = stateOf(stored, service.policy, watch.now());
  const isAction = detail.kind === 'action';
  const previews = await keptPreviews(store, stored, watch.now());
  const size = stored.detail.length + (isAction ? detail.stdinBytes : 0) + (previews?.length ?? 0);
  const link = `${session.base}/requests/${id}`;
  const about = facts({
    agent: nameOfScope(stored),
    operator: detail.operator,
    source: detail.source,
    expires: html`${time(stored.expiresAt)} UTC`,
    needs: describeRequirements(detail.requirements),
    'approved by': countedVotes(stored, service.policy).join(', '),
    [CLAIM]: stored.agentReason,
    ...(isAction && {
      terminal: detail.pty ? 'yes' : undefined,
      environment: Object.entries(detail.env)
        .map(([name, value]) => `${name}=${value}`)
        .join(' '),
      'host keys': inQueue ? undefined : detail.hostKeys.join(' '),
    }),
  });
  const { part, parts } = paging(exchange, detail);
  const takesAnswers = (stored.state === 'open' || stored.state === 'denied') && stored.expiresAt > watch.now();
  const isYours = takesAnswers && mayAnswer(who.approver, detail.requirements);
  const isGone =
    isYours && isAction && stored.state === 'open' && stored.reopenedFrom === undefined && !(await store.hasInput(id));
  const gone = isGone && html`<p class="notice ask">This cannot be approved: ${INPUT_GONE}.</p>`;
  const body =
    inQueue && size > QUEUE_BYTES
      ? html`<p>This one is long (${size} bytes). <a href="${link}">Read it and answer</a>.</p>`
      : html`${isAction ? await action(exchange, stored, detail, previews, inQueue) : grant(stored, detail)}${gone}${isYours && buttons(exchange, stored, state === 'waiting', part === parts && !isGone)}`;
  const warnings = (detail.marks ?? []).map(
    (mark) => html`<p class="notice deny"><strong>${MARKS[mark]}.</strong></p>`,
  );
  const verb = !isAction ? 'asks for a grant on' : detail.isPush ? 'wants to push to' : 'wants to run a command on';
  return html`<article id="${id}" aria-labelledby="title-${id}">
    <div class="title">
      <h2 id="title-${id}">${stored.agent} ${verb} ${detail.target}</h2>
      <span><a href="${link}">${id}</a> <span class="badge state ${state === 'waiting' && 'ask'}">${state}</span></span>
    </div>
    ${warnings}${about}${body}
  </article>`;
}
