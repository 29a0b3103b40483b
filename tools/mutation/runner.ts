// A test runner for Stryker that loads the tests once. Stryker's own runner for vitest loads them again for every
// mutant, which for this many takes most of a day.
import type { Logger } from '@stryker-mutator/api/logging';
import { commonTokens, declareClassPlugin, PluginKind, tokens } from '@stryker-mutator/api/plugin';
import { DryRunStatus, MutantRunStatus, TestStatus } from '@stryker-mutator/api/test-runner';
import type {
  DryRunResult,
  MutantRunOptions,
  MutantRunResult,
  TestResult,
  TestRunner,
} from '@stryker-mutator/api/test-runner';
import type { InstrumenterContext } from '@stryker-mutator/api/core';
import { chmodSync, openSync, writeSync } from 'node:fs';
import { loadBundle, type Bundle } from './bundle.ts';
import { keyOf, readLedger } from './ledger.ts';

export interface Job {
  readonly code: readonly string[];
  readonly tests: readonly string[];
  readonly ledger: string;
}

/** A survivor runs every test that reaches it. */
const SLOWEST_MS = 500;

const NOBODY = 65534;

/** For a test that awaits something that a mutant never delivers. */
const TIMEOUT_MS = 4000;

const stryker = ((globalThis as { __stryker__?: InstrumenterContext }).__stryker__ ??= {});

class Runner implements TestRunner {
  static readonly inject = tokens(commonTokens.logger);
  readonly #log: Logger;
  #bundle!: Bundle;
  #atLoad: Record<string, number> = {};
  #crash: (error: unknown) => void = () => undefined;
  /** Neighbouring mutants tend to die of the same test, so the latest killers go first. */
  readonly #lastKill = new Map<string, number>();
  readonly #durations = new Map<string, number>();
  #kills = 0;
  #killed = new Set<string>();
  #ledger = -1;

  constructor(log: Logger) {
    this.#log = log;
  }

  capabilities() {
    return { reloadEnvironment: false };
  }

  async init(): Promise<void> {
    const { code, tests, ledger } = JSON.parse(process.env.HOPGATE_MUTATE ?? '') as Job;
    this.#killed = readLedger(ledger);
    this.#ledger = openSync(ledger, 'a');
    // What vitest's expect and fake timers look for.
    Object.assign(globalThis, { __vitest_worker__: { config: { fakeTimers: {} }, ctx: {}, metaEnv: process.env } });
    this.#bundle = await loadBundle(code, tests);
    await this.#bundle.loadCode();
    this.#atLoad = { ...stryker.mutantCoverage?.static };
    // A mutant may do anything that the code could, to any path.
    if (process.getuid?.() === 0) {
      chmodSync('.', 0o755);
      process.setgroups?.([]);
      process.setgid?.(NOBODY);
      process.setuid?.(NOBODY);
    }
    process.umask(0o022);
    for (const [file, load] of Object.entries(this.#bundle.testFiles)) await this.#bundle.suite.collect(file, load);
    for (const event of ['uncaughtException', 'unhandledRejection']) {
      process.removeAllListeners(event).on(event, (error) => {
        this.#crash(error);
      });
    }
  }

  /** Returns why it failed, if it did. */
  async #run(id: string, state: InstrumenterContext = {}, patience = 60_000): Promise<string | undefined> {
    const { tests, prepare, perform, finish } = this.#bundle.suite;
    const test = tests[Number(id)];
    if (!test) throw new Error(`There is no test ${id}`);
    await prepare(test);
    const limited = (work: () => Promise<void>) =>
      new Promise<void>((resolve, reject) => {
        const timer = setTimeout(reject, patience, new Error('It never ended'));
        this.#crash = reject;
        void work()
          .then(resolve, reject)
          .finally(() => {
            clearTimeout(timer);
          });
      });
    Object.assign(stryker, state);
    const start = performance.now();
    const failure = await limited(() => perform(test)).then(() => undefined, String);
    this.#durations.set(id, performance.now() - start);
    Object.assign(stryker, { activeMutant: undefined, currentTestId: undefined, hitLimit: undefined });
    await limited(() => finish(test)).catch(() => undefined);
    return failure;
  }

  /** Last to first, and each twice: a test that leans on another would later seem to kill every mutant. */
  async dryRun(): Promise<DryRunResult> {
    const results: TestResult[] = [];
    for (const [index, { name }] of [...this.#bundle.suite.tests.entries()].reverse()) {
      const id = String(index);
      const failureMessage = (await this.#run(id, { currentTestId: id })) ?? (await this.#run(id));
      const timeSpentMs = this.#durations.get(id) ?? 0;
      if (failureMessage === undefined && timeSpentMs <= SLOWEST_MS)
        results.push({ id, name, timeSpentMs, status: TestStatus.Success });
      else {
        Reflect.deleteProperty(stryker.mutantCoverage?.perTest ?? {}, id);
        this.#log.warn(`Left out: ${name}: ${failureMessage?.slice(0, 200) ?? 'it is slow'}`);
      }
    }
    // Only what the code itself runs as it loads is static. What only a test file's top level reaches counts as not covered.
    const mutantCoverage = { static: this.#atLoad, perTest: stryker.mutantCoverage?.perTest ?? {} };
    return {
      status: DryRunStatus.Complete,
      tests: results,
      mutantCoverage,
    };
  }

  async mutantRun({ activeMutant, testFilter = [], hitLimit }: MutantRunOptions): Promise<MutantRunResult> {
    const key = keyOf(activeMutant);
    if (this.#killed.has(key))
      return { status: MutantRunStatus.Killed, killedBy: [], nrOfTests: 0, failureMessage: 'earlier' };
    const by = (values: Map<string, number>, a: string, b: string): number =>
      (values.get(a) ?? 0) - (values.get(b) ?? 0);
    const order = testFilter.toSorted((a, b) => by(this.#lastKill, b, a) || by(this.#durations, a, b));
    for (const [index, id] of order.entries()) {
      const failureMessage = await this.#run(id, { activeMutant: activeMutant.id, hitLimit, hitCount: 0 }, TIMEOUT_MS);
      if (failureMessage === undefined) continue;
      // Stryker answers a throw by trying the mutant again in a new process.
      if ((await this.#run(id, {}, TIMEOUT_MS)) !== undefined) {
        if (this.#kills > 0) throw new Error('A mutant has left damage behind');
        return {
          status: MutantRunStatus.Error,
          errorMessage: `The test ${id} fails without the mutant too: ${failureMessage}`,
        };
      }
      this.#lastKill.set(id, ++this.#kills);
      writeSync(this.#ledger, `${key}\n`);
      return {
        status: MutantRunStatus.Killed,
        killedBy: [id],
        nrOfTests: index + 1,
        failureMessage: failureMessage.slice(0, 200),
      };
    }
    return { status: MutantRunStatus.Survived, nrOfTests: order.length };
  }

  async dispose(): Promise<void> {
    await this.#bundle.suite.tearDown();
  }
}

export const strykerPlugins = [declareClassPlugin(PluginKind.TestRunner, 'loaded-once', Runner)];
