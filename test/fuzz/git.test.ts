import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { mkdtempSync } from 'node:fs';
import { join } from 'node:path';
import { PassThrough } from 'node:stream';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { creditsOf } from '../../src/attribution/credits.ts';
import { readObject } from '../../src/attribution/object.ts';
import { DEFAULT_VOCABULARY } from '../../src/attribution/vocabulary.ts';
import { PushBudgets } from '../../src/git/budget.ts';
import { cleanEnvironment } from '../../src/git/command.ts';
import { framed } from '../../src/git/objects.ts';
import { receive, type ReceiveOptions, type RequestedUpdate } from '../../src/git/receive.ts';
import { Turns } from '../../src/git/turns.ts';
import { DEFAULT_LIMITS } from '../../src/model/limits.ts';
import { caseLines } from '../unit/ssh/argv/calls.ts';
import { removeFolder, tempFolder } from '../support/paths.ts';
import { awkwardText, bytes, chunkSizes, collect, nearBytes, nearText, pick, streamOf } from './inputs.ts';
import { attempt, forAll, forAllBothWays, refusal, saying } from './runs.ts';

const oid = bytes(20, 20).map((id) => id.toString('hex'));
const ANA = 'Ana Lima <ana@example.org>';

function commitOf(tree: string, author: string, message: string): Buffer {
  return Buffer.from(`tree ${tree}\nauthor ${author} 1 +0000\ncommitter ${ANA} 1 +0000\n\n${message}`);
}

describe('the objects that cat-file prints', () => {
  const object = fc.record({ oid, type: pick('commit tag'), rest: fc.oneof(oid, fc.constant('')), bytes: bytes() });
  const objects = fc.array(object, { maxLength: 3 });
  const write = (list: readonly { oid: string; type: string; rest: string; bytes: Buffer }[]): Buffer =>
    Buffer.concat(
      list.flatMap((each) => [
        Buffer.from(`${each.oid} ${each.type} ${each.bytes.length} ${each.rest}\n`),
        each.bytes,
        Buffer.from('\n'),
      ]),
    );
  const read = (wire: Buffer, sizes?: number[]) =>
    attempt(() => collect(framed(streamOf(wire, sizes))), saying(/^git |as long as git said|is larger than/));

  test('are read back, however they arrive', () =>
    forAll(fc.tuple(objects, chunkSizes), async ([list, sizes]) => {
      expect(await read(write(list), sizes)).toEqual({ value: list });
    }));

  test('are read or refused alike when damaged, however they arrive', () =>
    forAllBothWays(fc.tuple(nearBytes(objects.map(write), ['9', ' ']), chunkSizes), async ([wire, sizes]) => {
      const whole = await read(wire);
      expect(await read(wire, sizes)).toEqual(whole);
      return 'value' in whole;
    }));
});

describe('attribution', () => {
  const messages = caseLines('attribution.jsonl').map((line) => (JSON.parse(line) as { message: string }).message);
  const message = fc.constantFrom(...messages);
  const documented = saying(/^it (holds|does not|has)|^its encoding/);

  test('a commit is read back', () =>
    forAll(fc.tuple(oid, awkwardText, awkwardText), ([tree, name, text]) => {
      const [author, body] = [`${name.replace(/[\0\n]/g, '')} <a@example.org>`, text.replaceAll('\0', '')];
      expect(readObject('commit', commitOf(tree, author, body)).fields).toEqual([
        { surface: 'author', text: author },
        { surface: 'committer', text: ANA },
        { surface: 'message', text: body },
      ]);
    }));

  const commit = fc.tuple(oid, message).map(([tree, text]) => commitOf(tree, ANA, text));
  const headers = ['utf-16', 'utf-7', 'shift_jis', 'replacement', 'x'].map((name) => `\nencoding ${name}\n`);
  test('a damaged commit is refused, or scanned with its author and committer', () =>
    forAllBothWays(nearBytes(commit, [...headers, '\nauthor ', '\n\n', '\n ']), async (object) => {
      const read = await attempt(() => readObject('commit', object), documented);
      if ('refused' in read) return false;
      expect(read.value.fields.map(({ surface }) => surface)).toEqual(expect.arrayContaining(['author', 'committer']));
      for (const { match } of creditsOf(read.value.fields, DEFAULT_VOCABULARY)) expect(match.length).toBeLessThan(204);
      return true;
    }));

  test('no text above a trailer hides it', () =>
    forAll(nearText(message, ['```', '\n---\n', '<!--', '> ', '\n\n']), (above) => {
      const text = `${above}\n\nCo-Authored-By: Claude <noreply@anthropic.com>\n`;
      expect(creditsOf([{ surface: 'message', text }], DEFAULT_VOCABULARY)).not.toEqual([]);
    }));
});

test('the commands of a push reach the gate as they were sent, and real git updates nothing', async () => {
  const home = tempFolder();
  const repository = { dir: join(home, 'scratch.git'), env: cleanEnvironment(process.env.PATH ?? '') };
  const git = (args: string[], input: string | Buffer = ''): string =>
    execFileSync('git', ['--git-dir', repository.dir, ...args], { env: repository.env, input })
      .toString()
      .trim();
  git(['init', '-q', '--bare', '--template=']);
  const head = git(['hash-object', '-w', '-t', 'commit', '--stdin'], commitOf(git(['mktree']), ANA, 'First\n'));

  const emptyPack = Buffer.from('PACK\0\0\0\x02\0\0\0\0');
  const pack = Buffer.concat([emptyPack, createHash('sha1').update(emptyPack).digest()]);
  const write = (refs: string[], id = head): Buffer => {
    const lines = refs.map((ref, at) => `${'0'.repeat(40)} ${id} ${ref}${at === 0 ? '\0report-status atomic' : ''}`);
    const packets = lines.map((line) => (Buffer.byteLength(line) + 4).toString(16).padStart(4, '0') + line);
    return Buffer.concat([Buffer.from(`${packets.join('')}0000`), pack]);
  };
  const ref = fc.oneof(
    pick('refs/heads/a refs/tags/v1 refs/heads/é HEAD'),
    awkwardText.map((name) => `refs/heads/x${name.replaceAll('\0', '')}y`),
  );
  const refs = fc.array(ref, { minLength: 1, maxLength: 3 });
  const push = fc.oneof(
    fc.tuple(refs, fc.constantFrom(head, head.toUpperCase())).map(([sent, id]) => ({ sent, wire: write(sent, id) })),
    nearBytes(refs.map((sent) => write(sent))).map((wire) => ({ sent: undefined, wire })),
  );

  await forAllBothWays(
    fc.tuple(push, chunkSizes),
    async ([{ sent, wire }, sizes]) => {
      const folder = mkdtempSync(join(home, 'push-'));
      const scratch = { ...repository, folder, refs: new Map(), symbolic: new Map(), mirror: { dir: '', env: {} } };
      const client = {
        stdin: streamOf(wire, sizes),
        stdout: new PassThrough().resume(),
        stderr: new PassThrough().resume(),
      };
      const asked: { requested: RequestedUpdate[]; complete: boolean }[] = [];
      const decide = (requested: RequestedUpdate[], complete: boolean) => {
        asked.push({ requested, complete });
        return Promise.resolve(new Map<string, string>());
      };
      const claim = { agent: 'bot', signal: new AbortController().signal, memory: DEFAULT_LIMITS.gitMemoryBytes };
      const options: ReceiveOptions = {
        ...claim,
        client,
        packBytes: 1 << 20,
        idBytes: 20,
        account: new PushBudgets().open('bot', DEFAULT_LIMITS),
        inTurn: (large, step) => new Turns().take('local', { ...claim, large }, step),
        decide,
      };
      await attempt(() => receive(scratch, options), refusal('bad-encoding', 'push-invalid', 'limit-exceeded'));
      removeFolder(folder);
      for (const { requested, complete } of asked) {
        // git takes an id in either case, and hands it on in lower case.
        const lowered = wire.toString().replace(/[\da-f]{40} /gi, (id) => id.toLowerCase());
        for (const each of requested) expect(lowered).toContain(`${each.old} ${each.new} ${each.ref}`);
        if (sent && complete) expect(requested.map((each) => each.ref)).toEqual(sent);
      }
      return asked.some(({ complete }) => complete);
    },
    1 / 10,
  );
  expect(git(['for-each-ref'])).toBe('');
});
