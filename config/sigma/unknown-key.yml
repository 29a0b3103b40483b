title: Key that belongs to no agent was tried at the gateway
id: 728b1da5-8c2b-496a-9662-94c56efe47be
status: test
description: A caller offered a key or certificate that hopgate does not accept, and did not get in with another.
tags: [attack.initial-access, attack.t1078]
logsource: { product: hopgate, service: audit }
detection:
  unknown:
    event: [login-failed, decision]
  # Where `reasons` is long, a receiver may not read all of it, and `reasonCodes` has its codes.
  code:
    - reasons.code: [agent-unknown, certificate-invalid]
    - reasonCodes: [agent-unknown, certificate-invalid]
  condition: unknown and code
falsepositives:
  - An agent whose key was replaced before the policy was reloaded
  - Scanners, where the gateway faces the internet
level: medium
