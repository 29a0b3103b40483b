# yaml-language-server: $schema=policy.schema.json
#
# A guarded host: permitted commands run on this machine, which rules call `local`.
# docs/reference/policy.md is the reference. To try a rule without running anything:
#
#   hopgate check --config guarded-host.yaml --agent ops-bot --on local -- 'sudo systemctl restart app'
version: 1

agents:
  ops-bot:
    # Paste the line from each agent's .pub file, as in ["ssh-ed25519 AAAA... ops-bot"].
    keys: []
    operator: ops@example.org
    groups: [bots]
  triage-bot:
    keys: []
    groups: [bots]
    from: [192.0.2.0/24]

rules:
  # Whatever no list matches is denied. `*` is within one word, and `**` is any number of words.
  - id: look-around
    agents: ['group:bots']
    targets: [local]
    allow:
      - uptime
      - whoami
      - df **
      - free **
      - ls **
      - echo **
      - cat /var/log/app/*
      - tail -n * /var/log/app/*
      - systemctl is-active *
      - systemctl status * --no-pager
      # As filters in a pipeline. With `**` they could also read any file that the account can.
      - grep *
      - grep -i *
      - head -n *
      - wc -l
    files:
      # A command with a word that names such a path is denied.
      deny: ['**/.env', '**/.ssh/**']

  - id: restart-app
    agents: [ops-bot]
    targets: [local]
    # allow has to name sudo. ask and deny also match under it.
    allow: ['sudo systemctl restart app']
    # deny beats allow, so the one unit is excepted. An entry that starts with ! or * needs quotes.
    deny: ['systemctl restart **', '!systemctl restart app']
    files:
      # Where `>` and `>>` may write.
      write: ['/srv/app/notes/**']

audit:
  file: /var/log/hopgate/audit.jsonl
  # The account can edit a file that it appends to, but not what it has sent to syslog.
  # syslog: true
