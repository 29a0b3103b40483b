import { join } from 'node:path';
import { Chain } from '../../src/audit/chain.ts';
import { ensureSigningKey } from '../../src/service/signing-key.ts';
import type { Request } from '../../src/model/request.ts';
import { judge } from '../../src/judge/judge.ts';
import { parsePolicy } from '../../src/config/load.ts';
import type { Policy } from '../../src/policy/policy.ts';
import { newKey } from '../../src/ssh/keys/new-key.ts';
import { recordLine } from '../../test/unit/audit/chain-fixture.ts';
import { runHopgate } from '../../test/support/process.ts';
import { policyWith, requestFor } from '../../test/support/verdicts.ts';
import { interleaved, type Benchmark } from './measure.ts';

const FACTOR = 10;
/** Ten times this is just under the longest command. */
const COMMAND_BYTES = 12_800;
const POLICY_SIZE = 100;
const RECORDS = 10_000;
/** One verdict is too quick for the clock. */
const VERDICTS = 1000;

type Job = () => unknown;

function line(name: string, small: number, large: number): string {
  const ms = (time: number): string => `${time.toFixed(time < 100 ? 2 : 0)} ms`.padStart(10);
  return `  ${name.padEnd(24)} ${ms(small)} ${ms(large)}  ${(large / small).toFixed(1)}x`;
}

async function compare(name: string, rounds: number, jobOf: (times: number) => Job): Promise<string> {
  const { small, large } = await interleaved(rounds, { small: jobOf(1), large: jobOf(FACTOR) });
  return line(name, small, large);
}

/** Only an allow is timed, since a refusal may return after reading just the start. */
function mustAllow(request: Request, policy: Policy): void {
  const { decision, reasons } = judge(request, policy).verdict;
  if (decision !== 'allow') throw new Error(`${decision}, not allow: ${reasons[0]?.message ?? ''}`);
}

/** A command is its start, then as many parts as fit, then its end. */
const SHAPES: Record<string, [start: string, part: (number: number) => string, end: string]> = {
  'one word': ['echo ', () => 'abcdefgh', ''],
  'many words': ['ls -l', (n) => ` /var/log/app-${n}`, ''],
  'many commands': ['', (n) => `grep -c error /var/log/app-${n}\n`, ''],
  'one pipeline': ['cat /var/log/app', (n) => ` | grep -v word-${n}`, ''],
  'a chain of &&': ['true', (n) => ` && test -f /srv/${n}`, ''],
  variables: ['', (n) => `v${n}=/srv/${n}; ls "$v${n}"\n`, ''],
  substitutions: ['echo "', (n) => `$(cat /srv/${n}) `, '"'],
  conditions: ['', (n) => `if test -f /srv/${n}; then v${n}=1; fi\n`, ''],
  redirections: ['', (n) => `echo ${n} >>/srv/out/${n}\n`, ''],
  'a here-document': ['cat <<E\n', (n) => `line ${n} of $HOME\n`, 'E'],
  'a chain of here-documents': ['echo "$(', (n) => `cat <<E |\n${n}\nE\n`, 'cat)"'],
  hops: ['', (n) => `ssh db.example ls /srv/${n}\n`, ''],
};

async function commands(): Promise<string[]> {
  const policy = policyWith({
    allow: ['@read-only', 'ssh **'],
    deny: ['@destructive'],
    files: { write: '/srv/out/**', deny: '**/.env' },
  });
  const lines = [`a command of ${COMMAND_BYTES} bytes, judged`];
  for (const [name, [start, part, end]] of Object.entries(SHAPES)) {
    const jobOf = (times: number): Job => {
      let text = start;
      for (let number = 10_000; text.length < COMMAND_BYTES * times; number++) text += part(number);
      const request = requestFor('app', text + end);
      return () => {
        mustAllow(request, policy);
      };
    };
    lines.push(await compare(name, 11, jobOf));
  }
  return lines;
}

/** `agentsOf` says whom the rule of each target is for. */
function policyText(size: number, agentsOf: (number: number) => string): string {
  const each = (text: (number: number) => string): string => Array.from({ length: size }, (_, n) => text(n)).join('');
  return [
    'version: 1\nagents:\n',
    each((n) => `  agent-${n}: { keys: ["${newKey('agent').publicLine}"] }\n`),
    'targets:\n',
    each((n) => `  web-${n}: { host: web-${n}.example, user: deploy }\n`),
    'rules:\n',
    each(
      (n) =>
        `  - id: rule-${n}\n    agents: ["${agentsOf(n)}"]\n    targets: [web-${n}]\n` +
        `    allow: ["@read-only", "systemctl restart app-${n}"]\n    ask: ["systemctl stop **"]\n    deny: ["rm **"]\n`,
    ),
  ].join('');
}

async function policies(whom: string, agentsOf: (number: number) => string): Promise<string[]> {
  const on = (work: (load: () => Policy) => Job) => (times: number) => {
    const text = policyText(POLICY_SIZE * times, agentsOf);
    return work(() => parsePolicy(text, '/etc/hopgate/policy.yaml'));
  };
  const request = requestFor(undefined, 'ssh web-7.example systemctl restart app-7', { caller: { agent: 'agent-7' } });
  const verdicts = (policy: Policy) => () => {
    for (let count = 0; count < VERDICTS; count++) mustAllow(request, policy);
  };
  return [
    `a policy of ${POLICY_SIZE} agents, targets and rules, each rule for ${whom}`,
    await compare(
      'load',
      5,
      on((load) => load),
    ),
    await compare(
      'load with its warnings',
      5,
      on((load) => () => load().warnings),
    ),
    await compare(
      `${VERDICTS} verdicts`,
      5,
      on((load) => verdicts(load())),
    ),
  ];
}

async function logs(folder: string): Promise<string[]> {
  const key = join(folder, 'key');
  const fileOf = (times: number): string => join(folder, `audit-${times}.jsonl`);
  for (const times of [0, 1, FACTOR]) {
    const chain = new Chain({
      file: fileOf(times),
      headFile: `${fileOf(times)}.head`,
      key: () => ensureSigningKey(key),
    });
    for (let number = 0; number < RECORDS * times; number++) {
      chain.append(recordLine(`systemctl status app-${number}`));
      if (chain.unsigned === 1000) chain.checkpoint();
    }
    chain.append(recordLine('the needle'));
    chain.checkpoint();
    await chain.sync();
  }

  async function measure(name: string, argsOf: (file: string) => string[], output: RegExp): Promise<string> {
    const jobOf = (times: number) => async () => {
      const { status, stdout, stderr } = await runHopgate(['audit', ...argsOf(fileOf(times))]);
      if (status !== 0 || !output.test(stdout)) throw new Error(`${name} exited ${status}: ${stdout}${stderr}`);
    };
    const { start, small, large } = await interleaved(3, { start: jobOf(0), small: jobOf(1), large: jobOf(FACTOR) });
    return line(name, small - start, large - start);
  }
  return [
    `a log of ${RECORDS} records, less the time for a log of one`,
    await measure('audit verify', (file) => ['verify', '--key', `${key}.pub`, file], /\S/),
    await measure('audit --command', (file) => ['--file', file, '--command', 'needle', '--json'], /^.*the needle.*\n$/),
  ];
}

export const scale: Benchmark = {
  summary: `each size against ${FACTOR} times that size, where linear cost shows as about ${FACTOR}x and quadratic as ${FACTOR ** 2}x`,
  run: async (folder) => [
    ...(await commands()),
    ...(await policies('one agent', (number) => `agent-${number}`)),
    ...(await policies('every agent', () => '*')),
    ...(await logs(folder)),
  ],
};
