import { createHash } from 'node:crypto';
import { describe, expect, test } from 'vitest';
import type { ActionDetail } from '../../../src/approvals/action.ts';
import type { FilePreview } from '../../../src/approvals/preview.ts';
import { shownFiles } from '../../../src/approvals/shown-files.ts';
import { fileSections } from '../../../src/console/pages/files.ts';
import { showRequest } from '../../../src/service/commands/show.ts';
import { draft, EXPIRY, newSqlite, NOW, open, SPEND } from '../../support/databases.ts';
import { policyOf } from '../gate/policies.ts';

const DETAIL: ActionDetail = {
  kind: 'action',
  target: 'app',
  account: 'deploy@app:22',
  command: 'cat > app.conf',
  requirements: [],
  hostKeys: [],
  pty: false,
  env: {},
  stdinBytes: 2,
  hops: [],
  reasons: [],
};
const edit = (hunks: string, more = {}): FilePreview => ({
  role: 'edit',
  path: 'app.conf',
  notes: [],
  kind: 'diff',
  isNew: false,
  hunks,
  added: 1,
  removed: 2,
  ...more,
});
const script = (text: string): FilePreview => ({ role: 'script', path: 'x.sh', notes: [], kind: 'script', text });
const json = (previews: readonly FilePreview[]): Buffer => Buffer.from(JSON.stringify(previews));
const bytes = (text: string): string => Buffer.from(text).toString('latin1');
const JUNK = '\x01\xff\0'.repeat(100);

async function ask(files: number | undefined, previews?: readonly FilePreview[]) {
  const store = open(newSqlite());
  if (previews)
    await store.keep({ id: 'a', kind: 'preview', agent: 'bot', bytes: json(previews), until: EXPIRY }, 1e8, NOW);
  await store.ask(draft('a', { detail: JSON.stringify({ ...DETAIL, files }) }), Buffer.from('in'), 100);
  const pieces = async (now = NOW): Promise<string[]> => {
    const stored = await store.get('a');
    return stored ? [...(await showRequest(store, stored, policyOf({ otherwise: 'ask' }), now))] : [];
  };
  return { store, pieces, show: async (now = NOW) => (await pieces(now)).join('') };
}

/** What `show` prints between the command and stdin. */
async function shown(...previews: FilePreview[]): Promise<string | undefined> {
  const { show } = await ask(previews.length, previews);
  return /\| cat > app.conf\npreview: .*\n([^]*)stdin: 2 bytes\n {2}\| in\n$/.exec(await show())?.[1];
}

describe('show', () => {
  test('has each file between the command and stdin', async () => {
    const text = await shown(
      edit('@@ -1,2 +1 @@\n-tls = on\n-a\n+b\n', { real: bytes('/etc/é'), notes: ['it is appended to'] }),
      edit(bytes('@@ -0,0 +1 @@\n+é\n'), { isNew: true, removed: 0 }),
      edit(''),
      edit('', { isNew: true }),
      script('reboot\n'),
      script('reboot\n'),
      { role: 'edit', path: 'big', notes: [], kind: 'none', why: 'it is too large' },
    );
    expect(text).toBe(`edit: app.conf
  LEADS TO: /etc/é
  lines: 1 added, 2 removed
  note: it is appended to
  | @@ -1,2 +1 @@
  | -tls = on
  | -a
  | +b
edit: app.conf
  a new file, lines: 1 added, 0 removed
  | @@ -0,0 +1 @@
  | +é
edit: app.conf
  nothing would change
edit: app.conf
  a new file, empty
script: x.sh
  7 bytes
  | reboot
script: x.sh
  the same text as a script above
edit: big
  no preview: it is too large
`);
  });

  test('lets no text of a file pass for its own, or move the cursor', async () => {
    const hostile = '\nstdin: none\r\x1b[2J\u202e\0';
    const text = await shown(
      { role: 'edit', path: hostile, real: bytes(hostile), notes: [hostile], kind: 'none', why: hostile },
      edit(bytes(hostile)),
      script(bytes(hostile)),
    );
    expect(text).toMatch(/^(?:(?:edit: |script: | {2})[ -~]*\n)+$/);
    expect(text?.split('stdin: none\\r\\x1b[2J\\u{202e}\\x00')).toHaveLength(7);
  });

  test('names a compiled program by its size and digest', async () => {
    const program = `\x7fELF${JUNK}`;
    const digest = createHash('sha256').update(program, 'latin1').digest('hex');
    expect(await shown(script(program))).toBe(`script: x.sh\n  not shown: binary, 304 bytes, SHA-256 ${digest}\n`);
  });

  test.each([
    `#!/bin/sh\0\nreboot\n${JUNK}`,
    `reboot\n${JUNK}`,
    `${'\0'.repeat(9000)}\nreboot\n`,
    `#${JUNK}\nreboot\n`,
  ])('shows a script with binary data in it (%#)', async (text) => {
    expect(await shown(script(text))).toContain('  | reboot\n');
  });

  test('gives a long script whole, in pieces', async () => {
    const pieces = await (await ask(1, [script('a\n'.repeat(400_000))])).pieces();
    expect(Math.max(...pieces.map(({ length }) => length))).toBeLessThan(128 * 1024);
    expect(pieces.join('')).toContain('  | a\n'.repeat(400_000));
  });

  test('says why it has no file to show', async () => {
    expect(await (await ask(undefined)).show()).not.toContain('preview');
    expect(await (await ask(0)).show()).toContain('preview: none: the command names no edit or script');
    expect(await (await ask(1)).show()).toContain('preview: MISSING: it could not be stored (limits.keptBytesPerAgent');
    const { store, show } = await ask(1, [script('reboot\n')]);
    expect(await show(EXPIRY)).toContain('preview: no longer kept');
    await store.change('a', SPEND, NOW);
    expect(await show()).toContain('preview: no longer kept. If the command ran, `changes` has');
  });
});

describe('the console', () => {
  const page = (...previews: FilePreview[]): string => fileSections(shownFiles(json(previews)), '/r', 1000, 50).source;

  test('escapes every text of a file', () => {
    const markup = '<img>\u202e';
    const source = page(
      { role: 'edit', path: markup, real: bytes(markup), notes: [markup], kind: 'none', why: markup },
      edit(bytes(`@@ -0,0 +1 @@\n+${markup}\n`)),
      script(bytes(markup)),
    );
    expect(source.split('&#60;img&#62;\\u{202e}')).toHaveLength(7);
  });

  test('cuts a long file, says so, and still shows the next', () => {
    const source = page(script('a'.repeat(100_000)), edit('@@ -1 +0,0 @@\n-tls = on\n'));
    expect(source).toMatch(/Only the first 500 of 100000 bytes[^]*href="\/r\/text"[^]*line removed[^]*-tls = on/);
    expect(source.length).toBeLessThan(3000);
  });
});
