import { afterAll, onTestFinished } from 'vitest';
import { assess } from '../../../src/gate/assess.ts';
import type { GateContext } from '../../../src/gate/context.ts';
import type { IncomingRequest } from '../../../src/gate/incoming-request.ts';
import { targetFiles, type TargetFiles } from '../../../src/gate/target-files.ts';
import { Upstream } from '../../../src/run/upstream.ts';
import { AS_OWNER } from '../../support/account.ts';
import { makeKey } from '../../support/keys.ts';
import { tempFolder } from '../../support/paths.ts';
import { targetFor } from '../../support/proxy.ts';
import { startSshd, type Sshd, type SshdOptions } from '../../support/sshd.ts';
import { GateFixture } from '../../unit/gate/fixture.ts';

export const KEY = makeKey(tempFolder(), 'upstream');
export const NEVER = new AbortController().signal;

const started: Sshd[] = [];
afterAll(() => Promise.all(started.map((sshd) => sshd.close())));

export async function startTarget(options: SshdOptions = {}): Promise<Sshd> {
  const sshd = await startSshd({ authorizedKeys: [KEY], prefix: AS_OWNER, ...options });
  started.push(sshd);
  return sshd;
}

export async function filesOf(incoming: IncomingRequest, gate: GateContext): Promise<TargetFiles> {
  const state = { requestId: 'r1', incoming, policyVersion: gate.policy.version };
  return targetFiles(state, gate, await assess(state, gate));
}

/** The gate in this process, with the proxy's executor. */
export async function throughPool(
  sshd: Sshd,
  { limits = {}, target = {}, command = 'touch x', env = {} } = {},
): Promise<{ gate: GateFixture; files: TargetFiles }> {
  const gate = new GateFixture({}, { targets: { app: targetFor(sshd, KEY, target) }, limits });
  const upstream = new Upstream(gate.policy);
  onTestFinished(() => {
    upstream.retire();
  });
  const incoming = gate.incoming(command, { env, runFileJob: upstream.runFileJob.bind(upstream) });
  return { gate, files: await filesOf(incoming, gate) };
}
