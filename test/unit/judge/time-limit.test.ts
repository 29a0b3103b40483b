import { Script } from 'node:vm';
import { expect, onTestFinished, test, vi } from 'vitest';
import { judgeInTime, runInThisThread, WATCHED_FROM, within } from '../../../src/judge/time-limit.ts';
import { mask } from '../../../src/gate/masking.ts';
import type { Texts } from '../../../src/secrets/mask.ts';
import { policyWith, requestFor } from '../../support/verdicts.ts';
import { reasonThrown } from '../gate/fixture.ts';

const POLICY = policyWith({ allow: 'echo **' }, { limits: { judgeSeconds: 7 } });

/** Makes the next work that is watched run out of time. */
function timeIsUp() {
  const watch = vi.spyOn(Script.prototype, 'runInNewContext').mockImplementationOnce(() => {
    throw Object.assign(new Error('timed out'), { code: 'ERR_SCRIPT_EXECUTION_TIMEOUT' });
  });
  onTestFinished(() => {
    watch.mockRestore();
  });
  return watch;
}

test('work that never yields is stopped, and refused by the name of the limit', async () => {
  const forever = () => {
    for (;;);
  };
  expect(await reasonThrown(() => within(0.01, forever))).toEqual({
    code: 'limit-exceeded',
    message: 'judging the text took longer than 0.01 seconds (limits.judgeSeconds)',
  });
});

test('work that ends in time gives its result, or its own error', () => {
  expect(within(60, () => 'done')).toBe('done');
  expect(() => within(60, () => JSON.parse('{') as unknown)).toThrow(SyntaxError);
});

const LENGTHS = [
  [WATCHED_FROM - 1, 0, false],
  [WATCHED_FROM, 0, true],
  [0, WATCHED_FROM - 1, false],
  [0, WATCHED_FROM, true],
  [WATCHED_FROM / 2, WATCHED_FROM / 2, true],
] as const;

const maskInTime = (texts: Texts) => mask(runInThisThread, { ...texts, reasons: [] }, { name: 'bot', policy: POLICY });

const padded = (length: number) => (length === 0 ? undefined : 'echo --password=swordfish'.padEnd(length));

test.each(LENGTHS)('judging a command of %i and a script of %i is watched: %s', async (command, script, isWatched) => {
  const watch = timeIsUp();
  const text = padded(script);
  const stdin = text === undefined ? ({ kind: 'stream' } as const) : ({ kind: 'script', text } as const);
  const judging = () => judgeInTime(requestFor('app', padded(command) ?? '', { stdin }), POLICY);
  if (!isWatched) {
    expect(judging().verdict.decision).toBe('allow');
    return;
  }
  expect(await reasonThrown(judging)).toMatchObject({ code: 'limit-exceeded' });
  expect(watch).toHaveBeenCalledWith(expect.anything(), { timeout: 7000 });
});

test.each(LENGTHS)('masking a command of %i and a script of %i is watched: %s', async (command, script, isWatched) => {
  timeIsUp();
  const texts = { command: padded(command), script: padded(script) };
  // Without a reading, a word that could be a command is masked only if nothing runs.
  expect((await maskInTime(texts)) === undefined).toBe(isWatched);
  timeIsUp();
  expect(JSON.stringify(await maskInTime({ ...texts, denied: true }))).toContain('--password=%MASKED%');
});

test('a token is masked although time is up', async () => {
  timeIsUp();
  expect((await maskInTime({ command: 'app --token Zq7xW2pL'.padEnd(WATCHED_FROM) }))?.command?.trim()).toBe(
    'app --token %MASKED%',
  );
});
