import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { TargetFailure } from '../../../src/gate/target-files.ts';
import type { FilePath } from '../../../src/model/file-use.ts';
import { tempFolder } from '../../support/paths.ts';
import type { Sshd, SshdOptions } from '../../support/sshd.ts';
import { tool } from '../../support/tools.ts';
import { DISK_FULL, reasonThrown } from '../../unit/gate/fixture.ts';
import { NEVER, startTarget, throughPool } from './files-fixture.ts';

const BYTES = Buffer.from(Array.from({ length: 1024 }, (_, at) => at % 256));
const ODD = '-a \'b\' "c" $(d) `e` !f \\g %s *é\n';
const F = { name: 'f' };
const why = (text: string) => ({ kind: 'unknown', why: expect.stringContaining(text) as string });
const real = (program: string): string =>
  execFileSync('sh', ['-c', `command -v ${program}`])
    .toString()
    .trim();

/** A folder for PATH, with only these programs. */
function programs(scripts: Record<string, string>): string {
  const folder = tempFolder();
  for (const [name, text] of Object.entries(scripts))
    fs.writeFileSync(join(folder, name), `#!/bin/sh\n${text}\n`, { mode: 0o755 });
  return folder;
}

const only = (names: string, run: (name: string) => string): Record<string, string> =>
  Object.fromEntries(names.split(' ').map((name) => [name, `exec ${run(name)} "$@"`]));
const before = (scripts: Record<string, string>): SshdOptions => ({
  env: { PATH: `${programs(scripts)}:/usr/bin:/bin` },
});

const TARGETS: Record<string, () => SshdOptions> = {
  'bash, with start-up files that print': () => ({
    shell: join(programs({ noisy: 'printf "hello\\0"; echo oops >&2; exec /bin/sh "$@"' }), 'noisy'),
  }),
  'dash without base64, through tcsh': () => ({
    shell: tool('tcsh'),
    env: { PATH: programs({ ...only('stat dd od tr readlink sleep sed', real), sh: 'exec /bin/dash "$@"' }) },
  }),
  'BusyBox, through fish': () => ({
    shell: tool('fish'),
    env: { PATH: programs(only('sh stat dd base64 readlink sleep sed', (name) => `${tool('busybox')} ${name}`)) },
  }),
};

describe.each(Object.entries(TARGETS))('%s', (_, options) => {
  let sshd: Sshd;
  beforeAll(async () => {
    sshd = await startTarget(options());
  });

  test('finds each kind of file', async () => {
    const at = (name: string): string => join(sshd.home, name);
    for (const name of ['d/sub', 'shut', '~']) fs.mkdirSync(at(name), { recursive: true });
    for (const name of ['f', ODD, 'd/g', 'shut/f', 'secret', 'big', '~/t']) fs.writeFileSync(at(name), BYTES);
    for (const name of ['empty', 'empty-secret']) fs.writeFileSync(at(name), '');
    const links = {
      link: ODD,
      deep: 'd/sub',
      dangling: at('d/new'),
      loop: 'loop',
      kernel: '/proc/self/environ',
      piped: 'pipe',
    };
    for (const [name, to] of Object.entries(links)) fs.symlinkSync(to, at(name));
    fs.linkSync(at('d/g'), at('twin'));
    fs.truncateSync(at('big'), 2 ** 30);
    execFileSync('mkfifo', [at('pipe')]);
    for (const name of ['shut', 'secret', 'empty-secret']) fs.chmodSync(at(name), 0);
    onTestFinished(() => {
      fs.chmodSync(at('shut'), 0o700);
    });
    const read = (name: string, more = {}) => {
      const path = Buffer.from(at(name)).toString('latin1');
      return { kind: 'read', real: path, isLink: false, bytes: BYTES, size: 1024, ...more };
    };
    const cases: [string | FilePath, object][] = [
      ['f', read('f', { hardLinks: 1 })],
      [ODD, read(ODD)],
      [`/${at('.')}/./f`, read('f')],
      ['link', read(ODD, { isLink: true })],
      ['twin', read('twin', { hardLinks: 2 })],
      ['deep/../g', read('d/g')],
      [{ folder: 'deep/..', name: 'f' }, read('f')],
      [{ folder: 'deep', name: '../g' }, read('d/g')],
      [{ folder: '~/d', name: 'g' }, read('d/g')],
      [{ folder: 'd', name: '~/f' }, read('f')],
      ['./~/t', read('~/t')],
      ['empty', read('empty', { bytes: Buffer.alloc(0), size: 0 })],
      ['big', { kind: 'too-large', size: 2 ** 30 }],
      ['secret', { kind: 'unreadable', size: 1024, real: at('secret') }],
      ['empty-secret', options === TARGETS['BusyBox, through fish'] ? { size: 0 } : { kind: 'unreadable' }],
      ['new', { kind: 'missing', real: at('new'), isLink: false }],
      ['no/such/file', { kind: 'missing', real: at('no/such/file') }],
      ['dangling', { kind: 'missing', real: at('d/new'), isLink: true }],
      ['no/../f', why('..')],
      ['/dev/../etc/passwd', why('..')],
      ['loop', why('loop')],
      ['shut/f', why('cannot search')],
      ['shut/new', why('cannot search')],
      ['f/x', why('not a folder')],
      [{ folder: 'no', name: 'f' }, why('changes to')],
      ['d/', { kind: 'special', what: 'a folder', real: at('d') }],
      ['~', { kind: 'special', what: 'a folder', real: sshd.home }],
      ['piped', { kind: 'special', what: 'a pipe', real: at('pipe'), isLink: true }],
      ['kernel', { kind: 'special', real: '/proc/self/environ', isLink: true }],
      [
        { folder: '/proc', name: 'version' },
        { kind: 'special', real: '/proc/version' },
      ],
      ['/dev/stdout', { kind: 'special', real: '/dev/stdout' }],
    ];
    const { files } = await throughPool(sshd);
    const paths = cases.map(([path]) => (typeof path === 'string' ? { name: path } : path));
    const states = await files.read(paths, 'read');
    expect(cases.map(([path], index) => [path, states[index]])).toMatchObject(cases);
  });

  test('runs sed, and tells its complaint', async () => {
    const { files } = await throughPool(sshd);
    const input = Buffer.from(`${'x\n'.repeat(200_000)}it's 100%`);
    const output = await files.sed(F, ['-n', '-e', "s/it's/é!\\n/p"], input, NEVER);
    expect(output.toString()).toBe('é!\n 100%');
    await expect(files.sed(F, ['s/a'], input, NEVER)).rejects.toThrow(/^sed exited with status 1: \S*sed: [^\n]+$/);
  });

  test('lets no sed write, should its script be wrongly proven', async () => {
    const { files } = await throughPool(sshd);
    await expect(files.sed(F, ['w written'], BYTES, NEVER)).rejects.toThrow(TargetFailure);
    expect(fs.statSync(join(sshd.home, 'written'), { throwIfNoEntry: false })?.size ?? 0).toBe(0);
  });
});

describe('bounds and records', () => {
  let sshd: Sshd;
  beforeAll(async () => {
    sshd = await startTarget({ config: ['AcceptEnv LC_*'] });
    fs.writeFileSync(join(sshd.home, 'f'), BYTES);
  });

  test('a call reads twice previewBytes at most', async () => {
    const { files } = await throughPool(sshd, { limits: { previewBytes: 1024 } });
    fs.writeFileSync(join(sshd.home, 'more'), Buffer.alloc(1025));
    const states = await files.read([{ name: 'more' }, F, F, F], 'read');
    expect(states.map(({ kind }) => kind)).toEqual(['too-large', 'read', 'read', 'too-large']);
  });

  test('the stamp stays until the file is written', async () => {
    const { files } = await throughPool(sshd);
    const [first] = await files.read([F], 'read');
    expect(await files.read([F], 'read')).toEqual([first]);
    fs.writeFileSync(join(sshd.home, 'f'), BYTES);
    expect(await files.read([F], 'read')).not.toEqual([first]);
  });

  test("sed has the client's locale, and GNU's runs no program", async () => {
    const run = async (LC_ALL: string, script: string) =>
      (await throughPool(sshd, { env: { LC_ALL } })).files.sed(F, [script], Buffer.from('é'), NEVER).then(String);
    expect([await run('C', 's/./x/g'), await run('C.UTF-8', 's/./x/g')]).toEqual(['xx', 'x']);
    await expect(run('C', 'e true')).rejects.toThrow('sandbox');
  });

  test("sed's output, memory and time are limited", async () => {
    const { files } = await throughPool(sshd, { limits: { previewBytes: 1024, previewSeconds: 1 } });
    const sed = (script: string, timeUp = NEVER) => files.sed(F, [script], BYTES, timeUp);
    await expect(sed('p;p')).rejects.toThrow('too large');
    await expect(sed(':a;p;ba')).rejects.toThrow('too large');
    await expect(sed(':a;h;G;ba')).rejects.toThrow('memory exhausted');
    await expect(sed(':a;ba', AbortSignal.timeout(200))).rejects.toThrow('took too long');
    await expect(sed(':a;ba')).rejects.toThrow('sed was ended');
  });

  test('each call is recorded, with secrets masked', async () => {
    const { gate, files } = await throughPool(sshd, { command: 'PASSWORD=made-up-word touch x' });
    await files.read([F, { folder: 'made-up-word', name: 'g' }], 'result');
    await files.sed(F, ['p'], BYTES, NEVER);
    const common = { event: 'preview', requestId: 'r1', agent: 'bot', target: 'app' };
    expect(gate.records).toEqual([
      { ...common, purpose: 'result', paths: ['f', '%MASKED%/g'] },
      { ...common, purpose: 'sed', paths: ['f'] },
    ]);
  });

  test('nothing is sent without a record, or to a forced command', async () => {
    const logins = (): number => sshd.log().split('Accepted publickey').length;
    const earlier = logins();
    const { gate, files } = await throughPool(sshd);
    gate.log.sync = () => Promise.reject(DISK_FULL);
    expect(await reasonThrown(() => files.read([F], 'read'))).toMatchObject({ code: 'audit-failed' });
    const forced = await throughPool(sshd, { target: { forceCommand: true } });
    await expect(forced.files.read([F], 'read')).rejects.toThrow('app has a forced command');
    expect([logins(), forced.gate.records]).toEqual([earlier, []]);
  });

  test('a result is read when the caller has gone, and a preview is not', async () => {
    const { gate, files } = await throughPool(sshd);
    gate.leaving.abort();
    expect(await reasonThrown(() => files.read([F], 'read'))).toMatchObject({ code: 'session-ended' });
    expect(await files.read([F], 'result')).toMatchObject([{ kind: 'read' }]);
  });

  test('names that cannot be sent fail the read', async () => {
    const { files } = await throughPool(sshd);
    await expect(files.read([{ name: 'f\0x' }], 'read')).rejects.toThrow('NUL');
    await expect(files.read([{ name: 'x'.repeat(140_000) }], 'read')).rejects.toThrow('do not fit');
  });
});

test('a file that changes, or becomes a pipe, while it is read has a place and no content', async () => {
  const swap = 'case $1 in if=./f) printf y 1<>f;; if=./g) rm g; mkfifo g;; esac; exec /bin/dd "$@"';
  const sshd = await startTarget(before({ dd: swap }));
  for (const name of ['f', 'g', 'h']) fs.writeFileSync(join(sshd.home, name), 'x');
  const { files } = await throughPool(sshd);
  const states = await files.read([F, { name: 'g' }, { name: 'h' }], 'read');
  const changing = (name: string) => ({ kind: 'changing', real: join(sshd.home, name) });
  expect(states).toMatchObject([changing('f'), changing('g'), { bytes: Buffer.from('x') }]);
});

test('a target that is down, or answers with something else, is a failure of the target', async () => {
  const sshd = await startTarget({ forceCommand: 'echo no' });
  await expect((await throughPool(sshd)).files.read([F], 'read')).rejects.toThrow('restricted shell');
  await sshd.stop();
  await expect((await throughPool(sshd)).files.read([F], 'read')).rejects.toThrow(TargetFailure);
});

test('a job ends itself on the target, where no signal comes', async () => {
  const sshd = await startTarget(before({ sed: 'exec sleep 60' }));
  const { files } = await throughPool(sshd, { limits: { previewSeconds: 1 } });
  await expect(files.sed(F, ['p'], BYTES, NEVER)).rejects.toThrow('sed was ended');
});

test('a read that hangs is given up, and its processes end', async () => {
  const sshd = await startTarget(before({ stat: 'echo $$ >pid; exec sleep 60' }));
  fs.writeFileSync(join(sshd.home, 'f'), 'x');
  const { files } = await throughPool(sshd);
  await expect(files.read([F], 'read')).rejects.toThrow('did not answer in 10 seconds');
  const status = `/proc/${fs.readFileSync(join(sshd.home, 'pid'), 'utf8').trim()}/cmdline`;
  await expect.poll(() => fs.existsSync(status) && fs.readFileSync(status, 'utf8'), { timeout: 10_000 }).toBeFalsy();
});
