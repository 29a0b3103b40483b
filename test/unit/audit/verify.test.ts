import { generateKeyPairSync } from 'node:crypto';
import { Readable } from 'node:stream';
import { describe, expect, test } from 'vitest';
import { fingerprintOf, ORIGIN, seal, sha256 } from '../../../src/audit/chain-record.ts';
import { verifyLines, type Expected, type PlacedLine, type Report } from '../../../src/audit/verify.ts';
import { linesIn, chainIn, publicKey, recordLine, signingKey } from './chain-fixture.ts';

// Records 4 and 8 are checkpoints.
const { chain, file } = chainIn();
for (const seq of [1, 2, 3, 4, 5, 6, 7, 8]) {
  if (seq % 4 === 0) chain.checkpoint();
  else chain.append(recordLine(`echo ${seq}`, seq === 7 ? { event: 'stop' } : {}));
}
const good = linesIn(file);
const keys = new Map([[fingerprintOf(signingKey.blob), publicKey]]);

const placed = (lines: readonly string[]): PlacedLine[] =>
  lines.map((line, at) => ({ bytes: Buffer.from(line), ended: true, where: `log:${at + 1}` }));

function check(lines: readonly string[], more: Partial<Expected> = {}): Promise<Report> {
  return verifyLines(Readable.from(placed(lines)), { keys, ...more });
}

/** As the command prints them. */
async function findings(...args: Parameters<typeof check>): Promise<string[]> {
  return (await check(...args)).findings.map(({ fault, message }) => `${fault}: ${message}`);
}

const at = (seq: number): string => good[seq - 1] ?? '';
const pick = (...lines: (number | string)[]): string[] =>
  lines.map((line) => (typeof line === 'number' ? at(line) : line));
const reseal = (line: string): string => seal(line.slice(0, line.lastIndexOf(',"hash":'))).line;
const altered = (seq: number, changes: object): string =>
  JSON.stringify({ ...(JSON.parse(at(seq)) as object), ...changes });
const edited = at(6).replace('echo 6', 'echo x');

/** What a forger without the key can do. */
function rechain(lines: readonly string[]): string[] {
  let prev = ORIGIN.hash;
  return lines.map((line, index) => {
    const sealed = reseal(JSON.stringify({ ...(JSON.parse(line) as object), seq: index + 1, prev }));
    prev = sealed.slice(-66, -2);
    return sealed;
  });
}

const owningUp = JSON.stringify({ torn: [sha256(edited)], ...(JSON.parse(at(7)) as object) });

test('an untouched log is whole, also when rebuilt as a forger would', async () => {
  expect(rechain(good)).toEqual(good);
  expect(await check(good)).toMatchObject({ findings: [], notes: [], first: 1, last: { seq: 8 }, signed: { seq: 8 } });
  expect(await check(good.slice(0, 6))).toMatchObject({ findings: [], last: { seq: 6 }, signed: { seq: 4 } });
});

const EXCUSED = 'is a torn write, as record 2 says';
const UNSIGNED = 'without the checkpoint that serve would have written';
const NO_NUMBER = 'and has no number: force --config writes such lines, so give it its own file';
const rewritten = (first: number, last: number): string =>
  `rewritten: records ${first} to ${last} are not what the checkpoint at log:${last} signed`;
const changed = (seq: number): string => `changed: record ${seq} at log:${seq} does not fit its hash`;

test.each([
  ['an edit', pick(1, 2, 3, 4, 5, edited, 7, 8), changed(6)],
  ['an edit of the first line', pick(at(1).replace('echo', 'ohce'), 2, 3, 4), changed(1)],
  ['an edit of the last line', pick(1, 2, 3, 4, 5, edited), changed(6)],
  ['an edit that drops the hash', pick(1, 2, 3, 4, altered(5, { hash: undefined })), changed(5)],
  ['an edit that drops the number', pick(1, 2, 3, 4, reseal(altered(5, { seq: undefined }))), changed(5)],
  ['a number that is not whole', pick(1, 2, 3, 4, reseal(altered(5, { seq: 5.5 }))), changed(5)],
  ['a record that follows nothing', pick(1, 2, 3, 4, reseal(altered(5, { prev: undefined }))), changed(5)],
  ['junk at the end', pick(1, 2, 3, 4, 'junk', 'more'), changed(5)],
  [
    'an edit with its own hash',
    pick(1, 2, 3, 4, 5, reseal(edited), 7, 8),
    'changed: record 6 is not the one that record 7 at log:7 follows',
  ],
  [
    'a first record that follows another',
    pick(reseal(altered(1, { prev: sha256('') })), 2),
    'changed: record 0 is not the one that record 1 at log:1 follows',
  ],
  ['a removal', pick(1, 2, 3, 4, 7, 'junk', 8), 'removed: records 5 to 6 are missing before log:5'],
  ['a removal of one', pick(1, 3, 4), 'removed: record 2 is missing before log:2'],
  ['a removal behind junk', pick(1, 'junk', 4), 'removed: records 2 to 3 are missing before log:3'],
  ['a swap', pick(1, 3, 2, 4), 'reordered: record 2 is at log:3, after record 3 at log:2'],
  ['a copy', pick(1, 2, 2, 3, 4), 'added: log:3 repeats the number of record 2'],
  ['a copy of the first', pick(1, 2, 1, 3, 4), 'added: log:3 repeats the number of record 1'],
  ['junk, once', pick(1, 'junk', 'more', 2, 3, 'again', 4), 'added: log:2 was added before record 2'],
  ['junk before the first', pick('junk', 1, 2, 3, 4), 'added: log:1 was added before record 1'],
  [
    'a record numbered 0',
    pick(reseal(altered(2, { seq: 0 })), 1, 2, 3, 4),
    'added: log:1 repeats the number of record 0',
  ],
  [
    'a record numbered below 0',
    pick(reseal(altered(2, { seq: -1 })), 1, 2, 3, 4),
    'added: log:1 repeats the number of record -1',
  ],
  ['a line from force', pick(1, recordLine('id'), 2, 3, 4), `unchained: log:2 was added before record 2 ${NO_NUMBER}`],
  ['a last one', pick(1, 2, 3, 4, recordLine('id')), `unchained: log:5 was added before record 5 ${NO_NUMBER}`],
  ['new hashes', rechain(pick(1, 2, 3, 4, 5, edited, 7, 8)), rewritten(5, 8)],
  ['new numbers', rechain(pick(2, 3, 4)), rewritten(1, 3)],
  [
    'a member after the signature',
    pick(1, 2, 3, reseal(at(4).replace(',"hash"', ',"time":"x","hash"'))),
    rewritten(1, 4),
  ],
  ['a checkpoint without a signature', pick(1, 2, 3, reseal(altered(4, { signature: undefined }))), rewritten(1, 4)],
  ['a signature that is no text', pick(1, 2, 3, reseal(altered(4, { signature: 1 }))), rewritten(1, 4)],
  ['no checkpoints', rechain(pick(1, 2, 3, 5, 6)), `unsigned: records 1 to 5 are ${UNSIGNED}`],
  ['no checkpoint after the stop', good.slice(0, 7), `unsigned: records 5 to 7 are ${UNSIGNED}`],
  ['an unsigned stop further up', rechain(pick(1, 2, 3, 4, 7, 5, 6)), `unsigned: records 5 to 7 are ${UNSIGNED}`],
  [
    'a cut start',
    good.slice(4),
    'start-missing: records 1 to 4 are not before log:1; if retired on purpose, add --from 5',
  ],
  ['nothing', [], 'unsigned: there is no chained record from number 1 on'],
  ['a record posing as torn', pick(1, 2, 3, 4, 5, `${edited}#torn`, 7, 8), changed(6)],
  [
    'that, owned up to',
    rechain(pick(1, 2, 3, 4, 5, owningUp, 8)).toSpliced(5, 0, `${edited}#torn`),
    'rewritten: records 5 to 7 are not what the checkpoint at log:8 signed',
  ],
  ['a torn line that no record lists', pick(1, 'x#torn', 2, 3, 4), 'added: log:2 was added before record 2'],
  [
    'a torn last line',
    pick(1, 2, 3, 4, 'x#torn'),
    'torn: log:5 is cut short, and no later record says that a write failed',
  ],
])('finds %s', async (_, lines, finding) => {
  expect(await findings(lines)).toEqual([finding]);
});

test('goes on after a fault that leaves the chain unbroken, and names each kind', async () => {
  expect(await check(pick(1, 'junk', 2, recordLine('id'), 3, 4, 6))).toMatchObject({
    findings: [{ fault: 'added' }, { fault: 'unchained' }, { fault: 'removed' }],
    signed: { seq: 4 },
  });
  expect((await findings(pick(3, 4, 5, 1))).at(-1)).toBe('reordered: record 1 is at log:4, after record 5');
});

test('a whole record that lacks its newline was never stored', async () => {
  const lines = placed(good).map((line, index) => ({ ...line, ended: index < 7 }));
  const report = await verifyLines(Readable.from(lines), { keys });
  expect(report).toMatchObject({ findings: [{ fault: 'torn' }], last: { seq: 7 } });
});

describe('an unsigned tail', () => {
  const after = (ms: number, event = 'decision'): string => altered(5, { time: new Date(ms).toISOString(), event });
  const tail = (...lines: string[]): string[] => rechain(pick(1, 2, 3, 4, ...lines));

  test('may last a minute from its first record', async () => {
    expect(await findings(tail(after(0), after(30_000), after(60_000)))).toEqual([]);
    expect(await findings(tail(after(0), after(30_000), after(60_001)))).toEqual([
      `unsigned: records 5 to 7 are ${UNSIGNED}`,
    ]);
  });

  test('may be twice as long as what a checkpoint covers', async () => {
    const brief = JSON.stringify({ time: '2026-01-31', event: 'query', seq: 0, prev: '', hash: '' });
    const lines = tail(...Array<string>(2001).fill(brief));
    expect(await findings(lines.slice(0, -1))).toEqual([]);
    expect(await findings(lines)).toEqual([`unsigned: records 5 to 2005 are ${UNSIGNED}`]);
  });

  test.each(['start', 'reload'])('may end in a %s, whose checkpoint is on its way, and not go on', async (event) => {
    expect(await check(tail(after(0, event)))).toMatchObject({ findings: [], notes: [] });
    expect(await findings(tail(after(0, event), after(0)))).toEqual([`unsigned: records 5 to 6 are ${UNSIGNED}`]);
  });

  test('of a run that was killed is noted, and a first start is not', async () => {
    expect(await check(tail(after(0), after(0), after(0, 'start')))).toMatchObject({
      findings: [],
      notes: ['records 5 to 6 are from a run that ended without signing them'],
    });
    expect((await check(rechain([after(0, 'start')]))).notes).toEqual([]);
  });
});

describe('torn lines', () => {
  /** A signed log, whose second record lists `torn` and comes after a torn line for each of `texts`. */
  function logWith(texts: readonly string[], torn: unknown = texts.map(sha256)): string[] {
    const { chain, file } = chainIn();
    chain.append(recordLine('a'));
    chain.append(recordLine('b', { torn }));
    chain.checkpoint();
    return linesIn(file).toSpliced(1, 0, ...texts.map((text) => `${text}#torn`));
  }
  const many = (count: number): string[] => Array.from({ length: count }, (_, index) => String(index));

  test('that the next record lists are only noted', async () => {
    expect(await check(logWith(['', '{"ti']))).toMatchObject({
      findings: [],
      notes: [`log:2 ${EXCUSED}`, `log:3 ${EXCUSED}`],
    });
  });

  test.each([[[sha256('other')]], [sha256('x')]])('are not excused by the list %j', async (torn) => {
    expect(await findings(logWith(['x'], torn))).toEqual(['added: log:2 was added before record 2']);
  });

  test('are noted up to a hundred, and excused up to a thousand', async () => {
    const { findings: none, notes } = await check(logWith(many(1000)));
    expect([none, notes.slice(99)]).toEqual([[], [`log:101 ${EXCUSED}`, 'further notes are left out']]);
    expect(await findings(logWith(many(1001)))).toEqual(['added: log:1002 was added before record 2']);
  });
});

test('finds a change of any one character', async () => {
  for (const seq of [3, 4]) {
    for (let index = 0; index < at(seq).length; index++) {
      const bytes = Buffer.from(at(seq));
      bytes.writeUInt8(bytes.readUInt8(index) ^ 1, index);
      expect((await check(good.with(seq - 1, String(bytes)))).findings).toMatchObject([{ fault: 'changed' }]);
    }
  }
});

test('takes a retired start only from the number given, and looks at nothing before it', async () => {
  expect(await findings(good.slice(4), { from: 5 })).toEqual([]);
  expect(await check(pick('junk', 2, 5, 6, 7, 8), { from: 5 })).toMatchObject({ findings: [], first: 5 });
  expect(await findings(good.slice(5), { from: 5 })).toEqual([expect.stringMatching(/^start-missing: record 5 is /)]);
  expect(await findings(pick(5, 6, 7, 8, 2), { from: 5 })).toEqual(['reordered: record 2 is at log:5, after record 8']);
  expect(await findings(pick('junk', 1, 2, 3, 4), { from: 1 })).toEqual(['added: log:1 was added before record 1']);
});

test('holds the log to the head', async () => {
  const head = { seq: 6, hash: at(6).slice(-66, -2) };
  expect(await findings(good, { head })).toEqual([]);
  expect(await findings(good.slice(0, 6), { head })).toEqual([]);
  expect(await findings(good.slice(0, 4), { head })).toEqual(['end-missing: records 5 to 6 are missing from the end']);
  expect(await findings(pick(1, 2, 3, 4, 5, reseal(edited)), { head })).toEqual([
    'rewritten: records 5 to 6 are not all as serve wrote them, by its head file',
  ]);
});

test('holds the log to the key', async () => {
  const name = fingerprintOf(signingKey.blob);
  expect(await findings(good, { keys: new Map() })).toEqual([
    `unknown-key: the checkpoint at log:4 names another key, ${name}`,
  ]);
  const other = new Map([[name, generateKeyPairSync('ed25519').publicKey]]);
  expect(await findings(good, { keys: other })).toEqual([rewritten(1, 4)]);
});
