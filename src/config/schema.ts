import * as z from 'zod/mini';
import { DEFAULT_LIMITS, type Limits } from '../model/limits.ts';
import { DECISIONS } from '../model/verdict.ts';
import { presetTable } from './preset-schema.ts';
import { list, object, optional, required, section, text } from './schema-parts.ts';

const FACILITIES = 'auth authpriv daemon user local0 local1 local2 local3 local4 local5 local6 local7'.split(' ');

const LIMITS: Record<keyof Limits, string> = {
  commandBytes: 'The longest command, in bytes.',
  scriptBytes: 'The longest script on stdin, in bytes.',
  hops: 'How deep ssh may be nested.',
  nesting: 'How deep shell constructs may be nested.',
  judgeSeconds: 'How long force and serve may take to judge one request.',
  judgeBytes: 'How much memory serve may take to judge one request, in bytes.',
  cpuSecondsPerMinute: 'The seconds of judging and masking that one agent gets in a minute.',
  proxyCommandBytes: 'The longest command through the proxy, in bytes.',
  loginSeconds: 'How long a client of the proxy has to log in.',
  loginAttempts: 'How many keys it may try.',
  pendingLogins: 'Connections that have not logged in. Beyond it the oldest are dropped.',
  connections: 'Connections on which agents have logged in.',
  connectionsPerSource: 'The same, from one address or on one socket.',
  channelsPerAgent: 'Open sessions and jumps of one agent.',
  connectSeconds: 'How long a target has to answer a new connection of the proxy.',
  queueSeconds: 'How long a request may wait for a session on its target.',
  upstreamSeconds: 'How long after its login a connection to a target may start new sessions.',
  idleSeconds: 'How long a session may move no byte, or a connection have no session.',
  sessionSeconds: 'How long one session may last.',
  drainSeconds: 'How long serve waits for running sessions after SIGTERM.',
  inputBytes: 'The longest stdin that an approval can be bound to, in bytes.',
  inputPauseSeconds: 'How long input to approve may pause before its client is taken to wait for a reply.',
  heldBytesPerAgent: "One agent's scripts and input to approve that are in memory, in bytes. Grows with inputBytes.",
  heldBytes: 'The same, of all agents together. Grows with heldBytesPerAgent.',
  waitingBytesPerAgent: "One agent's open requests in the database, with their input, in bytes. Grows with inputBytes.",
  pendingPerAgent: 'Requests of one agent that wait for an approver or to be used.',
  holdsPerAgent: 'Sessions of one agent that are being held for approval.',
  previewBytes: 'A file that is shown to an approver. The files of one request may have twice as much.',
  previewSeconds: 'The time for trying the sed scripts of one request.',
  keptBytesPerAgent:
    "An agent's previews in the database, and as much again for the old content that `undo` puts back.",
  undoSeconds: 'How long the old content of an edit is kept.',
  grantSeconds: 'The longest grant that may be asked for.',
  logBytes: 'The bytes of audit records that one agent may cause in logSeconds.',
  logSeconds: 'The time in which logBytes comes back.',
  backlogBytes: 'The bytes of audit records that wait for a log or a syslog that does not take them.',
  recordingBytes: 'The largest recording of one session, in bytes.',
  recordingBytesPerAgent: 'The stored recordings of one agent, in bytes.',
  recordingTotalBytes: 'All stored recordings, in bytes.',
  packBytes: 'The largest push, in bytes as sent.',
  inflatedBytes: "What one agent's pushes under way may inflate to, in bytes.",
  scratchBytes: "The disk space of one agent's pushes under way, in bytes.",
  gitMemoryBytes: 'The memory of one git process that works on a push, in bytes. It also sets the largest delta.',
  refsPerPush: 'How many refs one push may change.',
  pushesPerAgent: 'Pushes of one agent that are under way.',
};

const decision = z.enum(DECISIONS);
const count = z.int().check(z.minimum(1));

const agent = object({
  keys: optional(list, 'Public keys, each as the line of its .pub file.'),
  principals: optional(list, 'Certificate principals that stand for this agent. Needs trustedUserCAs.'),
  operator: optional(text, 'Who answers for the agent. Logged with each request.'),
  groups: optional(list, 'Groups, which a rule names as group:NAME.'),
  from: optional(list, 'Addresses or CIDRs from which the agent may call. Default: anywhere.'),
  expires: optional(text, 'When the agent stops working: 2030-01-31 (00:00 UTC) or 2030-01-31T18:00:00+01:00.'),
});

const target = () =>
  object({
    host: required(z.string(), 'A host name or address. With *, which stays within one label, a fleet.'),
    port: optional(count.check(z.maximum(65535)), 'Default: 22.'),
    user: required(list.clone(), 'The accounts that agents may use. The first is the default.'),
    aliases: optional(list, 'Other spellings of the host.'),
    tags: optional(list, 'Tags, which a rule names as tag:NAME.'),
    identityFile: optional(text, 'The private key with which hopgate dials it. Needs hostKeys or knownHostsFile.'),
    hostKeys: optional(list, "The target's public host keys."),
    knownHostsFile: optional(text, "A known_hosts file that holds the target's host keys."),
    loginShell: optional(z.enum(['bash', 'sh']), 'Its login shell, for connections that hopgate does not make.'),
    forceCommand: optional(z.boolean(), 'A forced command takes each command, so send it unchanged. Default: false.'),
  });

const files = () =>
  object({
    read: optional(list, 'Paths that may be read. Once it is stated, < is held to it too.'),
    write: optional(list, 'Paths that may be written.'),
    delete: optional(list, 'Paths that a transfer may remove.'),
    deny: optional(
      list,
      'Paths that no transfer, redirection or word of a command may name. @secrets is every secret store.',
    ),
  });

const repo = () =>
  object({
    url: required(z.string(), 'The upstream, as ssh://USER@HOST:PORT/PATH or USER@HOST:PATH.'),
    identityFile: required(z.string(), 'The private key for it. Needs hostKeys or knownHostsFile.'),
    hostKeys: optional(list, "The upstream's public host keys."),
    knownHostsFile: optional(text, "A known_hosts file that holds the upstream's host keys."),
    objectFormat: optional(z.enum(['sha1', 'sha256']), 'Default: sha1.'),
  });

const refLists = () => ({
  allow: optional(list, 'Refs, such as refs/heads/agent/**. ! starts an exception.'),
  ask: optional(list, 'Refs that need approval. Beats allow.'),
  deny: optional(list, 'Refs that are refused, as is any ref in no list. Beats ask and allow.'),
});
const moreRefs = () => object(refLists());

const push = () =>
  object({
    ...refLists(),
    force: section(moreRefs, 'Refs that may also be rewritten. Moving a tag counts.'),
    delete: section(moreRefs, 'Refs that may also be deleted.'),
  });

const examples = () =>
  object({
    allow: optional(list, 'Commands that must be allowed.'),
    ask: optional(list, 'Commands that must need approval.'),
    deny: optional(list, 'Commands that must be denied.'),
  });

const rule = object({
  id: required(z.string(), 'A unique name, shown in verdicts and in the audit record.'),
  agents: required(list.clone(), 'Agent names, group:NAME or "*".'),
  repos: optional(list, 'Repo names or "*". Naming one permits fetching it.'),
  push: section(push, 'The refs of those repos that may be pushed.'),
  attribution: optional(z.boolean(), 'Refuse a push whose commits credit an AI. Default: false.'),
  targets: optional(list, 'Target names, tag:NAME, local, or "*", which never includes local.'),
  users: optional(list, "Narrows the rule to these of its targets' users."),
  allow: optional(list, 'Commands that may run. * is within a word, ** is any words, and ! starts an exception.'),
  ask: optional(list, 'Commands that need approval. Beats allow.'),
  deny: optional(list, 'Commands that never run. Beats ask and allow.'),
  otherwise: optional(decision, 'For a command that no list matches. Default: deny.'),
  unreadable: optional(decision, 'For code that cannot be seen, such as a pipe into a shell. Default: deny.'),
  shell: optional(decision, 'For an interactive login, whose content is not judged. Default: deny.'),
  observe: optional(z.boolean(), 'Let through what falls to otherwise, and record what would have happened.'),
  examples: section(examples, 'Commands and the answers that they must get, checked at load.'),
  record: optional(z.boolean(), 'Record the output of commands through the proxy too, not only of shells.'),
  redact: optional(
    z.boolean(),
    'Redact secrets in the output of all its commands, or of none. Default: under presets.',
  ),
  advice: optional(
    text,
    'Your own words to an agent that this rule refuses or keeps waiting. At most 1000 characters.',
  ),
  approvers: optional(list, 'Who may answer when this rule asks. Default: any approver.'),
  quorum: optional(count, 'How many of them must approve. Default: 1.'),
  files: section(files, 'Path patterns for transfers and redirections. They do not confine a permitted program.'),
});

const syslog = () =>
  object({
    socket: optional(text, 'Default: /dev/log.'),
    facility: optional(z.enum(FACILITIES), 'Default: authpriv.'),
  });

const rotate = () =>
  object({
    bytes: optional(count, 'The size at which a new file is begun. Default: 67108864.'),
    every: optional(text, 'Also begin a new file in each period of this length, such as 1d.'),
  });

const sink = () =>
  object({
    type: required(z.enum(['file', 'stdout', 'syslog', 'splunk', 'elasticsearch', 'http']), 'What receives it.'),
    format: optional(z.enum(['json', 'ecs', 'ocsf', 'cef']), 'Default: json, and for elasticsearch ecs.'),
    path: optional(text, 'The file to append to.'),
    url: optional(text, 'For syslog, tls://, tcp:// or udp://HOST:PORT. Otherwise where to post.'),
    tokenFile: optional(text, 'The file that holds the token or API key.'),
    caFile: optional(text, "The PEM certificates to trust for this sink. Default: Node's."),
    certFile: optional(text, 'The PEM client certificate to show, followed by any intermediates.'),
    keyFile: optional(text, "That certificate's PEM private key, without a passphrase."),
    linesPerSecond: optional(count, "The pace of stdout. Default: 300, which is within journald's rate limit."),
    facility: optional(z.enum(FACILITIES), 'Default: authpriv.'),
    maxBytes: optional(z.int().check(z.minimum(4096)), 'The longest message. Default: 8000, and for stdout 48000.'),
  });

const gateway = () =>
  object({
    host: required(z.string(), 'The name or address at which agents reach it.'),
    port: optional(count.check(z.maximum(65535)), 'Default: 22.'),
    aliases: optional(list, "Its names in the agents' ssh_config, which supplies the port. Default: hopgate."),
    user: optional(text, 'The only login name that leads to hopgate. Default: any.'),
    kind: optional(z.enum(['proxy', 'bastion', 'host']), 'Default: told from the login name and the rules.'),
  });

const webConsole = () =>
  object({
    host: optional(text, 'The address to listen on. Default: 127.0.0.1.'),
    port: optional(z.int().check(z.minimum(0), z.maximum(65535)), 'Default: 8022. With 0, any free port.'),
    url: optional(text, 'Where browsers reach it, as through a reverse proxy. Default: host and port.'),
    tls: optional(
      object({
        certFile: required(z.string(), 'The certificate and its chain, as PEM.'),
        keyFile: required(z.string(), 'Its private key, as PEM.'),
      }),
      'Serve https.',
    ),
  });

const limits = () =>
  Object.entries(DEFAULT_LIMITS).map(
    ([key, value]) => [key, optional(count, `${LIMITS[key as keyof Limits]} Default: ${value}.`)] as const,
  );

/**
 * The shape of the policy file. The meaning of the values, and whether they agree with each other, is checked
 * afterwards.
 */
export const policySchema = object({
  version: required(z.literal(1), 'The version of this file format.'),
  agents: optional(z.record(text, agent), 'Who may call, by name.'),
  approvers: section(
    () =>
      z.record(text, object({ keys: required(list.clone(), "Public keys, which must be out of the agents' reach.") })),
    'Who may approve, by name.',
  ),
  trustedUserCAs: optional(list, 'Public keys of the authorities whose user certificates identify agents.'),
  targets: section(() => z.record(text, target()), 'Machines, by name. The names local, hopgate and git are reserved.'),
  repos: section(() => z.record(text, repo()), 'Git repositories, by the name that agents use.'),
  rules: optional(z.array(rule), 'What each agent may do where. The strictest answer wins; order never matters.'),
  ssh: section(
    () =>
      object({
        allowOptions: optional(list, 'Options to permit as well: -X, Key or Key=value.'),
        denyOptions: optional(list, 'Options to refuse as well: -X, Key or Key=value.'),
      }),
    'Changes to the allowlist of ssh options.',
  ),
  presets: section(
    () => z.record(text, presetTable()),
    'Presets of your own, which a rule names as @NAME. Each maps programs to the ways in which they may be called.',
  ),
  gateways: section(
    () => z.array(gateway()),
    "How agents reach hopgate. Read by check and hook, on the agent's machine.",
  ),
  publicAddress: optional(
    text,
    'HOST[:PORT] for the lines that agents paste, behind NAT or a load balancer. Default: the address reached.',
  ),
  listen: section(
    () =>
      object({
        host: optional(text, 'The address to listen on. Default: 127.0.0.1.'),
        port: optional(z.int().check(z.minimum(0), z.maximum(65535)), 'Default: 2222. With 0, any free port.'),
        hostKey: required(z.string(), "The gateway's private host key."),
      }),
    'Where hopgate serve takes SSH connections.',
  ),
  sockets: section(
    () =>
      z.array(
        object({
          path: required(z.string(), 'The Unix socket to create.'),
          agents: required(list.clone(), 'The agents that it speaks for: names, group:NAME or "*".'),
        }),
      ),
    'Where hopgate serve answers hopgate force --socket.',
  ),
  stateDir: optional(
    text,
    'The folder in which serve keeps its state. Default, if there are approvers or repos: state.',
  ),
  database: optional(text, 'A postgres:// URL, to share approvals between gateways. Default: SQLite in stateDir.'),
  approvals: section(
    () =>
      object({
        waitSeconds: optional(
          z.int().check(z.minimum(0)),
          'How long a request is held before it exits 75. Default: 20.',
        ),
        expireSeconds: optional(
          count,
          'How long a request waits for an answer, and an approval to be used. Default: 900.',
        ),
        webhook: optional(
          object({
            url: required(z.string(), 'Where to post.'),
            secretFile: required(z.string(), 'The file that holds the signing secret.'),
          }),
          'Announces each new request.',
        ),
      }),
    'How requests are held for approval.',
  ),
  audit: optional(
    object({
      file: optional(text, 'A file to append JSON lines to.'),
      signingKey: optional(text, 'The Ed25519 key with which serve signs that file. Made if absent.'),
      rotate: section(
        () => z.union([z.boolean(), rotate()]),
        'Have serve rotate and compress that file. Default: false.',
      ),
      retention: optional(text, 'How long serve keeps a rotated file, such as 90d. Default: for ever.'),
      syslog: section(() => z.union([z.boolean(), syslog()]), 'Send each record to syslog.'),
      sinks: section(() => z.record(text, sink()), 'Where serve delivers the file, by name.'),
    }),
    'Where requests are recorded. force and serve need it.',
  ),
  metrics: section(
    () =>
      object({
        host: optional(text, 'The address to listen on. Default: 127.0.0.1.'),
        port: required(z.int().check(z.minimum(0), z.maximum(65535)), 'With 0, any free port.'),
      }),
    'Where serve answers /metrics and /healthz.',
  ),
  recordings: section(
    () => object({ retention: optional(text, 'How long a recording is kept, such as 90d. Default: for ever.') }),
    'What serve does with stored recordings.',
  ),
  console: section(webConsole, 'Where serve offers its web console. Default: off.'),
  limits: section(() => object(Object.fromEntries(limits())), 'A request that passes one of these is refused.'),
  local: section(
    () =>
      object({
        shell: optional(text, 'The absolute path of bash, dash or sh. Default: /bin/bash.'),
        path: optional(text, 'The PATH that commands get. Default: the system bin folders.'),
      }),
    'How commands run on the target named local.',
  ),
});

export type PolicyFile = z.infer<typeof policySchema>;
export type AgentFile = z.infer<typeof agent>;
export type TargetFile = z.infer<ReturnType<typeof target>>;
export type RefListsFile = z.infer<ReturnType<typeof moreRefs>>;
export type RuleFile = z.infer<typeof rule>;

/** A single string stands for a list of one. */
export type List = z.infer<typeof list> | undefined;

/** The content of config/policy.schema.json. */
export function jsonSchema(): object {
  return { title: 'hopgate policy', ...z.toJSONSchema(policySchema, { target: 'draft-7' }) };
}
