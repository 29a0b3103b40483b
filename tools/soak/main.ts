// `npm run soak -- [--seconds N]` keeps one `hopgate serve` under mixed clients and troubles, round after round. When the
// time is up and three rounds are done, the round under way is the last.
import { randomInt } from 'node:crypto';
import { readFileSync } from 'node:fs';
import type { Entry } from '../../src/audit/record.ts';
import { messageOf } from '../../src/model/text.ts';
import { readSettings } from '../../test/fuzz/settings.ts';
import setUpEnvironment from '../../test/support/setup-environment.ts';
import setUpOpenssh from '../../test/support/setup-openssh.ts';
import { runHopgate, waitUntil } from '../../test/support/process.ts';
import { ACTS, multiplexed } from './acts.ts';
import {
  growthOf,
  leftovers,
  mib,
  recordFaults,
  resourceFaults,
  sinkFaults,
  type Sample,
  type Sent,
} from './checks.ts';
import { CONSOLE_ACTS } from './console-acts.ts';
import { FORCE_ACTS } from './force-acts.ts';
import { holdingsOf, memoryOf, type Holdings } from './gauge.ts';
import { startFixture } from './fixture.ts';
import { databaseOutage, reload, restartTarget, sinkOutage, stalledDuring, type Attempt } from './troubles.ts';

const CLIENTS_AT_ONCE = 4;
const MULTIPLEXED = { count: 300, atOnce: 8 };
/** A reload or an outage replaces connections, and in every round would hide what gathers there. So they take turns. */
const TURNS = ['sink outage', 'reload', 'database outage'] as const;
const SETTLE_MS = 20_000;
/** No client waits for ever, but a channel of the lasting connection could. */
const OVERTIME_MS = 10 * 60_000;
const FAULTS_SHOWN = 30;

const { seconds } = readSettings({ seconds: 300 }).numbers;
process.once('exit', setUpEnvironment());
setUpOpenssh();
const fixture = await startFixture();
const { proxy, postgres, receiver, servers } = fixture;
const [sent, samples, faults] = [[] as Sent[], [] as Sample[], [] as string[]];
let marks = 0;

const attempt: Attempt = async (name, act) => {
  const mark = `mark-${++marks}`;
  const seen = await act(fixture, mark).catch((error: unknown) => {
    faults.push(`${mark}, ${name}: ${messageOf(error)}`);
    return {};
  });
  sent.push({ mark, ...seen });
};

async function inLanes(lanes: number, jobs: (() => Promise<void>)[]): Promise<void> {
  const lane = async (): Promise<void> => {
    while (jobs.length > 0) for (const job of jobs.splice(randomInt(jobs.length), 1)) await job();
  };
  await Promise.all(Array.from({ length: lanes }, lane));
}

const linesOf = (file: string): string[] => readFileSync(file, 'utf8').split('\n').slice(0, -1);

async function atRest(): Promise<Holdings> {
  const peers = {
    targets: [servers.app, servers.shaky],
    forced: [servers.forceConfig, servers.forceSocket],
    databasePort: Number(new URL(postgres.url).port),
  };
  for (const deadline = performance.now() + SETTLE_MS; ;) {
    const holdings = await holdingsOf(proxy, peers);
    if (leftovers(holdings).length === 0 || performance.now() > deadline) return holdings;
  }
}

async function round(number: number): Promise<Sample> {
  const turn = TURNS[number % TURNS.length];
  const jobs = [
    ...Object.entries({ ...ACTS, ...FORCE_ACTS, ...CONSOLE_ACTS }).map(
      ([name, act]) =>
        () =>
          attempt(name, act),
    ),
    () => restartTarget(fixture, attempt),
    ...(turn === 'reload' ? [() => reload(fixture, number)] : []),
    ...(turn === 'sink outage' ? [() => sinkOutage(fixture, attempt)] : []),
  ];
  const commands = (): Promise<void> =>
    inLanes(
      MULTIPLEXED.atOnce,
      Array.from({ length: MULTIPLEXED.count }, () => () => attempt('multiplexed', multiplexed)),
    );
  let liveInStall = NaN;
  const work = async (): Promise<void> => {
    await Promise.all([inLanes(CLIENTS_AT_ONCE, jobs), commands()]);
    if (turn === 'database outage') await Promise.all([databaseOutage(fixture, attempt), commands()]);
    liveInStall = (await memoryOf(proxy)).live;
  };
  await attempt('stalled reader', stalledDuring(work));
  const holdings = await atRest();
  const lines = linesOf(proxy.auditFile);
  await waitUntil('the sink has caught up', () => receiver.lines.includes(lines.at(-1) ?? ''), SETTLE_MS);
  return { ...holdings, ...(await memoryOf(proxy)), liveInStall, records: lines.length };
}

setTimeout(
  () => {
    console.error(['The soak is stuck.', ...faults, proxy.stderr].join('\n'));
    process.exit(1);
  },
  Math.min(seconds * 1000 + OVERTIME_MS, 2 ** 31 - 1),
);

const began = performance.now();
const elapsed = (): number => Math.round((performance.now() - began) / 1000);
try {
  while (faults.length === 0 && (samples.length < 3 || elapsed() < seconds)) {
    const sample = await round(samples.length + 1);
    samples.push(sample);
    const { live, liveInStall, resident, descriptors, targetConnections } = sample;
    console.log(
      `${elapsed()} s, ${sent.length} requests: ${mib(live)} live (${mib(liveInStall)} in the stall), ` +
        `${mib(resident)} resident, ${descriptors} descriptors and ${targetConnections} to targets`,
    );
  }
} catch (error) {
  faults.push(messageOf(error));
}
if (faults.length === 0) faults.push(...resourceFaults(samples));

fixture.clients.lasting.end();
const status = await proxy.stop('SIGTERM');
if (status !== 0) faults.push(`the service exited ${status}`);
await postgres.close();
const lines = linesOf(proxy.auditFile);
faults.push(...sinkFaults(lines, receiver.lines));
const log = [...lines, ...linesOf(fixture.hostLog)].map((line) => JSON.parse(line) as Entry);
faults.push(...recordFaults(sent, log, readFileSync(fixture.ran, 'utf8').match(/\S+/g) ?? []));
const verified = await runHopgate(['audit', 'verify', '--config', proxy.policyFile], { timeoutMs: OVERTIME_MS });
if (verified.status !== 0) faults.push(`the audit log does not verify: ${verified.stdout}${verified.stderr}`);

if (faults.length > 0)
  console.error(
    [proxy.stderr.slice(-4000), ...faults.slice(0, FAULTS_SHOWN), `Failed, with ${faults.length} faults.`].join('\n'),
  );
else
  console.log(
    `Passed: ${sent.length} requests in ${samples.length} rounds, and ${lines.length} records that verify and reached the sink. ` +
      `After the warm-up, live memory grew by ${mib(growthOf(samples, 'live'))} and resident by ${mib(growthOf(samples, 'resident'))}.`,
  );
process.exit(faults.length > 0 ? 1 : 0);
