import { join, resolve } from 'node:path';
import { EXIT } from '../model/exit.ts';
import { loadPolicy } from '../config/load.ts';
import { newKey } from '../ssh/keys/new-key.ts';
import { createAll, keyPair } from './files.ts';
import { printLines, shellWord } from './output.ts';
import { HOST_KEY, starterPolicy, TARGET_KEY } from './starter.ts';

export interface NewFolder {
  readonly dir: string;
  readonly listen: string;
  readonly port: number;
  readonly auditFile?: string;
}

/** Writes the keys and an empty policy for a proxy. */
export function makeFolder({ dir, listen, port, auditFile }: NewFolder): number {
  const [config, hostKey, targetKey] = [join(dir, 'policy.yaml'), join(dir, HOST_KEY), join(dir, TARGET_KEY)];
  const text = starterPolicy(listen, port, auditFile === undefined ? 'audit.jsonl' : resolve(auditFile));
  const files = [
    { path: config, text, mode: 0o600 },
    ...keyPair(hostKey, newKey('hopgate-host')),
    ...keyPair(targetKey, newKey('hopgate')),
  ];
  createAll(files, () => loadPolicy(config));

  const flag = `--config ${shellWord(config)}`;
  printLines(
    `Wrote ${config}, which allows nothing yet.`,
    `Wrote ${hostKey}, the key by which agents know the gateway.`,
    `Wrote ${targetKey}, the key with which the gateway logs in to targets.`,
    '',
    'Next:',
    `  hopgate init agent NAME ${flag} --key AGENT.pub`,
    `  hopgate init target NAME ${flag} --host HOST --user USER`,
    `  hopgate serve ${flag}`,
  );
  return EXIT.ok;
}
