import { expect, test } from 'vitest';
import { parseDuration } from '../../../src/model/duration.ts';

test.each([
  ['0s', 0],
  ['90s', 90],
  ['15m', 900],
  ['2h', 7200],
  ['7d', 604_800],
  ['2w', 1_209_600],
])('%s is %d seconds', (text, seconds) => {
  expect(parseDuration(text)).toBe(seconds);
});

test.each(['', '5', 'h', '5y', '5H', '1.5h', '-5m', '1h30m', '5m\n', '1234567890s'])('%j is no duration', (text) => {
  expect(parseDuration(text)).toBeUndefined();
});
