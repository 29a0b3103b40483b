import { expect, test } from 'vitest';
import { RateBudget } from '../../../src/model/rate-budget.ts';

function budgetOf(amount: number, seconds: number) {
  const clock = { now: 0 };
  const rate = { amount, seconds };
  const budget = new RateBudget(
    () => rate,
    () => clock.now,
  );
  return { budget, clock, rate };
}

test('an overdrawn budget comes back at its rate, and only its own name waits', () => {
  const { budget, clock } = budgetOf(100, 10);
  budget.spend('a', 100);
  expect(budget.waitSeconds('a')).toBe(0);
  budget.spend('a', 30);
  expect([budget.waitSeconds('a'), budget.waitSeconds('b')]).toEqual([3, 0]);
  clock.now = 2500;
  expect(budget.waitSeconds('a')).toBe(1);
  clock.now = 3000;
  expect(budget.waitSeconds('a')).toBe(0);
});

test('a quiet time saves up no more than the budget', () => {
  const { budget, clock } = budgetOf(100, 10);
  budget.spend('a', 1);
  clock.now = 1_000_000;
  budget.spend('a', 110);
  expect(budget.waitSeconds('a')).toBe(1);
});

test('a changed rate holds at once', () => {
  const { budget, rate } = budgetOf(100, 10);
  budget.spend('a', 150);
  rate.amount = 200;
  expect(budget.waitSeconds('a')).toBe(0);
});
