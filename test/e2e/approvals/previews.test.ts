/* What an approver sees of an edit or a script, and that the approval is for that version alone. */
import {
  chmodSync,
  existsSync,
  linkSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
} from 'node:fs';
import { appendFileSync, symlinkSync, truncateSync, writeFileSync } from 'node:fs';
import { basename, delimiter, join, relative } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { AS_OWNER } from '../../support/account.ts';
import { tempFolder } from '../../support/paths.ts';
import { pathWithTools } from '../../support/tools.ts';
import { receiver } from '../../unit/approvals/webhook-receiver.ts';
import { startDoor, type Door } from '../secrets/every-door.ts';
import { approverOf, containing, idOf, STARTER } from './fixture.ts';

const CONF = 'port = 80\ntls = on\nworkers = 4\n';
const WITHOUT_TLS = 'port = 80\nworkers = 4\n';
const TOKEN = 'ghp_' + 'a1'.repeat(18);

/** A stand-in for sudo, which notes that it was called. */
const bin = tempFolder();
const sudoCalls = join(bin, 'calls');
writeFileSync(join(bin, 'sudo'), `#!/bin/sh\necho "$*" >>${sudoCalls}\n[ "$1" = -n ] && shift\nexec "$@"\n`, {
  mode: 0o755,
});
const PATH = [bin, pathWithTools()].join(delimiter);

const start = (name: Parameters<typeof startDoor>[0], more: object = {}) =>
  startDoor(
    name,
    [STARTER],
    { limits: { pendingPerAgent: 100 }, local: { path: PATH }, ...more },
    { prefix: AS_OWNER, env: { PATH } },
  );

function fileWith(text: string, name = 'app.conf', mode = 0o644): string {
  const file = join(tempFolder(), name);
  writeFileSync(file, text, { mode });
  return file;
}

const read = (file: string) => readFileSync(file, 'utf8');

function helpersOf(door: () => Door) {
  const approver = () => approverOf(door().approver as NonNullable<Door['approver']>);
  const show = async (id: string) => (await approver().ssh(`show ${id}`)).stdout;
  const ask = async (command: string, input = '') => {
    const asked = await door().ssh(command, { input });
    expect(asked, asked.stderr).toMatchObject({ status: 75, stdout: '' });
    const id = idOf(asked);
    return { id, stderr: asked.stderr, shown: await show(id) };
  };
  const approved = async (command: string, input = '') => {
    const asked = await ask(command, input);
    await approver().approve(asked.id);
    return asked;
  };
  /** The retry must run nothing, and make a new request. */
  const outdated = async (id: string, command: string, input = '') => {
    const again = await ask(command, input);
    expect(again.id).not.toBe(id);
    expect(again.stderr).toContain(`request ${id} has lapsed: a file has changed since it was shown`);
    expect(door().lastDecision()).toMatchObject({
      decision: 'ask',
      reasons: expect.arrayContaining([expect.objectContaining({ code: 'approval-outdated' })]) as unknown,
    });
    expect(await show(id)).toMatch(/state: +void/);
    return again;
  };
  const runs = async (command: string, input = '') => {
    const result = await door().ssh(command, { input });
    expect(result, result.stderr).toMatchObject({ status: 0 });
    return result;
  };
  const edits = (file: string) =>
    door()
      .records()
      .filter(({ event, path }) => event === 'edit' && path === file);
  return { approver, show, ask, approved, outdated, runs, edits };
}

describe.each(['the proxy', 'force --socket', 'a bastion with a socket'] as const)('behind %s', (name) => {
  let door: Door;
  beforeAll(async () => {
    door = await start(name);
  });
  const { approver, ask, approved, outdated, runs, edits } = helpersOf(() => door);

  test('an overwrite is a diff, which only the approver sees; it is bound to the version shown, and then recorded', async () => {
    const file = fileWith(CONF);
    const before = statSync(file);
    const command = `cat > ${file}`;
    const first = await approved(command, WITHOUT_TLS);
    expect(first.shown).toContain('\n  |  port = 80\n  | -tls = on\n  |  workers = 4\n');
    expect(first.stderr).not.toContain('tls');
    expect(statSync(file)).toMatchObject({ mtimeMs: before.mtimeMs, ctimeMs: before.ctimeMs });
    expect(door.records().filter(({ requestId }) => requestId === first.id)).toMatchObject([
      { event: 'preview', agent: 'bot', purpose: 'read', paths: [file] },
      { event: 'decision', decision: 'ask' },
    ]);

    appendFileSync(file, 'audit = on\n');
    const second = await outdated(first.id, command, WITHOUT_TLS);
    expect(read(file)).toBe(`${CONF}audit = on\n`);
    expect(second.shown).toContain('| -audit = on\n');
    expect(second.stderr).not.toContain('audit = on');

    await approver().approve(second.id);
    await runs(command, WITHOUT_TLS);
    expect(read(file)).toBe(WITHOUT_TLS);
    expect(edits(file)).toMatchObject([
      { result: 'modified', added: 0, removed: 2, diff: containing('-tls = on\n'), undoUntil: containing('T') },
    ]);
    expect(door.records().at(-1)).toMatchObject({ event: 'end', exitCode: 0 });
  });

  test('sed -i under sudo is previewed without sudo, and leaves the folder as it was', async () => {
    const file = fileWith(CONF);
    rmSync(sudoCalls, { force: true });
    const command = `cd ${join(file, '..')} && sudo sed -i 's/tls = on/tls = off/' app.conf`;
    const startedAt = Date.now();
    const { id, shown } = await approved(command);
    // The agent must learn nothing from how long its script took.
    const asked = door.records().find(({ event, requestId }) => event === 'decision' && requestId === id);
    expect(Date.parse(String(asked?.time)) - startedAt).toBeGreaterThanOrEqual(4000);
    expect(shown).toContain('| -tls = on\n  | +tls = off\n');
    expect([read(file), readdirSync(join(file, '..')), existsSync(sudoCalls)]).toEqual([CONF, ['app.conf'], false]);
    await runs(command);
    expect(read(file)).toBe(CONF.replace('= on', '= off'));
  });

  test('a script is shown, and one that has changed does not run', async () => {
    const script = fileWith('#!/bin/sh\necho first\n', 'deploy.sh', 0o755);
    const { id, shown } = await approved(script);
    expect(shown).toContain('| #!/bin/sh\n  | echo first\n');
    writeFileSync(script, '#!/bin/sh\necho other\n');
    const again = await outdated(id, script);
    expect(again.shown).toContain('| echo other\n');
    await approver().approve(again.id);
    expect((await runs(script)).stdout).toBe('other\n');
  });

  test('a link that is swapped in, to a file with the same content, is caught and shown', async () => {
    const [file, other] = [fileWith(CONF), fileWith(CONF, 'other.conf')];
    const command = `tee ${file}`;
    const { id } = await approved(command, WITHOUT_TLS);
    rmSync(file);
    symlinkSync(other, file);
    expect((await outdated(id, command, WITHOUT_TLS)).shown).toContain(other);
    expect(read(other)).toBe(CONF);
  });

  test('a file that the account cannot read has no preview, and says why', async () => {
    const file = fileWith(CONF, 'app.conf', 0o200);
    const { shown } = await ask(`sudo tee ${file}`, WITHOUT_TLS);
    expect(shown).toContain('no preview: the account cannot read it');
    expect(shown).not.toContain('tls');
  });
});

describe('at the proxy', () => {
  let door: Door;
  beforeAll(async () => {
    door = await start('the proxy');
  });
  const { approver, show, ask, approved, outdated, runs, edits } = helpersOf(() => door);

  test.each([
    ["echo 'debug = on' >> FILE", '', '|  workers = 4\n  | +debug = on\n'],
    ['sudo tee -a FILE >/dev/null', 'debug = on\n', '|  workers = 4\n  | +debug = on\n'],
    ["cat > FILE <<'EOF'\nport = 80\nworkers = 4\nEOF", '', '| -tls = on\n'],
    ['bash -s', "printf 'x = 1\\n' >> FILE\n", '| +x = 1\n'],
    ["echo 'x = 1' >> FILE && sed -i -e /tls/d -e s/1/2/ FILE", '', '| -tls = on\n  |  workers = 4\n  | +x = 2\n'],
    ['cat > FILE.new', 'a\n', 'a new file, lines: 1 added'],
    ["echo 'echo new' > FILE && sh FILE", '', /the edited file is what runs.\n +\| echo new\n/],
    ['uname -a > FILE', '', /no preview: .*; it has 31 bytes/],
    ["sed -i 's/a/b/w FILE.out' FILE", '', 'no preview: '],
    ['sed -i s/a/b/ FILE.missing', '', 'no preview: it does not exist'],
    ['cat > "FILE.$(uname)"', 'a\n', 'no preview: '],
    ['touch FILE', '', 'names no edit or script'],
    ['echo a > FILE; cp /dev/null FILE', '', 'Other steps, such as cp or mv, may change these files too'],
  ])('%j', async (command, input, expected) => {
    const file = fileWith(CONF);
    const { shown } = await ask(command.replaceAll('FILE', file), input.replaceAll('FILE', file));
    expect(shown).toMatch(expected);
    expect([read(file), readdirSync(join(file, '..'))]).toEqual([CONF, ['app.conf']]);
  });

  test('a relative name is shown with its whole path, and LEADS TO only where it passes a link', async () => {
    const folder = join(fileWith(CONF), '..');
    const home = (await runs('pwd')).stdout.trim();
    const [direct, other] = [relative(home, folder), join(fileWith(CONF), '..')];
    symlinkSync(other, join(folder, basename(other)));
    const { shown } = await ask(`echo a >> ${direct}/app.conf; echo a >> ~/new; cd ${folder}/ && echo a >> ./new`);
    expect(shown).toContain(`edit: ${direct}/app.conf (${folder}/app.conf)\n`);
    expect(shown).not.toContain('LEADS TO');
    const linked = await ask(`echo a >> ${direct}/${basename(other)}/app.conf`);
    expect(linked.shown).toContain(`LEADS TO: ${other}/app.conf\n`);
  });

  test.each([
    ['echo bad > FILE; false && echo good > LINK', 'no preview: the command edits it by several names'],
    [
      'echo bad > FILE; false && echo good > LINK; sh FILE',
      /script: .*\n +no preview: the command edits it by several/,
    ],
    ['sed -i s/tls/good/ LINK; sh FILE', /script: .*\n +no preview: sed -i may part it/],
    ['sed -i --follow-symlinks s/tls/x/ LINK', 'Without --follow-symlinks, sed -i puts a file in place of the link'],
    ['echo new > LINK; sh FILE', /the edited file is what runs.\n +\| new\n/],
    ['echo a > HARD', 'The file has 2 names (hard links)'],
  ])('a second name for a file does not mislead: %s', async (command, expected) => {
    const file = fileWith(CONF);
    symlinkSync(file, `${file}.link`);
    linkSync(file, `${file}.hard`);
    const named = command.replaceAll('FILE', file).replace('LINK', `${file}.link`).replace('HARD', `${file}.hard`);
    expect((await ask(named)).shown).toMatch(expected);
  });

  test('a session that leaves early makes no request, which would tell it that its sed script had ended', async () => {
    const file = fileWith(CONF);
    const session = door.start(`sed -i s/tls/x/ ${file}`, { input: '' });
    const own = () => {
      const first = door.records().find(({ paths }) => String(paths) === file);
      return door.records().filter(({ requestId }) => first && requestId === first.requestId);
    };
    await expect.poll(() => own().length).toBe(2);
    // Another request's read takes as long as this one's sed.
    await ask(`echo a > ${fileWith('')}`);
    session.child.kill();
    await expect.poll(() => own().length).toBeGreaterThan(2);
    expect(own()[2]).toMatchObject({ decision: 'deny', reasons: [{ code: 'session-ended' }] });
    expect((await approver().pending()).filter(({ command }) => command.includes(file))).toEqual([]);
  });

  test('after a sed script that never ends, nothing more is tried or compared', async () => {
    const [first, second, third] = [fileWith(CONF), fileWith(CONF), fileWith(CONF)];
    const { id, shown } = await ask(`sed -i ':a;ba' ${first}; sed -i s/a/b/ ${second}; echo a > ${third}`);
    expect(shown.match(/no preview: .*limits.previewSeconds/g)).toHaveLength(3);
    expect(door.records().filter(({ requestId, purpose }) => requestId === id && purpose === 'sed')).toHaveLength(1);
  });

  test('a file in a folder that the command makes can be approved and written', async () => {
    const folder = join(tempFolder(), 'new');
    const command = `mkdir -p ${folder} && cd ${folder} && cat > f`;
    expect((await approved(command, CONF)).shown).toContain('does not exist yet');
    await runs(command, CONF);
    expect(read(join(folder, 'f'))).toBe(CONF);
  });

  test('more sessions than may read at once are all shown, run and recorded', async () => {
    const files = Array.from({ length: 10 }, () => fileWith(CONF));
    await Promise.all(files.map((file) => approved(`echo a >> ${file}`)));
    await Promise.all(files.map((file) => runs(`echo a >> ${file}`)));
    for (const file of files) expect(edits(file)).toMatchObject([{ result: 'modified', added: 1 }]);
  });

  test('a reversed denial is for the version that was shown', async () => {
    const file = fileWith(CONF);
    const { id } = await ask(`cat > ${file}`, 'a\n');
    await approver().ssh(`deny ${id}`);
    appendFileSync(file, 'more\n');
    expect(await approver().ssh(`approve ${id}`)).toMatchObject({ status: 0 });
    expect((await outdated(id, `cat > ${file}`, 'a\n')).shown).toContain('| -more');
  });

  test('a name that leads to another file after the command has no diff and no undo', async () => {
    const [file, other] = [fileWith(CONF), fileWith('other\n')];
    const command = `uname >> ${file}; ln -sf ${other} ${file}`;
    await approved(command);
    await runs(command);
    expect(edits(file)).toMatchObject([{ result: 'unknown', detail: containing('leads to another file') }]);
    expect(edits(file)[0]).not.toHaveProperty('undoUntil');
  });

  test('a file that the command has changed and then lost sight of, or removed, is recorded as such', async () => {
    const [closed, removed] = [fileWith(CONF), fileWith(CONF)];
    const command = `echo a > ${closed}; chmod 200 ${closed}; echo a > ${removed}; unlink ${removed}`;
    await approved(command);
    await runs(command);
    expect([...edits(closed), ...edits(removed)]).toMatchObject([
      { result: 'modified', detail: containing('after the command, the account cannot read it') },
      { result: 'removed', removed: 3 },
    ]);
  });

  test("a secret in a file's name stays out of its edit record", async () => {
    const command = `echo a > ${fileWith(CONF, TOKEN)}`;
    await approved(command);
    await runs(command);
    expect(door.records().at(-2)).toMatchObject({ event: 'edit', path: containing('/ghp_%MASKED%') });
  });

  test('the new contents of one request share a limit', async () => {
    const files = [fileWith(''), fileWith(''), fileWith('')];
    const { shown } = await ask(`tee ${files.join(' ')}`, `${'a'.repeat(700_000)}\n`);
    expect(shown.match(/lines: 1 added|new content is too large/g)).toEqual([
      'lines: 1 added',
      'lines: 1 added',
      'new content is too large',
    ]);
  });

  test('an identical retry finds its request, until a file changes; only the new one then waits', async () => {
    const file = fileWith(CONF);
    const command = `echo a >> ${file}`;
    const { id } = await ask(command);
    writeFileSync(file, CONF);
    expect((await ask(command)).id).toBe(id);
    writeFileSync(file, WITHOUT_TLS);
    const again = await outdated(id, command);
    expect((await approver().pending()).filter((each) => each.command === command)).toMatchObject([{ id: again.id }]);
  });

  test('a denial holds though the edited file changes, but a mended script is a new question', async () => {
    const [file, script] = [fileWith(CONF), fileWith('true\n', 'x.sh')];
    const command = `sh ${script} && echo a >> ${file}`;
    const { id } = await ask(command);
    await approver().ssh(`deny ${id}`);
    writeFileSync(file, WITHOUT_TLS);
    expect(await door.ssh(command)).toMatchObject({ status: 77, stderr: containing('approval-denied') });
    writeFileSync(script, 'echo mended\n');
    expect((await ask(command)).shown).toContain('| echo mended');
  });

  test.each<[string, (file: string) => void]>([
    [
      'it is removed',
      (file) => {
        rmSync(file);
      },
    ],
    [
      'it becomes another name of an equal file',
      (file) => {
        rmSync(file);
        linkSync(fileWith(CONF), file);
      },
    ],
    [
      'its folder becomes a link',
      (file) => {
        const folder = join(file, '..');
        const moved = join(tempFolder(), 'moved');
        renameSync(folder, moved);
        symlinkSync(moved, folder);
      },
    ],
    [
      'it becomes a folder',
      (file) => {
        rmSync(file);
        mkdirSync(file);
      },
    ],
    [
      'it becomes unreadable',
      (file) => {
        chmodSync(file, 0o200);
      },
    ],
  ])('an approval lapses if %s', async (_, change) => {
    const file = fileWith(CONF);
    const { id } = await approved(`cat > ${file}`, 'a\n');
    change(file);
    await outdated(id, `cat > ${file}`, 'a\n');
  });

  test('an approval for a new file lapses if one has appeared', async () => {
    const file = join(tempFolder(), 'new');
    const { id } = await approved(`cat > ${file}`, 'a\n');
    writeFileSync(file, CONF);
    expect((await outdated(id, `cat > ${file}`, 'a\n')).shown).toContain('-tls = on');
  });

  test('a file of 1 GB is not read; replacing it is bound to its stamp, while it can be emptied as it grows', async () => {
    const file = fileWith('');
    truncateSync(file, 2 ** 30);
    const { id, shown } = await approved(`cat > ${file}`, 'a\n');
    expect(shown).toContain(
      `no preview: it is too large: it has ${2 ** 30} bytes, and the limit is 1048576 bytes (limits.previewBytes)`,
    );
    appendFileSync(file, 'more');
    await outdated(id, `cat > ${file}`, 'a\n');

    await approved(`: > ${file}`);
    appendFileSync(file, 'more');
    await runs(`: > ${file}`);
    expect(edits(file)).toMatchObject([{ result: 'modified', detail: containing('too large') }]);
    expect(edits(file)[0]).not.toHaveProperty('undoUntil');
  });

  test('new content beyond the limit has no preview', async () => {
    const { shown } = await ask(`cat > ${fileWith(CONF)}`, 'a'.repeat(2 ** 20 + 1));
    expect(shown).toContain('no preview: its new content is too large');
  });

  test("a busy log can take a program's output, which stays out of the record", async () => {
    const log = fileWith('a\n', 'app.log');
    const command = `uname >> ${log}`;
    await approved(command);
    appendFileSync(log, 'b\n');
    await runs(command);
    expect(edits(log)).toMatchObject([{ result: 'modified', added: 1, detail: containing('only counts') }]);
    expect(edits(log)[0]).not.toHaveProperty('diff');
  });

  test('the record has what happened, and no undo is offered for a file that is not as it was shown', async () => {
    const file = fileWith(CONF);
    await approved(`false && echo a >> ${file}`);
    await door.ssh(`false && echo a >> ${file}`);
    const command = `echo a >> ${file}; cp ${fileWith('by another\n')} ${file}`;
    const { id } = await approved(command);
    await runs(command);
    expect(edits(file)).toMatchObject([
      { result: 'unchanged' },
      { result: 'modified', diff: containing('+by another'), detail: containing('not as the preview showed') },
    ]);
    expect(await approver().ssh(`undo ${id}`)).toMatchObject({ status: 1 });
    expect(read(file)).toBe('by another\n');
  });

  test('an edit under a grant is recorded too', async () => {
    const file = fileWith(CONF);
    const granting = await door.gateway?.ssh(`request --targets app --allow 'tee ${file}' --for 5m`);
    await approver().approve(idOf(granting ?? { stderr: '' }));
    await runs(`tee ${file}`, WITHOUT_TLS);
    expect(edits(file)).toMatchObject([{ diff: containing('-tls = on'), undoUntil: containing('T') }]);
  });

  test('a destructive script marks its request, which then cannot be granted repeats', async () => {
    const { id, shown } = await ask(`sh ${fileWith('cd /srv\nrm -rf releases\n', 'x.sh')}`);
    expect(shown).toContain('DESTRUCTIVE');
    expect(await approver().ssh(`approve ${id} --for 10m`)).toMatchObject({
      status: 1,
      stderr: containing('it is marked DESTRUCTIVE'),
    });
  });

  test('repeats may append again, but not through a new link, nor run a changed script', async () => {
    const [file, script] = [fileWith(''), fileWith('true\n', 'x.sh')];
    const command = `sh ${script}; echo a >> ${file}`;
    const { id } = await ask(command);
    expect(await approver().ssh(`approve ${id} --for 10m`)).toMatchObject({ status: 0 });
    for (let run = 0; run < 3; run++) await runs(command);
    const other = fileWith('');
    renameSync(file, `${file}.kept`);
    symlinkSync(other, file);
    expect((await ask(command)).shown).toContain(`LEADS TO: ${other}`);
    renameSync(`${file}.kept`, file);
    writeFileSync(script, 'echo other\n');
    expect(await show((await ask(command)).id)).toContain('| echo other');
    expect([read(file), edits(file).length]).toEqual(['a\na\na\n', 3]);
  });
});

test('a session that waits is checked when its approval comes, and goes on to wait for the new request', async () => {
  const door = await start('the proxy', { approvals: { waitSeconds: 60 } });
  const { approver, show } = helpersOf(() => door);
  const file = fileWith(CONF);
  const session = door.ssh(`cat > ${file}`, { input: WITHOUT_TLS });
  const id = await approver().find(file);
  appendFileSync(file, 'audit = on\n');
  await approver().approve(id);
  const next = await approver().find(file);
  expect([next === id, read(file)]).toEqual([false, `${CONF}audit = on\n`]);
  expect(await show(next)).toContain('-audit = on');
  await approver().approve(next);
  expect(await session).toMatchObject({ status: 0, stderr: containing('(approval-outdated)') });
  expect(read(file)).toBe(WITHOUT_TLS);
});

test('an approval is kept, and nothing runs, while its files cannot be read again', async () => {
  const broken = join(tempFolder(), 'broken');
  const shell = fileWith(
    `#!/bin/sh\ncase $2 in tee*) ;; *) [ -e ${broken} ] && exit 1;; esac\nexec /bin/sh "$@"\n`,
    'shell',
    0o755,
  );
  const door = await startDoor('the proxy', [STARTER], {}, { shell });
  const { approver, ask, approved, runs } = helpersOf(() => door);
  const [file, waits, reversed] = [fileWith(CONF), fileWith(CONF), fileWith(CONF)];
  await approved(`tee ${file}`, 'a\n');
  const [waiting, denied] = [await ask(`tee ${waits}`, 'a\n'), await ask(`tee ${reversed}`, 'a\n')];
  await approver().ssh(`deny ${denied.id}`);
  await approver().ssh(`approve ${denied.id}`);
  writeFileSync(broken, '');
  expect((await ask(`tee ${waits}`, 'a\n')).id).toBe(waiting.id);
  expect(await door.ssh(`tee ${reversed}`, { input: 'a\n' })).toMatchObject({ status: 69 });
  expect(await door.ssh(`tee ${file}`, { input: 'a\n' })).toMatchObject({
    status: 69,
    stderr: containing('target-unreachable'),
  });
  expect(read(file)).toBe(CONF);
  rmSync(broken);
  await runs(`tee ${file}`, 'a\n');
  await runs(`tee ${reversed}`, 'a\n');
});

test('an answer or a reload that comes while the files are read lets nothing run that should not', async () => {
  const folder = tempFolder();
  const [paused, reading] = [join(folder, 'paused'), join(folder, 'reading')];
  const pause = `while [ -e ${paused} ]; do touch ${reading}; sleep 0.1; done`;
  const shell = fileWith(`#!/bin/sh\ncase $2 in tee*) ;; *) ${pause};; esac\nexec /bin/sh "$@"\n`, 'shell', 0o755);
  const door = await startDoor('the proxy', [STARTER], {}, { shell });
  const { approver, show, ask, approved } = helpersOf(() => door);
  const during = async (act: (id: string) => unknown, prepare = approved, content = CONF) => {
    const file = fileWith(CONF);
    const { id } = await prepare(`tee ${file}`, 'a\n');
    writeFileSync(file, content);
    rmSync(reading, { force: true });
    writeFileSync(paused, '');
    const session = door.ssh(`tee ${file}`, { input: 'a\n' });
    await expect.poll(() => existsSync(reading)).toBe(true);
    await act(id);
    rmSync(paused);
    const { stderr } = await session;
    expect(read(file)).toBe(content);
    expect(await show(id)).not.toMatch(/state: +spent/);
    return stderr;
  };
  expect(await during((id) => approver().ssh(`deny ${id}`))).toContain('approval-denied');
  expect(await during((id) => approver().ssh(`withdraw ${id}`))).toContain('approval-pending');
  // The first run under a grant for repeats is on the version shown.
  expect(await during((id) => approver().ssh(`approve ${id} --for 10m`), ask, WITHOUT_TLS)).toContain(
    'approval-outdated',
  );
  expect(await during(() => door.reload([{ ...STARTER, deny: ['tee **'] }]))).toContain('deny');
});

test('a command whose client leaves as the gateway stops has its edit and its end on record, though its target is slow', async () => {
  const file = fileWith('');
  const shell = fileWith(`#!/bin/sh\n[ -s ${file} ] && sleep 5\nexec /bin/sh "$@"\n`, 'shell', 0o755);
  const door = await startDoor('the proxy', [STARTER], { limits: { drainSeconds: 8 } }, { shell });
  const { approved, edits } = helpersOf(() => door);
  const command = `echo a > ${file}; sleep 20`;
  await approved(command);
  const session = door.start(command, { input: '' });
  await expect.poll(() => read(file)).toBe('a\n');
  session.child.kill();
  await door.service?.stop('SIGTERM');
  expect([edits(file), door.lastEnd()]).toMatchObject([[{ result: 'modified' }], { event: 'end' }]);
});

test('the secrets of a diff reach the approver, and neither the agent, the record nor the webhook', async () => {
  const { calls, webhook } = await receiver((response) => response.end());
  const door = await start('the proxy', {
    approvals: { waitSeconds: 0, webhook: { url: webhook.url, secretFile: fileWith('secret\n') } },
  });
  const { approver, show, approved, runs, edits } = helpersOf(() => door);
  const secrets = ['Old-pa55w0rd-x9', 'New-pa55w0rd-y7', TOKEN, 'unchanged-and-in-no-known-form'];
  const conf = (password: string, rest: string) => `${secrets[3]}\ndb_password = ${password}\n${rest}`;
  const file = fileWith(conf(secrets[0] ?? '', `# was ${TOKEN}\ntls = on\n`));
  const input = conf(secrets[1] ?? '', '');
  const { id, shown, stderr } = await approved(`cat > ${file}`, input);
  for (const secret of secrets) expect(shown).toContain(secret);
  const ran = await runs(`cat > ${file}`, input);
  await expect.poll(() => calls.length).toBe(1);
  expect(edits(file)).toMatchObject([{ added: 1, removed: 3, diff: containing('-tls = on') }]);
  const changes = (await approver().ssh('changes')).stdout;
  const outside = [stderr, ran.stderr, read(door.logFile), calls[0]?.body, await show(id), changes].join('\n');
  expect(secrets.filter((secret) => outside.includes(secret))).toEqual([]);
  expect(changes).toContain('-tls = on');
});

test('a password that only the edited file names is masked too, and the agent cannot tell', async () => {
  const { calls, webhook } = await receiver((response) => response.end());
  const door = await start('the proxy', {
    approvals: { waitSeconds: 0, webhook: { url: webhook.url, secretFile: fileWith('secret\n') } },
    limits: { previewSeconds: 1 },
  });
  const { approver, show, ask, runs } = helpersOf(() => door);
  const secrets = ['hunter2old', 'tr0ub4dor', 'c0rrecthorse'] as const;
  const file = fileWith(`db_password = ${secrets[0]}\nport = 8080\n`);
  const edit = `sed -i -e s/${secrets[0]}/${secrets[1]}/ -e s/8080/9090/ ${file}`;
  const command = `HOPGATE_REASON='${secrets[0]} has leaked' ${edit}`;
  const { id, shown } = await ask(command);
  expect(shown).toContain(edit);
  expect((await door.gateway?.ssh('why'))?.stdout).toContain(`s/${secrets[0]}/${secrets[1]}/`);
  await expect.poll(() => calls.length).toBe(1);
  expect(await approver().ssh(`approve ${id} --for 10m ${secrets[1]} is fine`)).toMatchObject({ status: 0 });
  await runs(command);
  // The file no longer has the old password.
  await runs(command);
  expect(door.lastDecision()).toMatchObject({ command: `sed -i -e s/%MASKED%/%MASKED%/ -e s/8080/9090/ ${file}` });

  const granting = await door.gateway?.ssh("request --targets app --allow 'sed **' --for 5m");
  await approver().approve(idOf(granting ?? { stderr: '' }));
  await runs(`sed -i -e s/${secrets[1]}/${secrets[2]}/ -e s/unset/${secrets[2]}/ ${file} ${fileWith('use unset\n')}`);
  expect(read(file)).toBe(`db_password = ${secrets[2]}\nport = 9090\n`);
  const grants = (await approver().ssh('grants')).stdout;
  const outside = [read(door.logFile), calls[0]?.body, await show(id), grants].join('\n');
  expect(secrets.filter((secret) => outside.includes(secret))).toEqual([]);
});

test('a command that has ended gives its room back', async () => {
  const door = await start('the proxy', { limits: { keptBytesPerAgent: 5000 } });
  const { approved, runs, edits } = helpersOf(() => door);
  const file = fileWith('a\n'.repeat(1500));
  for (const command of [`echo b >> ${file}`, `echo c >> ${file}`]) {
    await approved(command);
    await runs(command);
  }
  expect(edits(file)).toMatchObject([{ added: 1 }, { added: 1 }]);
});

test("without room, a preview or the old content is left out and says so, and the agent's answers stay the same", async () => {
  const door = await start('the proxy', { limits: { keptBytesPerAgent: 10 } });
  const { approved, runs, edits } = helpersOf(() => door);
  const file = fileWith(CONF);
  expect((await approved(`cat > ${file}`, 'a\n')).shown).toContain('could not be stored (limits.keptBytesPerAgent');
  await runs(`cat > ${file}`, 'a\n');
  expect(edits(file)).toMatchObject([{ result: 'unknown', detail: containing('limits.keptBytesPerAgent') }]);
});
