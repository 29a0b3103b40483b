// The hostile loads. generator.ts sends them, and fairness.ts measures what they do to others.
export const MIB = 2 ** 20;

/** The longest that a load lasts, whatever becomes of the benchmark. */
export const MAX_LOAD_SECONDS = 90;

export type Traffic =
  | {
      readonly kind: 'command';
      /** Gets a number that no other request of the run has. */
      readonly command: (number: number) => string;
      /** Without it, stdin ends at once. */
      readonly input?: () => Buffer;
      /** The lanes are dealt out over this many connections, each of its own agent if the load has several. */
      readonly connections: number;
    }
  | { readonly kind: 'silence'; readonly sources: readonly string[] }
  | { readonly kind: 'push'; readonly inflatedBytes: number };

export interface Load {
  readonly summary: string;
  readonly traffic: Traffic;
  /** How many requests are under way at once. */
  readonly lanes: number;
  /** A lane sends again when it is answered, but only this often. Without it, a lane sends once. */
  readonly everyMs?: number;
  /** The load has reached the service only if this many of its requests got such an answer. */
  readonly proof: readonly [count: number, answer: RegExp];
  /** Any other answer is a miss. */
  readonly onlyProof?: true;
  /** The load is a state, so the measuring starts when every lane has had an answer. */
  readonly standing?: true;
  readonly agents?: number;
  readonly trouble?: 'reloads' | 'hanging target';
  /** The size of the disk that holds the log and the state. */
  readonly diskMib?: number;
  /** The measuring goes on until this many requests are answered, which would fill that disk twice. */
  readonly answers?: number;
  readonly heapMib?: number;
  readonly waitSeconds?: number;
  readonly record?: true;
  readonly sshdConfig?: readonly string[];
}

/** About as often as a loop around the stock ssh can send. */
const AT_ONCE_MS = 50;

/** Makes `$o` 131,072 words. Each step has its own name, since a name that is bound twice is never expanded. */
const DOUBLING =
  `a='b b b b b b b b';b="$a $a";c="$b $b";d="$c $c";e="$d $d";f="$e $e";g="$f $f";h="$g $g";` +
  'i="$h $h";j="$i $i";k="$j $j";l="$k $k";m="$l $l";n="$m $m";o="$n $n";';
const COSTLY = `${DOUBLING}ls $o;nope`;

/** The target shares the machine, so it exits before the part that is there to be judged. */
const RUN_ON = 'echo started;sleep 60;exit 0;';

const script = (start: string, line: string, end = ''): Buffer =>
  Buffer.from(start + line.repeat(Math.floor(1e6 / line.length)) + end);

const commands = (
  connections: number,
  command: string | ((number: number) => string),
  input?: () => Buffer,
): Traffic => ({
  kind: 'command',
  connections,
  command: typeof command === 'string' ? () => command : command,
  input,
});

export const LOADS: Readonly<Record<string, Load>> = {
  'costly-command': {
    summary: `a denied command of ${COSTLY.length} bytes that expands to 131,072 words, repeated on 4 connections`,
    traffic: commands(4, COSTLY),
    lanes: 4,
    everyMs: AT_ONCE_MS,
    proof: [1, /^command-denied/],
  },
  'costly-burst': {
    summary: '30 such commands at a time on one connection',
    traffic: commands(1, COSTLY),
    lanes: 30,
    everyMs: 1000,
    proof: [1, /^command-denied/],
  },
  'small-commands': {
    summary: '64 denied commands of 2 kB at a time, which are small enough to be judged on the event loop',
    traffic: commands(4, `grep -r x ${'* '.repeat(1000)};nope`),
    lanes: 64,
    everyMs: AT_ONCE_MS,
    proof: [64, /^command-denied/],
  },
  reload: {
    summary: 'six such commands, permitted, run while their rule is changed and reloaded every second',
    traffic: commands(6, `${DOUBLING}${RUN_ON}ls $o`),
    lanes: 6,
    everyMs: 1000,
    proof: [6, /^running/],
    standing: true,
    trouble: 'reloads',
  },
  'long-script': {
    summary: 'a permitted script of 1 MB of `ls | wc` lines, repeated',
    traffic: commands(1, 'sh', () => script('exit 0\n', 'ls | wc\n')),
    lanes: 1,
    everyMs: AT_ONCE_MS,
    proof: [1, /^ran/],
  },
  'running-scripts': {
    summary: '12 such scripts that keep running, with the heap capped at 256 MiB',
    traffic: commands(1, 'sh', () => script(`${RUN_ON}\n`, 'ls | wc\n')),
    lanes: 12,
    everyMs: 1000,
    proof: [1, /^running/],
    heapMib: 256,
  },
  holds: {
    summary: '16 agents each hold 64 requests, and do nothing',
    // An agent may have only 20 different ones waiting.
    traffic: commands(16, 'tee /dev/null'),
    agents: 16,
    lanes: 16 * 64,
    proof: [16 * 64, /^held/],
    standing: true,
    waitSeconds: MAX_LOAD_SECONDS,
  },
  'held-input': {
    summary: '64 inputs of 16 MiB at a time are offered for approval',
    traffic: commands(
      1,
      (number) => `tee file-${number}`,
      () => Buffer.alloc(16 * MIB, 'some input\n'),
    ),
    lanes: 64,
    everyMs: 2000,
    proof: [1, /^(held|approval-pending)|limits\.heldBytes/],
  },
  'hanging-target': {
    summary: '32 requests at a time to a target that has been stopped with SIGSTOP',
    traffic: commands(1, 'true'),
    lanes: 32,
    everyMs: 1000,
    proof: [32, /^target-unreachable/],
    trouble: 'hanging target',
  },
  'max-sessions': {
    summary: '40 commands of 3 seconds at a time to a target with `MaxSessions 1`',
    traffic: commands(1, 'sleep 3'),
    lanes: 40,
    everyMs: 1000,
    proof: [40, /^ran/],
    onlyProof: true,
    sshdConfig: ['MaxSessions 1'],
  },
  'log-disk': {
    summary: 'a denied script of 1 MB of control bytes, repeated',
    traffic: commands(1, 'sh', () => script("nope '", '\x01', "'\n")),
    lanes: 1,
    everyMs: AT_ONCE_MS,
    proof: [1, /^(shell-syntax|command-denied)/],
    diskMib: 64,
    answers: 24,
  },
  'state-disk': {
    summary: 'one input of 15 MiB after another is left waiting for approval',
    traffic: commands(
      1,
      (number) => `tee file-${number}`,
      () => Buffer.alloc(15 * MIB, 'some input\n'),
    ),
    lanes: 1,
    everyMs: AT_ONCE_MS,
    proof: [1, /^approval-pending/],
    diskMib: 64,
    answers: 9,
    waitSeconds: 0,
  },
  recordings: {
    summary: 'an output of 1 MiB of binary under `record: true`, repeated',
    traffic: commands(1, `head -c ${MIB} /dev/urandom`),
    lanes: 1,
    everyMs: AT_ONCE_MS,
    proof: [1, /^ran/],
    diskMib: 32,
    answers: 24,
    record: true,
  },
  'silent-connections': {
    summary: "1,024 connections that never send a byte from each of four addresses, one of them everybody else's",
    traffic: { kind: 'silence', sources: ['127.0.0.1', '127.0.0.2', '127.0.0.3', '127.0.0.4'] },
    lanes: 4 * 1024,
    proof: [4 * 1024, /^(open|dropped)/],
    standing: true,
  },
  'inflating-push': {
    summary: 'a push of under 1 MiB that inflates to 150 MiB and needs approval, repeated',
    traffic: { kind: 'push', inflatedBytes: 150 * MIB },
    lanes: 1,
    everyMs: AT_ONCE_MS,
    proof: [1, /^limit-exceeded/],
  },
};
