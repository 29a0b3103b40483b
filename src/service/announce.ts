import { detailOf } from '../approvals/approvals.ts';
import { maskedGrant } from '../approvals/masked-detail.ts';
import type { ApprovalRequest } from '../approvals/store.ts';
import { notify } from '../approvals/webhook.ts';
import { mask } from '../gate/masking.ts';
import type { RunTask } from '../judge/task.ts';
import { MASK } from '../secrets/hide.ts';
import type { Settings } from './settings.ts';

/** Tells the webhook, if there is one, of a new request. Resolves to the cause if that failed. */
export async function announce(
  { webhook, policy }: Settings,
  run: RunTask,
  request: ApprovalRequest,
  script?: string,
): Promise<string | undefined> {
  if (!webhook) return undefined;
  const { id, kind, agent, instance, expiresAt } = request;
  const detail = detailOf(request);
  // A chat channel is no place for a secret. `show` gives an approver the text as it is.
  const texts = { command: detail.command, script, reasons: [] };
  const masked =
    detail.kind === 'grant'
      ? maskedGrant(detail)
      : await mask(run, texts, { name: agent, policy }).catch(() => ({ command: MASK }));
  const command = masked?.command ?? detail.command;
  return notify(webhook, { id, kind, agent, instance, target: detail.target, command, expiresAt });
}
