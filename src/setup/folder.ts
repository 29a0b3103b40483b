import { join, resolve } from 'node:path';
import { EXIT } from '../model/exit.ts';
import { loadPolicy } from '../config/load.ts';
import { newKey } from '../ssh/keys/new-key.ts';
import { createAll, keyPair } from './files.ts';
import { portFrom, readOptions, say, shellWord } from './options.ts';
import { HOST_KEY, starterPolicy, TARGET_KEY } from './starter.ts';

const OPTIONS = { dir: 'string', listen: 'string', port: 'string', 'audit-file': 'string' } as const;

export function makeFolder(args: readonly string[]): number {
  const { dir = 'hopgate', listen = '127.0.0.1', port = '2222', 'audit-file': log } = readOptions(args, OPTIONS);
  const [config, hostKey, targetKey] = [join(dir, 'policy.yaml'), join(dir, HOST_KEY), join(dir, TARGET_KEY)];
  const text = starterPolicy(listen, portFrom(port, 0), log === undefined ? 'audit.jsonl' : resolve(log));
  const files = [
    { path: config, text, mode: 0o600 },
    ...keyPair(hostKey, newKey('hopgate-host')),
    ...keyPair(targetKey, newKey('hopgate')),
  ];
  createAll(files, () => loadPolicy(config));

  const flag = `--config ${shellWord(config)}`;
  say(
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
