import type { Task } from '../judge/task.ts';
import { hideInReasons, hideSecrets, hidingSecretsOf, MASK } from '../secrets/hide.ts';
import { hidingWithKnown } from '../secrets/in-sed.ts';
import type { ActionDetail } from './action.ts';
import { summaryOf, type GrantDetail } from './grants.ts';

type AnyDetail = ActionDetail | GrantDetail;

/** The reasons of a request quote its script, so they may hold secrets that its command does not. */
export function secretSourcesOf(detail: AnyDetail, script = ''): string[] {
  if (detail.kind === 'grant') return [...detail.allow, ...(detail.paths ?? []), detail.reason ?? ''];
  const settings = Object.entries(detail.env).map(([name, value]) => `${name}=${value}`);
  return [`${detail.command}\n${script}`, ...settings];
}

export function maskedGrant(detail: GrantDetail): GrantDetail {
  const hide = hidingSecretsOf(...secretSourcesOf(detail));
  // Each pattern by itself, or the reason `token=shred` would hide the pattern `shred **`.
  const masked = { ...detail, allow: detail.allow.map(hideSecrets), paths: detail.paths?.map(hideSecrets) };
  return { ...masked, command: summaryOf(masked), reason: detail.reason && hide(detail.reason) };
}

/**
 * What is kept of a request that is final. Nothing runs from it any more, so every secret is hidden, also one that the
 * audit record shows because it could be code.
 */
export function maskedDetail(detail: AnyDetail, script = ''): AnyDetail {
  if (detail.kind === 'grant') return maskedGrant(detail);
  const hide = hidingWithKnown(secretSourcesOf(detail, script), detail.fileSecrets);
  const env = Object.entries(detail.env).map(([name, value]): [string, string] => [
    name,
    hideSecrets(`${name}=${value}`) === `${name}=${value}` ? hide(value) : MASK,
  ]);
  return {
    ...detail,
    command: hide(detail.command),
    env: Object.fromEntries(env),
    stdinSha256: undefined,
    fileSecrets: undefined,
    reasons: hideInReasons(detail.reasons, hide),
  };
}

export const MASK_DETAIL: Task<{ readonly detail: AnyDetail; readonly script?: string }, AnyDetail> = {
  name: 'mask detail',
  isOwed: true,
  sizeOf: ({ detail, script = '' }) => JSON.stringify(detail).length / 2 + script.length,
  run: ({ detail, script }) => maskedDetail(detail, script),
};
