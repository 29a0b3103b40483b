import { setTimeout as sleep } from 'node:timers/promises';
import { openProxy } from '../doors/proxy/listener.ts';
import { openSocket } from '../doors/socket/listener.ts';
import { reasonOf } from '../gate/context.ts';
import { isRecordingEdits } from '../gate/edit-results.ts';
import { EXIT } from '../model/exit.ts';
import type { Reason } from '../model/reasons.ts';
import { formatReasons } from '../model/report.ts';
import { visible } from '../model/text.ts';
import { within } from '../model/within.ts';
import type { Listener } from '../service/connection.ts';
import { recover } from '../service/recovery/recover.ts';
import { say, Service } from '../service/service.ts';
import { Handover } from './handover.ts';
import { openMetrics } from './metrics.ts';
import { listenForOrders } from './orders.ts';
import { publishOutcome } from './reload-outcome.ts';

/** A revocation at another gateway takes effect here within this time, plus that of one database query. */
const ENFORCE_MS = 400;
/** How long a start keeps its doors shut for the database. After that it goes by its own copy of the revocations. */
const FIRST_READING_MS = 1000;
const TIMEOUT_CHECK_MS = 1000;
const DRAIN_POLL_MS = 50;
/** How long stopped sessions get to tell their clients why. */
const CLOSE_GRACE_MS = 3000;

function report(reason: Reason): void {
  process.stderr.write(formatReasons([reason]));
}

/** Rejects with a Refusal if one cannot be opened. */
function openListeners(service: Service, handover: Handover): Promise<Listener[]> {
  const { listen, sockets } = service.policy;
  const proxy = listen ? [handover.open(() => openProxy(service, listen))] : [];
  return Promise.all([...proxy, ...sockets.map(({ path }) => handover.open(() => openSocket(service, path)))]);
}

async function watchDatabase(service: Service, drained: AbortSignal): Promise<void> {
  for (;;) {
    await sleep(ENFORCE_MS);
    // The drain ends by closing the database.
    if (drained.aborted) return;
    await service.enforce();
    if (service.databaseUp) service.approvals?.tidy();
  }
}

function lineOf(text: string): string {
  return `hopgate: ${visible(text)}\n`;
}

function reload(service: Service, outcomeFd: number | undefined): void {
  const began = process.hrtime.bigint();
  const failure = service.reload();
  const { warnings, policy } = service.settings;
  const text = failure
    ? `${formatReasons([failure])}${lineOf('not reloaded; the old policy stays in force')}`
    : [...warnings.map((warning) => `warning: ${warning}`), `reloaded policy ${policy.version.slice(0, 12)}`]
        .map(lineOf)
        .join('');
  process.stderr.write(text);
  if (outcomeFd !== undefined) publishOutcome(outcomeFd, { began, reloaded: !failure, text });
}

async function closeIdleConnections(service: Service, milliseconds: number): Promise<void> {
  for (
    const deadline = performance.now() + milliseconds;
    service.connections.size > 0 && performance.now() < deadline;
  ) {
    for (const connection of service.connections) connection.closeIfIdle(performance.now());
    await sleep(DRAIN_POLL_MS);
  }
}

async function drain(service: Service): Promise<void> {
  const { drainSeconds } = service.settings.policy.limits;
  service.stopping = true;
  say(`stopping; running sessions have ${drainSeconds} seconds`);
  await closeIdleConnections(service, drainSeconds * 1000);
  const reason = { code: 'session-ended', message: 'the gateway is stopping (limits.drainSeconds)' } as const;
  for (const request of service.requests) request.stop(reason, EXIT.unreachable);
  await closeIdleConnections(service, CLOSE_GRACE_MS);
  // Publishing a push, stopping a command, reading its edits and masking a record are left to finish, so that each outcome is recorded.
  const isIdle = (): boolean =>
    service.pushGate.idle && service.stops.idle && service.tasks.idle && !isRecordingEdits();
  for (let waited = 0; !isIdle() && waited < drainSeconds * 1000; waited += DRAIN_POLL_MS) await sleep(DRAIN_POLL_MS);
  service.settings.upstream.retire();
  await sleep(DRAIN_POLL_MS);
  await service.announcer.close();
  await service.revocationKeeper.close();
  service.recordEvent('stop');
  await service.log.sync().catch(() => undefined);
  service.backlog.close();
}

/** Runs the service until SIGTERM. It ends the process itself, since sockets and timers would keep that alive. */
export async function serve(file: string, { debug }: { readonly debug: boolean }): Promise<never> {
  const orders = listenForOrders();
  const service = new Service(file, { debug });
  const handover = new Handover(service);

  const giveUp = (reason: Reason, status: number): never => {
    report(reason);
    return process.exit(status);
  };
  await handover.takeLog();
  const firstReading = service.enforce();
  await within(FIRST_READING_MS, firstReading);
  const unreachable = (error: unknown): never => giveUp(reasonOf(error), EXIT.unreachable);
  const { metrics, console: web } = service.policy;
  // Nothing of the console is loaded unless it is wanted.
  const consoleServer =
    web &&
    (await handover
      .open(async () => (await import('../console/server.ts')).openConsole(service, web))
      .catch(unreachable));
  const metricsServer = metrics && (await handover.open(() => openMetrics(service, metrics)).catch(unreachable));
  const listeners = await openListeners(service, handover).catch(unreachable);
  const unrecorded = service.recordEvent('start') ?? (await service.log.sync().then(() => undefined, reasonOf));
  if (unrecorded) giveUp(unrecorded, EXIT.unrecorded);
  const chain = service.settings.chains.get(service.policy.audit?.file ?? '');
  void recover(service, chain && service.backlog.open(chain));
  // Approvers get in by now. Without a copy of the revocations, it is too early to say that agents do.
  if (!service.admitsAgents) await firstReading;
  await service.revocationKeeper.start();
  for (const warning of service.settings.warnings) say(`warning: ${warning}`);
  void service.feeds.follow(service.settings.feeds);
  if (metricsServer) say(`metrics at ${metricsServer.address}`);
  if (consoleServer) say(`console at ${consoleServer.address}`);
  for (const { address } of listeners) say(`listening on ${address}`);
  orders.onReload(() => {
    reload(service, orders.outcomeFd);
    // The new policy may name another log.
    if (service.stopping) handover.shareLog();
  });

  const drained = new AbortController();
  void watchDatabase(service, drained.signal);
  void service.pushGate.keepClean(service);
  setInterval(() => {
    service.checkTimeouts(performance.now());
    service.stopRevoked();
    // Only a decision waits for the disk. This also tries the backlog again.
    service.log.sync().catch(() => undefined);
  }, TIMEOUT_CHECK_MS);

  await orders.stopped;
  handover.letGo(listeners, [consoleServer ?? [], metricsServer ?? []].flat());
  await drain(service);
  drained.abort();
  await service.feeds.close();
  return process.exit(EXIT.ok);
}
