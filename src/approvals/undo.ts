import type { Ruling } from '../judge/ruling.ts';
import { describeAction, sha256, type ActionDetail } from './action.ts';
import type { Approvals } from './approvals.ts';
import type { UndoEntry } from './store.ts';

/** A file that a command has edited. */
export interface Replaced {
  /** As the command named it. */
  readonly path: string;
  /** Absolute, with every link resolved. One character to a byte. */
  readonly real: string;
  /** Undefined if the edit made the file. */
  readonly before: Buffer | undefined;
  /** As the edit left it. Only its digest is kept. */
  readonly left: Buffer;
  /** How many names the file had then. */
  readonly hardLinks: number;
  /** The sudo or doas words under which it was written. */
  readonly elevation: readonly string[];
}

export interface OldFile extends Omit<Replaced, 'left'> {
  readonly leftSha256: string;
  readonly leftBytes: number;
}

/** All that an undo needs, since the request's own row is masked by then, and a grant's edit has none. */
export interface OldContent extends Pick<ActionDetail, 'target' | 'account' | 'hostKeys' | 'requirements'> {
  readonly agent: string;
  readonly instance?: string;
  /** Absent for `local`. */
  readonly login?: { readonly host: string; readonly user: string };
  readonly files: readonly OldFile[];
}

/** One line of JSON, in which each `before` is a length, and then their bytes. */
function encode(old: OldContent): Buffer {
  const files = old.files.map((file) => ({ ...file, before: file.before?.length }));
  const head = Buffer.from(`${JSON.stringify({ ...old, files })}\n`);
  return Buffer.concat([head, ...old.files.flatMap(({ before }) => before ?? [])]);
}

function decode(bytes: Buffer): OldContent {
  let at = bytes.indexOf('\n') + 1;
  type Head = Omit<OldContent, 'files'> & { files: (Omit<OldFile, 'before'> & { before?: number })[] };
  const head = JSON.parse(bytes.toString('utf8', 0, at)) as Head;
  const files = head.files.map(({ before, ...file }) => ({
    ...file,
    before: before === undefined ? undefined : bytes.subarray(at, (at += before)),
  }));
  return { ...head, files };
}

/** A file that was edited twice, or under two names, counts once. One that is as it was does not count. */
function changedOnce(files: readonly Replaced[]): OldFile[] {
  const byPath = new Map<string, Replaced>();
  for (const file of files) byPath.set(file.real, { ...(byPath.get(file.real) ?? file), left: file.left });
  return [...byPath.values()]
    .filter(({ before, left }) => !before?.equals(left))
    .map(({ path, real, before, left, hardLinks, elevation }) => ({
      path,
      real,
      before,
      hardLinks,
      elevation,
      leftSha256: sha256(left),
      leftBytes: left.length,
    }));
}

/** Gives the time until which the old content is kept, or undefined if it is not. It never rejects. */
export async function keepForUndo(
  approvals: Approvals,
  ruling: Ruling,
  { requestId: id, approvalId }: { readonly requestId: string; readonly approvalId?: string },
  localAccount: string | undefined,
  replaced: readonly Replaced[],
): Promise<number | undefined> {
  try {
    const files = changedOnce(replaced);
    if (files.length === 0) return undefined;
    const { store, pinsOf } = approvals;
    const { agent, instance } = ruling.request.caller;
    const { limits } = ruling.policy;
    const { detail } = describeAction({ ruling, stdin: Buffer.alloc(0), account: localAccount, pinsOf });
    const { target, account, hostKeys, requirements } = detail;
    const place = ruling.plan?.place;
    const login = place?.kind === 'remote' ? { host: place.host, user: place.user } : undefined;
    const bytes = encode({ agent, instance, target, account, hostKeys, requirements, login, files });
    const now = await approvals.now();
    const until = now + limits.undoSeconds * 1000;
    const content = { id, kind: 'undo', agent, approvalId, bytes, until } as const;
    const isKept = await approvals.inTurn(agent, () => store.keep(content, limits.keptBytesPerAgent, now));
    return isKept ? until : undefined;
  } catch {
    // The command has run, and its result must reach the agent. The `edit` record shows that nothing was kept.
    return undefined;
  }
}

export async function oldContentOf(approvals: Approvals, requestId: string): Promise<OldContent | undefined> {
  const bytes = await approvals.store.kept(requestId, 'undo', await approvals.now());
  return bytes && decode(bytes);
}

/** What has become of the old content, as the end of a sentence about the edit. */
export function describeUndo({ state, until }: UndoEntry): string {
  const time = new Date(until).toISOString();
  return {
    kept: `can be undone until ${time}`,
    begun: `may be undone in part; a second undo finishes that, until ${time}`,
    undone: 'has been undone already',
    expired: `can no longer be undone: its old content expired at ${time} (limits.undoSeconds)`,
    'pushed-out':
      "can no longer be undone: the agent's later edits pushed out its old content (limits.keptBytesPerAgent)",
    'no-room': "cannot be undone: its old content did not fit in limits.keptBytesPerAgent, or on the gateway's disk",
  }[state];
}
