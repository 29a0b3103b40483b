import { dirname, resolve } from 'node:path';
import { EXIT } from '../model/exit.ts';
import { addToPolicy } from './edit-policy.ts';
import { loadPolicy } from '../config/load.ts';
import { readTrustedFile } from '../config/trusted-file.ts';
import { readHost, readTargetName, readUser } from '../config/values.ts';
import { publicLineOf } from '../ssh/keys/new-key.ts';
import { readPrivateKey } from '../transport/private-key.ts';
import { required } from '../model/arguments.ts';
import { extendPolicy } from './files.ts';
import { checked, portFrom, readOptions, say } from './options.ts';
import { pinFor } from './pin.ts';
import { inheritedRules, starterRule, TARGET_KEY } from './starter.ts';

const OPTIONS = {
  config: 'string',
  host: 'string',
  port: 'string',
  user: 'string',
  identity: 'string',
  fingerprint: 'string',
  'host-key': 'string',
  'known-hosts': 'string',
  agents: 'string',
  'no-rule': 'boolean',
} as const;

export async function addTarget(word: string, args: readonly string[]): Promise<number> {
  const name = checked(word, 'NAME', readTargetName);
  const options = readOptions(args, OPTIONS);
  const config = required(options.config, '--config');
  const host = checked(options.host, '--host', readHost);
  const user = checked(options.user, '--user', readUser);
  const port = portFrom(options.port ?? '22');

  const policy = loadPolicy(config);
  const identityFile = options.identity === undefined ? TARGET_KEY : resolve(options.identity);
  const identity = readPrivateKey(resolve(dirname(policy.file), identityFile));
  const rule = starterRule(policy, name, 'agents', { named: options.agents, none: options['no-rule'] });
  const target = { section: 'targets', name, value: { host, ...(port !== 22 && { port }), user } } as const;
  // A name that will not do is refused before anybody is asked to compare fingerprints.
  addToPolicy(readTrustedFile(policy.file), config, [target]);

  const pin = await pinFor(host, port, options);
  if ('refused' in pin) {
    process.stderr.write(`hopgate: ${pin.refused}\nhopgate: the policy is unchanged\n`);
    return EXIT.denied;
  }
  extendPolicy(config, [{ ...target, value: { ...target.value, identityFile, ...pin.fields } }, ...rule.additions]);

  say(
    `Added the target ${name}, pinned to ${pin.description}.`,
    rule.report,
    ...inheritedRules(policy, loadPolicy(config), 'targets', name),
    '',
    `Reload the gateway if it is running, and add this line to ~${user}/.ssh/authorized_keys on ${host}:`,
    `restrict,pty ${publicLineOf(identity.blob)} hopgate`,
  );
  return EXIT.ok;
}
