// `npm run mutate [-- AREA [FILE...]] [--resume]`. Lists the mutants that live in reports/, and exits 1 below 90% killed.
// With --resume, a mutant that an earlier run killed is not tried again.
import type { MutantResult } from '@stryker-mutator/api/core';
import { Stryker } from '@stryker-mutator/core';
import { build } from 'esbuild';
import { chmodSync, writeFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join, relative } from 'node:path';
import { parseArgs } from 'node:util';
import { removeFolder, ROOT, tempFolder } from '../../test/support/paths.ts';
import { pathWithTools, tool } from '../../test/support/tools.ts';
import { AREAS, filesOf, type Area } from './areas.ts';
import { sourceLine } from './ledger.ts';
import type { Job } from './runner.ts';

const GOAL = 90;
const REPORTS = join(ROOT, 'reports');

const RUNNER = join(REPORTS, 'runner.mjs');

const isKilled = ({ status }: MutantResult): boolean => status === 'Killed' || status === 'Timeout';

function describe(mutant: MutantResult): string {
  const {
    fileName,
    location: { start, end },
    replacement,
    status,
  } = mutant;
  const line = sourceLine(fileName, start.line - 1);
  const original = line.slice(start.column - 1, start.line === end.line ? end.column - 1 : undefined);
  const short = (text: string): string => text.replace(/\s+/g, ' ').slice(0, 110);
  return `${relative(ROOT, fileName)}:${start.line} ${status}: ${short(original)}  =>  ${short(replacement)}`;
}

async function mutate(
  area: string,
  { code, tests }: Area,
  only: readonly string[],
  ledger: string,
): Promise<MutantResult[]> {
  const folder = tempFolder();
  chmodSync(folder, 0o1777);
  Object.assign(process.env, {
    HOPGATE_MUTATE: JSON.stringify({ code, tests, ledger } satisfies Job),
    HOPGATE_TEST_FOLDER: folder,
  });
  try {
    return await new Stryker({
      mutate: [...(only.length > 0 ? only : code)],
      plugins: [RUNNER],
      testRunner: 'loaded-once',
      testRunnerNodeArgs: ['--max-old-space-size=1024'],
      // A constant that is built at load cannot be switched in a process that has loaded it.
      ignoreStatic: true,
      ignorePatterns: ['.cache', 'dist', 'reports'],
      disableTypeChecks: false,
      // Generous, since a timeout counts as a kill.
      timeoutMS: 20_000,
      timeoutFactor: 5,
      concurrency: Number(process.env.MUTATE_WORKERS ?? availableParallelism()),
      reporters: process.stdout.isTTY ? ['progress'] : [],
      allowConsoleColors: false,
      cleanTempDir: 'always',
      tempDirName: `.stryker-${area}`,
    }).runMutationTest();
  } finally {
    delete process.env.HOPGATE_TEST_FOLDER;
    removeFolder(folder);
  }
}

const {
  values,
  positionals: [chosen, ...files],
} = parseArgs({ options: { resume: { type: 'boolean' } }, allowPositionals: true });
const areas = Object.entries(AREAS)
  .filter(([name]) => chosen === undefined || name === chosen)
  .map(([name, area]) => [name, filesOf(area)] as const);
if (areas.length === 0) throw new Error(`Name one of: ${Object.keys(AREAS).join(', ')}`);
process.env.PATH = `${pathWithTools()}:${join(tool('sftp-server'), '..')}`;
await build({
  entryPoints: [join(import.meta.dirname, 'runner.ts')],
  bundle: true,
  packages: 'external',
  platform: 'node',
  format: 'esm',
  outfile: RUNNER,
});

for (const [area, areaFiles] of areas) {
  const report = join(REPORTS, `${area}.txt`);
  const ledger = join(REPORTS, `${area}.killed`);
  if (!values.resume) writeFileSync(ledger, '');
  const all = await mutate(area, areaFiles, files, ledger);
  const tried = all.filter(({ status }) => status !== 'Ignored');
  const alive = tried.filter((mutant) => !isKilled(mutant)).map(describe);
  writeFileSync(report, alive.sort((a, b) => a.localeCompare(b, 'en', { numeric: true })).join('\n'));
  const score = (100 * (tried.length - alive.length)) / tried.length;
  const timeouts = tried.filter(({ status }) => status === 'Timeout').length;
  console.log(
    `${area}: ${score.toFixed(1)}% of ${tried.length} killed (${timeouts} by timeout); ${alive.length} live, in ${relative(ROOT, report)}; ${all.length - tried.length} static not tried`,
  );
  if (files.length === 0 && !(score >= GOAL)) process.exitCode = 1;
}
