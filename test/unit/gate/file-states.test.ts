import { expect, test } from 'vitest';
import { RemoteJobs } from '../../../src/doors/socket/remote-jobs.ts';
import { FilePermit } from '../../../src/gate/file-permit.ts';
import { fileStatesOf } from '../../../src/gate/file-states.ts';
import { TargetFailure } from '../../../src/model/job-output.ts';
import { APP, policyOf } from './policies.ts';

const BOUNDS = { fileBytes: 3, totalBytes: 4, seconds: 1, outputBytes: 4 };
const jobFor = (count: number) => ({ kind: 'read', paths: Array(count).fill({ name: 'f' }), ...BOUNDS }) as const;
const statesOf = (count: number, ...fields: string[]) =>
  fileStatesOf(Buffer.from(`${fields.join('\0')}\0`), jobFor(count));
const permit = () =>
  new FilePermit({ job: jobFor(1), place: { kind: 'local' }, agent: 'bot', env: {}, local: { shell: 'sh', path: '' } });

/** With the times as BSD's stat prints them. */
function file(content: string, size = content.length): string[] {
  const status = `${size} 1 77 1798761600.000000001 1798761600.000000001`;
  return ['file', '0', '/f', status, btoa(content), status];
}

test('the gateway holds a target to the limits', () => {
  const states = statesOf(4, 'base64', ...file('abcd'), ...file('abc'), ...file('ab'), ...file('abcdef', 1));
  expect(states.map(({ kind }) => kind)).toEqual(['too-large', 'read', 'too-large', 'changing']);
});

test.each([
  ['another encoding', ['utf8', ...file('a')]],
  ['too few fields', ['base64', ...file('a').slice(0, -1)]],
  ['an unknown word', ['base64', ...file('a').with(0, 'other')]],
  ['a relative path', ['base64', ...file('a').with(2, 'f')]],
])('an answer with %s is not ours', (_, fields) => {
  expect(() => statesOf(1, ...fields)).toThrow(TargetFailure);
});

test('a permit for a job is frozen, and runs once', () => {
  const once = permit();
  expect(Object.isFrozen(once.start().job)).toBe(true);
  expect(() => once.start()).toThrow('already been used');
});

test('no job starts on a target with a forced command', () => {
  const target = policyOf({}, { targets: { app: { ...APP, forceCommand: true } } }).targets.get('app');
  const place = target && ({ kind: 'remote', target, host: 'app.example', user: 'deploy' } as const);
  const forced = new FilePermit({ ...permit().start(), ...(place && { place }) });
  expect(() => forced.start()).toThrow('forced command');
});

test('a wrapper may send no more than a job allows, and nothing unasked', async () => {
  const sent: string[] = [];
  const jobs = new RemoteJobs(({ type }) => sent.push(type));
  const running = jobs.run(permit(), new AbortController().signal);
  jobs.receive({ type: 'job-output', id: 1, stream: 'stdout', bytes: btoa('abcde') });
  jobs.receive({ type: 'job-end', id: 1, status: 0 });
  await expect(running).rejects.toThrow('too large');
  expect(sent).toEqual(['job', 'job-stop']);
  expect(() => {
    jobs.receive({ type: 'job-end', id: 2 });
  }).toThrow('unasked');
});
