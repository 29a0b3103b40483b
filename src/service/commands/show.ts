import type { ActionDetail } from '../../approvals/action.ts';
import { detailOf } from '../../approvals/approvals.ts';
import { countedVotes, describeRequirements, isApproved } from '../../approvals/quorum.ts';
import {
  keptPreviews,
  NO_FILES,
  ONLY_THESE,
  shownFiles,
  whyNotKept,
  type ShownFile,
} from '../../approvals/shown-files.ts';
import type { ApprovalRequest, Store, UndoEntry } from '../../approvals/store.ts';
import { describeUndo } from '../../approvals/undo.ts';
import { MARKS } from '../../model/marks.ts';
import { visible } from '../../model/text.ts';
import { showPath } from '../../policy/file-scope.ts';
import type { Policy } from '../../policy/policy.ts';
import { lines } from './command.ts';

const SUMMARY_LENGTH = 100;

export function stateOf(stored: ApprovalRequest, policy: Policy, now: number): string {
  const { state, expiresAt, closedBy, reason } = stored;
  if (state !== 'open' && state !== 'granted')
    return [state, closedBy && `by ${closedBy}`, reason && `(${reason})`].filter(Boolean).join(' ');
  if (expiresAt <= now) return 'expired';
  if (state === 'granted') return 'in force';
  return isApproved(stored, detailOf(stored).requirements, policy) ? 'approved, not yet used' : 'waiting';
}

/** Wherever the reason for an action is shown, it has this label. */
export const CLAIM = "the agent's reason (its own claim, unchecked)";

export function describeGrantScope({ repeatOf }: ApprovalRequest): string {
  return repeatOf === undefined
    ? 'This is not one action: it lets the agent do all of the above, with any input, unasked.'
    : `This is a grant for repeats: once request ${repeatOf} has run, the agent may repeat exactly that, with the same input, unasked.`;
}

export function describeStdin({ stdinBytes, stdinSha256 }: ActionDetail): string {
  return stdinSha256 === undefined ? `${stdinBytes} bytes` : `${stdinBytes} bytes, SHA-256 ${stdinSha256}`;
}

const BAR = '  | ';
const SLICE_BYTES = 32 * 1024;

/** Every line gets a bar, so that none can pass for a line of ours. It comes in pieces, since it may be very long. */
function* block(bytes: Buffer | undefined): Generator<string> {
  if (!bytes) {
    yield '  (no longer kept)\n';
    return;
  }
  const length = bytes.at(-1) === 0x0a ? bytes.length - 1 : bytes.length;
  yield BAR;
  for (let from = 0, to: number; from < length; from = to) {
    to = Math.min(from + SLICE_BYTES, length);
    // Not within a character.
    for (let more = 0; more < 3 && ((bytes[to] ?? 0) & 0xc0) === 0x80; more++) to++;
    yield bytes
      .toString('latin1', from, to)
      .split('\n')
      .map((line) => line && visible(showPath(line)))
      .join(`\n${BAR}`);
  }
  yield '\n';
}

function* showFile({ role, path, real, notes, summary, content }: ShownFile): Generator<string> {
  const remarks = notes.map((note) => lines({ note }, '  ')).join('');
  yield `${role}: ${visible(path)}\n${lines({ 'LEADS TO': real }, '  ')}  ${visible(summary)}\n${remarks}`;
  if (content !== undefined) yield* block(Buffer.from(content, 'latin1'));
}

function* piecesOf(
  stored: ApprovalRequest,
  stdin: Buffer | undefined,
  previews: Buffer | undefined,
  undo: UndoEntry | undefined,
  policy: Policy,
  now: number,
): Generator<string> {
  const detail = detailOf(stored);
  const head = lines({
    [detail.kind === 'grant' ? 'GRANT' : 'request']: stored.id,
    state: stateOf(stored, policy, now),
    agent: stored.agent,
    instance: stored.instance,
    operator: detail.operator,
    source: detail.source,
    asked: new Date(stored.createdAt).toISOString(),
    expires: new Date(stored.expiresAt).toISOString(),
    needs: describeRequirements(detail.requirements),
    'approved by': countedVotes(stored, policy).join(', '),
    undo: undo && `the edit ${describeUndo(undo)}`,
    [CLAIM]: stored.agentReason,
  });
  const warnings = (detail.marks ?? []).map((mark) => lines({ warning: MARKS[mark] })).join('');
  if (detail.kind === 'grant') {
    const places = detail.places.map(([name, accounts]) => lines({ target: `${name} (${accounts})` })).join('');
    yield `${head}${warnings}${places}${lines({ terms: detail.command, "the agent's reason": detail.reason })}${describeGrantScope(stored)}\n`;
    return;
  }
  const { target, account, hostKeys, pty, env, hops, reasons, command, stdinBytes } = detail;
  const facts = lines({
    target: `${target} (${account})`,
    'host keys': hostKeys.join(' '),
    hops: hops.map(({ host }) => host).join(', '),
    terminal: pty ? 'yes' : 'no',
    environment: Object.entries(env)
      .map(([name, value]) => `${name}=${value}`)
      .join(' '),
  });
  const why = reasons
    .map(({ message, rule = '', at = '' }) =>
      lines({ because: `${message}${rule && ` (rule ${rule})`}${at && `, at ${at}`}` }),
    )
    .join('');
  const noFiles = detail.files === 0 ? lines({ preview: NO_FILES }) : '';
  yield `${head}${warnings}${facts}${why}${noFiles}${detail.isPush ? 'push' : 'command'}:\n`;
  yield* block(Buffer.from(command));
  if (detail.files) yield lines({ preview: previews ? ONLY_THESE : whyNotKept(stored, now) });
  if (previews) for (const file of shownFiles(previews)) yield* showFile(file);
  if (detail.isPush) yield 'commits and diffs:\n';
  else yield stdinBytes === 0 ? 'stdin: none\n' : `stdin: ${describeStdin(detail)}\n`;
  if (stdinBytes > 0) yield* block(stdin);
}

/** The whole of a request. Nothing is left out, however long. */
export async function showRequest(
  store: Store,
  stored: ApprovalRequest,
  policy: Policy,
  now: number,
): Promise<Iterable<string>> {
  const undo = await store.undoEntry(stored.id, now);
  return piecesOf(stored, await store.stdinOf(stored.id), await keptPreviews(store, stored, now), undo, policy, now);
}

/** One line, which says so if it is not the whole. */
export function summarise(stored: ApprovalRequest): string {
  const detail = detailOf(stored);
  const { target, command, marks = [] } = detail;
  const flags = marks.map((mark) => `[${mark.toUpperCase()}] `).join('');
  // Any of a grant's terms may be the one that matters.
  const length = detail.kind === 'grant' ? command.length : SUMMARY_LENGTH;
  const cut = command.length > length ? ` [${command.length - length} more characters: see show]` : '';
  const input =
    detail.kind === 'action' && !detail.isPush && detail.stdinBytes > 0
      ? `[${detail.stdinBytes} bytes of stdin: see show] `
      : '';
  const who = stored.instance === undefined ? stored.agent : `${stored.agent}/${stored.instance}`;
  const claim = stored.agentReason ? `  # ${CLAIM}: ${visible(stored.agentReason)}` : '';
  return `${stored.id}  ${visible(who)}  ${visible(target)}  ${flags}${input}${visible(command.slice(0, length))}${cut}${claim}\n`;
}

export function asJson(stored: ApprovalRequest, policy: Policy): object {
  const { id, agent, instance, kind, createdAt, expiresAt } = stored;
  const { target, command, marks } = detailOf(stored);
  const [asked, expires] = [createdAt, expiresAt].map((time) => new Date(time).toISOString());
  return {
    id,
    agent,
    target,
    command,
    kind,
    instance,
    marks,
    approvers: countedVotes(stored, policy),
    asked,
    expires,
    agentReason: stored.agentReason,
    repeatOf: stored.repeatOf,
  };
}
