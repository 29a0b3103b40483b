import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { afterAll } from 'vitest';
import { ForceFixture } from '../force/fixture.ts';
import { makeClient } from '../../support/client.ts';
import { makeKey } from '../../support/keys.ts';
import { hopgateBin, tempFolder } from '../../support/paths.ts';
import { run, start, type RunOptions } from '../../support/process.ts';
import { startSshd } from '../../support/sshd.ts';
import { pathWithTools } from '../../support/tools.ts';

export const shimBin = (): string => join(dirname(hopgateBin()), 'hopgate-ssh');

/** A folder with both commands linked into it, as npm installs them. */
function installedFolder(): string {
  const folder = tempFolder();
  symlinkSync(hopgateBin(), join(folder, 'hopgate'));
  symlinkSync(shimBin(), join(folder, 'hopgate-ssh'));
  return folder;
}

/** A real bastion before a real target, which is `app` under a narrow rule and `managed` under an open one. */
export async function startBastion() {
  const folder = tempFolder();
  const [agentKey, upstreamKey] = [makeKey(folder, 'agent'), makeKey(folder, 'up')];
  const target = await startSshd({ authorizedKeys: [upstreamKey], config: ['AcceptEnv GIT_PROTOCOL'] });
  const uploads = join(target.home, 'uploads');
  mkdirSync(uploads);
  const { host, port, user, hostKey } = target;
  const dialled = { host, port, user, identityFile: upstreamKey.file, hostKeys: [hostKey.line] };
  const fixture = new ForceFixture({
    agents: { bot: { keys: [agentKey.line] } },
    targets: { app: dialled, managed: dialled },
    rules: [
      {
        id: 'narrow',
        agents: 'bot',
        targets: 'app',
        allow: ['cd *', 'pwd', 'printf **', 'echo **', 'cat', 'exit *', 'git-upload-pack **', 'git-receive-pack **'],
        files: { read: `${uploads}/**`, write: `${uploads}/**` },
      },
      { id: 'wide', agents: 'bot', targets: 'managed', otherwise: 'allow', unreadable: 'allow', shell: 'allow' },
    ],
  });
  const bastion = await startSshd({ authorizedKeys: [agentKey], config: fixture.sshdBlock() });
  afterAll(() => Promise.all([target.close(), bastion.close()]));

  // A client that went round the shim would reach nothing.
  const config = join(folder, 'ssh_config');
  const settings = readFileSync(makeClient(bastion, agentKey).configFile, 'utf8');
  writeFileSync(config, `Host Gate 127.0.0.1\nProxyCommand none\n${settings}Host *\nProxyCommand false\n`);
  const env = { PATH: installedFolder() + delimiter + pathWithTools(), HOPGATE_BASTION: 'Gate' };
  const within = (options: RunOptions): RunOptions => ({ cwd: folder, ...options, env: { ...env, ...options.env } });
  return {
    ...{ folder, uploads, fixture, target, bastion, agentKey, config, env },
    client: (program: string, args: readonly string[], options: RunOptions = {}) => run(program, args, within(options)),
    ssh: (args: readonly string[], options: RunOptions = {}) =>
      run('hopgate', ['ssh', '-F', config, ...args], within(options)),
    startSsh: (args: readonly string[]) => start('hopgate-ssh', ['-F', config, ...args], within({})),
  };
}
