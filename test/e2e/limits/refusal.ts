import { expect } from 'vitest';
import type { Limits } from '../../../src/model/limits.ts';
import type { Result } from '../../support/process.ts';

export function expectOver(result: Result, key: keyof Limits, status = 77): void {
  expect(result.stderr).toContain(`(limits.${key}) (limit-exceeded)`);
  expect(result.status).toBe(status);
}

/** Prints `ran`, but only if its last byte has arrived. */
export function textOf(bytes: number): string {
  return 'echo ran'.padStart(bytes);
}

export const RAN = { status: 0, stdout: 'ran\n', stderr: '' };
