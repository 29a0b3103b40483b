import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { keysFor, parseKnownHosts } from '../../../src/ssh/keys/known-hosts.ts';
import { makeClient } from '../../support/client.ts';
import { makeKey } from '../../support/keys.ts';
import { tempFolder } from '../../support/paths.ts';
import { startSshd } from '../../support/sshd.ts';

const folder = tempFolder();
const a = makeKey(folder, 'a');

test('on another port it trusts what ssh itself trusts', async () => {
  const sshd = await startSshd({ authorizedKeys: [a] });
  onTestFinished(() => sshd.close());
  const { host, port, hostKey } = sshd;
  const [own, bare] = [`[${host}]:${port} ${hostKey.line}\n`, `${host} ${hostKey.line}\n`];
  const cases = [
    [own, true],
    [bare, true],
    [`[${host}]:1 ${hostKey.line}\n`, false],
    [`[${host}]:${port} ${a.line}\n${bare}`, false],
    [`${own}@revoked * ${hostKey.line}\n`, false],
    [`${bare}@revoked ${bare}`, false],
    [`${own}@revoked other ${hostKey.line}\n`, true],
  ] as const;
  const file = join(folder, 'ports');
  const client = makeClient(sshd, a, [`UserKnownHostsFile ${file}`]);
  for (const [text, trusted] of cases) {
    writeFileSync(file, text);
    expect((await client.ssh('true')).status === 0, text).toBe(trusted);
    expect(
      keysFor(parseKnownHosts(text), host, port).trusted.some((key) => key.equals(hostKey.blob)),
      text,
    ).toBe(trusted);
  }
});
