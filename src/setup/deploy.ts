import { existsSync } from 'node:fs';
import { hostname } from 'node:os';
import { dirname, join } from 'node:path';
import { isToolName, TOOLS } from '../doors/hook/tools.ts';
import { EXIT } from '../model/exit.ts';
import { addToPolicy, type Addition } from './edit-policy.ts';
import { loadPolicy } from '../config/load.ts';
import { readAgentName, readHost } from '../config/values.ts';
import { newKey, publicLineOf } from '../ssh/keys/new-key.ts';
import { required, UsageError, type Arguments } from '../model/arguments.ts';
import { loginAccount } from './account.ts';
import { createAll, keyPair, publicKeyFrom, type NewFile } from './files.ts';
import { layoutOf, obstacles, socketOf } from './layout.ts';
import { nextSteps, type Site } from './next-steps.ts';
import { checked, portFrom, readOptions, say } from './options.ts';
import { AUTHORIZED_KEYS, HOST_KEY, starterLists, starterPolicy, TARGET_KEY } from './starter.ts';
import { LOGIN_SHELL, systemFiles, type Kind } from './system-files.ts';

const OPTIONS = {
  dir: 'string',
  'data-dir': 'string',
  host: 'string',
  listen: 'string',
  port: 'string',
  agent: 'string',
  key: 'string',
  approver: 'string',
  'approver-key': 'string',
  account: 'string',
  'reuse-account': 'boolean',
  'sshd-port': 'string',
  hook: 'string',
} as const;

type Options = Arguments<typeof OPTIONS>['options'];

/** Writes a whole set-up into one folder. Nothing outside it changes until the operator runs its script. */
export function deploy(kind: Kind, args: readonly string[]): number {
  const options = readOptions(args, OPTIONS);
  const site = siteFrom(kind, options);
  const { layout, account } = site;
  const hostKey = newKey('hopgate-host');

  // Other accounts must get through the folders, whatever the caller's umask. Each secret has a mode of its own.
  process.umask(0o022);
  const files: NewFile[] = [
    { path: join(layout.dir, dirname(HOST_KEY)), mode: 0o755 },
    { path: layout.policy, text: policyOf(site), mode: 0o600 },
    ...keyPair(join(layout.dir, HOST_KEY), hostKey),
    ...(kind === 'host' ? [] : keyPair(join(layout.dir, TARGET_KEY), newKey('hopgate'))),
    ...(account === undefined
      ? []
      : [{ path: join(layout.dir, AUTHORIZED_KEYS), text: `${site.agent.key} ${site.agent.name}\n`, mode: 0o644 }]),
    ...systemFiles(site),
    ...(options['data-dir'] === undefined ? [] : dataFolders(site)),
  ];
  createAll(files, () => loadPolicy(layout.policy));

  const noShell = account !== undefined && !existsSync(LOGIN_SHELL);
  const warnings = [...obstacles(layout), ...(noShell ? [`${LOGIN_SHELL} is missing; install dash`] : [])];
  for (const warning of warnings) process.stderr.write(`hopgate: warning: ${warning}\n`);
  say(...nextSteps(site, publicKeyFrom(hostKey.publicLine, 'the host key').fingerprint));
  return EXIT.ok;
}

function siteFrom(kind: Kind, options: Options): Site {
  const misplaced = (['account', 'reuse-account', 'sshd-port'] as const).find((name) => options[name] !== undefined);
  if (kind === 'proxy' && misplaced) throw new UsageError(`--${misplaced} is for sshd, which a proxy does not use`);
  const host = checked(options.host ?? hostname(), '--host', readHost);
  if (host.includes('*')) throw new UsageError('--host needs one address, not a pattern');
  const { hook = 'claude' } = options;
  if (!isToolName(hook)) throw new UsageError(`--hook takes one of ${Object.keys(TOOLS).join(', ')}`);
  const party = (name: 'agent' | 'approver', key: 'key' | 'approver-key'): Site['agent'] => ({
    name: checked(options[name], `--${name}`, readAgentName),
    key: publicLineOf(publicKeyFrom(required(options[key], `--${key}`), `--${key}`).blob),
  });
  const hasApprover = kind === 'host' || (options.approver ?? options['approver-key']) !== undefined;
  // Agents on other machines must reach a proxy. Elsewhere the port is only for approvers, who can jump to it.
  const isPublic = kind === 'proxy' && !/^(localhost|127\.[\d.]+|::1)$/.test(host);
  return {
    kind,
    host,
    hook,
    layout: layoutOf(options.dir ?? '/etc/hopgate', options['data-dir']),
    listen: options.listen ?? (isPublic ? '0.0.0.0' : '127.0.0.1'),
    port: portFrom(options.port ?? '2222'),
    sshdPort: portFrom(options['sshd-port'] ?? '22', 1, '--sshd-port'),
    account: kind === 'proxy' ? undefined : loginAccount(options.account ?? 'agent', options['reuse-account'] ?? false),
    agent: party('agent', 'key'),
    approver: hasApprover ? party('approver', 'approver-key') : undefined,
  };
}

/** Made at once, so that the service can be tried before anything is installed. */
function dataFolders({ layout, account }: Site): NewFile[] {
  return [
    { path: layout.runDir, mode: 0o755 },
    ...(account === undefined ? [] : [{ path: dirname(socketOf(layout, account)), mode: 0o750 }]),
    { path: layout.logDir, mode: 0o750 },
    { path: layout.stateDir, mode: 0o700 },
  ];
}

function policyOf(site: Site): string {
  const { kind, layout, listen, port, agent } = site;
  const rule = { id: `${agent.name}-starter`, agents: [agent.name], targets: ['local'], ...starterLists(true) };
  const additions: Addition[] = [{ section: 'agents', name: agent.name, value: { keys: [agent.key] } }];
  if (kind === 'host') additions.push({ section: 'rules', value: rule });
  const bare = starterPolicy(listen, port, join(layout.logDir, 'audit.jsonl'), settingsOf(site));
  return addToPolicy(bare, layout.policy, additions);
}

function settingsOf({ kind, host, port, sshdPort, layout, account, agent, approver }: Site): string[] {
  const text = (value: string): string => JSON.stringify(value);
  // Agents that run commands in one account can pass for each other. In a bastion's account none runs any.
  const agents = text(kind === 'host' ? agent.name : '*');
  const way = account === undefined ? `port: ${port}` : `port: ${sshdPort}, user: ${text(account)}`;
  return [
    `# How agents reach this machine, for the hook on theirs.\ngateways:\n  - { kind: ${kind}, host: ${text(host)}, ${way} }`,
    `# Approvals, grants and the key that signs the record.\nstateDir: ${text(layout.stateDir)}`,
    ...(account === undefined
      ? []
      : [
          `# Where sshd's ForceCommand asks, for logins to the account ${account}.\n` +
            `sockets:\n  - { path: ${text(socketOf(layout, account))}, agents: [${agents}] }`,
        ]),
    ...(approver === undefined
      ? []
      : [
          "# Who answers when a rule says ask. Keep these keys out of the agents' reach.\n" +
            `approvers:\n  ${text(approver.name)}:\n    keys: [${text(approver.key)}]`,
        ]),
  ];
}
