import type { RemoteLocation } from '../judge/plan.ts';
import { EXIT } from '../model/exit.ts';
import type { RunResult } from '../model/run-result.ts';
import { tellsOfForcedCommand } from '../ssh/key-options.ts';

/*
 * ssh exits 255 when it fails, and also when the command does. Its log tells the two apart. At LogLevel=ERROR it prints
 * no banner into the agent's output, and LogVerbose adds the debug lines of just these functions.
 */
const OPENS_SESSION = 'ssh_session2_open';
const TAKES_EXIT = 'client_input_channel_req';
const TAKES_DEBUG = 'ssh_packet_read_poll_seqnr';
const SENDS_COMMAND = 'client_session2_setup';

/** LogVerbose puts `file.c:function():line (pid=N): ` before each message. */
const ORIGIN = /^(?:debug\d: )?[\w.-]+:(\w+)\(\):\d+ \([^)]*\): /;

/** ssh closes the descriptors that it inherits, so it reopens ours by name. */
export function logArguments(fd: number): string[] {
  const verbose = [OPENS_SESSION, TAKES_EXIT, TAKES_DEBUG, SENDS_COMMAND].map((name) => `*:${name}():*`).join(',');
  return ['-E', `/proc/${process.pid}/fd/${fd}`, '-oLogLevel=ERROR', `-oLogVerbose=${verbose}`];
}

/** What the target has said of the key. Undefined if it opened no session, and so may not have said all. */
export function forcedCommandInLog(log: string): boolean | undefined {
  const linesOf = (source: string): string[] => log.split('\n').filter((line) => ORIGIN.exec(line)?.[1] === source);
  return linesOf(SENDS_COMMAND).length > 0 ? linesOf(TAKES_DEBUG).some(tellsOfForcedCommand) : undefined;
}

/** For an ssh that exited 255: its own failure, or nothing if the status was the command's. */
export function failureInLog(log: string, { target, host, user }: RemoteLocation): RunResult | undefined {
  const errors: string[] = [];
  let started = false;
  for (const line of log.split(/\r?\n/)) {
    const [origin = '', source] = ORIGIN.exec(line) ?? [];
    const message = line.slice(origin.length);
    if (source === TAKES_EXIT && / rtype exit-(status|signal) /.test(message)) return undefined;
    if (source === OPENS_SESSION) started = true;
    else if (![TAKES_EXIT, TAKES_DEBUG, SENDS_COMMAND].includes(source ?? '') && message !== '') errors.push(message);
  }

  const where = `${target.name} (${user}@${host} port ${target.port})`;
  const cause = errors.some((error) => error.startsWith('Host key verification failed'))
    ? 'its host key is not one that the policy pins'
    : errors.slice(-3).join('; ') || 'the connection closed';
  const message = `${started ? 'lost the connection to' : 'cannot reach'} ${where}: ${cause}`;
  return { kind: 'failure', code: EXIT.unreachable, reason: { code: 'target-unreachable', message }, started };
}
