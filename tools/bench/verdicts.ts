import { spawn } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { hopgateBin, ROOT } from '../../test/support/paths.ts';
import { median, type Benchmark } from './measure.ts';

const CASES = join(ROOT, 'test/cases/ssh-commands');
const PASSES_PER_ROUND = 100;
/** V8 goes on optimising for about this long. */
const WARM_UP_ROUNDS = 3;
const ROUNDS = 7;

function column(jsonLines: readonly string[], field: string): unknown[] {
  return jsonLines.map((line) => (JSON.parse(line) as Record<string, unknown>)[field]);
}

export const verdicts: Benchmark = {
  summary: 'one `hopgate check --batch` over test/cases/ssh-commands.jsonl, with its pipes and JSON included',
  async run(folder) {
    const config = join(folder, 'policy.yaml');
    writeFileSync(config, readFileSync(`${CASES}.yaml`), { mode: 0o600 });
    const input = readFileSync(`${CASES}.jsonl`, 'utf8').repeat(PASSES_PER_ROUND);
    const expected = column(input.trimEnd().split('\n'), 'expect');

    const args = [hopgateBin(), 'check', '--config', config, '--agent', 'bot', '--batch'];
    const child = spawn(process.execPath, args, { stdio: ['pipe', 'pipe', 'inherit'] });
    const answers = createInterface({ input: child.stdout })[Symbol.asyncIterator]();

    /** Milliseconds from the first line sent to the last verdict read. Every verdict is checked afterwards. */
    async function round(): Promise<number> {
      const began = performance.now();
      child.stdin.write(input);
      const lines: string[] = [];
      while (lines.length < expected.length) {
        const answer = await answers.next();
        if (answer.done) throw new Error(`check stopped after ${lines.length} of ${expected.length} verdicts`);
        lines.push(answer.value);
      }
      const elapsed = performance.now() - began;
      const wrong = column(lines, 'decision').filter((decision, line) => decision !== expected[line]).length;
      if (wrong > 0) throw new Error(`${wrong} of ${expected.length} verdicts are not the expected ones`);
      return elapsed;
    }

    const times: number[] = [];
    try {
      while (times.length < WARM_UP_ROUNDS + ROUNDS) times.push(await round());
    } finally {
      child.stdin.end();
    }

    const rate = (ms: number): number => Math.round((expected.length * 1000) / ms);
    const warmUp = times.slice(0, WARM_UP_ROUNDS).reduce((sum, ms) => sum + ms) / WARM_UP_ROUNDS;
    const steady = median(times.slice(WARM_UP_ROUNDS));
    return [
      `from a cold start  ${rate(warmUp)} verdicts a second (the first ${WARM_UP_ROUNDS * expected.length})`,
      `after those        ${rate(steady)} verdicts a second (median of ${ROUNDS} rounds of ${expected.length})`,
    ];
  },
};
