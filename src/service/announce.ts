import { awaitsAnswer, detailOf } from '../approvals/approvals.ts';
import { maskedGrant } from '../approvals/masked-detail.ts';
import type { ApprovalRequest } from '../approvals/store.ts';
import type { Notice } from '../approvals/webhook-body.ts';
import { WebhookQueue } from '../approvals/webhook-queue.ts';
import type { GateContext } from '../gate/context.ts';
import { mask } from '../gate/masking.ts';
import { within } from '../model/within.ts';
import { MASK } from '../secrets/hide.ts';
import type { Settings } from './settings.ts';

/** If the database does not say by then that a request has closed, its notice is sent. */
const LOOKUP_MS = 1000;

interface Context extends Pick<GateContext, 'policy' | 'runTask' | 'approvals'> {
  readonly settings: Pick<Settings, 'webhook'>;
}

/** Tells the webhook, if there is one, of each new request. */
export class Announcer {
  readonly #service: Context;
  readonly #queue: WebhookQueue;

  constructor(service: Context, say: (text: string) => void) {
    this.#service = service;
    const webhook = (): Settings['webhook'] => service.settings.webhook;
    this.#queue = new WebhookQueue({ webhook, stateOf: (notice) => this.#stateOf(notice), say });
  }

  /** It never rejects. */
  async announce(request: ApprovalRequest, script?: string): Promise<void> {
    const { settings, policy, runTask } = this.#service;
    if (!settings.webhook) return;
    const { id, kind, agent, instance, agentReason, expiresAt } = request;
    const detail = detailOf(request);
    // A chat channel is no place for a secret. `show` gives an approver the text as it is.
    const texts = { command: detail.command, script, reasons: [] };
    const masked =
      detail.kind === 'grant'
        ? maskedGrant(detail)
        : await mask(runTask, { ...texts, known: detail.fileSecrets }, { name: agent, policy }).catch(() => ({
            command: MASK,
          }));
    const command = masked?.command ?? detail.command;
    const { target, marks } = detail;
    this.#queue.add({ id, kind, agent, instance, target, command, agentReason, marks, expiresAt });
  }

  /** Call it while the database is still open. */
  close(): Promise<void> {
    return this.#queue.close();
  }

  async #stateOf({ id, expiresAt }: Pick<Notice, 'id' | 'expiresAt'>): Promise<'waiting' | 'closed' | 'expired'> {
    const { approvals, policy } = this.#service;
    if (!approvals) return 'closed';
    const stored = await within(LOOKUP_MS, approvals.store.get(id)).catch(() => 'late' as const);
    if (stored !== 'late' && stored?.state !== 'expired' && !(stored && awaitsAnswer(stored, policy))) return 'closed';
    return (stored === 'late' ? expiresAt : stored.expiresAt) <= approvals.watch.now() ? 'expired' : 'waiting';
  }
}
