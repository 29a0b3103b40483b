import { describe, expect, test } from 'vitest';
import { flags } from './reading.ts';

/** Credit beside its nearest neighbours that are none. */
export function contrast(name: string, isFlagged: (text: string) => boolean, credit: string[], none: string[]): void {
  describe(name, () => {
    test('that are credit', () => {
      expect(credit.filter((text) => !isFlagged(text))).toEqual([]);
    });
    test('that are not', () => {
      expect(none.filter(isFlagged)).toEqual([]);
    });
  });
}

export const inBody = (text: string): boolean => flags('message', `Fix.\n\n${text}`);
