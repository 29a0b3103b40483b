// A forge on which every push needs approval. Each test file that imports this gets its own.
import { spawnSync } from 'node:child_process';
import { expect } from 'vitest';
import { CONSOLE, signIn } from '../console/fixture.ts';
import { objectsIn } from './objects.ts';
import { git, startForge } from './fixture.ts';

export const forge = await startForge(CONSOLE);
const { proxy, rule, bare, clone, at, approver } = forge;
// The attribution scan refuses some odd objects, and the review must not depend on that.
export const policy = {
  ...forge.policy,
  rules: [
    { ...rule, push: { ask: 'refs/**', force: { ask: 'refs/**' }, delete: { ask: 'refs/**' } }, attribution: false },
  ],
};
export const restorePolicy = async () => {
  await proxy.reload(policy);
};
await restorePolicy();
export const browser = await signIn(approver);
export const work = await clone();
export const objects = objectsIn(work.dir);

export const requestIn = ({ stderr }: { stderr: string }) => /waiting for approval, request (\w+)/.exec(stderr)?.[1];
let refs = 0;
export const newRef = (kind = 'heads') => `refs/${kind}/r${refs++}`;
export const refFor = (oid: string) => newRef(git(work.dir, 'cat-file', '-t', oid) === 'commit' ? 'heads' : 'tags');

export const textOf = (page: string) =>
  [...page.matchAll(/<(?:code|h4)\s*>([^<]*)</g)]
    .map(([, text = '']) => text.replace(/&#(\d+);/g, (_, code: string) => String.fromCharCode(Number(code))))
    .join('\n');

/** Approves a request, and returns what `show` and the console showed of it. */
export async function readAndApprove(id = 'none'): Promise<string[]> {
  const { stdout } = await approver.ssh(`show ${id}`);
  const { body } = await browser.get(`/requests/${id}`);
  await approver.approve(id);
  return [stdout.replaceAll('\n  | ', '\n'), textOf(body)];
}

/** Takes a push through its approval, and expects each text in both views. */
export async function expectShown(
  tip: string,
  texts: readonly string[],
  ref = refFor(tip),
  from = work,
): Promise<string[]> {
  const asked = await from.push(`+${tip}:${ref}`);
  expect(asked.stderr).toContain('(approval-pending)');
  const views = await readAndApprove(requestIn(asked));
  await from.push(`+${tip}:${ref}`);
  expect(at(ref)).toBe(tip);
  for (const view of views) for (const text of texts) expect(view).toContain(text);
  return views;
}

export async function expectRefused(tip: string, code: string, why: string): Promise<void> {
  const { status, stderr } = await work.push(`${tip}:${refFor(tip)}`);
  expect(stderr).toContain(why);
  expect(stderr).toMatch(new RegExp(`\\(${code}\\)[^]*try: `));
  expect([status, spawnSync('git', ['-C', bare, 'cat-file', '-e', tip]).status]).toEqual([1, 1]);
}
