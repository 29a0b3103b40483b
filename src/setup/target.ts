import { dirname, resolve } from 'node:path';
import { EXIT } from '../model/exit.ts';
import { addToPolicy } from './edit-policy.ts';
import { loadPolicy } from '../config/load.ts';
import { readTrustedFile } from '../config/trusted-file.ts';
import { publicLineOf } from '../ssh/keys/new-key.ts';
import { readPrivateKey } from '../transport/private-key.ts';
import { extendPolicy } from './files.ts';
import { printLines } from './output.ts';
import { pinFor, type PinOptions } from './pin-host-key.ts';
import { inheritedRules, starterRule, TARGET_KEY, type RuleChoice } from './starter.ts';

export interface NewTarget {
  readonly name: string;
  readonly config: string;
  readonly host: string;
  readonly user: string;
  readonly port: number;
  /** The gateway's private key for it. Without it, the key beside the policy. */
  readonly keyFile?: string;
  readonly hostKey: PinOptions;
  readonly agents: RuleChoice;
}

export async function addTarget({
  name,
  config,
  host,
  user,
  port,
  keyFile,
  hostKey,
  agents,
}: NewTarget): Promise<number> {
  const policy = loadPolicy(config);
  const identityFile = keyFile === undefined ? TARGET_KEY : resolve(keyFile);
  const identity = readPrivateKey(resolve(dirname(policy.file), identityFile));
  const rule = starterRule(policy, name, 'agents', agents);
  const target = { section: 'targets', name, value: { host, ...(port !== 22 && { port }), user } } as const;
  // A bad or duplicate name is refused before anybody is asked to compare fingerprints.
  addToPolicy(readTrustedFile(policy.file), config, [target]);

  const pin = await pinFor(host, port, hostKey);
  if ('refused' in pin) {
    process.stderr.write(`hopgate: ${pin.refused}\nhopgate: the policy is unchanged\n`);
    return EXIT.denied;
  }
  extendPolicy(config, [{ ...target, value: { ...target.value, identityFile, ...pin.fields } }, ...rule.additions]);

  printLines(
    `Added the target ${name}, pinned to ${pin.description}.`,
    rule.report,
    ...inheritedRules(policy, loadPolicy(config), 'targets', name),
    '',
    `Reload the gateway if it is running, and add this line to ~${user}/.ssh/authorized_keys on ${host}:`,
    `restrict,pty ${publicLineOf(identity.blob)} hopgate`,
  );
  return EXIT.ok;
}
