import { execFile } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, it } from 'vitest';
import { entriesFrom } from '../../../src/audit/reader.ts';
import { tool } from '../../support/tools.ts';
import { linesIn, SinkFixture, upTo } from '../../unit/audit/export/sinks-fixture.ts';

const [FILES, PER_FILE, ROUNDS, PER_ROUND] = [30, 500, 31, 100];

it.each(['compress\ncreate', 'compress\ndelaycompress\nnocreate'])(
  'skips no record while logrotate runs with %j',
  async (directives) => {
    const fixture = new SinkFixture();
    const [config, destination] = [join(fixture.folder, 'logrotate.conf'), join(fixture.folder, 'copy')];
    writeFileSync(config, `${fixture.log} {\nrotate 100\n${directives}\n}\n`, { mode: 0o600 });
    const rotate = async (records: number): Promise<void> => {
      fixture.write(records);
      await promisify(execFile)(tool('logrotate'), ['--force', '--state', `${config}.state`, config]);
    };
    for (let file = 0; file < FILES; file++) await rotate(PER_FILE);

    const feed = fixture.feed({ type: 'file', destination });
    const done = new AbortController();
    const searches = (async () => {
      const faults: string[] = [];
      while (!done.signal.aborted) {
        let count = 0;
        for await (const { entry, gap } of entriesFrom(fixture.log, undefined, (where) => faults.push(where))) {
          if (entry.seq === ++count && gap === undefined) continue;
          return [`${entry.seq} in the place of ${count}: ${gap}`];
        }
        if (count < FILES * PER_FILE) faults.push(`only ${count} records`);
      }
      return faults;
    })();
    for (let round = 0; round < ROUNDS; round++) await rotate(PER_ROUND);
    done.abort();

    const total = FILES * PER_FILE + ROUNDS * PER_ROUND;
    await feed.stop(100_000);
    const numbers = linesIn(destination).map((line) => (JSON.parse(line) as { seq: number }).seq);
    expect({ count: numbers.length, said: fixture.said }).toEqual({ count: total, said: [] });
    expect(numbers).toEqual(upTo(total));
    expect(await searches).toEqual([]);
  },
);
