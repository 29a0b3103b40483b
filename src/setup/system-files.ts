import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { SERVICE_ACCOUNT } from './account.ts';
import { setupError, type NewFile } from './files.ts';
import { socketOf, quotePath, type Layout } from './layout.ts';
import { AUTHORIZED_KEYS, HOST_KEY, TARGET_KEY } from './starter.ts';

export type DeploymentKind = 'host' | 'bastion' | 'proxy';

export interface Deployment {
  readonly kind: DeploymentKind;
  readonly layout: Layout;
  /** The account that gets the ForceCommand. A proxy has none. */
  readonly account?: string;
  /** The port of `listen`. */
  readonly port: number;
}

export const LOGIN_SHELL = '/bin/dash';
export const INSTALL_SCRIPT = 'install.sh';
const DROP_IN = '/etc/ssh/sshd_config.d/hopgate.conf';

/** A file that ships with hopgate, with some parts replaced, so that its hardening is written down once. */
function fromTemplate({ home }: Layout, name: string, edits: readonly (readonly [RegExp, string])[]): string {
  try {
    return edits.reduce(
      (text, [part, replacement]) => {
        if (!part.test(text)) throw new Error('it has been changed; install hopgate again');
        return text.replace(part, () => replacement);
      },
      readFileSync(join(home, name), 'utf8'),
    );
  } catch (error) {
    throw setupError(`use ${join(home, name)}`, error);
  }
}

function hopgate({ program }: Layout): string {
  return program.map(quotePath).join(' ');
}

function sshdBlock(layout: Layout, account: string): string {
  const head = `# For ${DROP_IN}. It applies to the account ${account} and to no other.
Match User ${account}
    # Kept here, the keys are out of the account's hands. Without this block they open nothing.
    AuthorizedKeysFile ${quotePath(join(layout.dir, AUTHORIZED_KEYS))}

`;
  const command = `ForceCommand exec ${hopgate(layout)} force --socket ${quotePath(socketOf(layout, account))}\n`;
  return fromTemplate(layout, 'config/sshd_config', [
    [/^[^]*?^Match User agent\n/m, head],
    [/ForceCommand exec .*\n.*\n *#ForceCommand .*\n/, command],
  ]);
}

function unit({ layout, account, port }: Deployment): string {
  const writable = [
    layout.logDir,
    layout.stateDir,
    ...(account === undefined ? [] : [dirname(socketOf(layout, account))]),
  ];
  const capability = port > 0 && port < 1024 ? 'CAP_NET_BIND_SERVICE' : '';
  return fromTemplate(layout, 'systemd/hopgate.service', [
    [/^#.*\n/, '# For /etc/systemd/system/hopgate.service.\n'],
    [/^#.*\nExecStart=.*? --config \S+/m, `ExecStart=${hopgate(layout)} serve --config ${quotePath(layout.policy)}`],
    [/^ExecReload=\S+ hopgate/m, `ExecReload=${hopgate(layout)}`],
    [/^ExecStopPost=\S+ hopgate/m, `ExecStopPost=${hopgate(layout)}`],
    [
      /^# It can write to [^]*?^StateDirectoryMode=.*/m,
      `# It can write only to these, which tmpfiles.d makes.\nReadWritePaths=${writable.map(quotePath).join(' ')}`,
    ],
    [
      /^CapabilityBoundingSet=\nAmbientCapabilities=$/m,
      `CapabilityBoundingSet=${capability}\nAmbientCapabilities=${capability}`,
    ],
  ]);
}

function tmpfiles({ layout, account }: Deployment): string[] {
  return [
    '# For /etc/tmpfiles.d/hopgate.conf.',
    `d ${quotePath(layout.logDir)} 0750 ${SERVICE_ACCOUNT} ${SERVICE_ACCOUNT} -`,
    `d ${quotePath(layout.stateDir)} 0700 ${SERVICE_ACCOUNT} ${SERVICE_ACCOUNT} -`,
    ...(account === undefined
      ? []
      : [
          '# The setgid bit hands the group down to the socket, so only that account and the service can connect.',
          `d ${quotePath(layout.runDir)} 0755 root root -`,
          `d ${quotePath(dirname(socketOf(layout, account)))} 2750 ${SERVICE_ACCOUNT} ${account} -`,
        ]),
  ];
}

/** The commands with which root installs a set-up. They are safe to repeat. sshd comes last, once the rest is ready. */
export function installCommands({ kind, layout, account }: Deployment): string[] {
  const secrets = ['policy.yaml', HOST_KEY, ...(kind === 'host' ? [] : [TARGET_KEY])].join(' ');
  const unlessPresent = (name: string, command: string): string => `getent passwd ${name} >/dev/null || ${command}`;
  const accounts = [
    `cd ${quotePath(layout.dir)}`,
    unlessPresent(SERVICE_ACCOUNT, `useradd -r -U -M -d /nonexistent -s /usr/sbin/nologin ${SERVICE_ACCOUNT}`),
    `chown root:${SERVICE_ACCOUNT} ${secrets}`,
    `chmod 640 ${secrets}`,
  ];
  const service = [
    'install -D -m 644 tmpfiles.conf /etc/tmpfiles.d/hopgate.conf',
    'systemd-tmpfiles --create /etc/tmpfiles.d/hopgate.conf',
    'install -m 644 hopgate.service /etc/systemd/system/hopgate.service',
    'systemctl enable hopgate',
    'systemctl restart hopgate',
  ];
  if (account === undefined) return [...accounts, ...service];
  // The home is root's, so the account can leave nothing there for its next login to read.
  const home = `/var/lib/hopgate-${account}`;
  return [
    ...accounts,
    `install -d -m 755 ${home}`,
    unlessPresent(account, `useradd -U -M -d ${home} -s ${LOGIN_SHELL} -p '*' ${account}`),
    // The wrapper's ssh dials with this key, and no command runs in a bastion's account that could read it.
    ...(kind === 'bastion' ? [`chown ${SERVICE_ACCOUNT}:${account} ${TARGET_KEY}`] : []),
    ...service,
    `install -D -m 644 sshd_config ${DROP_IN}`,
    `sshd -t || { rm ${DROP_IN}; exit 1; }`,
    'systemctl reload ssh || systemctl reload sshd',
  ];
}

/** The files for sshd and systemd, and the script that puts them in place. */
export function systemFiles(deployment: Deployment): NewFile[] {
  const { layout, account } = deployment;
  const script = [
    '#!/bin/sh',
    '# Run as root.',
    'set -e',
    'PATH=$PATH:/usr/sbin:/sbin',
    ...installCommands(deployment),
  ];
  const texts = {
    'hopgate.service': unit(deployment),
    'tmpfiles.conf': `${tmpfiles(deployment).join('\n')}\n`,
    ...(account !== undefined && { sshd_config: sshdBlock(layout, account) }),
    [INSTALL_SCRIPT]: `${script.join('\n')}\n`,
  };
  return Object.entries(texts).map(([name, text]) => ({ path: join(layout.dir, name), text, mode: 0o644 }));
}
