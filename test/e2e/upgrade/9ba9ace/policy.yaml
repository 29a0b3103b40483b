# The policy of hopgate. docs/policy.md is the reference, and config/ has fuller examples.
# Relative paths start at this file's folder. After a change, send SIGHUP to `hopgate serve`.
version: 1

# Where the service takes ssh logins. On 127.0.0.1 only this machine can; 0.0.0.0 takes connections from anywhere.
listen:
  host: "127.0.0.1"
  port: 0
  hostKey: keys/host

# One JSON line for each login, decision and result. A request that cannot be recorded is refused.
audit:
  file: "audit.jsonl"
  sinks:
    siem: { type: file, path: siem.jsonl }

# Who may call. To add one: hopgate init agent NAME --config FILE --key AGENT.pub
agents:
  build-bot:
    principals: [build-bot]
    keys: [ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIOgQzJY0vEu5B/Ql9ebhxJVQHaJztH7KzHsVpHySNb74]
  old-bot:
    keys: [ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIIJ/9BY5iU1C+ngvRdRfzWVPPIuz32h6qWwi3UxG+v2l]

# The machines. To add one: hopgate init target NAME --config FILE --host HOST --user USER
targets:
  app:
    host: 127.0.0.1
    port: 45779
    user: deploy
    identityFile: keys/targets
    hostKeys: [ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIM3/i2jeXnRnAe+zAQgw8HqCY31fasfErmPL7R9CkTi2]

# What each agent may do where. With no rule, it is denied. In a command, * is within one word and ** is any
# number of words. scp, sftp and rsync need `files`. A rule can have, for example:
#
#   allow: ["tail -n * /var/log/app/*", "sudo systemctl restart app"]
#   files: { read: ["/var/log/app/**"], write: ["/srv/app/uploads/**"] }
rules:
  - quorum: 1
    approvers: ana
    files: { read: ['/var/log/**'], deny: '**/.env' }
    ask: ['mkdir **']
    targets: app
    agents: build-bot
    id: releases
    examples: { ask: ['mkdir release-1'] }
  - id: app-starter
    agents: [build-bot]
    targets: [app]
    allow: ["@read-only"]
    deny: ["@destructive"]
    otherwise: ask
  - id: old-bot-starter
    agents: [old-bot]
    targets: [app]
    allow: ["@read-only"]
    deny: ["@destructive"]
    otherwise: ask

stateDir: state
approvals: { waitSeconds: 0 }
trustedUserCAs: ['ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAILfa8Unjig93ux/DknA7AC3lkG8GcWavaUNDriMVhLxI throwaway-ca']
approvers:
  ana: { keys: ['ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAICqf4KcTQInUhkvEXJgyTOqOL6WXc1TVLu9NOauqDOaf throwaway-ana'] }
