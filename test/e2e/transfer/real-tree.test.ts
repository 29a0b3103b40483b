import { spawn } from 'node:child_process';
import { onTestFinished, test } from 'vitest';
import type { RunResult } from '../../../src/model/run-result.ts';
import type { Program } from '../../../src/model/program.ts';
import { tempFolder } from '../../support/paths.ts';
import { tool } from '../../support/tools.ts';
import { plant } from './files.ts';
import { expectWays, filesAt, treeOf } from '../../unit/transfer/path-cases.ts';

function realSftpServer(cwd: string): Program {
  const child = spawn(tool('sftp-server'), { cwd });
  const { stdin, stdout, stderr } = child;
  const stop = (): void => void child.kill();
  stdin.on('error', () => undefined);
  onTestFinished(stop);
  const ended = new Promise<RunResult>((resolve) => {
    child.once('exit', (code) => {
      resolve({ kind: 'exit', code: code ?? 1 });
    });
  });
  return { stdin, stdout, stderr, ended, stop };
}

test('paths lead to the same places on a real server as on the table', async () => {
  const home = tempFolder();
  plant(home, filesAt(home));
  await expectWays(await treeOf(realSftpServer(home)));
});
