# yaml-language-server: $schema=policy.schema.json
#
# A jump proxy: the agent types `ssh app uptime`, and `hopgate serve` runs it on the target with a key that the agent
# never sees. `hopgate init proxy` makes the keys and a smaller policy, and docs/reference/policy.md is the
# reference. To try a rule without running anything:
#
#   hopgate check --config proxy.yaml --agent deploy-bot --on app -- 'sudo systemctl restart app'
version: 1

listen:
  # The default, 127.0.0.1, serves only agents on this machine.
  host: 0.0.0.0
  port: 2222
  # Relative paths start at this file's folder.
  hostKey: keys/host

agents:
  deploy-bot:
    # Paste the line from the agent's .pub file, as in ["ssh-ed25519 AAAA... deploy-bot"].
    keys: []
    operator: ops@example.org
    # Where it may call from. Default: anywhere.
    from: [192.0.2.0/24]
    # For short-lived certificates, name the principal here and its authority under trustedUserCAs.
    # principals: [deploy-bot]

# trustedUserCAs: ["ssh-ed25519 AAAA... agents-ca"]

targets:
  app:
    host: app.example
    user: deploy
    tags: [prod]
    identityFile: keys/targets
    # Or pin the key here, with hostKeys: ["ssh-ed25519 AAAA..."]. One of the two is required.
    knownHostsFile: known_hosts
  # A fleet is addressed by host name, as in `ssh web-3.prod.example uptime`.
  web:
    host: 'web-*.prod.example'
    # The first is the default.
    user: [readonly, deploy]
    tags: [prod]
    identityFile: keys/targets
    knownHostsFile: known_hosts

rules:
  # Whatever no list matches is denied. `*` is within one word, and `**` is any number of words.
  - id: look-around
    agents: ['*']
    targets: ['tag:prod']
    allow:
      - uptime
      - df **
      - tail -n * /var/log/app/*
      - systemctl is-active *
    # For scp, sftp, rsync and redirections. It does not confine a permitted program.
    files:
      read: ['/var/log/app/**']
      deny: ['**/.env']

  - id: deploy
    agents: [deploy-bot]
    targets: [app, web]
    users: [deploy]
    allow: ['sudo systemctl restart app']
    files:
      write: ['/srv/app/uploads/**']

limits:
  idleSeconds: 900
  # Keep it below TimeoutStopSec in hopgate.service.
  drainSeconds: 30

audit:
  file: /var/log/hopgate/audit.jsonl
  rotate: true
  # retention: 365d
  # syslog: true
