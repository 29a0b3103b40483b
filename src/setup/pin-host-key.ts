import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { createInterface } from 'node:readline';
import { messageOf } from '../model/text.ts';
import type { TargetFile } from '../config/schema.ts';
import { fingerprintOf } from '../ssh/keys/public-key.ts';
import { keysFor, parseKnownHosts } from '../ssh/keys/known-hosts.ts';
import { publicLineOf } from '../ssh/keys/new-key.ts';
import { WireReader } from '../ssh/keys/wire.ts';
import { scanHostKey } from '../transport/scan.ts';
import { UsageError } from '../model/arguments.ts';
import { publicKeyFrom } from './files.ts';

type Pin =
  | { readonly fields: Pick<TargetFile, 'hostKeys' | 'knownHostsFile'>; readonly description: string }
  | { readonly refused: string };

export interface PinOptions {
  readonly fingerprint?: string;
  readonly hostKey?: string;
  readonly knownHosts?: string;
}

/** Finds the host key to pin for a target. A key fetched over the network is used only after it is confirmed. */
export async function pinFor(host: string, port: number, options: PinOptions): Promise<Pin> {
  const { fingerprint, hostKey, knownHosts } = options;
  if ([fingerprint, hostKey, knownHosts].filter((value) => value !== undefined).length > 1) {
    throw new UsageError('give only one of --fingerprint, --host-key and --known-hosts');
  }
  if (knownHosts !== undefined) return pinFile(resolve(knownHosts), host, port);
  if (hostKey !== undefined) return pinKey(publicKeyFrom(hostKey, '--host-key').blob);
  if (host.includes('*')) throw new UsageError('a fleet cannot be scanned; give --known-hosts');
  if (fingerprint !== undefined && !/^SHA256:[A-Za-z0-9+/]{43}$/.test(fingerprint)) {
    throw new UsageError('--fingerprint needs SHA256: and 43 characters, as `ssh-keygen -l` prints it');
  }

  const key = await scanHostKey(host, port);
  const [shown, type] = [fingerprintOf(key), new WireReader(key).text()];
  if (shown === fingerprint) return pinKey(key);
  const family = /ed25519|ecdsa/.exec(type)?.[0] ?? 'rsa';
  process.stderr.write(
    `${host} port ${port} shows the ${type} key ${shown}\n` +
      `To compare, run on that machine: ssh-keygen -l -f /etc/ssh/ssh_host_${family}_key.pub\n`,
  );
  if (fingerprint !== undefined) return { refused: `that is not the expected key, ${fingerprint}` };
  if (!process.stdin.isTTY) throw new UsageError('with no terminal to confirm on, give --fingerprint or --host-key');
  const answer = await ask('Is that its key? Type yes, or paste the fingerprint: ');
  return answer === 'yes' || answer === shown ? pinKey(key) : { refused: 'the host key was not confirmed' };
}

function pinKey(key: Buffer): Pin {
  return { fields: { hostKeys: [publicLineOf(key)] }, description: `the host key ${fingerprintOf(key)}` };
}

function pinFile(file: string, host: string, port: number): Pin {
  let text: string;
  try {
    text = readFileSync(file, 'utf8');
  } catch (error) {
    throw new UsageError(`--known-hosts: ${messageOf(error)}`);
  }
  const known = parseKnownHosts(text);
  const fatal = known.problems.find((problem) => problem.fatal);
  if (fatal) throw new UsageError(`${file}:${fatal.line}: ${fatal.message}`);
  if (!host.includes('*') && keysFor(known, host, port).trusted.length === 0) {
    throw new UsageError(`${file} has no usable key for ${host} port ${port}`);
  }
  return { fields: { knownHostsFile: file }, description: `the keys in ${file}` };
}

/** The end of input is an empty answer. */
async function ask(question: string): Promise<string> {
  process.stderr.write(question);
  const lines = createInterface({ input: process.stdin, terminal: false });
  try {
    for await (const line of lines) return line.trim();
    return '';
  } finally {
    lines.close();
  }
}
