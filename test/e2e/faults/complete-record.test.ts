import { existsSync, readdirSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { CAN_MOUNT, smallDisk } from '../../support/disk.ts';
import { hopgateBin, tempFolder } from '../../support/paths.ts';
import { freePort } from '../../support/ports.ts';
import { run, waitUntil } from '../../support/process.ts';
import { targetFor, type Entry } from '../../support/proxy.ts';
import { rsyslogFor } from '../../support/rsyslog.ts';
import { startSshd } from '../../support/sshd.ts';
import { pathWithTools } from '../../support/tools.ts';
import { FUZZ, listen, upTo } from '../../unit/audit/export/sinks-fixture.ts';
import { schemaErrors } from '../audit/chain-schema.ts';
import { commit, git, startForge } from '../git/fixture.ts';
import { bot, OPEN, upstream } from '../proxy/fixture.ts';

const ROUNDS = Number(process.env.CRASH_ROUNDS ?? 6);
const eventually = <T>(read: () => T) => expect.poll(read, { timeout: 60_000, interval: 250 });

/** Takes lines over HTTP, and fails every seventh request. */
async function startCollector() {
  const numbers = new Set<number>();
  let requests = 0;
  const server = createServer((request, response) => {
    text(request).then(
      (body) => {
        if (++requests % 7 === 0) return response.writeHead(503).end();
        for (const line of body.trimEnd().split('\n')) numbers.add(Number((JSON.parse(line) as Entry).seq));
        return response.end();
      },
      () => response.destroy(),
    );
  });
  return { url: `http://127.0.0.1:${await listen(server)}/`, numbers: () => [...numbers] };
}

/** A gateway whose log and state share a small disk, and which rotates every few records. */
async function startGateway(files: string) {
  const [forge, rsyslog, collector, folder] = [
    await startForge(),
    await rsyslogFor('tcp'),
    await startCollector(),
    tempFolder(),
  ];
  const { proxy } = forge;
  const sshd = await startSshd({ authorizedKeys: [upstream] });
  onTestFinished(() => sshd.close());
  const disk = await smallDisk(folder, 16);
  rsyslog.start();
  await proxy.stop();
  proxy.writePolicy({
    ...forge.policy,
    listen: { port: await freePort(), hostKey: proxy.hostKey.file },
    targets: { app: targetFor(sshd, upstream) },
    rules: [...forge.policy.rules, { ...OPEN, files: { read: `${files}/**`, write: `${files}/**` } }],
    stateDir: join(folder, 'state'),
    audit: {
      file: join(folder, 'audit.jsonl'),
      rotate: { bytes: 16_384 },
      sinks: { relay: { type: 'syslog', url: rsyslog.sink.destination }, web: { type: 'http', url: collector.url } },
    },
  });
  await proxy.start(disk.prefix);
  const [program = '', ...prefix] = disk.prefix;
  const audit = (...args: string[]) =>
    run(program, [...prefix, process.execPath, hopgateBin(), 'audit', ...args, '--config', proxy.policyFile]);
  return { ...forge, rsyslog, collector, disk, audit, logFiles: () => readdirSync(disk.seen(folder)) };
}

/** Commands, uploads and pushes, each of which leaves a file or a ref with a name of its own. */
async function loadsFor({ proxy, clone, bare }: Awaited<ReturnType<typeof startGateway>>, files: string) {
  const [app, repo, source] = [proxy.client(bot, 'app'), await clone(), tempFolder()];
  const env = { PATH: pathWithTools() };
  for (const name of ['a', 'b', 'c']) writeFileSync(join(source, name), name);
  // The file shows when the upstream is taking a push. The hook writes nothing, so that the push lands without its sender.
  const hook = '#!/bin/sh\ntouch taking; sleep 0.5; rm -f taking\n';
  writeFileSync(join(bare, 'hooks', 'pre-receive'), hook, { mode: 0o755 });
  return [
    (n: number) => app.ssh(`touch ${files}/quick-${n}`),
    (n: number) => app.ssh(`touch ${files}/slow-${n}; sleep 0.5`),
    (n: number) => run('scp', ['-F', app.configFile, join(source, 'a'), `${app.alias}:${files}/scp-${n}`]),
    (n: number) =>
      run('rsync', ['-r', '-e', app.sshCommand, `${source}/`, `${app.alias}:${files}/rsync-${n}/`], { env }),
    (n: number) => {
      commit(repo.dir);
      return repo.push(`HEAD:refs/heads/agent/${n}`);
    },
  ];
}

test.runIf(CAN_MOUNT)(
  'through crashes, a full disk and rotation, every effect has its record and every sink has every number',
  async () => {
    const files = tempFolder();
    const gateway = await startGateway(files);
    const { proxy, disk, audit, bare } = gateway;
    const refs = () => git(bare, 'for-each-ref', '--format=%(refname) %(objectname)', 'refs/heads/agent').split('\n');
    const over = new AbortController();
    const loads = (await loadsFor(gateway, files)).map(async (load) => {
      for (let n = 0; n < 200 * ROUNDS && !over.signal.aborted; n++) if ((await load(n)).status !== 0) await sleep(100);
    });

    const pauses = fc.sample(fc.noBias(fc.nat(700)), { seed: FUZZ.seed, numRuns: 2 * ROUNDS });
    for (let round = 0; round < ROUNDS; round++) {
      const before = refs().join();
      await eventually(() => refs().join()).not.toBe(before);
      await sleep(pauses.pop());
      if (round % 2 === 0) await waitUntil('a push is being published', () => existsSync(join(bare, 'taking')), 60_000);
      // In turn: a crash; a full disk that is freed; and a crash while the disk is full.
      const free = round % 3 > 0 ? disk.fill() : undefined;
      if (free) await sleep(300 + (pauses.pop() ?? 0));
      if (round % 3 !== 1) await proxy.stop('SIGKILL');
      free?.();
      if (round % 3 !== 1) await proxy.start(disk.prefix);
    }
    over.abort();
    await Promise.all(loads);

    let records: Entry[] = [];
    const of = (event: string) => records.filter((record) => record.event === event);
    /** Whatever has no record, or a record too many. */
    const faults = async (): Promise<string[]> => {
      const lines = (await audit('--json')).stdout.trimEnd().split('\n');
      records = lines.map((line) => JSON.parse(line) as Entry);
      const allowed = [...of('decision'), ...of('file')].filter(({ decision }) => decision === 'allow');
      const named = new Set(allowed.flatMap(({ command, path }) => String(path ?? command).split(/[ ;]/)));
      const marks = readdirSync(files, { recursive: true, withFileTypes: true })
        // rsync's own temporary files have names that it makes up on the target.
        .filter((mark) => mark.isFile() && !mark.name.startsWith('.'))
        .map(({ parentPath, name }) => join(parentPath, name));
      const published = of('push').filter(({ result }) => result === 'published');
      const pushed = new Set(published.map((push) => `${String(push.ref)} ${String(push.new)}`));
      const endsOf = (id: string) => of('end').filter(({ requestId }) => requestId === id).length;
      return [
        ...marks.filter((mark) => !named.has(mark)).map((mark) => `${mark} has no record`),
        ...refs().flatMap((ref) => (pushed.has(ref) ? [] : `${ref} has no record`)),
        ...[...pushed].flatMap((ref) => (refs().includes(ref) ? [] : `${ref} is not upstream`)),
        ...allowed.flatMap(({ requestId: id }) => (endsOf(id) === 1 ? [] : `${id} has ${endsOf(id)} ends`)),
      ];
    };
    await eventually(faults).toEqual([]);
    await waitUntil('files have been compressed', () => gateway.logFiles().some((name) => name.endsWith('.gz')));
    expect(await proxy.stop('SIGTERM')).toBe(0);
    expect(await faults()).toEqual([]);

    const { status, stdout } = await audit('verify');
    const last = Number(/^whole: records 1 to (\d+)/m.exec(stdout)?.[1]);
    expect([status, stdout]).toEqual([0, expect.stringMatching(/^whole: /m)]);
    expect(records.flatMap(schemaErrors)).toEqual([]);
    for (const event of ['end', 'push']) expect(of(event).filter(({ recovered }) => recovered)).not.toEqual([]);
    expect(records.filter(({ occurredAt }) => occurredAt).length).toBeGreaterThan(0);
    await proxy.start(disk.prefix);
    for (const { numbers } of [gateway.rsyslog, gateway.collector])
      await eventually(() => numbers().slice(0, last)).toEqual(upTo(last));
  },
  60_000 * (ROUNDS + 2),
);
