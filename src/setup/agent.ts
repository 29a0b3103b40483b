import { appendFileSync, existsSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { EXIT } from '../model/exit.ts';
import { loadPolicy } from '../config/load.ts';
import type { Policy } from '../policy/policy.ts';
import { readAgentName } from '../config/values.ts';
import { newKey, publicLineOf } from '../ssh/keys/new-key.ts';
import { required, UsageError } from '../model/arguments.ts';
import { createAll, extendPolicy, failure, keyPair, publicKeyFrom } from './files.ts';
import { checked, readOptions, say, shellWord } from './options.ts';
import { AUTHORIZED_KEYS, inheritedRules, starterRule } from './starter.ts';

const OPTIONS = {
  config: 'string',
  key: 'string',
  'new-key': 'string',
  targets: 'string',
  'no-rule': 'boolean',
} as const;

export function addAgent(word: string, args: readonly string[]): number {
  const name = checked(word, 'NAME', readAgentName);
  const options = readOptions(args, OPTIONS);
  const config = required(options.config, '--config');
  const keyFile = options['new-key'];
  if ((options.key === undefined) === (keyFile === undefined)) throw new UsageError('give either --key or --new-key');

  const policy = loadPolicy(config);
  const made = newKey(name);
  const key = publicKeyFrom(options.key ?? made.publicLine, '--key');
  const rule = starterRule(policy, name, 'targets', { named: options.targets, none: options['no-rule'] });
  createAll(keyFile === undefined ? [] : keyPair(keyFile, made), () => {
    extendPolicy(config, [{ section: 'agents', name, value: { keys: [publicLineOf(key.blob)] } }, ...rule.additions]);
  });

  const after = loadPolicy(config);
  say(
    `Added the agent ${name}, with the key ${key.fingerprint}.`,
    ...(keyFile === undefined ? [] : [`Wrote its private key to ${keyFile}. Move that to where the agent runs.`]),
    rule.report,
    ...inheritedRules(policy, after, 'agents', name),
    ...authorize(after, name, publicLineOf(key.blob)),
    '',
    'Reload the gateway if it is running. Once the agent has a rule, this prints its ssh settings:',
    `  hopgate client-config --config ${shellWord(config)} --agent ${shellWord(name)}`,
  );
  return EXIT.ok;
}

/** Lets the agent past sshd too, where `init host` or `init bastion` has left the keys for that beside the policy. */
function authorize(policy: Policy, name: string, key: string): string[] {
  const file = join(dirname(policy.file), AUTHORIZED_KEYS);
  if (policy.sockets.length === 0 || !existsSync(file)) return [];
  if (!policy.sockets.some(({ agents }) => agents.has(name))) {
    return [`No socket lists ${name}, so it cannot come in through sshd. Give it an account and a socket of its own.`];
  }
  try {
    appendFileSync(file, `${/[^\n]$/.test(readFileSync(file, 'utf8')) ? '\n' : ''}${key} ${name}\n`);
  } catch (error) {
    throw failure(`add the key of ${name}, who is now in the policy, to ${file}`, error);
  }
  return [`Added its key to ${file}, for sshd.`];
}
