# yaml-language-server: $schema=policy.schema.json
#
# A bastion: the agent runs `ssh bastion ssh app uptime`, and hopgate dials the target with a key that the agent
# never sees. No rule names `local`, so nothing runs on the bastion itself.
# docs/reference/policy.md is the reference. To try a rule without running anything:
#
#   hopgate check --config bastion.yaml --agent deploy-bot --on app -- 'sudo systemctl restart app'
version: 1

agents:
  deploy-bot:
    # Paste the line from the agent's .pub file, as in ["ssh-ed25519 AAAA... deploy-bot"].
    keys: []
    operator: ops@example.org
    # For short-lived certificates, name the principal here and its authority under trustedUserCAs.
    # principals: [deploy-bot]

# trustedUserCAs: ["ssh-ed25519 AAAA... agents-ca"]

targets:
  app:
    host: app.example
    user: deploy
    tags: [prod]
    # Relative paths start at this file's folder.
    identityFile: keys/app
    # Or pin the key here, with hostKeys: ["ssh-ed25519 AAAA..."].
    knownHostsFile: known_hosts
  # A fleet is addressed by host name, as in `ssh bastion ssh web-3.prod.example uptime`.
  web:
    host: 'web-*.prod.example'
    # The first is the default.
    user: [readonly, deploy]
    tags: [prod]
    identityFile: keys/web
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
    files:
      deny: ['**/.env']

  - id: restart-app
    agents: [deploy-bot]
    targets: [app, web]
    users: [deploy]
    allow: ['sudo systemctl restart app']

# Takes from the options that an agent may give to ssh; allowOptions adds to them.
# ssh: { denyOptions: ['-t', RequestTTY] }

audit:
  file: /var/log/hopgate/audit.jsonl
