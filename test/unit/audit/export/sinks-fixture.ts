import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync, existsSync, readFileSync } from 'node:fs';
import type { AddressInfo, Server } from 'node:net';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { itemOf } from '../../../../src/audit/export/sinks/truncate.ts';
import { Feed } from '../../../../src/audit/export/sinks/feed.ts';
import type { Sink } from '../../../../src/audit/export/sinks/transport.ts';
import { tempFolder } from '../../../support/paths.ts';
import { decision } from '../records.ts';

export const FUZZ = { numRuns: Number(process.env.FUZZ_RUNS ?? 200), seed: Number(process.env.FUZZ_SEED ?? 1) };

export function entryOf(seq: number, command = 'uptime'): object {
  return { time: new Date().toISOString(), ...decision(`R${seq}`, command), seq, id: `id-${seq}` };
}

export function upTo(count: number): number[] {
  return Array.from({ length: count }, (_, at) => at + 1);
}

/** The complete lines of a file that may not exist yet. */
export function linesIn(file: string): string[] {
  return existsSync(file) ? readFileSync(file, 'utf8').split('\n').slice(0, -1) : [];
}

export async function listen(server: Server, port = 0): Promise<number> {
  await once(server.listen(port, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return (server.address() as AddressInfo).port;
}

export function certificateFor(name: string): { key: string; cert: string } {
  const [key, cert] = [join(tempFolder(), 'key'), join(tempFolder(), 'cert')];
  const kind = ['-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:P-256', '-nodes', '-subj', '/CN=test'];
  const files = ['-keyout', key, '-out', cert];
  execFileSync('openssl', ['req', '-x509', ...kind, '-addext', `subjectAltName=${name}`, ...files], { stdio: 'pipe' });
  return { key: readFileSync(key, 'utf8'), cert: readFileSync(cert, 'utf8') };
}

/** A log, and feeds from it that share one cursor file. */
export class SinkFixture {
  readonly folder = tempFolder();
  readonly cursorFile = join(this.folder, 'sinks', 'test.json');
  readonly said: string[] = [];
  log = join(this.folder, 'audit.jsonl');
  #seq = 0;

  write(count: number, command?: string): void {
    const lines = upTo(count).map(() => `${itemOf(entryOf(++this.#seq, command)).line}\n`);
    appendFileSync(this.log, lines.join(''));
  }

  feed(sink: Pick<Sink, 'type' | 'destination'> & Partial<Sink>, settleMs?: number): Feed {
    const feed = new Feed({
      sink: { name: 'test', format: 'json', facility: 'authpriv', ...sink },
      log: this.log,
      cursorFile: this.cursorFile,
      say: (text) => this.said.push(text),
      settleMs,
    });
    onTestFinished(() => feed.stop(0));
    return feed;
  }
}
