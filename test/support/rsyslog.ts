import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { linesIn } from '../unit/audit/export/sinks-fixture.ts';
import { tempFolder } from './paths.ts';
import { freePort } from './ports.ts';
import { start, type Running } from './process.ts';
import { tool } from './tools.ts';

/** rsyslog with its default limits. It writes the fields that it parsed, and then the message. */
export async function rsyslogFor(protocol: 'tcp' | 'udp', setup = [`module(load="im${protocol}")`]) {
  const folder = tempFolder();
  const [port, config, output] = [await freePort(), join(folder, 'rsyslog.conf'), join(folder, 'received')];
  const lines = [
    `global(workDirectory="${folder}")`,
    ...setup,
    'template(name="parsed" type="string" string="%pri-text% %app-name% %msgid% %msg%\\n")',
    `ruleset(name="keep") { action(type="omfile" file="${output}" template="parsed") }`,
    `input(type="im${protocol}" address="127.0.0.1" port="${port}" ruleset="keep")`,
    `action(type="omfile" file="${folder}/own-messages")`,
  ];
  writeFileSync(config, `${lines.join('\n')}\n`);
  const received = (): string[] => linesIn(output);
  return {
    sink: { type: 'syslog', destination: `${protocol}://127.0.0.1:${port}`, maxBytes: 8000 } as const,
    received,
    /** In the order of first arrival. */
    numbers: () => [...new Set(received().flatMap((line) => /"seq":(\d+)/.exec(line)?.[1] ?? []))].map(Number),
    start(): Running {
      const running = start(tool('rsyslogd'), ['-n', '-iNONE', '-f', config], { timeoutMs: 600_000 });
      onTestFinished(() => void running.child.kill('SIGKILL'));
      return running;
    },
  };
}
