import { readFileSync } from 'node:fs';
import { hostname, userInfo } from 'node:os';
import type { IncomingRequest } from '../../gate/incoming-request.ts';
import { unmapped, type GatewayAddress } from '../../model/address.ts';
import { REASON_READ, REASON_VARIABLE } from '../../model/agent-reason.ts';
import { Refusal } from '../../model/reasons.ts';
import { messageOf } from '../../model/text.ts';
import { isHarmlessVariable } from '../../shell/environment.ts';

/* What sshd tells a ForceCommand about the session, all of it through the environment. */

const COMMAND = 'SSH_ORIGINAL_COMMAND';

/** A subsystem request arrives as the Subsystem line of sshd_config, and looks just like a command with that text. */
const SFTP_SERVER = /^(?:internal-sftp|\/[\w./-]*\/sftp-server)(?: [\w %,./:=@-]*)?$/;

/** The variables that clients send in ordinary use. Their values are checked as well. */
const CLIENT_VARIABLE = /^(?:LANG|LC_[A-Z]+|TERM|GIT_PROTOCOL)$/;

export function requestedAction(): Exclude<IncomingRequest['action'], { kind: 'forward' }> {
  const text = process.env[COMMAND] ?? '';
  if (text === '') return { kind: 'shell' };
  if (SFTP_SERVER.test(text)) return { kind: 'subsystem', name: 'sftp' };
  // Node puts U+FFFD in place of bytes that are not UTF-8. Only the original tells that from a U+FFFD that was sent.
  return { kind: 'exec', command: text.includes('\ufffd') ? originalBytes(COMMAND) : Buffer.from(text) };
}

function originalBytes(name: string): Buffer {
  const entries = readFileSync('/proc/self/environ', 'latin1').split('\0');
  const entry = entries.find((candidate) => candidate.startsWith(`${name}=`));
  if (entry === undefined) throw new Error(`${name} is not in /proc/self/environ`);
  return Buffer.from(entry.slice(name.length + 1), 'latin1');
}

export function clientAddress(): string | undefined {
  return process.env.SSH_CONNECTION?.split(' ')[0] || undefined;
}

/** sshd's end of the connection. It says UNKNOWN where it was not started on a TCP socket. */
export function serverAddress(): { host: string; port: number } | undefined {
  const [, , host = '', port = ''] = process.env.SSH_CONNECTION?.split(' ') ?? [];
  return /[.:]/.test(host) && /^\d{1,5}$/.test(port) ? { host: unmapped(host), port: Number(port) } : undefined;
}

export function reachedAddress(): GatewayAddress {
  return { forced: true, user: userInfo().username, host: hostname(), ...serverAddress() };
}

export function clientVariables(): Record<string, string> {
  const names = Object.keys(process.env).filter((name) => CLIENT_VARIABLE.test(name));
  const entries = names.map((name) => [name, process.env[name] ?? ''] as const);
  return Object.fromEntries(entries.filter(([name, value]) => isHarmlessVariable(name, value)));
}

export function agentReason(): string | undefined {
  return process.env[REASON_VARIABLE]?.slice(0, REASON_READ);
}

/** ExposeAuthInfo's file has a line for each method that succeeded. Only `publickey TYPE BASE64` can name an agent. */
export function authenticatedKeys(authFile: string): Buffer[] {
  return readAuthFile(authFile)
    .split('\n')
    .map((line) => line.split(' '))
    .filter(([method]) => method === 'publickey')
    .map(([, , encoded = '']) => {
      if (/^[A-Za-z0-9+/]+={0,2}$/.test(encoded)) return Buffer.from(encoded, 'base64');
      throw new Refusal('agent-unknown', 'the SSH_USER_AUTH file has a publickey line without a key');
    });
}

function readAuthFile(file: string): string {
  try {
    return readFileSync(file, 'latin1');
  } catch (error) {
    throw new Refusal('agent-unknown', `cannot read the SSH_USER_AUTH file: ${messageOf(error)}`);
  }
}
