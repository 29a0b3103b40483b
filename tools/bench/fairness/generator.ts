// The hostile agents. This is a process of its own at low priority, since it shares the cores with the service.
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { connect } from 'node:net';
import { constants, getPriority, setPriority } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import ssh2 from 'ssh2';
import { messageOf } from '../../../src/model/text.ts';
import { run } from '../../../test/support/process.ts';
import { answerOf } from './checks.ts';
import { LOADS, MAX_LOAD_SECONDS, type Traffic } from './loads.ts';

/** The one argument, as JSON. */
export interface Orders {
  readonly load: string;
  readonly host: string;
  readonly port: number;
  readonly target: string;
  readonly keyFiles: readonly string[];
  /** A clone to push from, and git's environment for that. */
  readonly repo: { readonly work: string; readonly env: NodeJS.ProcessEnv };
}

/** Sent to the parent as the load begins, and then at intervals. */
export interface Progress {
  /** How many requests have had each answer, or are in each state. */
  readonly got: Readonly<Record<string, number>>;
  /** Every lane has had an answer, if only that it runs or is held, and the load has had its number of answers. */
  readonly builtUp: boolean;
}

/** Sends one request of a lane, tells of each state that it reaches, and returns its answer. */
type Send = (lane: number, reached: (state: string) => void) => Promise<string>;

const PROGRESS_MS = 200;
const SENT = 'not answered yet';

const orders = JSON.parse(process.argv[2] ?? '') as Orders;
const { host, port } = orders;

/** Connects when first asked, and again after the service has closed the connection. */
function connection(keyFile: string): () => Promise<ssh2.Client> {
  let current: Promise<ssh2.Client> | undefined;
  const open = async (): Promise<ssh2.Client> => {
    const client = new ssh2.Client().on('error', () => undefined).on('close', () => (current = undefined));
    client.connect({ host, port, username: orders.target, privateKey: readFileSync(keyFile) });
    await once(client, 'ready');
    return client.setNoDelay(true);
  };
  return () => (current ??= open());
}

function commandSender({ command, input, connections }: Traffic & { kind: 'command' }): Send {
  const { keyFiles } = orders;
  const clients = Array.from({ length: connections }, (_, at) => connection(keyFiles[at % keyFiles.length] ?? ''));
  const bytes = input?.();
  let sent = 0;
  return async (lane, reached) => {
    const client = await clients[lane % connections]?.();
    return new Promise((resolve, reject) => {
      client?.exec(command(++sent), (error, channel) => {
        if (error) {
          reject(error);
          return;
        }
        let stderr = '';
        channel.on('data', (chunk: Buffer) => {
          if (chunk.toString('latin1', 0, 8) === 'started\n') reached('running');
        });
        channel.stderr.on('data', (chunk: Buffer) => {
          if ((stderr += String(chunk)).includes('needs approval; waiting')) reached('held');
        });
        channel.on('error', reject).on('close', (status?: number) => {
          // The last of stderr may still be on its way through the stream.
          setImmediate(() => {
            resolve(answerOf({ status: status ?? null, stderr }));
          });
        });
        channel.end(bytes);
      });
    });
  };
}

function silentSender({ sources }: Traffic & { kind: 'silence' }): Send {
  return async (lane, reached) => {
    const socket = connect({ host, port, localAddress: sources[lane % sources.length] }).resume();
    await once(socket, 'connect');
    reached('open');
    await new Promise((resolve) => socket.on('error', resolve).on('close', resolve));
    return 'dropped';
  };
}

function pushSender({ inflatedBytes }: Traffic & { kind: 'push' }): Send {
  const { work: cwd, env } = orders.repo;
  // fast-import writes a pack, which each push then sends without compressing it again.
  const commit = 'commit refs/heads/big\ncommitter Bot <bot@example.org> 0 +0000\ndata 4\nBig\nfrom refs/heads/main\n';
  const file = [Buffer.from(`M 644 inline big\ndata ${inflatedBytes}\n`), Buffer.alloc(inflatedBytes, 'a line\n')];
  const input = Buffer.concat([Buffer.from(commit), ...file]);
  execFileSync('git', ['fast-import', '--quiet'], { cwd, env: { ...process.env, ...env }, input });
  return async () => answerOf(await run('git', ['push', 'git@server:app.git', 'big'], { cwd, env }));
}

function senderOf(traffic: Traffic): Send {
  switch (traffic.kind) {
    case 'command':
      return commandSender(traffic);
    case 'silence':
      return silentSender(traffic);
    case 'push':
      return pushSender(traffic);
  }
}

const load = LOADS[orders.load];
if (!load) throw new Error(`There is no load ${orders.load}`);
const { traffic, lanes, everyMs, answers = 0 } = load;
const send = senderOf(traffic);
const got: Record<string, number> = {};
const answered = new Set<number>();
let ended = 0;

async function keepSending(lane: number): Promise<void> {
  for (;;) {
    const next = everyMs === undefined ? undefined : sleep(everyMs);
    let state = SENT;
    got[SENT] = (got[SENT] ?? 0) + 1;
    const reached = (now: string): void => {
      got[state] = (got[state] ?? 0) - 1;
      got[now] = (got[now] ?? 0) + 1;
      state = now;
      answered.add(lane);
    };
    reached(await send(lane, reached).catch(messageOf));
    ended++;
    if (!next) return;
    await next;
  }
}

function report(): void {
  process.send?.({ got, builtUp: answered.size === lanes && ended >= answers } satisfies Progress);
}

setPriority(Math.max(getPriority(), constants.priority.PRIORITY_BELOW_NORMAL));
process.on('disconnect', () => process.exit());
setTimeout(() => process.exit(), MAX_LOAD_SECONDS * 1000);
setInterval(report, PROGRESS_MS);
report();
for (let lane = 0; lane < lanes; lane++) void keepSending(lane);
