// What may import what under src. imports.js holds the source to these tables.

/** The folders, top to bottom. A folder imports only from those below it. */
export const LAYERS = [
  'cli',
  'doctor',
  'setup',
  'history',
  'shim',
  'daemon',
  'console',
  'doors',
  'service',
  'git',
  'run',
  'transfer',
  'gate',
  'approvals',
  'audit',
  'config',
  'judge',
  'policy',
  'secrets',
  'transport',
  'ssh',
  'attribution',
  'shell',
  'model',
];

const PURE = ['judge/', 'policy/', 'secrets/', 'ssh/', 'attribution/', 'shell/', 'model/'];

/** Each library or built-in module, with the only places that may load it. */
export const LIBRARIES = {
  unbash: ['shell/'],
  pino: ['audit/'],
  zod: ['config/', 'doors/socket/decode.ts'],
  yaml: ['config/', 'setup/'],
  ssh2: ['transport/'],
  libsql: ['approvals/'],
  pg: ['approvals/'],
  diff: ['console/', 'approvals/hunks.ts'],
  'node:fs': LAYERS.map((folder) => `${folder}/`).filter((folder) => !PURE.includes(folder)),
  // It has createRequire, which would load a module unseen.
  'node:module': ['cli/source-map.ts'],
  'node:child_process': [
    'run/',
    'git/',
    'shim/',
    'doctor/',
    'setup/',
    'audit/lock.ts',
    'audit/syslog.ts',
    'daemon/supervisor.ts',
  ],
};

/**
 * The files and folders that could make a permit, or run something without one, each with the only places that may load
 * it. The longest entry that fits a file counts. Types may be imported from anywhere.
 */
export const PRIVATE = {
  'gate/permit.ts': ['gate/gate.ts'],
  'gate/permit-terms.ts': ['gate/permit.ts', 'gate/permit-copy.ts'],
  'gate/permit-copy.ts': [
    'doors/socket/session.ts',
    'doors/socket/service-client.ts',
    'doors/socket/remote-jobs.ts',
    'doors/socket/local-job.ts',
  ],
  'gate/file-permit.ts': ['gate/target-files.ts', 'doors/socket/local-job.ts', 'service/undo.ts'],
  'gate/target-files.ts': ['gate/'],
  'run/': ['run/'],
  // The executors, which take a permit.
  'run/execute.ts': ['doors/'],
  'run/spawned-job.ts': ['doors/socket/local-job.ts'],
  'run/upstream.ts': ['service/'],
  // These start nothing.
  'run/credentials.ts': [''],
  'run/find-program.ts': ['run/', 'git/'],
  'run/redacted-output.ts': [''],
  'run/restore-script.ts': ['run/', 'service/undo.ts'],
  'run/scratch.ts': [''],
  'run/stdio-client.ts': [''],
  'run/streams.ts': [''],
  'run/terminal.ts': [''],
  'run/ssh-options.ts': ['run/', 'git/mirror.ts'],
  // `doctor` logs in to each target, in a process of its own, and runs there only the fixed text of doctor/probe-script.ts.
  'run/keyring.ts': ['run/', 'doctor/'],
  'transport/dial.ts': ['transport/', 'run/', 'doctor/'],
  'git/command.ts': ['git/'],
  'git/mirror.ts': ['git/push.ts'],
  'git/publish.ts': ['git/push.ts'],
};
