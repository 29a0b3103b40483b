import { once } from 'node:events';
import { createServer, type Server } from 'node:http';
import { isIPv6, type AddressInfo } from 'node:net';
import type { Feed } from '../audit/export/sinks/feed.ts';
import { Refusal } from '../model/reasons.ts';
import { messageOf } from '../model/text.ts';
import { DECISIONS } from '../model/verdict.ts';
import type { MetricsSettings } from '../policy/policy.ts';
import type { Listener } from '../service/connection.ts';
import { limitHttpConnections } from '../service/http-connections.ts';
import type { Service } from '../service/service.ts';
import { healthProblems } from './health.ts';

const TIMEOUT_MS = 10_000;

/** Label values are names from the policy, which has none that needs escaping. */
type Sample = readonly [labels: string, value: number | boolean];

function family(name: string, help: string, samples: readonly Sample[]): string {
  const head = `# HELP hopgate_${name} ${help}\n# TYPE hopgate_${name} ${name.endsWith('_total') ? 'counter' : 'gauge'}\n`;
  return head + samples.map(([labels, value]) => `hopgate_${name}${labels} ${Number(value)}\n`).join('');
}

function metricsOf(service: Service): string {
  const { counters, policy, feeds } = service;
  const one = (value: Sample[1]): Sample[] => [['', value]];
  const perSink = (of: (feed: Feed) => Sample[1]): Sample[] =>
    feeds.all.map((feed) => [`{sink="${feed.options.sink.name}"}`, of(feed)]);
  const decisions = ['', ...policy.agents.keys()].flatMap((agent) =>
    DECISIONS.map((decision): Sample => {
      return [`{agent="${agent}",decision="${decision}"}`, counters.decisions.get(agent)?.of(decision) ?? 0];
    }),
  );
  const shed = service.shed.counts.map(({ limit, agent, count }): Sample => [
    `{limit="${limit}",agent="${agent}"}`,
    count,
  ]);
  const families: [name: string, help: string, samples: Sample[]][] = [
    ['decisions_total', 'Decisions recorded. The agent is empty for a caller who was not identified.', decisions],
    ['shed_total', 'Requests and connections that were refused, stopped or dropped for a limit.', shed],
    ['failed_logins_total', 'Keys tried by connections that never logged in.', one(counters.failedLogins)],
    ['sessions', 'Requests that are held or running.', one(service.requests.length)],
    ['connections', 'Connections that have logged in, through any door.', one(service.connections.size)],
    ['pending_logins', 'Connections that have not logged in.', one(service.pendingLogins.size)],
    ['recording_bytes', 'The size of the stored recordings.', one(service.recordingBudget.totalBytes)],
    ['audit_write_failures_total', 'Failures to write or sync the local log.', one(counters.writeFailures)],
    ['audit_backlog_records', 'Records that wait for the local log or syslog.', one(service.backlog.length)],
    ['database_up', 'Whether the database answers.', service.approvals ? one(service.databaseUp) : []],
    ['sink_up', 'Whether the last delivery succeeded.', perSink(({ lastError }) => lastError === undefined)],
    ['sink_lag_seconds', 'The age of the oldest record still to be sent.', perSink(({ lagSeconds }) => lagSeconds)],
    ['sink_records_total', 'Records sent, repeats included.', perSink(({ counts }) => counts.sent)],
    ['sink_errors_total', 'Failures to deliver, or to save the position.', perSink(({ counts }) => counts.errors)],
    ['sink_rejected_total', 'Records that the receiver would not take.', perSink(({ counts }) => counts.rejected)],
    ['sink_gaps_total', 'Places where the log lacked records.', perSink(({ counts }) => counts.gaps)],
  ];
  return families.map((row) => family(...row)).join('');
}

function answer(service: Service, method: string | undefined, path: string | undefined): [number, string] {
  if (method !== 'GET' && method !== 'HEAD') return [405, 'use GET\n'];
  if (path === '/metrics') return [200, metricsOf(service)];
  if (path !== '/healthz') return [404, 'try /metrics or /healthz\n'];
  const problems = healthProblems(service);
  return problems.length === 0 ? [200, 'ok\n'] : [503, `${problems.join('\n')}\n`];
}

/** The address is its URL. Rejects with a Refusal. */
export async function openMetrics(service: Service, { host, port }: MetricsSettings): Promise<Listener> {
  const server: Server = createServer({ requestTimeout: TIMEOUT_MS }, (request, response) => {
    const [status, body] = answer(service, request.method, request.url?.split('?')[0]);
    response.writeHead(status, { 'content-type': 'text/plain; version=0.0.4; charset=utf-8' }).end(body);
  });
  limitHttpConnections(server, service.shed);
  server.setTimeout(TIMEOUT_MS).on('error', () => undefined);
  await once(server.listen(port, host), 'listening').catch((error: unknown) => {
    throw new Refusal('policy-invalid', `cannot serve metrics on ${host} port ${port}: ${messageOf(error)}`);
  });
  return {
    address: `http://${isIPv6(host) ? `[${host}]` : host}:${(server.address() as AddressInfo).port}/metrics`,
    close: () => {
      server.close().closeAllConnections();
    },
  };
}
