import { quote } from 'shell-quote';
import { visible } from '../model/text.ts';

/** Quotes a word of a command that the operator may copy. */
export function shellWord(word: string): string {
  return /^[\w./@-]+$/.test(word) ? word : quote([word]);
}

export function printLines(...lines: readonly string[]): void {
  process.stdout.write(lines.map((line) => `${visible(line)}\n`).join(''));
}

export function warn(message: string): void {
  process.stderr.write(`hopgate: warning: ${message}\n`);
}
