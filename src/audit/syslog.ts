import { spawn } from 'node:child_process';
import { accessSync, constants, existsSync, statSync } from 'node:fs';
import { Socket } from 'node:net';
import { messageOf } from '../model/text.ts';
import type { AuditSettings } from '../policy/policy.ts';
import { asciiJson } from './escape.ts';
import type { AuditRecord, CheckpointRecord } from './record.ts';

export type SyslogSettings = NonNullable<AuditSettings['syslog']>;

/** Node has no Unix datagram sockets, so util-linux's logger does the sending. */
const LOGGERS = ['/usr/bin/logger', '/bin/logger'];

/** rsyslog cuts a message at 8 KiB unless told otherwise. This leaves room for the header. */
const MESSAGE_BYTES = 7500;

/** Quoting a slice of JSON as a string doubles it at worst. */
const PART_BYTES = 3500;

/** Says why nothing could be sent, as far as that shows without sending. */
export function syslogProblem({ socket }: SyslogSettings): string | undefined {
  if (!LOGGERS.some((path) => existsSync(path))) return `${LOGGERS.join(' and ')} are missing; install util-linux`;
  try {
    accessSync(socket, constants.W_OK);
    return statSync(socket).isSocket() ? undefined : 'it is no socket';
  } catch (error) {
    return messageOf(error);
  }
}

/** Resolves once the socket has taken each line of the text, however long that takes. It keeps no process alive. */
export function sendToSyslog(settings: SyslogSettings, text: string): Promise<void> {
  return new Promise((resolve, reject) => {
    const problem = syslogProblem(settings);
    if (problem !== undefined) throw new Error(problem);
    const args = [
      `--socket=${settings.socket}`,
      '--socket-errors=on',
      `--size=${MESSAGE_BYTES + 1}`,
      `--priority=${settings.facility}.info`,
      '--tag=hopgate',
    ];
    const logger = spawn(LOGGERS.find((path) => existsSync(path)) ?? '', args, { env: {} });
    const kill = (): void => void logger.kill('SIGKILL');
    let complaint = '';
    logger.on('error', reject).on('close', (status) => {
      process.off('exit', kill);
      // logger reports a failed send on stderr, yet exits 0.
      if (status === 0 && complaint === '') resolve();
      else reject(new Error(complaint.split('\n', 1).join() || 'logger failed'));
    });
    process.on('exit', kill);
    logger.stderr.on('data', (chunk: Buffer) => (complaint ||= chunk.toString()));
    logger.stdin.on('error', kill).end(text);
    logger.unref();
    for (const pipe of logger.stdio) if (pipe instanceof Socket) pipe.unref();
  });
}

/** Returns the messages for one line of the log, each with a newline. */
export function messagesOf(line: string, { event, requestId, agent }: AuditRecord | CheckpointRecord): string {
  const json = asciiJson(line);
  if (json.length <= MESSAGE_BYTES) return `${json}\n`;
  const parts = Math.ceil(json.length / PART_BYTES);
  return Array.from({ length: parts }, (_, index) => {
    const data = json.slice(index * PART_BYTES, (index + 1) * PART_BYTES);
    const message = asciiJson(
      JSON.stringify({ event: 'part', requestId, agent, of: event, part: index + 1, parts, data }),
    );
    if (message.length > MESSAGE_BYTES) throw new Error("the agent's name is too long for a syslog message");
    return `${message}\n`;
  }).join('');
}
