// `npm run bench` runs every benchmark, and `npm run bench -- NAME...` the named ones. `fairness` names each
// `fairness:LOAD`.
import { EXIT } from '../../src/model/exit.ts';
import { removeFolder, tempFolder } from '../../test/support/paths.ts';
import { attribution } from './attribution.ts';
import { catchUp } from './catch-up.ts';
import { fairness } from './fairness/fairness.ts';
import { logIndex } from './log-index.ts';
import { bulk, channels, commands, latency } from './proxy.ts';
import { redaction } from './redaction.ts';
import { scale } from './scale.ts';
import { startup } from './startup.ts';
import { verdicts } from './verdicts.ts';

const BENCHMARKS = new Map(
  Object.entries({
    startup,
    verdicts,
    latency,
    bulk,
    channels,
    commands,
    attribution,
    index: logIndex,
    'catch-up': catchUp,
    redaction,
    scale,
    ...fairness,
  }),
);

const chosen = process.argv.slice(2);
const fits = (word: string, name: string): boolean => name === word || name.startsWith(`${word}:`);
const unknown = chosen.find((word) => ![...BENCHMARKS.keys()].some((name) => fits(word, name)));
if (unknown !== undefined) {
  console.error(`There is no benchmark ${unknown}. Choose from: ${[...BENCHMARKS.keys()].join(', ')}`);
  process.exit(EXIT.usage);
}

// Without a listener, a signal would skip the 'exit' handlers that end what a benchmark has started.
for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => process.exit(1));

for (const [name, { summary, run }] of BENCHMARKS) {
  if (chosen.length > 0 && !chosen.some((word) => fits(word, name))) continue;
  console.log(`${name}: ${summary}`);
  const folder = tempFolder();
  try {
    for (const line of await run(folder)) console.log(`  ${line}`);
  } finally {
    removeFolder(folder);
  }
}
