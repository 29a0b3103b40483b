import { spawnSync } from 'node:child_process';
import { removeFolder, ROOT, tempFolder } from './paths.ts';
import { pathWithTools, tool } from './tools.ts';

export default function setup(): () => void {
  for (const program of ['ssh', 'ssh-keygen']) {
    if (spawnSync(program, ['-?']).error) throw new Error(`${program} is missing. Install openssh-client.`);
  }
  for (const name of ['sshd', 'sftp-server', 'libnss_wrapper.so'] as const) tool(name);
  process.env.PATH = pathWithTools();

  // A failed build fails the tests that run hopgate, and leaves the others to say what is wrong.
  const build = spawnSync(process.execPath, ['--import', 'tsx', 'tools/build/main.ts'], {
    cwd: ROOT,
    encoding: 'utf8',
  });
  if (build.status !== 0) process.env.HOPGATE_TEST_BUILD_FAILURE = build.stderr || 'for no stated reason';

  // The policy loader refuses files that the group can write, which is how some machines create them.
  process.umask(0o022);
  const folder = tempFolder();
  process.env.HOPGATE_TEST_FOLDER = folder;
  return () => {
    removeFolder(folder);
  };
}
