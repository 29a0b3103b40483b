import { quote } from 'shell-quote';
import { visible } from '../model/text.ts';
import type { Reader } from '../config/values.ts';
import { readArguments, required, UsageError, type Arguments, type OptionKinds } from '../model/arguments.ts';

export function readOptions<const Kinds extends OptionKinds>(
  args: readonly string[],
  kinds: Kinds,
): Arguments<Kinds>['options'] {
  const { options, rest } = readArguments(args, kinds);
  if (rest !== undefined) throw new UsageError('unexpected argument --');
  return options;
}

/** A required value that must pass one of the policy's own readers. */
export function checked(value: string | undefined, option: string, read: Reader<string>): string {
  const result = read(required(value, option));
  if (typeof result !== 'string') throw new UsageError(`${option}: ${result.error}`);
  return result;
}

export function portFrom(value: string, least = 1, option = '--port'): number {
  if (/^\d{1,5}$/.test(value) && Number(value) >= least && Number(value) <= 65535) return Number(value);
  throw new UsageError(`${option} needs a number from ${least} to 65535`);
}

/** For a command that the operator may copy. */
export function shellWord(word: string): string {
  return /^[\w./@-]+$/.test(word) ? word : quote([word]);
}

export function say(...lines: readonly string[]): void {
  process.stdout.write(lines.map((line) => `${visible(line)}\n`).join(''));
}
