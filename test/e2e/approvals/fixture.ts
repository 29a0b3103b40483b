import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { starterLists } from '../../../src/setup/starter.ts';
import { folder, startProxyFixture } from '../proxy/fixture.ts';
import type { Client } from '../../support/client.ts';
import { makeKey } from '../../support/keys.ts';
import { run } from '../../support/process.ts';
import type { SshdOptions } from '../../support/sshd.ts';

export const [ana, ben] = [makeKey(folder, 'ana'), makeKey(folder, 'ben')];
export const ASK = {
  id: 'ask',
  agents: '*',
  targets: '*',
  allow: ['true'],
  deny: ['rm **'],
  otherwise: 'ask',
  shell: 'ask',
};
export const STARTER = starterLists(true, true);
export const containing = (text: string) => expect.stringContaining(text) as string;

export interface Listed {
  id: string;
  agent: string;
  target: string;
  command: string;
}

let files = 0;

/** A command that counts its runs in a file of its own. */
export function counter() {
  const file = join(folder, `runs-${files++}`);
  const text = () => (existsSync(file) ? readFileSync(file, 'utf8') : '');
  return { file, command: `echo ran >>${file}`, text, runs: () => text().split('\n').length - 1 };
}

export function idOf({ stderr }: { stderr: string }): string {
  return /\(request (\w+)\)\n(?:ssh .*\n)?$/.exec(stderr)?.[1] ?? `no id in ${stderr}`;
}

export function approverOf(client: Client) {
  const pending = async () => JSON.parse((await client.ssh('approvals --json')).stdout) as Listed[];
  return {
    ...client,
    pending,
    approve: async (id: string) => {
      expect(await client.ssh(`approve ${id}`)).toMatchObject({ status: 0, stderr: '' });
    },
    /** Waits until a request whose command has this text is listed. */
    find: async (text: string) => {
      let found: Listed | undefined;
      await expect
        .poll(async () => (found = (await pending()).find(({ command }) => command.includes(text))), {
          timeout: 30_000,
        })
        .toBeDefined();
      return found?.id ?? '';
    },
  };
}

/** A proxy on which nearly everything needs approval, and which does not wait for it unless told to. */
export async function startAsking(changes: object = {}, options: SshdOptions = {}) {
  const approvers = { ana: { keys: ana.line }, ben: { keys: ben.line } };
  const fixture = await startProxyFixture(
    {
      approvers,
      rules: [ASK],
      approvals: { waitSeconds: 0 },
      limits: { pendingPerAgent: 100 },
      ...changes,
    },
    options,
  );
  return { ...fixture, approver: approverOf(fixture.proxy.client(ana, 'hopgate')) };
}

/** Runs the `request` line of a refusal as the agent would paste it, and has it approved. Returns the grant's id. */
export async function grantNamedIn(refusal: string, { configFile }: Client, approver: Client): Promise<string> {
  const words = /try: +ssh (.* request .* --for \w+)/.exec(refusal)?.[1] ?? `no request in ${refusal}`;
  const asked = await run('sh', ['-c', `ssh -F '${configFile}' ${words}`]);
  expect(asked.status, `${words}\n${asked.stderr}`).toBe(75);
  const id = idOf(asked);
  await approverOf(approver).approve(id);
  return id;
}
