import { appendFileSync, existsSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { EXIT } from '../model/exit.ts';
import { loadPolicy } from '../config/load.ts';
import type { Policy } from '../policy/policy.ts';
import { newKey, publicLineOf } from '../ssh/keys/new-key.ts';
import { createAll, extendPolicy, setupError, keyPair, publicKeyFrom } from './files.ts';
import { printLines, shellWord } from './output.ts';
import { AUTHORIZED_KEYS, inheritedRules, starterRule, type RuleChoice } from './starter.ts';

export interface NewAgent {
  readonly name: string;
  readonly config: string;
  /** A `.pub` file or the line in one. Without it, a new key is written to `keyFile`. */
  readonly publicKey?: string;
  readonly keyFile?: string;
  readonly targets: RuleChoice;
}

export function addAgent({ name, config, publicKey, keyFile, targets }: NewAgent): number {
  const policy = loadPolicy(config);
  const made = newKey(name);
  const key = publicKeyFrom(publicKey ?? made.publicLine, '--key');
  const rule = starterRule(policy, name, 'targets', targets);
  createAll(keyFile === undefined ? [] : keyPair(keyFile, made), () => {
    extendPolicy(config, [{ section: 'agents', name, value: { keys: [publicLineOf(key.blob)] } }, ...rule.additions]);
  });

  const after = loadPolicy(config);
  printLines(
    `Added the agent ${name}, with the key ${key.fingerprint}.`,
    ...(keyFile === undefined ? [] : [`Wrote its private key to ${keyFile}. Move that to where the agent runs.`]),
    rule.report,
    ...inheritedRules(policy, after, 'agents', name),
    ...addAuthorizedKey(after, name, publicLineOf(key.blob)),
    '',
    'Reload the gateway if it is running. Once the agent has a rule, this prints its ssh settings:',
    `  hopgate client-config --config ${shellWord(config)} --agent ${shellWord(name)}`,
  );
  return EXIT.ok;
}

/** Adds the key to the authorized_keys file that `init host` or `init bastion` wrote beside the policy, if any. */
function addAuthorizedKey(policy: Policy, name: string, key: string): string[] {
  const file = join(dirname(policy.file), AUTHORIZED_KEYS);
  if (policy.sockets.length === 0 || !existsSync(file)) return [];
  if (!policy.sockets.some(({ agents }) => agents.has(name))) {
    return [`No socket lists ${name}, so it cannot come in through sshd. Give it an account and a socket of its own.`];
  }
  try {
    appendFileSync(file, `${/[^\n]$/.test(readFileSync(file, 'utf8')) ? '\n' : ''}${key} ${name}\n`);
  } catch (error) {
    throw setupError(`add the key of ${name}, who is now in the policy, to ${file}`, error);
  }
  return [`Added its key to ${file}, for sshd.`];
}
