import { mayAnswer } from '../../approvals/quorum.ts';
import { describeUndo, oldContentOf } from '../../approvals/undo.ts';
import { showPath } from '../../policy/file-scope.ts';
import { approvalsOf } from '../../service/commands/command.ts';
import type { Exchange } from '../exchange.ts';
import { html, type Markup } from '../html.ts';
import { form } from './frame.ts';

/** Undefined unless the request edited a file. The button is there only for an approver who may press it. */
export async function undoSection({ service, session, who, id }: Exchange): Promise<Markup | undefined> {
  const approvals = approvalsOf(service);
  const entry = await approvals.store.undoEntry(id, await approvals.now());
  if (!entry) return undefined;
  const old = await oldContentOf(approvals, entry.requestId);
  const files = old?.files.map(
    ({ real, before }) =>
      html`<li>${before ? 'Puts back' : 'Removes'} <code>${showPath(real)}</code> on ${old.target}</li>`,
  );
  const button =
    old &&
    mayAnswer(who.approver, old.requirements) &&
    form(session, `/requests/${id}/undo`, html`<button class="deny">Undo</button>`);
  return html`<article>
    <h2>Undo</h2>
    <p>The edit ${describeUndo(entry)}.</p>
    <ul>
      ${files}
    </ul>
    ${button}
  </article>`;
}
