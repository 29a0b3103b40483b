import { withDefaults } from '../model/limits.ts';
import { hasControl } from '../model/text.ts';
import { parseOptionEntry } from '../ssh/argv/options.ts';
import type { Report } from './errors.ts';
import type { AuditSettings, ListenSettings, LocalSettings, Policy } from '../policy/policy.ts';
import { readRotationSettings } from './rotation-settings.ts';
import type { PolicyFile } from './schema.ts';
import { fileIn, readAll, readOne } from './values.ts';

const DEFAULT_LOCAL: LocalSettings = {
  shell: '/bin/bash',
  path: '/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin',
};

const DEFAULT_SYSLOG = { socket: '/dev/log', facility: 'authpriv' };

function readLocal(local: PolicyFile['local'], report: Report): LocalSettings {
  const { shell, path } = { ...DEFAULT_LOCAL, ...local };
  if (hasControl(shell) || !shell.startsWith('/') || !/\/(?:bash|dash|sh)$/.test(shell)) {
    report(
      ['local', 'shell'],
      'commands are judged as bash and dash read them; give the absolute path of bash, dash or sh',
    );
  }
  if (hasControl(path) || !path.split(':').every((folder) => folder.startsWith('/'))) {
    report(
      ['local', 'path'],
      'a relative or empty part lets any folder supply programs; join absolute folders with ":"',
    );
  }
  return { shell, path };
}

function readAudit(
  { file, signingKey, syslog }: NonNullable<PolicyFile['audit']>,
  folder: string,
  report: Report,
): AuditSettings {
  if (file === undefined && !syslog) report(['audit'], 'audit names nowhere to write; add "file" or "syslog: true"');
  const given = typeof syslog === 'object' ? syslog : {};
  const socket = readOne(given.socket, ['audit', 'syslog', 'socket'], report, fileIn(folder)) ?? DEFAULT_SYSLOG.socket;
  return {
    file: readOne(file, ['audit', 'file'], report, fileIn(folder)),
    signingKey: readOne(signingKey, ['audit', 'signingKey'], report, fileIn(folder)),
    syslog: syslog ? { socket, facility: given.facility ?? DEFAULT_SYSLOG.facility } : undefined,
  };
}

function readListen(listen: NonNullable<PolicyFile['listen']>, folder: string, report: Report): ListenSettings {
  const { host = '127.0.0.1', port = 2222 } = listen;
  if (!/^[\w.:%-]+$/.test(host))
    report(['listen', 'host'], 'this is not an address; give one such as 127.0.0.1 or "::"');
  return { host, port, hostKey: readOne(listen.hostKey, ['listen', 'hostKey'], report, fileIn(folder)) ?? '' };
}

export function readSettings(
  data: PolicyFile,
  folder: string,
  report: Report,
): Pick<Policy, 'ssh' | 'local' | 'audit' | 'rotate' | 'logRetentionSeconds' | 'listen' | 'limits'> {
  const options = (list: 'allow' | 'deny') =>
    readAll(data.ssh?.[`${list}Options`], ['ssh', `${list}Options`], report, (text) => parseOptionEntry(text, list));
  return {
    ssh: { allow: options('allow'), deny: options('deny') },
    local: readLocal(data.local, report),
    audit: data.audit && readAudit(data.audit, folder, report),
    ...readRotationSettings(data, report),
    listen: data.listen && readListen(data.listen, folder, report),
    limits: withDefaults(data.limits),
  };
}
