import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import * as fs from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { commit, git, startForge } from '../git/fixture.ts';
import { bot } from '../proxy/fixture.ts';
import { tempFolder } from '../../support/paths.ts';
import { run, start, waitUntil } from '../../support/process.ts';

const forge = await startForge();
const { proxy, human, at } = forge;
const [state, bin] = [join(proxy.folder, 'state/git'), tempFolder()];
const [stall, stalled] = [join(bin, 'stall'), join(bin, 'stalled')];

// While the file `stall` names a subcommand, git waits there: a fetch in the middle of its pack, the others at their start.
const WAIT = `while [ -e ${stall} ]; do sleep 0.05; done`;
const SCRIPTS = {
  git: `PATH=\${PATH#*:}
[ -e ${stall} ] && case " $* " in *" $(cat ${stall}) "*)
  echo "$$ $2" >${stalled}
  case " $* " in
    *" fetch "*) exec git -c remote.slow.uploadpack=${bin}/slow -c remote.slow.url=${forge.url} $(echo "$*" | sed 's|-- ssh:[^ ]*|slow|') ;;
    *) ${WAIT} ;;
  esac
esac
exec git "$@"`,
  slow: `git-upload-pack "$@" | { dd bs=1 count=100000 2>/dev/null; ${WAIT}; cat; }`,
};
for (const [name, text] of Object.entries(SCRIPTS))
  fs.writeFileSync(join(bin, name), `#!/bin/sh\n${text}\n`, { mode: 0o755 });
const policy = { ...forge.policy, local: { path: `${bin}:${process.env.PATH ?? ''}` } };
await proxy.reload(policy);

const { dir } = await forge.clone();
const files = (folder = state): string[] => {
  try {
    return fs.readdirSync(folder, { recursive: true, encoding: 'utf8' });
  } catch {
    // A folder went while it was being read.
    return files(folder);
  }
};
const pushFolders = () => fs.readdirSync(state).filter((name) => name.startsWith('push-'));
const mirror = () => join(state, fs.readdirSync(state).find((name) => name.endsWith('.git')) ?? 'none');
const inMirror = (ending: string) => join(mirror(), files(mirror()).find((name) => name.endsWith(ending)) ?? 'none');
let branches = 0;

/** The proxy has another port after a restart. */
function startPush({ tip, branch } = { tip: commit(dir), branch: `agent/b${branches++}` }) {
  return { tip, branch, ...start('git', ['push', 'origin', `HEAD:${branch}`], { cwd: dir, env: forge.envFor() }) };
}

async function expectPublished({ tip, branch, result } = startPush()): Promise<void> {
  expect(await result).toMatchObject({ status: 0 });
  expect(at(branch)).toBe(tip);
}

function moveUpstream(bytes = 200_000): void {
  commit(human, 'More', randomBytes(bytes));
  git(human, 'push', '-q', 'origin', 'main');
}

function goOn(): void {
  for (const file of [stall, stalled]) fs.rmSync(file, { force: true });
}

/** Starts something, and returns it with the process group and the push folder of the git that has stalled. */
async function stallAt<Started>(subcommand: string, begin: () => Started) {
  moveUpstream();
  fs.writeFileSync(stall, subcommand);
  onTestFinished(goOn);
  const started = begin();
  await waitUntil('git has stalled', () => fs.existsSync(stalled) && fs.statSync(stalled).size > 0);
  if (subcommand === 'fetch') await waitUntil('half a pack', () => files().some((name) => name.includes('tmp_pack')));
  const [pid, gitDir = ''] = fs.readFileSync(stalled, 'utf8').split(' ');
  return { started, group: -Number(pid), folder: basename(dirname(gitDir)) };
}

const swept = () => waitUntil('no push folder is left', () => pushFolders().length === 0);

test.each(['init', 'fetch', 'push'])('kill -9 of the service and of git %s fails no later push', async (subcommand) => {
  const { started, group, folder } = await stallAt(subcommand, startPush);
  await proxy.stop('SIGKILL');
  process.kill(group, 'SIGKILL');
  await started.result;
  goOn();
  expect(pushFolders()).toEqual([folder]);
  await proxy.start();
  // The same push again, or the service would go on asking upstream about it, each time in a folder of its own.
  await expectPublished(startPush(started));
  await swept();
});

test('kill -9 of a fetch alone fails no later push', async () => {
  const { started, group } = await stallAt('fetch', startPush);
  process.kill(group, 'SIGKILL');
  expect((await started.result).stderr).toContain('(target-unreachable)');
  goOn();
  await expectPublished();
});

test('a client that gives up during the fetch leaves no temporary pack', async () => {
  const { started } = await stallAt('fetch', () => proxy.client(bot, 'git').start("git-receive-pack 'app.git'"));
  started.child.kill('SIGKILL');
  await swept();
  expect(files().filter((name) => name.includes('tmp_'))).toEqual([]);
});

test('a git that outlives the service keeps its folder until it ends', async () => {
  const { started, folder } = await stallAt('push', startPush);
  await proxy.stop('SIGKILL');
  // Names are swept in order, so this one goes after the live one has been tried.
  fs.mkdirSync(join(state, 'push-zzzzzz'));
  await proxy.start();
  await waitUntil('a sweep has passed', () => !pushFolders().includes('push-zzzzzz'));
  // Each question to the upstream about that push has a folder too.
  expect(pushFolders()).toContain(folder);
  goOn();
  await swept();
  expect(at(started.branch)).toBe(started.tip);
});

const overwrite = (path: string, content: string | Buffer): void => {
  fs.chmodSync(path, 0o600);
  fs.writeFileSync(path, content);
};

test.each<[string, () => void]>([
  [
    'stale locks, a broken config and an empty ref',
    () => {
      for (const name of ['config.lock', 'packed-refs.lock', 'refs/heads/main.lock', 'refs/heads/main', 'HEAD'])
        fs.writeFileSync(join(mirror(), name), '');
      overwrite(join(mirror(), 'config'), '[core');
    },
  ],
  [
    'broken refs',
    () => {
      overwrite(inMirror('packed-refs'), 'half a li');
    },
  ],
  [
    'a pack of zeros',
    () => {
      overwrite(inMirror('.pack'), Buffer.alloc(fs.statSync(inMirror('.pack')).size));
    },
  ],
  [
    'no objects',
    () => {
      fs.rmSync(join(mirror(), 'objects'), { recursive: true });
    },
  ],
])('a mirror with %s fails no push', async (_, damage) => {
  damage();
  moveUpstream(10);
  await expectPublished();
  expect(await run('git', ['--git-dir', mirror(), 'fsck'])).toMatchObject({ status: 0 });
});

test('a push that is being published does not need the mirror', async () => {
  const { started } = await stallAt('push', startPush);
  fs.rmSync(mirror(), { recursive: true });
  goOn();
  await expectPublished(started);
});

test('a sound mirror is used again, and its packs are joined', async () => {
  const client = proxy.client(bot, 'git');
  const fetch = () => client.ssh("git-receive-pack 'app.git'", { input: '0000' });
  const packs = () => files(mirror()).filter((name) => name.endsWith('.pack'));
  fs.rmSync(state, { recursive: true, force: true });
  await fetch();
  const [first] = packs();
  const seen = [];
  for (let more = 0; more < 16; more++) {
    moveUpstream(10);
    await fetch();
    seen.push(packs());
  }
  expect(seen.at(-2)).toContain(first);
  expect(seen.at(-2)).toHaveLength(16);
  expect(packs().length).toBeLessThan(3);
  expect(git(mirror(), 'rev-parse', 'main')).toBe(at('main'));
  execFileSync('git', ['--git-dir', mirror(), 'fsck'], { stdio: 'ignore' });
});

test("the mirror of a repo that has left the policy is removed, and nothing that is not hopgate's", async () => {
  const others = ['gateway.git', 'notes', 'push-notes'];
  for (const name of others) fs.mkdirSync(join(state, name));
  const link = `${'0'.repeat(32)}.git`;
  fs.symlinkSync(forge.bare, join(state, link));
  await proxy.reload({ ...policy, repos: {}, rules: [] });
  // Once this one has gone too, a whole sweep has passed.
  fs.mkdirSync(join(state, 'push-zzzzzz'));
  await expect.poll(() => fs.readdirSync(state), { timeout: 20_000 }).toEqual([link, ...others]);
});
