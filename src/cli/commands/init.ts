import { EXIT } from '../../model/exit.ts';
import { Refusal } from '../../model/reasons.ts';
import { formatReasons } from '../../model/report.ts';
import { UsageError } from '../../model/arguments.ts';
import { addAgent } from '../../setup/agent.ts';
import { deploy } from '../../setup/deploy.ts';
import { makeFolder } from '../../setup/folder.ts';
import { addTarget } from '../../setup/target.ts';
import type { Usage } from '../help.ts';

export const usage: Usage = {
  summary: 'Set up a guarded host, a bastion or a proxy, or add an agent or a target to a policy',
  usage: [
    'hopgate init (host | bastion | proxy) --agent NAME --key KEY [--approver NAME --approver-key KEY] [--host HOST]',
    '    [--account NAME] [--reuse-account] [--sshd-port PORT] [--listen ADDRESS] [--port PORT]',
    '    [--dir DIR] [--data-dir DIR] [--hook TOOL]',
    'hopgate init [--dir DIR] [--listen ADDRESS] [--port PORT] [--audit-file FILE]',
    'hopgate init agent NAME --config FILE (--key KEY | --new-key FILE) [--targets A,B | --no-rule]',
    'hopgate init target NAME --config FILE --host HOST --user USER [--port PORT] [--identity FILE]',
    '    [--fingerprint SHA256:... | --host-key KEY | --known-hosts FILE] [--agents A,B | --no-rule]',
  ],
  details: `A whole set-up: the policy, the keys, the files for sshd and systemd, and install.sh, which puts them in place:
  --agent, --key      The agent, and its public key: a .pub file, or the line in one
  --approver, --approver-key  Who approves what the rules ask about. A guarded host needs one
  --host HOST         The name by which agents reach this machine. Default: its host name
  --account NAME      The new account that gets the ForceCommand; never yours or root. Default: agent
  --reuse-account     Take an account that exists and that only agents use
  --sshd-port PORT    Where this machine's sshd listens. Default: 22
  --listen, --port    Where the service listens. Default: 127.0.0.1, or 0.0.0.0 for a proxy that is not local, and 2222
  --dir DIR           Default: /etc/hopgate. No file is ever overwritten
  --data-dir DIR      One folder for the log, the state and the socket. Default: /var/log, /var/lib and /run
  --hook TOOL         Whose hook settings to print: claude, the default, codex, gemini or cursor

Only the keys and an empty policy for a proxy:
  --dir DIR           Where policy.yaml and keys/ go. Default: ./hopgate. No file is ever overwritten
  --listen, --port    Where the proxy will listen. Default: 127.0.0.1 and 2222
  --audit-file FILE   Default: audit.jsonl beside the policy

An agent:
  --key KEY           Its public key: a .pub file, or the line in one
  --new-key FILE      Make a key for it instead, and write that to FILE and FILE.pub

A target. Its host key is fetched and shown for you to confirm, unless one of the first three is given:
  --fingerprint FP    Fetch the key, and take it only if it has this fingerprint
  --host-key KEY      Pin this key, from a .pub file or its line, without connecting
  --known-hosts FILE  Pin the keys in this file, as a fleet needs
  --identity FILE     The key with which the gateway logs in. Default: keys/targets beside the policy

A starter rule, which allows @read-only, denies @destructive, and asks about the rest if there is an approver:
  --targets, --agents  Whom it joins the newcomer to. Default: the policy's only target or agent, if it has just one
  --no-rule            Add none

Exit status: 0 done, 77 host key not confirmed, 69 target unreachable, 78 bad policy or file, 64 usage.`,
  example: 'hopgate init host --agent build-bot --key build-bot.pub --approver ana --approver-key ana.pub',
};

export async function run(args: readonly string[]): Promise<number> {
  const [what, name, ...rest] = args;
  if (what === 'host' || what === 'bastion' || what === 'proxy') return deploy(what, args.slice(1));
  if (what !== 'agent' && what !== 'target') return makeFolder(args);
  if (name === undefined || name.startsWith('-')) throw new UsageError(`give the ${what}'s name after "${what}"`);
  if (what === 'agent') return addAgent(name, rest);
  try {
    return await addTarget(name, rest);
  } catch (error) {
    if (!(error instanceof Refusal) || error.reason.code !== 'target-unreachable') throw error;
    process.stderr.write(formatReasons([error.reason]));
    return EXIT.unreachable;
  }
}
