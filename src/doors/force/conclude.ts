import { exitCodeOf, type RunResult } from '../../model/run-result.ts';
import type { Reason } from '../../model/reasons.ts';
import { formatFailure, formatReasons } from '../../model/report.ts';
import { writeStderr } from './streams.ts';

/** Tells the client how a permitted request ended, and returns the exit status. */
export async function conclude(ending: RunResult, requestId: string, unrecorded: Reason | undefined): Promise<number> {
  // The command has run, so its own status stands: 74 would invite a retry.
  if (unrecorded !== undefined) await writeStderr(formatReasons([unrecorded]));
  if (ending.kind === 'failure') await writeStderr(formatFailure(ending, requestId));
  if (ending.kind === 'signal') dieBy(ending.signal);
  return exitCodeOf(ending);
}

/** sshd reports a signal differently from an exit status, and only for the process that it started. */
function dieBy(signal: string): void {
  // Dropping the last listener restores the default action, also for SIGPIPE, which Node starts by ignoring.
  if (signal !== 'SIGKILL') process.on(signal, () => undefined).removeAllListeners(signal);
  process.kill(process.pid, signal);
}
