import { writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { hopgateBin } from '../../support/paths.ts';
import { run } from '../../support/process.ts';
import { pathWithTools, tool } from '../../support/tools.ts';
import { ForceFixture } from './fixture.ts';

/** What a pipe holds on Linux. */
const PIPE_BYTES = 65536;

test('the end of a download reaches a client that is slow to read it', async () => {
  const fixture = new ForceFixture({});
  fixture.write({
    agents: { bot: { keys: [] } },
    local: { path: `${pathWithTools()}:${dirname(tool('sftp-server'))}` },
    rules: [{ id: 'read', agents: '*', targets: 'local', files: { read: [`${fixture.folder}/note`] } }],
  });
  writeFileSync(join(fixture.folder, 'note'), 'the last words');
  // The pipe is full before force starts, and scp's acknowledgements are all sent ahead. Its reader waits until the file
  // has been judged, and a second more.
  const script = `
    { head -c ${PIPE_BYTES} /dev/zero; head -c 3 /dev/zero | "$@"; } |
    { until grep -qs '"operation"' audit.jsonl; do sleep 0.1; done; sleep 1; tail -c +${PIPE_BYTES + 1}; }`;
  const force = [process.execPath, hopgateBin(), 'force', '--config', fixture.policyFile, '--agent', 'bot'];
  const env = { SSH_ORIGINAL_COMMAND: `scp -f ${fixture.folder}/note`, SSH_USER_AUTH: undefined };
  const { stdout } = await run('sh', ['-c', script, 'sh', ...force], { env, cwd: fixture.folder });
  expect(stdout).toMatch(/^C\d{4} 14 note\nthe last words\0$/);
  expect(fixture.lastEnd()?.exitCode).toBe(0);
});
