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
  /** What variables and braces have added to the command that is being read, and to the commands around it. */
  expanded: number;
  /** The most that a text may measure with `expanded` added to it. */
  readonly maxLength: number;
}

/**
 * Node can end a worker thread that fills its heap with small objects. If one array takes it far past the cap, the whole
 * process aborts. So no word, and no list of words, may be so long that splitting it makes such an array.
 */
const MAX_GROWTH = 1024 * 1024;

export function budgetFor(length: number): Budget {
  return { work: 2_000_000 + 24 * length, unrolling: 100_000, expanded: 0, maxLength: length + MAX_GROWTH };
}

/** What is left, for all budgets together, within `ifCheap`. */
let allowance = Infinity;

/** Gives up, and returns undefined, once `run` has caused more than this work. */
export function ifCheap<Result>(work: number, run: () => Result): { readonly result: Result } | undefined {
  allowance = work;
  try {
    const result = run();
    return allowance < 0 ? undefined : { result };
  } catch (error) {
    if (allowance < 0) return undefined;
    throw error;
  } finally {
    allowance = Infinity;
  }
}

export function spend(budget: Budget, work: number): void {
  budget.work -= work;
  allowance -= work;
  if (budget.work < 0 || allowance < 0) {
    throw new Refusal('limit-exceeded', 'the text expands to many times its own size (expansion limit)', {
      try: 'split it into smaller commands',
    });
  }
}

/** Pays for the characters that an expansion adds to a command of `source`. */
export function spendOnExpansion(budget: Budget, source: string, length: number): void {
  spend(budget, length);
  budget.expanded += length;
  if (source.length + budget.expanded > budget.maxLength) {
    throw new Refusal('limit-exceeded', `one command grows by more than ${MAX_GROWTH} characters (expansion limit)`, {
      try: 'pass long values in a file',
    });
  }
}
