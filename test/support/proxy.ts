import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { makeClient, type Client } from './client.ts';
import { makeKey, type TestKey } from './keys.ts';
import { hopgateBin, tempFolder } from './paths.ts';
import { start, waitUntil, type Running } from './process.ts';
import type { Sshd } from './sshd.ts';

export type Entry = Record<string, unknown> & { event: string; requestId: string; reasons?: { code: string }[] };

/** A policy's entry for a real sshd that takes `key`. */
export function targetFor(sshd: Sshd, key: TestKey, more: object = {}): object {
  return {
    host: sshd.host,
    port: sshd.port,
    user: sshd.user,
    identityFile: key.file,
    hostKeys: [sshd.hostKey.line],
    ...more,
  };
}

/** The built `hopgate serve` on a free port of loopback. `policy` needs no version, listen or audit. */
export async function startProxy(policy: object): Promise<Proxy> {
  const proxy = new Proxy(policy);
  await proxy.start();
  return proxy;
}

export class Proxy {
  readonly host = '127.0.0.1';
  readonly folder = tempFolder();
  readonly hostKey = makeKey(this.folder, 'gateway');
  readonly policyFile = join(this.folder, 'policy.yaml');
  readonly auditFile = join(this.folder, 'audit.jsonl');
  port = 0;
  stderr = '';
  process!: Running;

  constructor(policy: object) {
    this.writePolicy(policy);
  }

  get pid(): number {
    return this.process.child.pid ?? NaN;
  }

  writePolicy(policy: object): void {
    const whole = {
      version: 1,
      listen: { port: 0, hostKey: this.hostKey.file },
      audit: { file: this.auditFile },
      ...policy,
    };
    writeFileSync(this.policyFile, JSON.stringify(whole, null, 1), { mode: 0o600 });
  }

  /** Also after `stop`, on another port. `prefix` has words to put before the service, which must exec it. */
  async start(prefix: readonly string[] = []): Promise<void> {
    this.stderr = '';
    const [program, ...args] = [...prefix, process.execPath, hopgateBin(), 'serve', '--config', this.policyFile];
    this.process = start(program, args, { timeoutMs: 3_600_000 });
    const { child } = this.process;
    child.stderr.on('data', (chunk: Buffer) => (this.stderr += String(chunk)));
    const kill = (): boolean => child.kill('SIGKILL');
    process.once('exit', kill);
    child.once('exit', () => process.off('exit', kill));
    await waitUntil('the proxy listens', () => {
      if (child.exitCode !== null) throw new Error(`serve exited ${child.exitCode}: ${this.stderr}`);
      return /listening on \S+\n/.test(this.stderr);
    });
    this.port = Number(/listening on \S+:(\d+)/.exec(this.stderr)?.[1]);
  }

  /** Sends SIGHUP, and returns what the service said about it. */
  async reload(policy?: object): Promise<string> {
    if (policy) this.writePolicy(policy);
    const from = this.stderr.length;
    this.process.child.kill('SIGHUP');
    await waitUntil('the proxy has reloaded', () => /hopgate: (not )?reloaded.*\n/.test(this.stderr.slice(from)));
    return this.stderr.slice(from);
  }

  async stop(signal: NodeJS.Signals = 'SIGKILL'): Promise<number | null> {
    this.process.child.kill(signal);
    return (await this.process.result).status;
  }

  /** A stock client that logs in under this name. */
  client(key: TestKey, login: string, config: readonly string[] = []): Client {
    return makeClient(
      { host: this.host, port: this.port, user: login, hostKey: this.hostKey, folder: this.folder },
      key,
      config,
    );
  }

  records(event?: string): Entry[] {
    const all = readFileSync(this.auditFile, 'utf8')
      .split('\n')
      .slice(0, -1)
      .map((line) => JSON.parse(line) as Entry);
    return all.filter((entry) => event === undefined || entry.event === event);
  }

  last(event: string): Entry | undefined {
    return this.records(event).at(-1);
  }
}
