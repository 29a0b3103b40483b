import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { afterAll, onTestFinished } from 'vitest';
import { isRotated } from '../../../src/audit/rotated-names.ts';
import { makeKey } from '../../support/keys.ts';
import { tempFolder } from '../../support/paths.ts';
import { runHopgate } from '../../support/process.ts';
import { Proxy, targetFor, type Entry } from '../../support/proxy.ts';
import { startSshd } from '../../support/sshd.ts';

const keys = tempFolder();
const [key, targetKey] = [makeKey(keys, 'a'), makeKey(keys, 't')];
const sshd = await startSshd({ authorizedKeys: [targetKey] });
afterAll(() => sshd.close());

/** A gateway whose log has a folder of its own. */
export async function startGateway(audit: object = {}, folder = tempFolder(), prefix: readonly string[] = []) {
  const file = join(folder, 'audit.jsonl');
  const policyWith = (more: object): object => ({
    agents: { bot: { keys: [key.line] } },
    targets: { app: targetFor(sshd, targetKey) },
    rules: [{ id: 'r', agents: 'bot', targets: 'app', allow: ['echo **', 'cat'], files: { write: ['/**'] } }],
    stateDir: 'state',
    audit: { file, ...more },
  });
  const proxy = new Proxy(policyWith(audit));
  onTestFinished(async () => {
    await proxy.stop();
  });
  await proxy.start(prefix);
  const client = () => proxy.client(key, 'app');
  const rotated = (): string[] =>
    readdirSync(folder)
      .filter((name) => isRotated(file, name))
      .sort()
      .map((name) => join(folder, name));
  return {
    proxy,
    folder,
    file,
    client,
    rotated,
    publicKey: join(proxy.folder, 'state', 'audit-signing-key.pub'),
    reload: (more: object) => proxy.reload(policyWith(more)),
    /** Each request adds more than 4 KiB to the log. */
    request: async (count: number): Promise<(number | null)[]> => {
      const statuses = [];
      while (statuses.length < count) statuses.push((await client().ssh(`echo ${'x '.repeat(2100)}`)).status);
      return statuses;
    },
    verdict: () => verdictOf('--config', proxy.policyFile),
  };
}

export async function verdictOf(...args: readonly string[]): Promise<string> {
  const { status, stdout, stderr } = await runHopgate(['audit', 'verify', ...args]);
  return `${status} ${stdout}${stderr}`;
}

export function recordsIn(path: string): Entry[] {
  const bytes = path.endsWith('.gz') ? gunzipSync(readFileSync(path)) : readFileSync(path);
  return String(bytes)
    .split('\n')
    .slice(0, -1)
    .map((line) => JSON.parse(line) as Entry);
}
