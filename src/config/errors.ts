import { Refusal } from '../model/reasons.ts';
import { visible } from '../model/text.ts';

/** The keys and indexes that lead to a value in the file. */
export type Path = readonly PropertyKey[];

/** Reports a problem at a place in the file. The message has the form `what is wrong; how to fix it`. */
export type Report = (path: Path, message: string) => void;

export interface ConfigError {
  readonly line: number;
  readonly message: string;
}

/** Formats one line for each error, in the order of the file. */
export function formatConfigErrors(file: string, errors: readonly ConfigError[]): string[] {
  const sorted = errors.toSorted((a, b) => a.line - b.line);
  return [...new Set(sorted.map(({ line, message }) => visible(`${file}:${line}: ${message}`)))];
}

export function invalid(file: string, errors: readonly ConfigError[]): Refusal {
  return new Refusal('policy-invalid', formatConfigErrors(file, errors).join('\n'));
}
