import type { Mutant } from '@stryker-mutator/api/core';
import { existsSync, readFileSync } from 'node:fs';
import { basename } from 'node:path';

const lines = new Map<string, string[]>();

export function sourceLine(file: string, index: number): string {
  if (!lines.has(file)) lines.set(file, readFileSync(file, 'utf8').split('\n'));
  return lines.get(file)?.[index] ?? '';
}

/** Names a mutant by the text around it, which outlasts changes elsewhere in its file. Lines and columns count from 0. */
export function keyOf({
  fileName,
  location: { start, end },
  replacement,
}: Pick<Mutant, 'fileName' | 'location' | 'replacement'>): string {
  const around = [-2, -1, 0, 1].map((offset) => sourceLine(fileName, start.line + offset));
  return JSON.stringify([basename(fileName), around, start.column, end.line - start.line, end.column, replacement]);
}

/** The mutants that earlier runs have killed. */
export function readLedger(file: string): Set<string> {
  return new Set(existsSync(file) ? readFileSync(file, 'utf8').split('\n') : []);
}
