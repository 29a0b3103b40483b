import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Cast } from '../../../src/audit/asciicast.ts';
import { tempFolder } from '../../support/paths.ts';

function recorded(output: Buffer) {
  const file = join(tempFolder(), 'a.cast');
  let spent = 0;
  const cast = new Cast(
    file,
    'bot',
    { cols: 80, rows: 24 },
    { spend: (bytes) => (spent += bytes), close: () => undefined },
  );
  cast.output('stdout', output, true);
  cast.close(0);
  const stored = readFileSync(file);
  expect(spent).toBe(stored.length);
  const [, , text] = JSON.parse(String(String(stored).split('\n')[1])) as [number, string, string];
  return { text, bytes: stored.length };
}

test('no byte, repeated, takes more than twice its size and a header', () => {
  for (let byte = 0; byte < 256; byte++) expect(recorded(Buffer.alloc(4096, byte)).bytes).toBeLessThan(2 * 4096 + 200);
});

test("a terminal's dense output stays exact, and so do a few odd bytes", () => {
  const screen = '\x1b(B\x1b[m\x0f\x1b[1mé\b\x1bM\r\n'.repeat(200);
  expect(recorded(Buffer.from(screen)).text).toBe(screen);
  expect(recorded(Buffer.of(0, 7, 255)).text).toBe('\0\x07\ufffd');
});

test('text within binary output stays', () => {
  expect(recorded(Buffer.from(`${'\0'.repeat(99)}päss\n\x01`)).text).toBe(`${'.'.repeat(99)}päss\n.`);
});
