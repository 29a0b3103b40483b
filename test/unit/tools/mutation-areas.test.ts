import { expect, test } from 'vitest';
import { AREAS, filesOf } from '../../../tools/mutation/areas.ts';

test.each(Object.entries(AREAS))('each path of the area %s leads to files', (_, area) => {
  expect(filesOf(area).tests).not.toEqual([]);
});

test('a path that leads to no file is an error', () => {
  expect(() => filesOf({ code: ['src/gone/**'], tests: [] })).toThrow('No source file matches src/gone/**');
  expect(() => filesOf({ code: [], tests: ['test/gone/'] })).toThrow("No test file's path starts with test/gone/");
});
