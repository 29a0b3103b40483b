import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { DEFAULT_LIMITS } from '../../../src/model/limits.ts';
import { parsePolicy } from '../../../src/config/load.ts';
import { ROOT } from '../../support/paths.ts';
import { run } from '../../support/process.ts';
import { tool } from '../../support/tools.ts';

const UNIT = join(ROOT, 'systemd/hopgate.service');
const analyze = tool('systemd-analyze');
const setting = (name: string) => new RegExp(`^${name}=(.*)`, 'm').exec(readFileSync(UNIT, 'utf8'))?.[1];
const example = parsePolicy(readFileSync(join(ROOT, 'config/proxy.yaml'), 'utf8'), '/etc/hopgate/policy.yaml');

test('systemd finds nothing wrong with the unit', async () => {
  const { status, stderr } = await run(analyze, ['verify', UNIT]);
  // An unknown key is only a warning, and the machine's own units may draw others.
  expect(stderr).not.toContain('hopgate');
  expect(status).toBe(0);
});

test('its exposure is 2.0 or less', async () => {
  const { stdout } = await run(analyze, ['security', '--offline=true', '--no-pager', UNIT]);
  expect(Number(/exposure level for hopgate.service: ([\d.]+)/.exec(stdout)?.[1])).toBeLessThanOrEqual(2);
});

test('it leaves Node what it needs, and time to drain', () => {
  expect(setting('MemoryDenyWriteExecute')).toBeUndefined();
  expect(setting('RestrictAddressFamilies')).toBe('AF_INET AF_INET6 AF_UNIX');
  for (const { drainSeconds } of [DEFAULT_LIMITS, example.limits]) {
    expect(Number(setting('TimeoutStopSec'))).toBeGreaterThan(drainSeconds + 5);
  }
  expect(Number(setting('LimitNOFILE'))).toBeGreaterThan(2 * DEFAULT_LIMITS.connections);
});

test.each(['hopgate', 'hopgate-sockets'])('%s.service restarts, reloads and stops through hopgate', (name) => {
  const lines = readFileSync(join(ROOT, `systemd/${name}.service`), 'utf8').split('\n');
  expect(lines).toEqual(
    expect.arrayContaining([
      'ExecStart=/usr/bin/env hopgate serve --config /etc/hopgate/policy.yaml --systemd',
      'ExecReload=/usr/bin/env hopgate reload --pid $MAINPID',
      'ExecStopPost=/usr/bin/env hopgate sweep --unit %n',
      'KillMode=process',
      'RestartKillSignal=SIGUSR2',
      'SuccessExitStatus=SIGUSR2',
      'Restart=on-failure',
      'RestartForceExitStatus=SIGHUP SIGUSR2',
      'MemoryMax=1G',
      'OOMPolicy=continue',
    ]),
  );
});

test('the example policy loads without a warning, and logs where the unit can write', () => {
  expect(example.warnings).toEqual([]);
  expect(example.listen?.hostKey).toBe('/etc/hopgate/keys/host');
  expect(example.audit?.file).toBe(`/var/log/${String(setting('LogsDirectory'))}/audit.jsonl`);
});
