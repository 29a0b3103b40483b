title: Agent tried to reach a host, account or port outside its policy
id: a8178255-03c6-40f9-a47b-0f1fbee8ce3b
status: test
description: hopgate refused a request for where it would go, or for an option that could send it elsewhere.
tags: [attack.lateral-movement, attack.t1021.004]
logsource: { product: hopgate, service: audit }
detection:
  redirect:
    event: decision
    decision: deny
  # Where `reasons` is long, a receiver may not read all of it, and `reasonCodes` has its codes.
  code:
    - reasons.code: [host-denied, user-denied, port-denied, ssh-option-denied, forwarding-denied]
    - reasonCodes: [host-denied, user-denied, port-denied, ssh-option-denied, forwarding-denied]
  condition: redirect and code
falsepositives:
  - A mistyped host, or a new one that the policy does not list yet
level: high
