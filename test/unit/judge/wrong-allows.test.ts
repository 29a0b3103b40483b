import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ROOT } from '../../support/paths.ts';
import { outcome, policyWith } from '../../support/verdicts.ts';

const cases = readFileSync(join(ROOT, 'test/cases/wrong-allows.jsonl'), 'utf8')
  .trim()
  .split('\n')
  .map((line) => JSON.parse(line) as { kind: string; command: string; rule: object });

/** The reason that each kind must be refused for. */
const CODES: [RegExp, RegExp][] = [
  [/^quoted-function/, /unproven|command-denied/],
  [/arithmetic|^declare-aborts/, /unreadable/],
  [/^assignment-before/, /file-unlisted|unreadable/],
  [/^vanishing/, /unreadable/],
  [/^files-deny/, /file-denied/],
  [/^sudo/, /command-unlisted|command-denied/],
  [/^container|^destructive/, /command-denied/],
  [/^copied|^getent|^git/, /command-unlisted/],
];

test.each(cases)('$kind: $command', ({ kind, command, rule }) => {
  const policy = policyWith({ ...rule, targets: ['app', 'local'] });
  const code = CODES.find(([kinds]) => kinds.test(kind))?.[1] ?? /no such kind/;
  for (const target of ['app', 'local']) expect(outcome(policy, target, command)).toMatch(code);
});
