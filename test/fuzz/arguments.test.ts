import { spawnSync } from 'node:child_process';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { readOptions } from '../../src/shell/getopt.ts';
import { known, textOf } from '../../src/shell/word.ts';
import { readServerCall } from '../../src/ssh/argv/server-call.ts';
import { firstHop, planShim, readBastion } from '../../src/shim/plan.ts';
import { readShim, SHIM } from '../../src/ssh/argv/shim.ts';
import { caseLines, NO_POLICY, read, readArgv } from '../unit/ssh/argv/calls.ts';
import { outcome, policyWith } from '../support/verdicts.ts';
import { awkwardText, nearText, pick } from './inputs.ts';
import { forAll, forAllBothWays } from './runs.ts';

test("whatever is accepted, util-linux's getopt splits the same way", () => {
  const spec = { short: 'ab:c::', long: 'all name: color::' };
  const word = pick(
    '-a -aa -b -ab -bx -b= -c -acx -ca - -- --all --all=x --name --name= --name=-a --color --color=x -z x y ',
  );
  return forAllBothWays(
    fc.tuple(fc.array(word, { maxLength: 5 }), fc.boolean()),
    ([args, permute]) => {
      const ours = readOptions(args.map(known), { ...spec, permute });
      const flags = ['-o', `${permute ? '' : '+'}${spec.short}`, '-l', spec.long.replaceAll(' ', ',')];
      const real = spawnSync('getopt', [...flags, '--', ...args], {
        encoding: 'utf8',
        env: { PATH: process.env.PATH },
      });
      expect(real.status).toBe(ours.kind === 'read' ? 0 : 1);
      if (ours.kind === 'failed') return false;
      const options = ours.options.map(({ name, value }) =>
        /^(-a|--all)$/.test(name) ? name : `${name} '${value ? textOf(value) : ''}'`,
      );
      expect(real.stdout.trim()).toBe(
        [...options, '--', ...ours.operands.map((each) => `'${textOf(each)}'`)].join(' '),
      );
      return true;
    },
    1 / 4,
  );
});

describe('the stand-in', () => {
  const valid = fc.constantFrom(
    'app id',
    '-tt -p 2 -l u app -- a b',
    'ssh://u@app:2 -n -oBatchMode=yes id',
    '-s app sftp',
    '-O exit app',
  );
  const args = nearText(valid, [' -o', ' -- ', ' -l', 'User=', 'Port=', ' -J', ' -F']).map((text) =>
    text.replaceAll('\0', '').split(' '),
  );

  test('dials only the bastion, and sends it one ssh command that it accepts', () =>
    forAllBothWays(args, (words) => {
      const plan = planShim(words);
      if (plan.kind !== 'relayed' || plan.command === undefined) return false;
      const first = readArgv(['ssh', ...firstHop(plan, { host: 'gate', user: 'agents' })]);
      for (const hop of first.invocations) expect(hop).toMatchObject({ host: 'gate', users: ['agents'], ports: [] });
      const second = read(plan.command);
      expect(second.refusals).toEqual([]);
      expect(second.invocations).toHaveLength(1);
      const [direct] = readArgv(['ssh', ...words]).invocations;
      if (direct) expect(second.invocations[0]?.host).toBe(direct.host);
      return true;
    }));

  test('gives ssh every argument but its own', () =>
    forAll(
      fc.tuple(pick('hopgate-ssh /usr/bin/hopgate,ssh'), awkwardText, fc.boolean(), args),
      ([program, value, joined, rest]) => {
        const words = [...program.split(','), ...(joined ? [`${SHIM}=${value}`] : [SHIM, value]), ...rest];
        expect(readShim(words.map(known), { ...NO_POLICY, shim: true })).toEqual({
          option: { name: SHIM, value },
          args: rest.map(known),
        });
      },
    ));

  test("never takes a bastion's name that ssh would read as more than a name", () =>
    forAllBothWays(nearText(pick('gate u@gate:22 [2001:db8::1]:2222')), (text) => {
      const bastion = readBastion(text);
      for (const name of bastion ? [bastion.host, bastion.user ?? 'u'] : []) expect(name).toMatch(/^(?!-)[\w.:@+-]+$/);
      return bastion !== undefined;
    }));
});

test('the far end of a transfer reads the same when written out again, and each of its paths is judged', () => {
  const valid = fc.constantFrom(
    'rsync --server -logDtpre.iLsfxCIvu --delete -B512 --timeout=5 . /srv/a',
    'rsync --server --sender -vre.Lsf --remove-source-files . /srv/a b',
    'scp -r -p -t -- /srv/a',
    'scp -qf a -- -b',
  );
  const text = nearText(valid, [' . ', ' -- ', ' --sender', ' -t', ' -f', ' --log-file=x', ' --files-from=x', ' -S x']);
  return forAllBothWays(text, (command) => {
    const reading = readServerCall(command.split(' ').map(known));
    const call = reading?.call;
    if (typeof call !== 'object' || call.protocol === 'sftp') return false;
    const options =
      call.protocol === 'scp' ? [...call.options, '--'] : ['--server', ...call.options, `-e.${call.capabilities}`, '.'];
    expect(readServerCall([...[call.program, ...options].map(known), ...call.paths])).toEqual(reading);
    expect(call.options.filter((option) => /^(?!-)|^--(log-file|files-from)=/.test(option))).toEqual([]);
    const judged = reading?.paths.filter(({ access }) => access === (call.sends ? 'read' : 'write'));
    expect(judged?.map(({ path }) => path)).toEqual(call.paths);
    return true;
  });
});

test('a damaged command gets a verdict, and a denied command before it still counts', () => {
  const lines = ['ssh-commands', 'agent-commands', 'preset-commands', 'client-requests'].flatMap((name) =>
    caseLines(`${name}.jsonl`),
  );
  const commands = lines.flatMap((line) => (JSON.parse(line) as { command?: string | null }).command ?? []);
  const text = nearText(fc.constantFrom(...commands), [
    '$(',
    '${',
    '$((',
    '<<E\n',
    '[[ ',
    ' ssh db.example ',
    'eval ',
    ' -o',
  ]);
  const policy = policyWith({
    allow: ['@read-only'],
    deny: ['marker', '@destructive'],
    otherwise: 'allow',
    unreadable: 'allow',
  });
  return forAllBothWays(
    fc.tuple(text, fc.constantFrom('app', undefined)),
    ([command, on]) => {
      const verdict = outcome(policy, on, command);
      expect(verdict).not.toContain('internal-error');
      expect(outcome(policy, 'app', `marker\n${command}`)).toMatch(/^deny/);
      return verdict === 'allow';
    },
    2,
  );
});
