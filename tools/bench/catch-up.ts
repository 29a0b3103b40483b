import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { seal } from '../../src/audit/chain-record.ts';
import { Feed } from '../../src/audit/export/sinks/feed.ts';
import { recordOf } from './log-index.ts';
import type { Benchmark } from './measure.ts';

/** About 46 MiB. */
const RECORDS = 84_000;

function lineOf(n: number): string {
  return `${seal(JSON.stringify({ ...recordOf(n), hash: undefined }).slice(0, -1)).line}\n`;
}

/** The CPU milliseconds that a new `file` sink takes to get the whole log. */
async function cost(folder: string, records: number, files: number, ending: '' | '.gz'): Promise<number> {
  mkdirSync(folder);
  const [log, each] = [join(folder, 'audit.jsonl'), records / files];
  for (let file = 0; file < files; file++) {
    const text = Array.from({ length: each }, (_, n) => lineOf(file * each + n)).join('');
    writeFileSync(`${log}.${files - file}${ending}`, ending ? gzipSync(text) : text);
  }
  const before = process.cpuUsage();
  const sink = {
    name: 'copy',
    type: 'file',
    format: 'json',
    facility: 'authpriv',
    destination: `${folder}/copy`,
  } as const;
  const feed = new Feed({ sink, log, cursorFile: `${folder}/cursor`, say: console.error });
  await feed.stop(3_600_000);
  if (feed.counts.sent !== records) throw new Error(`the sink got ${feed.counts.sent} of ${records} records`);
  const { user, system } = process.cpuUsage(before);
  return (user + system) / 1000;
}

export const catchUp: Benchmark = {
  summary: 'the CPU time of a sink that catches up on 46 MiB',
  async run(folder) {
    await cost(join(folder, 'warm-up'), RECORDS / 4, 1, '.gz');
    const plain = await cost(join(folder, 'plain'), RECORDS, 1, '');
    const gzip = await cost(join(folder, 'gzip'), RECORDS, 1, '.gz');
    const double = await cost(join(folder, 'double'), RECORDS * 2, 1, '.gz');
    const many = await cost(join(folder, 'many'), RECORDS, 1000, '.gz');
    const twiceAsMany = await cost(join(folder, 'more'), RECORDS * 2, 2000, '.gz');
    return [
      `one plain file: ${plain.toFixed(0)} ms`,
      `one .gz: ${(gzip / plain).toFixed(2)} times that, and twice the size ${(double / gzip).toFixed(2)} times more`,
      `1,000 .gz: ${(many / plain).toFixed(2)} times that, and 2,000 ${(twiceAsMany / many).toFixed(2)} times more`,
    ];
  },
};
