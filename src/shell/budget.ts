import { Refusal } from '../model/reasons.ts';

/**
 * The work that one request may cause, in characters. Loops, `eval` and variables that double can make a short text
 * expand without end; the budget keeps time and memory linear in the length of the text.
 */
export interface Budget {
  work: number;
  /**
   * The work left for reading a loop once per value. When it runs out, nothing is refused: loop variables become
   * unknown.
   */
  unrolling: number;
}

export function budgetFor(length: number): Budget {
  return { work: 2_000_000 + 24 * length, unrolling: 100_000 };
}

export function spend(budget: Budget, work: number): void {
  budget.work -= work;
  if (budget.work < 0) {
    throw new Refusal('limit-exceeded', 'the text expands to many times its own size (expansion limit)', {
      try: 'split it into smaller commands',
    });
  }
}
