// What clients do in a round at the two sshds whose ForceCommand is hopgate.
import { equal } from 'node:assert/strict';
import { quote } from 'shell-quote';
import type { Running } from '../../test/support/process.ts';
import { exited, held, kill, marked, refused, started, type Act } from './acts.ts';
import type { SoakFixture } from './fixture.ts';

type Begin = (fixture: SoakFixture, command: string) => Running;

const onHost: Begin = ({ clients }, command) => clients.forceConfig.start(command);
const viaBastion: Begin = ({ clients }, command) => clients.forceSocket.start(quote(['ssh', 'app', command]));

function actsAt(door: string, begin: Begin): Record<string, Act> {
  const run = (fixture: SoakFixture, mark: string, command: string, input = '') => {
    const { child, result } = begin(fixture, marked(fixture, mark, command));
    child.stdin.end(input);
    return result;
  };
  return {
    async [door](fixture, mark) {
      const result = await run(fixture, mark, 'cat; exit 3', mark);
      equal(result.stdout, mark);
      return exited(result, 3);
    },
    [`${door}, refused`]: async (fixture, mark) => refused(await run(fixture, mark, 'uname'), 'command-denied'),
    async [`${door}, killed while running`](fixture, mark) {
      await kill(await started(begin(fixture, marked(fixture, mark, 'echo started; cat'))));
      return { decision: 'allow' };
    },
  };
}

export const FORCE_ACTS: Record<string, Act> = {
  ...actsAt('force --config', onHost),
  ...actsAt('force --socket', viaBastion),
  async 'force --socket, approved'(fixture, mark) {
    const { running, id } = await held(fixture, mark, (command) => viaBastion(fixture, command));
    exited(await fixture.clients.approver.ssh(`approve ${id}`), 0);
    return exited(await running.result, 0);
  },
};
