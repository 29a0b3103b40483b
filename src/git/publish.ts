import type { PushRecord } from '../audit/record.ts';
import type { Permit } from '../gate/gate.ts';
import type { RefUpdate } from '../model/request.ts';
import { errorMessageOf, tryGit, type Output } from './command.ts';
import { isAbsent } from './inspect.ts';
import type { ConnectedScratch } from './mirror.ts';
import { byValue, tipsUpstream } from './outcome.ts';

export interface PublishResult {
  readonly results: readonly (RefUpdate & Pick<PushRecord, 'result' | 'detail'>)[];
  /** What the upstream said to the pusher, such as a link to open a pull request. */
  readonly messages: readonly string[];
}

/** The flag and the summary of each line of `push --porcelain`, by ref. */
function statusesIn({ stdout }: Output): Map<string, readonly [string, string]> {
  const rows = stdout
    .toString()
    .split('\n')
    .map((line) => line.split('\t'));
  return new Map(
    rows.flatMap(([flag = '', spec, summary]) =>
      spec && summary ? [[spec.slice(spec.indexOf(':') + 1), [flag, summary]] as const] : [],
    ),
  );
}

/** What git says if it ends before it has sent anything. */
const NO_CONTACT = /^fatal: Could not read from remote repository/m;

/** After a lost connection only the upstream knows what happened. The service goes on asking about an `unknown`. */
async function reconcile(scratch: ConnectedScratch, update: RefUpdate, output: Output): Promise<PushRecord['result']> {
  const tips = await tipsUpstream(scratch, [update]).catch(() => undefined);
  const result = (tips && byValue(update, tips)?.result) ?? 'unknown';
  if (result !== 'pending') return result;
  return NO_CONTACT.test(output.stderr) ? 'rejected' : 'unknown';
}

/**
 * Sends exactly the permitted updates upstream, each only if the ref is still where it was. git packs what the refs
 * reach, so no other object that the agent sent goes along.
 */
export async function publish(permit: Permit, scratch: ConnectedScratch): Promise<PublishResult> {
  permit.start();
  const { plan } = permit;
  if (plan.kind !== 'publish' || plan.updates.length === 0) throw new Error('this permit is not for publishing');
  const { updates } = plan;
  // A lease on a new ref too, or a destination could match loosely. And no leading +, which overrides a lease.
  const leases = updates.map(({ ref, old }) => `--force-with-lease=${ref}:${isAbsent(old) ? '' : old}`);
  // Without ^{object}, a ref named like the object would be pushed in its place.
  const specs = updates.map(({ ref, new: tip }) => `${isAbsent(tip) ? '' : `${tip}^{object}`}:${ref}`);
  const flags = [
    '--porcelain',
    '--no-verify',
    '--no-follow-tags',
    '--recurse-submodules=no',
    ...(updates.length > 1 ? ['--atomic'] : []),
  ];
  const output = await tryGit(scratch, ['push', ...flags, ...leases, '--', scratch.url, ...specs]);

  const statuses = statusesIn(output);
  const results = [];
  for (const update of updates) {
    const [flag, summary = errorMessageOf(output)] = statuses.get(update.ref) ?? [];
    const lost = flag === undefined || summary.includes('remote fail');
    const result = lost
      ? await reconcile(scratch, update, output)
      : flag === '!'
        ? 'rejected'
        : flag === '='
          ? 'already-there'
          : 'published';
    const detail = summary.includes('stale info') ? 'upstream has moved; fetch, and push again' : summary;
    results.push({ ...update, result, detail: result === 'rejected' || result === 'unknown' ? detail : undefined });
  }
  return { results, messages: output.stderr.split(/[\r\n]+/).filter((line) => line.startsWith('remote:')) };
}
