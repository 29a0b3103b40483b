import { spawnSync } from 'node:child_process';
import { messageOf } from '../../src/model/text.ts';
import { ROOT } from './paths.ts';
import setUpOpenssh from './setup-openssh.ts';
import { unpackTools } from './tools.ts';

/** Unpacks the missing tools and builds dist. A failure of either fails only the tests that need the result. */
export default function setUpE2e(): void {
  try {
    // Left to the tests, a download would count against their timeouts, and several workers would repeat it.
    unpackTools();
  } catch (error) {
    console.warn(messageOf(error));
  }
  setUpOpenssh();

  // .ci/run builds once for all its stages.
  if (process.env.HOPGATE_TEST_PREBUILT === 'yes') return;
  const build = spawnSync('npm', ['run', '--silent', 'build'], { cwd: ROOT, encoding: 'utf8' });
  if (build.status !== 0) process.env.HOPGATE_TEST_BUILD_FAILURE = build.stderr || 'for no stated reason';
}
